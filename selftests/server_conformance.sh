#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The server answers every Call that the RFCs allow.  A broken one costs only its
# own RPC or connection and one log line, and no reply shows another's bytes.

# shellcheck source=selftests/lib_peer.sh
source "$(dirname "$0")/lib_peer.sh"

report_suite legal-calls "$PORT"
report_beside_bystander client broken-calls "$PORT"
finish
