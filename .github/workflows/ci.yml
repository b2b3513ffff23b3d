# SPDX-License-Identifier: GPL-2.0
name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install -y ca-certificates git make python3
      - uses: actions/checkout@v4
      - run: .ci/run
