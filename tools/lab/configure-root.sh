#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Does the part of the maintainer scripts' work that the tests need, in a ROOT where
# packages/guest-foreign.txt has been unpacked.
set -euo pipefail

if (($# != 1)); then
	echo "usage: $0 ROOT" >&2
	exit 2
fi
cd "$1"

cp usr/share/base-passwd/passwd.master etc/passwd
cp usr/share/base-passwd/group.master etc/group
printf '%s:*:%d:65534::/nonexistent:/usr/sbin/nologin\n' _rpc 100 statd 101 >>etc/passwd
cp usr/share/libc-bin/nsswitch.conf etc
ln -s mawk usr/bin/awk
mkdir -p usr/local/bin var/lib/nfs/{sm,sm.bak}
touch etc/exports var/lib/nfs/{etab,rmtab}
chown -R 101 var/lib/nfs/{sm,sm.bak}
rm -rf var/run
ln -s /run var/run
