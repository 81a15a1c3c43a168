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

mapfile -t files < <(find .ci Documentation module scripts selftests userspace -type f ! -name '*.pyc' | sort)
mapfile -t c_files < <(printf '%s\n' "${files[@]}" | grep '\.[ch]$')
mapfile -t shell < <(grep -lIE '^#!.*[/ ](ba)?sh$|^# shellcheck shell=' "${files[@]}")
mapfile -t commands < <(grep -lI '^#!/usr/bin/env python3' "${files[@]}")

check checkpatch "$source/scripts/checkpatch.pl" --strict --no-tree --quiet --terse --show-types \
	--file "${c_files[@]}"
check shellcheck shellcheck "${shell[@]}"
check flake8 flake8 scripts selftests "${commands[@]}"
check mypy env MYPYPATH=scripts mypy --strict --python-version 3.9 --scripts-are-modules \
	--cache-dir "$work" --config-file scripts/mypy.ini scripts/*.py scripts/*/*.py "${commands[@]}"
check sparse make -s -j"$(nproc)" -C "$headers" M="$PWD" MO="$work" W=1 C=2 KCFLAGS=-Werror \
	CF=-Wsparse-error modules
check '-Wall -Wextra -Werror' make -s -j"$(nproc)" PS_BUILD="$work" WERROR=-Werror tools
for page in Documentation/*.rst Documentation/man/*.rst; do
	rst2html --strict "$page" /dev/null || status=1
done
exit "$status"
