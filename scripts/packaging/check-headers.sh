#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Refuse a kernel build tree that cannot give a loadable module.
set -eu
kdir=$1
running=$(uname -r)
# Amazon's packages have the kernel's series in their names.
series=
[[ $running != *.amzn* ]] || series=$(cut -d. -f1,2 <<<"$running")
install="run 'apt install linux-headers-$running' or 'dnf install kernel$series-devel-$running'"

refuse() {
	echo "preempt_shield: $*" >&2
	exit 1
}

release=$(sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' "$kdir/include/generated/utsrelease.h" 2>/dev/null) ||
	refuse "no kernel headers in $kdir: $install, or set KDIR"
if [ "$kdir" = "/lib/modules/$running/build" ] && [ "$release" != "$running" ]; then
	refuse "the headers in $kdir belong to Linux $release: $install"
fi
[ "${release%%.*}" -ge 7 ] ||
	refuse "Linux $release does not need the module: it is for 7.0 and later, which lack PREEMPT_NONE"
