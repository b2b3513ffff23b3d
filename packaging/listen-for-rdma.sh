#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Runs after nfs-server starts.  With rdma=y and no rdma-port, rpc.nfsd looks up the service
# "nfsrdma", and goes on without RDMA where /etc/services lacks it, as on Debian 12.
#
# A port in /etc/nfs.conf.d would override the one that an administrator set in /etc/nfs.conf.
set -eu

port=20049
list=/proc/fs/nfsd/portlist

case $(nfsconf --get nfsd rdma | tr '[:upper:]' '[:lower:]') in
1 | t | true | y | yes | on) ;;
*) exit 0 ;;
esac
if nfsconf --isset nfsd rdma-port || grep -q '^rdma ' $list; then
	exit 0
fi
echo "nfs.conf has rdma=y and no rdma-port: listening for RDMA on port $port"
echo "rdma $port" >$list
