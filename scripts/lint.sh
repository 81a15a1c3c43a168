#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Check the style of everything, and the types of all but the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ $# -eq 0 ]; then
	source=$(scripts/vm source)
	headers=$(scripts/vm headers)
	exec scripts/vm tool --share "$source" -- scripts/lint.sh "$source" "$headers"
fi
source=$1 headers=$2
work=$(mktemp -d)
status=0

check() {
	echo "lint: $1" >&2
	"${@:2}" || status=1
}

# Debian's headers lack the script by which Kbuild approves of sparse, and its
# sparse lacks __typeof_unqual__. So insist, and see that every file was checked.
check_sparse() {
	make -j"$(nproc)" -C "$headers" M="$PWD" MO="$work" W=1 C=2 KBUILD_CHECKSRC=2 KCFLAGS=-Werror \
		CC="$(uname -m)-linux-gnu-gcc" CHECK="sparse -include $PWD/scripts/sparse-compat.h" \
		modules >"$work/log" 2>&1 || status=1
	if grep -E 'warning|error' "$work/log"; then
		return 1
	fi
	for file in module/*.c; do
		grep -q "CHECK .*$file" "$work/log" || { echo "$file was not checked"; return 1; }
	done
}

tables=(module/settings.h module/params.c)
mapfile -t module_c < <(printf '%s\n' module/*.[ch] | grep -vxFf <(printf '%s\n' "${tables[@]}"))
macros=selftests/stand_in/kselftest_harness.h
mapfile -t files < <(find .ci Documentation module scripts selftests userspace -type f ! -name '*.pyc' | sort)
mapfile -t user_c < <(find selftests userspace scripts/benchmarks scripts/rfc -name '*.[ch]' ! -path "$macros")
mapfile -t shell < <(grep -lIE '^#!.*[/ ](ba)?sh$|^# shellcheck shell=' "${files[@]}")
mapfile -t commands < <(grep -lI '^#!/usr/bin/env python3' "${files[@]}")

checkpatch=("$source/scripts/checkpatch.pl" --strict --no-tree --quiet --terse --no-summary --show-types --file)
check 'checkpatch, kernel code' "${checkpatch[@]}" "${module_c[@]}" scripts/*.h scripts/testbed/*/*.c
# These macros turn a table into declarations, which the checks take for expressions.
check 'checkpatch, the table of settings' "${checkpatch[@]}" "${tables[@]}" \
	--ignore COMPLEX_MACRO,MACRO_ARG_REUSE,MACRO_ARG_UNUSED,TRAILING_SEMICOLON
# It would leave this check out by itself, were the files under tools/.
check 'checkpatch, user space' "${checkpatch[@]}" --ignore PREFER_KERNEL_TYPES "${user_c[@]}"
# Its macros define whole functions, which these checks take for statements.
check "checkpatch, the stand-in's macros" "${checkpatch[@]}" "$macros" \
	--ignore MACRO_ARG_REUSE,MULTISTATEMENT_MACRO_USE_DO_WHILE,MACRO_WITH_FLOW_CONTROL
check shellcheck shellcheck "${shell[@]}"
check flake8 flake8 scripts selftests userspace "${commands[@]}"
check mypy env MYPYPATH=scripts mypy --strict --python-version 3.9 --scripts-are-modules \
	--cache-dir "$work" --config-file scripts/mypy.ini scripts/*/*.py scripts/*/*/*.py "${commands[@]}"
check kernel-doc "$source/scripts/kernel-doc" -Wall -Werror -none module/*.[ch]
echo 'lint: sparse' >&2
check_sparse || status=1
check '-Wall -Wextra -Werror' make -s -j"$(nproc)" PS_BUILD="$work" WERROR=-Werror tools
for page in Documentation/*.rst Documentation/man/*.rst; do
	rst2html --strict "$page" /dev/null || status=1
done
exit "$status"
