# SPDX-License-Identifier: GPL-2.0
"""The benchmark.  docs/performance.md describes its method."""
