#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Find out what a kernel offers, and write the answers to HEADER for
# include/nfsrdma/compat.h.  Prints only to complain.
#
# Distributions backport single commits, so no interface vouches for its neighbour.  Each probe
# names the one that compat.h uses.  Where there are two forms, each has a probe, and a kernel
# with neither or both is refused.
#
# usage: probe-kernel.sh HEADER MODULE_SYMVERS COMPILER [FLAG...]
set -eu
export LC_ALL=C

header=$1 symbols=$2
shift 2

refuse() {
	echo "nfsrdma cannot be built for this kernel, which $*"
	exit 1
}

[ -s "$symbols" ] || refuse "has no list of its exports in $symbols"

# The answers stand until the compiler's command, the kernel or this script changes.
stamp="/* $({ echo "$*"; cat "$0" "$symbols"
	echo '#include <generated/utsrelease.h>' | "$@" -E -dM -x c - | grep UTS_; } | cksum) */"
[ ! -f "$header" ] || [ "$(head -n 1 "$header")" != "$stamp" ] || exit 0

# NAME|DECLARATIONS|CONDITION: true if the condition compiles and holds.
probes=$(cat <<'END'
NFS_AND_RDMA||IS_ENABLED(CONFIG_SUNRPC) && IS_ENABLED(CONFIG_INFINIBAND_ADDR_TRANS)
BACKCHANNEL||IS_ENABLED(CONFIG_SUNRPC_BACKCHANNEL)
RELEASE_CTXT|struct svc_xprt_ops *p|sizeof(p->xpo_release_ctxt)
PREPARE_REQUEST|struct rpc_xprt_ops *p|__same_type(*p->prepare_request, int (struct rpc_rqst *, struct xdr_buf *))
KERNEL_CAP_FLAGS|struct ib_device_attr *p|sizeof(p->kernel_cap_flags & IBK_SG_GAPS_REG)
RECV_LOCK|struct rpc_xprt *p|sizeof(p->recv_lock)
SIZED_SYSCTL||sizeof(&register_sysctl_sz)
CONST_SYSCTL_HANDLER||__same_type(proc_handler, int (const struct ctl_table *, int, void *, size_t *, loff_t *))
PLAIN_SYSCTL_HANDLER||__same_type(proc_handler, int (struct ctl_table *, int, void *, size_t *, loff_t *))
SHRINKER_ALLOC||sizeof(&shrinker_alloc) && sizeof(&shrinker_register) && sizeof(&shrinker_free)
NAMED_SHRINKER||__same_type(register_shrinker, int (struct shrinker *, const char *, ...))
NAMELESS_SHRINKER||__same_type(register_shrinker, int (struct shrinker *))
WQ_PERCPU||sizeof(WQ_PERCPU)
XPO_SECURE_PORT|struct svc_xprt_ops *p|sizeof(p->xpo_secure_port)
XPT_PEER_VALID||sizeof(XPT_PEER_VALID)
SV_MAXCONN|struct svc_serv *p|sizeof(p->sv_maxconn)
PAGE_ARRAY|struct svc_rqst *p|__same_type(p->rq_pages, struct page *[])
PAGE_POINTER|struct svc_rqst *p|__same_type(p->rq_pages, struct page **) && sizeof(p->rq_maxpages)
RQ_VEC|struct svc_rqst *p|sizeof(p->rq_vec[0].iov_base)
GSS_SEQUENCE|struct rpc_rqst *p|__same_type(p->rq_seqno, u32)
GSS_SEQUENCE_ARRAY|struct rpc_rqst *p|__same_type(p->rq_seqnos[0], u32)
CALLBACK_LIST|struct svc_serv *p|__same_type(p->sv_cb_list, struct list_head) && sizeof(p->sv_cb_lock)
CALLBACK_LWQ|struct svc_serv *p|__same_type(p->sv_cb_list, struct lwq)
POOL_LWQ|struct svc_pool *p|__same_type(p->sp_xprts, struct lwq) && __same_type(p->sp_idle_threads, struct llist_head)
SV_NRPOOLS|struct svc_serv *p|sizeof(p->sv_nrpools)
XPT_QTIME|struct svc_xprt *p|sizeof(p->xpt_qtime)
CALLBACK_WAITQ|struct svc_serv *p|sizeof(p->sv_cb_waitq)
END
)

