# SPDX-License-Identifier: GPL-2.0
"""A QEMU lab that runs the modules in throw-away guests."""
