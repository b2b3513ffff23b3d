# SPDX-License-Identifier: GPL-2.0

.PHONY: check
check:
	@PYTHONPATH=../.. python3 -B -m lab.tests .
