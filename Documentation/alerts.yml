# SPDX-License-Identifier: GPL-2.0
# Prometheus rules for the output of "shieldctl metrics". Collect that only on
# servers that are meant to be shielded.
groups:
  - name: preempt_shield
    rules:
      - alert: PreemptShieldNotLoaded
        expr: preempt_shield_loaded == 0
        for: 10m
        annotations:
          summary: The module is not loaded, as after a kernel upgrade without headers.
      - alert: PreemptShieldProtectsNothing
        expr: >-
          preempt_shield_active == 0
          or preempt_shield_info{mode="observe"} == 1
        for: 10m
        annotations:
          summary: Nothing is being shielded. "shieldctl status" says why.
      - alert: PreemptShieldStaleCgroup
        expr: preempt_shield_stale_cgroups > 0
        for: 10m
        annotations:
          summary: A shielded cgroup has been deleted, and its successor is not shielded.
      - alert: PreemptShieldLostMembers
        expr: >-
          increase(preempt_shield_inherit_failed_total[10m]) > 0
          or increase(preempt_shield_hook_failed_total[10m]) > 0
        annotations:
          summary: Some processes or CPUs could not be shielded.
      - alert: PreemptShieldUncovered
        expr: preempt_shield_uncovered > 0
        for: 10m
        annotations:
          summary: '{{ $labels.name }} is not shielded. "shieldctl status" says what to run.'
      - alert: PreemptShieldOutdated
        expr: preempt_shield_outdated == 1
        for: 1d
        annotations:
          summary: The loaded module is not the installed one. Run "shieldctl reload".
      - alert: PreemptShieldLongSliceLeft
        expr: preempt_shield_long_slices > 0 and preempt_shield_loaded == 0
        for: 10m
        annotations:
          summary: The long slice has outlasted the module. "shieldctl mode off" takes it back.
      - alert: PreemptShieldMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*preempt_shield.prom"} > 600
        annotations:
          summary: preempt-shield-metrics.timer has stopped writing.
