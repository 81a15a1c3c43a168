#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Installed as run_tests, beside the built selftests: check this machine.
set -eu
cd "$(dirname "$(realpath "$0")")"

case ${1-} in
'') ;;
--help)
	echo "Usage: $0, as root, after 'modprobe preempt_shield'"
	exit ;;
--version)
	exec ./clocksweep --version ;;
*)
	echo "$0 takes no arguments" >&2
	exit 2 ;;
esac

./preflight
./run_programs.sh ./*_test | ./summary.sh
