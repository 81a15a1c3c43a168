#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reference-kernel.sh SOURCE CONFIG FOLDER: package a kernel in which "none" can
# be chosen at run time. SOURCE is not changed.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
source=$1
config=${2:-/boot/config-$(uname -r)}

refuse() {
	echo "reference-kernel: $*" >&2
	exit 1
}

[ -e "$source/kernel/sched/core.c" ] || refuse "set KSRC to an unpacked Linux 7 tree"
[ -r "$config" ] || refuse "cannot read $config: set CONFIG to a kernel configuration"
config=$(realpath -- "$config")
source=$(realpath -- "$source")
mkdir -p -- "$3"
out=$(realpath -- "$3")

unset MAKEFLAGS MAKELEVEL
work=$(mktemp -d "$out/reference-kernel.XXXXXX")
trap 'rm -rf "$work"' EXIT
rsync -a --exclude=/.git "$source/" "$work/linux"
cd "$work/linux"
# Only when needed: it fails in a tree from which a distribution removed files.
[ ! -d include/config ] || make mrproper

sed -i -f "$here/../testbed/configs/dynamic-none.sed" kernel/sched/{core,debug}.c
for file in kernel/sched/{core,debug}.c; do
	! cmp -s "$file" "$source/$file" || refuse "the change does not apply to $file of this tree"
done

cp "$config" .config
# A distribution's config names certificates, and other files, that are not in the source.
scripts/config -e PREEMPT_DYNAMIC -e DEBUG_FS --set-str LOCALVERSION -reference \
	--set-str SYSTEM_TRUSTED_KEYS '' --set-str SYSTEM_REVOCATION_KEYS '' -u MODULE_SIG_KEY \
	--set-str EFI_SBAT_FILE ''
make olddefconfig
grep -qx CONFIG_PREEMPT_DYNAMIC=y .config || refuse "$config rules out CONFIG_PREEMPT_DYNAMIC"

target=binrpm-pkg
[ ! -e /etc/debian_version ] || target=bindeb-pkg
make -j"$(nproc)" "$target"
find "$work" \( -name '*.deb' -o -name '*.rpm' \) -exec cp -vt "$out" {} +
