#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# sec=krb5, krb5i and krb5p, against an MIT KDC that this test runs on the server.
# The last two sign or seal whole messages, so nfsd does not splice their READs
# and their data travels in position-zero and Reply chunks.

# shellcheck source=selftests/lib/jobs.sh
source "$(dirname "$0")/lib/jobs.sh"

REALM=NFSRDMA.TEST
SERVER_NAME=server.nfsrdma.test
KDC_PORT=20088
KERBEROS=$SERVER_STATE/kerberos
# The principal belongs to no user, so let it act as root.
EXPORT_OPTIONS+=,all_squash,anonuid=0,anongid=0,sec=krb5:krb5i:krb5p
SHARED_VARIABLES+=(REALM SERVER_NAME KDC_PORT KERBEROS)

# The realm lives in $KERBEROS, and leaves the host's own settings alone.
host_configure_realm() {
	mkdir -p "$KERBEROS"
	echo "$NFSRDMA_SERVER $SERVER_NAME"$'\n'"127.0.0.1 localhost $HOSTNAME" >"$KERBEROS/hosts"
	cat >"$KERBEROS/krb5.conf" <<-END
		[libdefaults]
		default_realm = $REALM
		dns_lookup_kdc = false
		dns_canonicalize_hostname = false
		rdns = false
		[realms]
		$REALM = {
		kdc = $NFSRDMA_SERVER:$KDC_PORT
		kdc_listen = $KDC_PORT
		kdc_tcp_listen = $KDC_PORT
		database_name = $KERBEROS/principals
		key_stash_file = $KERBEROS/stash
		}
	END
	mkdir -p "$KERBEROS/gssproxy.d"
	cat >"$KERBEROS/gssproxy.conf" <<-END
		[service/nfs-server]
		mechs = krb5
		socket = /run/gssproxy.sock
		cred_store = keytab:$KERBEROS/keytab
		trusted = yes
		kernel_nfsd = yes
		euid = 0
	END
}

in_realm() {
	KRB5_CONFIG=$KERBEROS/krb5.conf KRB5_KDC_PROFILE=$KERBEROS/krb5.conf \
		KRB5_KTNAME=$KERBEROS/keytab KRB5RCACHEDIR=$KERBEROS "$@"
}

# host_start_in_realm PROGRAM ARGUMENT...: a daemon that resolves names from our hosts
# file, which is how gssd gets from the mount's address to the server's principal.
host_start_in_realm() {
	if pidof -q "$1"; then
		fail "$1 is running already, and this test needs its own"
	fi
	# shellcheck disable=SC2016
	in_realm unshare --mount sh -c 'mount --bind "$0" /etc/hosts && exec "$@"' \
		"$KERBEROS/hosts" "$@" </dev/null >/dev/null 2>&1
}

host_stop_daemon() {
	local pid

	for pid in $(pidof "$1"); do
		kill "$pid"
	done
}

# start_in_realm client|server PROGRAM ARGUMENT...: until this scope ends.
start_in_realm() {
	"on_$1" host_start_in_realm "${@:2}"
	defer "on_$1" host_stop_daemon "$2"
}

# One principal serves both ends: gssd accepts any nfs/ key as the machine's own.
host_create_principals() {
	in_realm kdb5_util create -s -P "$RANDOM$RANDOM$RANDOM"
	in_realm kadmin.local <<-END
		add_principal -clearpolicy -randkey nfs/$SERVER_NAME
		ktadd -k $KERBEROS/keytab nfs/$SERVER_NAME
	END
}

# gssd makes each context over TCP, and answers EACCES after two tries.  A try ends after
# 5 s at its default timeout, and so it does with rpc.svcgssd, for which nfsd waits no longer.
# A starved guest can take that long, so the server has gssproxy, for which nfsd waits 10 s.
start_realm() {
	local pipefs=$TMP/rpc_pipefs

	on_both modprobe rpcsec_gss_krb5
	defer on_both rm -rf "$KERBEROS"
	on_both host_configure_realm
	quietly on_server host_create_principals
	if two_hosts; then
		on_server tar -C "$KERBEROS" -c keytab | tar -C "$KERBEROS" -xm
	fi
	start_in_realm server krb5kdc
	start_in_realm server gssproxy --daemon --config "$KERBEROS/gssproxy.conf" \
		--configdir "$KERBEROS/gssproxy.d" --socket "$KERBEROS/gssproxy.sock"
	mkdir "$pipefs"
	mount -t rpc_pipefs sunrpc "$pipefs"
	defer umount --lazy "$pipefs"
	start_in_realm client rpc.gssd -T 120 -p "$pipefs" -k "$KERBEROS/keytab" -d "$KERBEROS"
}

host_count_refusals() {
	awk '$1 == "rpc" { print $5 }' /proc/net/rpc/nfsd
}

