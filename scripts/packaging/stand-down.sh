#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# stand-down.sh SHIELDCTL: undo all that it has set up, just before it is removed.
# The kept settings are left to the caller. No failure may keep a package installed.
shieldctl=$1
metrics=preempt-shield-metrics

"$shieldctl" mode off >/dev/null 2>&1
"$shieldctl" disable --all
[ ! -d /sys/module/preempt_shield ] || rmmod preempt_shield
if [ -d /run/systemd/system ]; then
	systemctl --quiet disable --now $metrics.timer
	textfile=$(systemctl show --value --property=Environment $metrics.service |
		sed -n 's/^"\{0,1\}TEXTFILE=\(.*\.prom\)"\{0,1\}$/\1/p')
	rm -f -- "$textfile"
fi
rm -rf /run/preempt_shield.* /run/preempt_shield-ab
exit 0
