#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# run.sh FOLDER quick|full: the real Kbuild, probes and compat.h, on edited copies of Debian's
# 6.12 headers and on a stand-in for a vendor's RDMA stack.  Nothing is loaded.
# shellcheck disable=SC2317 # tap_case calls the functions
set -euo pipefail
# shellcheck source=selftests/host/unit/tap.sh
source "$(dirname "$0")/../unit/tap.sh"

HERE=$(realpath "$(dirname "$0")")
TOP=$(realpath "$HERE/../../..")
WORK=$1/work
PATH=$PATH:/usr/sbin:/sbin
unset MAKEFLAGS MAKELEVEL RDMA_DIR

KERNEL=$(realpath "$("$TOP/tools/lab/lab" path 6.12)")
RELEASE=${KERNEL##*/linux-headers-}
HEADERS=${KERNEL%-*}-common/include
ROOT=$WORK/root
MODULES=$ROOT/lib/modules/$RELEASE
TREES=$ROOT/usr/src/ofa_kernel
SAMPLE=$WORK/source/common/sample

# The sources as the packages give them to DKMS, but with sample.c for the modules.
start_afresh() {
	rm -rf "$WORK"
	mkdir -p "$WORK"/{kernel,edited} "$MODULES/kernel"
	make -s -C "$TOP" install-dkms-source DESTDIR="$WORK/package"
	mv "$WORK"/package/usr/src/nfsrdma-* "$WORK/source"
	cp "$HERE/sample.c" "$SAMPLE.c"
	echo 'obj-m += sample.o' >"$WORK/source/common/Kbuild"
	truncate -s 0 "$WORK"/source/{client,server}/Kbuild "$WORK/edited/Module.symvers"
	ln -s "$KERNEL"/{.config,.kernelvariables,Makefile,arch,include,scripts,tools} "$WORK/kernel"
	cp "$KERNEL/Module.symvers" "$WORK/kernel"
}

# build ARGUMENT...: as DKMS does.
build() {
	make -s -C "$WORK/kernel" M="$WORK/source" KCFLAGS="-Werror -g0" RDMA_ROOT="$ROOT" "$@" 2>&1
}

# check NAME FUNCTION [ARGUMENT...]: in a condition, as in tap_case, "set -e" would do nothing.
check() {
	local output status

	set +e
	output=$(set -e; start_afresh; "${@:2}" 2>&1)
	status=$?
	set -e
	tap_case "$1" conclude "$status" "$output"
}

conclude() {
	(($1 == 0)) || echo "$2"
	return "$1"
}

# expect WHAT TEXT REGEX
expect() {
	[[ $2 =~ $3 ]] || { echo "$1 does not match '$3': $2"; return 1; }
}

# Mixtures of backports

# edit HEADER SED_SCRIPT: the copy comes before the kernel's.  The script must change it.
edit() {
	local copy=$WORK/edited/include/$1.h

	[[ -e $copy ]] || install -D -m 644 "$HEADERS/$1.h" "$copy"
	sed -E -i.before "$2" "$copy"
	! cmp -s "$copy" "$copy.before" || { echo "'$2' changes nothing in $1.h"; return 1; }
}

add_export() {
	printf '0x00000001\t%s\tkernel/module\tEXPORT_SYMBOL_GPL\t\n' "$1" >>"$WORK/kernel/Module.symvers"
}

drop_export() {
	sed -i "/\t$1\t/d" "$WORK/kernel/Module.symvers"
}

# imports SYMBOL|-SYMBOL...: the sample compiles, and calls those or does not.
imports() {
	local symbol all

	build RDMA_DIR="$WORK/edited" common/sample.o
	all=$(nm --undefined-only --just-symbols "$SAMPLE.o")
	for symbol; do
		[[ $(grep -cx -- "${symbol#-}" <<<"$all") == "$([[ $symbol == -* ]]; echo $?)" ]] ||
			{ echo "wrong about $symbol: $all"; return 1; }
	done
}

# found NAME|-NAME...
found() {
	local name header=$WORK/source/probes.h

	for name; do
		[[ $(grep -cw "NFSRDMA_HAVE_${name#-}" "$header") == "$([[ $name == -* ]]; echo $?)" ]] ||
			{ echo "wrong about $name: $(<"$header")"; return 1; }
	done
}

# As in RHEL 9's tree: a newer sunrpc's threads, around an older queue of callbacks and core.
older_mixture() {
	edit linux/sunrpc/svc 's/struct lwq\s+sv_cb_list;/struct list_head sv_cb_list; spinlock_t sv_cb_lock;/'
	edit linux/sunrpc/xprt 's/struct lwq_node\s+rq_bc_list/struct list_head rq_bc_list/'
	edit linux/sunrpc/svc_xprt 's/XPT_PEER_VALID/XPT_OTHER/'
	edit linux/sunrpc/svc_xprt '/xpo_release_ctxt/a void (*xpo_secure_port)(struct svc_rqst *);'
	edit linux/shrinker 's/^struct shrinker \*shrinker_alloc.*/int register_shrinker(struct shrinker *);/'
	edit linux/shrinker '/^__printf/d'
	edit linux/shrinker 's/^void shrinker_free/void unregister_shrinker/'
	edit linux/sysctl 's/const (struct ctl_table \*)/\1/'
	edit linux/sysctl '/^#define register_sysctl\(/,+1d; s/register_sysctl_sz/other/'
	edit linux/sysctl '/^void unregister_sysctl_table/i void *register_sysctl(char *, struct ctl_table *);'
	imports svc_pool_wake_idle_thread _raw_spin_lock register_shrinker register_sysctl \
		-__wake_up -llist_add_batch -shrinker_alloc -register_sysctl_sz
	found XPO_SECURE_PORT SV_MAXCONN -XPT_PEER_VALID WRITE_VECTOR
}

# Each of these came to Linux with another that is left out here.
newer_mixture() {
	edit linux/sunrpc/svc 's/\*rq_pages\[.*/**rq_pages; unsigned long rq_maxpages;/'
	edit linux/sunrpc/svc '/struct lwq\s+sv_cb_list/i wait_queue_head_t sv_cb_waitq;'
	edit linux/sunrpc/svc 's/sv_maxconn;/sv_other;/'
	edit linux/sunrpc/xprt 's/rq_seqno;/rq_seqnos[3];/'
	drop_export svc_pool_wake_idle_thread
	drop_export svc_fill_write_vector
	add_export xdr_buf_to_bvec
	imports __wake_up llist_add_batch -svc_pool_wake_idle_thread
	found PAGE_POINTER RQ_VEC GSS_SEQUENCE_ARRAY -WRITE_VECTOR
}

# stops REGEX [ARGUMENT...]
stops() {
	local output

	if output=$(build "${@:2}" modules); then
		echo "it built"
		return 1
	fi
	expect "the complaint" "$output" "\*\*\* .*$1"
}

# refused REGEX COMMAND...
refused() {
	"${@:2}"
	stops "cannot be built for this kernel, which $1" RDMA_DIR="$WORK/edited"
}

no_connection_limit() {
	edit linux/sunrpc/svc_xprt 's/XPT_PEER_VALID/XPT_OTHER/'
	edit linux/sunrpc/svc 's/sv_maxconn;/sv_other;/'
}

# A vendor's stack

# vendor_tree FOLDER: its headers need its own compat header, and its symbols have other versions.
vendor_tree() {
	mkdir -p "$1"/include/{linux,rdma}
	echo '#define VENDOR_COMPAT' >"$1/include/linux/compat-2.6.h"
	printf '%s\n' '#ifndef VENDOR_COMPAT' '#error "no compat header"' '#endif' \
		'#define rdma_disconnect vendor_disconnect' '#include_next <rdma/ib_verbs.h>' \
		>"$1/include/rdma/ib_verbs.h"
	printf '0x12345678\t%s\tdrivers/infiniband/core/rdma_cm\tEXPORT_SYMBOL\t\n' \
		vendor_disconnect >"$1/Module.symvers"
	add_export vendor_disconnect
}

# put_module PATH: in the kernel's folder of modules.  Any real module will do.
put_module() {
	mkdir -p "$(dirname "$MODULES/$1")"
	xz -dc "$KERNEL/../../../lib/modules/$RELEASE/kernel/drivers/net/dummy.ko.xz" >"$MODULES/$1"
}

builds_against_the_vendor() {
	vendor_tree "$TREES/$(uname -m)/$RELEASE"
	put_module updates/dkms/ib_core.ko
	build modules
	expect "the sample's imports" "$(modprobe --dump-modversions "$SAMPLE.ko")" \
		"0x12345678.vendor_disconnect"
}

none_overrides_the_vendor() {
	vendor_tree "$TREES/$(uname -m)/$RELEASE"
	put_module updates/dkms/ib_core.ko
	build RDMA_DIR=none common/sample.o
	expect "the sample's imports" "$(nm --undefined-only "$SAMPLE.o")" " rdma_disconnect"
}

# chooses FOLDER [KDIR]
chooses() {
	local chosen

	chosen=$("$TOP/tools/find-rdma-stack.sh" "${2:-$KERNEL}" "$ROOT")
	[[ $chosen == "$1" ]] || { echo "it chose '$chosen', not '$1'"; return 1; }
}

chooses_the_stack_that_will_load() {
	local later=$WORK/later

	vendor_tree "$TREES/$RELEASE"
	vendor_tree "$TREES/$(uname -m)/5.14.0-other"
	ln -s "$(uname -m)/5.14.0-other" "$TREES/default"
	chooses ""
	rmdir "$MODULES/kernel"
	chooses "$TREES/$RELEASE"
	put_module extra/vendor/ib_core.ko
	chooses "$TREES/$RELEASE"

	mkdir -p "$later/include/generated" "$ROOT/lib/modules/later"/{kernel,weak-updates}
	echo '#define UTS_RELEASE "later"' >"$later/include/generated/utsrelease.h"
	ln -s "$MODULES/extra/vendor/ib_core.ko" "$ROOT/lib/modules/later/weak-updates"
	chooses "$TREES/$RELEASE" "$later"

	rm -r "${TREES:?}/$RELEASE"
	stops "ib_core.ko replaces the kernel's RDMA stack, but .* has no headers"
}

# loads FOLDER: where depmod finds the two roles.
loads() {
	local name

	depmod --basedir "$ROOT" --config "$ROOT/lib/depmod.d" "$RELEASE" 2>/dev/null
	for name in rpcrdma xprtrdma svcrdma; do
		expect "modules.dep" "$(grep "/$name.ko:" "$MODULES/modules.dep")" "^$1/$name.ko:"
	done
}

ours_win_over_the_vendor() {
	local name

	mkdir -p "$ROOT/lib/depmod.d"
	for name in rpcrdma xprtrdma svcrdma; do
		put_module "extra/vendor/$name.ko"
		put_module "updates/$name.ko"
		echo "override $name * extra/vendor" >>"$ROOT/lib/depmod.d/zz02-vendor.conf"
	done
	loads extra/vendor
	make -s -C "$TOP" install-rules DESTDIR="$ROOT"
	loads updates
	for name in rpcrdma xprtrdma svcrdma; do
		put_module "updates/dkms/$name.ko"
		put_module "updates/nfsrdma/$name.ko"
	done
	loads updates/nfsrdma
}

check "an older mixture of backports builds with the right calls" older_mixture
check "two forms of nfsd's WRITE stop the build" \
	refused "has two forms of nfsd's WRITE" add_export xdr_buf_to_bvec
check "a recv_lock beside sunrpc's queue_lock stops the build" refused "has split a recv_lock" \
	edit linux/sunrpc/xprt '/spinlock_t\s+queue_lock;/a spinlock_t recv_lock;'
check "the stack that the kernel will load is chosen" chooses_the_stack_that_will_load
check "our modules win over a vendor's of the same names" ours_win_over_the_vendor
[[ $2 == full ]] || tap_finish

check "a vendor's headers and symbol versions are used unasked" builds_against_the_vendor
check "RDMA_DIR=none builds against the kernel's stack" none_overrides_the_vendor
check "a wrong RDMA_DIR stops the build" stops "has no Module.symvers" RDMA_DIR="$WORK/nowhere"
check "a newer mixture of backports builds with the right calls" newer_mixture
check "an older server interface stops the build" refused "lacks xpo_release_ctxt" \
	edit linux/sunrpc/svc_xprt 's/xpo_release_ctxt/xpo_release_rqst/'
check "an older prepare_request stops the build" refused "lacks a prepare_request" \
	edit linux/sunrpc/xprt 's/int(\s+\(\*prepare_request)/void\1/'
check "an unknown sysctl handler stops the build" refused "lacks a known form of a sysctl" \
	edit linux/sysctl 's/(typedef int proc_handler.*)void \*buffer/\1char *buffer/'
check "an unknown limit on connections stops the build" refused "lacks a known limit" \
	no_connection_limit
check "an unknown way to wake the callback service stops the build" \
	refused "lacks a known form of waking" drop_export svc_pool_wake_idle_thread
check "a broken header is not taken for a missing interface" \
	refused "has headers that do not compile: .*svc_xprt.h.*no_such_type" \
	edit linux/sunrpc/svc_xprt '/^struct module;/a no_such_type broken;'
tap_finish
