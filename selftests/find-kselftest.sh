#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# find-kselftest.sh FOLDER: print a Linux source tree that has kselftest, or
# nothing. A distribution's tarball has the few files unpacked into FOLDER.
# This never uses the network.
set -u
unpacked=$1
release=$(uname -r)
series=$(cut -d. -f1,2 <<<"$release")
cache=${PREEMPT_SHIELD_CACHE:-${XDG_CACHE_HOME:-${HOME-}/.cache}/preempt_shield}

# A headers package can have lib.mk without the rest.
take_first() {
	for tree; do
		if [ -e "$tree/tools/testing/selftests/lib.mk" ] &&
			[ -e "$tree/tools/testing/selftests/kselftest_harness.h" ]; then
			echo "$tree"
			exit
		fi
	done
}

take_first "/lib/modules/$release"/{source,build} "/usr/src/linux-source-$series"{,.*} \
	/usr/src/debug/kernel*/"linux-$release" "$unpacked"

for tarball in "/usr/src/linux-source-$series"{,.*}.tar.*; do
	[ -e "$tarball" ] || continue
	echo "unpacking kselftest from $tarball" >&2
	mkdir -p "$unpacked.partial" &&
		tar -xf "$tarball" -C "$unpacked.partial" --strip-components=1 --wildcards \
			'*/tools/testing/selftests/kselftest*' '*/tools/testing/selftests/lib.mk' &&
		mv -T "$unpacked.partial" "$unpacked"
	take_first "$unpacked"
done

take_first "$cache"/source-7*-*/linux
