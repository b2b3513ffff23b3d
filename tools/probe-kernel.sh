#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Find out what the kernel's headers offer, by compiling against them, and write
# the answers to HEADER for include/nfsrdma/compat.h.  Prints only to complain.
#
# usage: probe-kernel.sh HEADER COMPILER [FLAG...]
set -eu

header=$1
shift
# The answers stand until the compiler's command, the kernel or this script changes.
stamp="/* $({ echo "$*"; cat "$0"
	echo '#include <generated/utsrelease.h>' | "$@" -E -dM -x c - | grep UTS_; } | cksum) */"
[ ! -f "$header" ] || [ "$(head -n 1 "$header")" != "$stamp" ] || exit 0

# probe HEADER_FILE STATEMENT COMPILER [FLAG...]: whether the statement compiles.
probe() {
	program=$(printf '#include <%s>\nvoid probe(void);\nvoid probe(void) { %s; }' "$1" "$2")
	shift 2
	echo "$program" | "$@" -Werror=implicit-function-declaration \
		-Werror=incompatible-pointer-types -fsyntax-only -x c - >/dev/null 2>&1
}

while IFS='|' read -r need file statement; do
	if ! probe "$file" "$statement" "$@"; then
		echo "nfsrdma cannot be built for this kernel, which lacks $need"
		exit 1
	fi
done <<'END'
NFS (CONFIG_SUNRPC) or RDMA (CONFIG_INFINIBAND_ADDR_TRANS)|linux/build_bug.h|static_assert(IS_ENABLED(CONFIG_SUNRPC) && IS_ENABLED(CONFIG_INFINIBAND_ADDR_TRANS))
the NFSv4.1 backchannel (CONFIG_SUNRPC_BACKCHANNEL)|linux/build_bug.h|static_assert(IS_ENABLED(CONFIG_SUNRPC_BACKCHANNEL))
the server interface of Linux 6.1.30 or later|linux/sunrpc/svc_xprt.h|(void)sizeof(((struct svc_xprt_ops *)0)->xpo_release_ctxt)
END

{
	echo "$stamp"
	while IFS='|' read -r name file statement; do
		if probe "$file" "$statement" "$@"; then echo "#define HAVE_$name 1"; fi
	done <<'END'
SIZED_SYSCTL_TABLE|linux/sysctl.h|(void)register_sysctl_sz
CONST_SYSCTL_HANDLER|linux/sysctl.h|proc_handler *handler = (int (*)(const struct ctl_table *, int, void *, size_t *, loff_t *))0; (void)handler
SHRINKER_ALLOC|linux/mm.h|(void)shrinker_alloc
XPO_SECURE_PORT|linux/sunrpc/svc_xprt.h|(void)sizeof(((struct svc_xprt_ops *)0)->xpo_secure_port)
XPT_PEER_VALID|linux/sunrpc/svc_xprt.h|(void)XPT_PEER_VALID
REPLY_PAGES_APART|linux/sunrpc/svc.h|(void)sizeof(((struct svc_rqst *)0)->rq_pages_nfree)
READ_VECTOR|linux/sunrpc/svc.h|(void)sizeof(((struct svc_rqst *)0)->rq_vec)
WRITE_VECTOR|linux/sunrpc/svc.h|(void)svc_fill_write_vector
GSS_SEQUENCE_ARRAY|linux/sunrpc/xprt.h|(void)sizeof(((struct rpc_rqst *)0)->rq_seqnos)
LOCKLESS_CALLBACK_LIST|linux/sunrpc/svc.h|lwq_init(&((struct svc_serv *)1)->sv_cb_list)
WQ_PERCPU|linux/workqueue.h|(void)WQ_PERCPU
END
} >"$header.new"
mv "$header.new" "$header"
