#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# need.sh WHAT [COMPILER FLAG...]: if a dependency is missing, name its packages.
set -eu
what=$1
shift

missing() {
	echo "preempt_shield: this needs $1: run 'apt install $2' or 'dnf install $3'" >&2
	exit 1
}

# can_link HEADER EXPRESSION COMPILER FLAG..., with the libraries in $LIBS
can_link() {
	local program libraries status=0

	read -ra libraries <<<"${LIBS-}"
	program=$(mktemp)
	printf '#include <%s>\nint main(void) { return !%s; }\n' "$1" "$2" |
		"${@:3}" -x c - -x none "${libraries[@]}" -o "$program" 2>/dev/null || status=1
	rm -f "$program"
	return $status
}

case $what in
compiler)
	can_link stdlib.h 'getenv("")' "$@" ||
		missing "a C compiler and the C library's headers" 'gcc libc6-dev' 'gcc glibc-devel' ;;
json-c)
	can_link json-c/json.h 'json_c_version()' "$@" ||
		missing json-c libjson-c-dev json-c-devel ;;
gcc)
	command -v "${CROSS_COMPILE-}gcc" >/dev/null || missing "the compiler ${CROSS_COMPILE-}gcc" gcc gcc ;;
clang)
	for program in clang ld.lld llvm-objcopy; do
		command -v $program >/dev/null ||
			missing "clang, with which the kernel was built" 'clang lld llvm' 'clang lld llvm'
	done ;;
python)
	command -v python3 >/dev/null || missing 'Python 3' python3 python3 ;;
esac
