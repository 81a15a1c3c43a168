#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Pass kselftest's output through, then count it and judge it.
#
# The counts are of the nested lines, since a program whose tests all skipped
# is "ok". A program that fails without naming a test is one failure.

passed=0 failed=0 nested_failed=0
notes=() failures=()

while IFS= read -r line; do
	printf '%s\n' "$line" || exit
	case $line in
	'# selftests: '*)
		nested_failed=0 ;;
	'# ok '*'# SKIP'*)
		notes+=("skipped: ${line#\# ok * }") ;;
	'# ok '*)
		passed=$((passed + 1)) ;;
	'# not ok '*)
		failed=$((failed + 1)) nested_failed=1
		failures+=("FAILED: ${line#\# not ok * }") ;;
	'not ok '* | make*'***'*)
		failed=$((failed + !nested_failed))
		failures+=("FAILED: $line") ;;
	esac
done

for note in "${notes[@]}" "${failures[@]}"; do
	printf '%s\n' "$note"
done
echo "$passed passed, $failed failed, ${#notes[@]} skipped"
[ "$failed" -eq 0 ] && [ "$passed" -gt 0 ]
