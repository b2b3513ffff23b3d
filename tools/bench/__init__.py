# SPDX-License-Identifier: GPL-2.0
"""The benchmark.  docs/reference/performance.md describes its method."""