# NAME|SYMBOL: true if the kernel exports it.  sunrpc declares these long before anything
# outside it calls them, and exports each only for the caller that matters here.
exports='CALLBACK_POOL|svc_pool_wake_idle_thread
SERV_NRPOOLS|svc_serv_nrpools
WRITE_VECTOR|svc_fill_write_vector
WRITE_BVEC|xdr_buf_to_bvec'

# Each probe is a function in a "file" of its own, so the compiler's errors say which failed.
program() {
	printf '#include <%s.h>\n' linux/mm linux/sysctl linux/workqueue linux/sunrpc/svc \
		linux/sunrpc/svc_xprt linux/sunrpc/xprt rdma/ib_verbs
	echo "$probes" | while IFS='|' read -r name declarations condition; do
		[ -z "$name" ] || printf '#line 1 "probe-%s"\nvoid probe_%s(void) { %s; %s; }\n' \
			"$name" "$name" "$declarations" "_Static_assert($condition, \"\")"
	done
}

# Drop the probes that fail until the rest compile, which takes two rounds with gcc.  An error
# that is no probe's must not pass for a missing interface.
until errors=$(program | "$@" -w -fdiagnostics-color=never -fsyntax-only -x c - 2>&1); do
	failed=$(echo "$errors" | sed -n 's/^probe-\([A-Z_]*\):[0-9:]* \(error\|note\): .*/^\1|/p')
	rest=$(echo "$probes" | grep -v -e "${failed:-^$}") || true
	[ "$rest" != "$probes" ] ||
		refuse "has headers that do not compile: $(echo "$errors" | grep -m 1 -i error ||
							    echo "$errors")"
	probes=$rest
done

found=$(echo "$probes" | cut -d '|' -f 1
	echo "$exports" | while IFS='|' read -r name symbol; do
		if cut -f 2 "$symbols" | grep -qx "$symbol"; then echo "$name"; fi
	done)

count() {
	echo "$found" | grep -cxF "$(printf '%s\n' "$@")" || true
}

# need WHAT NAME...: at least one of them.
need() {
	what=$1
	shift
	[ "$(count "$@")" -gt 0 ] || refuse "lacks $what"
}

# one_of WHAT NAME...: of two forms side by side, there is no telling which the kernel uses.
one_of() {
	what=$1
	shift
	case $(count "$@") in
	0) refuse "lacks a known form of $what" ;;
	2) refuse "has two forms of $what" ;;
	esac
}

need "NFS (CONFIG_SUNRPC) or RDMA (CONFIG_INFINIBAND_ADDR_TRANS)" NFS_AND_RDMA
need "the NFSv4.1 backchannel (CONFIG_SUNRPC_BACKCHANNEL)" BACKCHANNEL
need "xpo_release_ctxt, the server interface of Linux 6.1.30 or later" RELEASE_CTXT
need "a prepare_request that can fail, as in Linux 6.1" PREPARE_REQUEST
need "kernel_cap_flags in its RDMA stack, as in Linux 6.1" KERNEL_CAP_FLAGS
need "a known way to register a shrinker" SHRINKER_ALLOC NAMED_SHRINKER NAMELESS_SHRINKER
need "a known limit on nfsd's connections (XPT_PEER_VALID, sv_maxconn)" XPT_PEER_VALID SV_MAXCONN
one_of "a sysctl's handler (proc_handler)" CONST_SYSCTL_HANDLER PLAIN_SYSCTL_HANDLER
one_of "an nfsd thread's pages (rq_pages)" PAGE_ARRAY PAGE_POINTER
one_of "nfsd's WRITE (svc_fill_write_vector, xdr_buf_to_bvec)" WRITE_VECTOR WRITE_BVEC
one_of "the GSS sequence number (rq_seqno, rq_seqnos)" GSS_SEQUENCE GSS_SEQUENCE_ARRAY
one_of "the queue of callbacks (sv_cb_list)" CALLBACK_LIST CALLBACK_LWQ
one_of "waking the callback service (sv_cb_waitq, svc_pool_wake_idle_thread)" \
	CALLBACK_WAITQ CALLBACK_POOL
# The client relies on queue_lock to guard the RPCs that wait for a Reply.  With a lock of their own
# it would still compile, and race with sunrpc.
[ "$(count RECV_LOCK)" = 0 ] || refuse "has split a recv_lock out of sunrpc's queue_lock"

# A vendor's RDMA headers bring HAVE_* macros of their own.
{
	echo "$stamp"
	echo "$found" | sed 's/.*/#define NFSRDMA_HAVE_& 1/'
} >"$header.new"
mv "$header.new" "$header"
