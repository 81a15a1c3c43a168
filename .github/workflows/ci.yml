# SPDX-License-Identifier: GPL-2.0
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint-and-test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    # The test bed is made for Debian, and needs mount namespaces.
    container:
      image: debian:13
      options: --privileged
    env:
      PREEMPT_SHIELD_CACHE: /var/cache/preempt_shield
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git make python3 zstd
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          # work/ holds the kernels' objects, which only a rebuild would need.
          path: |
            /var/cache/preempt_shield/*
            !/var/cache/preempt_shield/work
          key: testbed-${{ hashFiles('scripts/testbed/**') }}
      - run: .ci/run