host_refused_more_than() {
	(($(host_count_refusals) > $1))
}

host_forget_contexts() {
	local before

	before=$(host_count_refusals)
	echo 1 >/proc/net/rpc/auth.rpcsec.context/flush
	wait_until 20 host_refused_more_than "$before"
}

# The server forgets its contexts, so a READ is refused and then opens a new one.
reads_open_a_context() {
	start_load reads --depth 4 --writes 0 --max 32K
	for _ in $(by_effort 1 "1 2 3"); do
		on_server host_forget_contexts
	done
	stop_loads
}

host_signal_gssproxy() {
	kill -s "$1" "$(pidof gssproxy)"
}

slow_context_fails_no_read() {
	start_load reads --depth 4 --writes 0 --max 32K
	defer on_server host_signal_gssproxy CONT
	on_server host_signal_gssproxy STOP
	on_server host_forget_contexts
	# Longer than both tries would last with rpc.svcgssd, and than the first does here.
	sleep 12
	on_server host_signal_gssproxy CONT
	stop_loads
	RESENT=READ
}

secure_traffic() {
	local flavour=${CASE##*sec=}

	flavour=${flavour%%,*}
	assert_match "the mount's options" "$(mountstats)" "sec=${flavour}[,[:space:]]"
	checked_sweep sweep --io direct --step "$(by_effort 31 5)" --max "$(by_effort 64K 1M)"
	if [[ $flavour == krb5 ]]; then
		assert_used read_chunks write_chunks
	else
		assert_used long_calls reply_chunks
		assert_eq "the count of write_chunks" "$(xprt_stat write_chunks)" 0
	fi
	if full_effort; then
		checked_sweep short --io short --step 31 --max 64K
		checked_queue queue --count 400
	fi
	reads_open_a_context
}

# start_frozen_write MIB: that many WRITEs of 1 MiB, which wait until thaw_and_check.
start_frozen_write() {
	quietly iocheck fill --size "$1M" "$TMP/data"
	: >"$CLIENT_DIR/slow"
	exec 9<>"$CLIENT_DIR/slow"
	freeze "$EXPORT-ext4"
	dd if="$TMP/data" bs="$1M" oflag=direct status=none >&9 &
	WRITER=$!
	exec 9>&-
}

thaw_and_check() {
	thaw "$EXPORT-ext4"
	wait "$WRITER"
	pipe_to_server cmp - "$SERVER_DIR/slow" <"$TMP/data"
}

has_counted() {
	(($(xprt_stat "$1") >= $2))
}

stuck_writes_stop_no_other_call() {
	start_frozen_write 3
	wait_until 30 has_counted read_chunks 3
	timeout 30 stat --file-system "$CLIENT_DIR" >/dev/null
	thaw_and_check
}

# nfsd accepts a Call only within 128 sequence numbers of the newest that it has seen.
waiting_calls_are_not_overtaken() {
	start_load small --depth 8 --writes 0 --max 512
	dd if=/dev/zero of="$CLIENT_DIR/large" bs="$(by_speed 8M 32M)" count=1 oflag=direct \
		status=none
	stop_loads
	assert_number "the count of waits" "$(on_server status_sum budget_stalls conn role=server)" \
		-gt 0
}

# After a timeout, sunrpc signs the Call again, but the Reply answers the first signature.
# After a major timeout it also drops the context, and then a second Call is right.
late_reply_is_accepted() {
	trace_events client sunrpc/xprt_timer
	start_frozen_write 1
	wait_until 30 has_events client xprt_timer: 2
	thaw_and_check
	RESENT=WRITE
	assert_eq "the count of read_chunks" "$(xprt_stat read_chunks)" 1
}

start_realm
add_across "Kerberos" secure_traffic \
	tmpfs/{3/default/sec=krb5,4.2/1024/sec=krb5i,4.1/default/sec=krb5p} \
	full: tmpfs/3/1024/sec=krb5{,p} ext4/4.2/default/sec=krb5{,i}
if client_is_ours; then
	add_across "a Reply after a timeout is accepted" late_reply_is_accepted \
		ext4/3/default/sec=krb5,noacl,timeo=10,retrans=100
fi
if client_is_ours && server_is_ours; then
	add_step set_sysctl server svc_rdma.max_bulk_kb 1024
	add_across "WRITEs that wait for storage stop no other Call" \
		stuck_writes_stop_no_other_call ext4/3/default/sec=krb5,noacl
	add_across "Calls that wait for their chunks are not overtaken" \
		waiting_calls_are_not_overtaken tmpfs/3/default/sec=krb5,noacl
fi
if full_effort; then
	add_across "a context that is slow to come fails no READ" slow_context_fails_no_read \
		tmpfs/3/default/sec=krb5p
fi
run_cases
