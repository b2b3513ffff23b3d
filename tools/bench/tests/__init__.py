# SPDX-License-Identifier: GPL-2.0
"""Tests of the benchmark that need no guest."""
