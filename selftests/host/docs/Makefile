# SPDX-License-Identifier: GPL-2.0

.PHONY: check
check:
	@python3 -B manual.py
