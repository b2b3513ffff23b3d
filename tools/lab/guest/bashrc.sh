# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The developer's shell has the tests' functions, but survives a failing command.

# shellcheck source=selftests/lib/base.sh
source ./lib/base.sh >/dev/null
set +eEu
trap - ERR INT TERM EXIT
fail() { note "$*"; kill -INT $$; }
PS1='\h:\w\$ '

echo "Try: serve tmpfs; mount_nfs vers=4.2; ls \$MNT; on_server cat /proc/net/nfsrdma"
echo "Leave with exit.  What is in /out is then copied to this run's folder on the host."
