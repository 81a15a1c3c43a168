#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# run_programs.sh PROGRAM...: run test programs, and nest their KTAP in ours.

printf 'KTAP version 1\n1..%d\n' $#
number=0
for program; do
	title="selftests: preempt_shield: ${program##*/}"
	echo "# $title"
	"$program" </dev/null 2>&1 | sed -u 's/^/# /'
	status=${PIPESTATUS[0]}
	if [ "$status" -eq 0 ]; then
		echo "ok $((++number)) $title"
	else
		echo "not ok $((++number)) $title # exit=$status"
	fi
done
