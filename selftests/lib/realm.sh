# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# After traffic.sh: start_realm runs an MIT KDC and the daemons of both ends, until the
# scope ends.  An export needs EXPORT_OPTIONS.

REALM=NFSRDMA.TEST
SERVER_NAME=server.nfsrdma.test
KDC_PORT=20088
KERBEROS=$SERVER_STATE/kerberos
# The principal belongs to no user, so let it act as root.
EXPORT_OPTIONS+=,all_squash,anonuid=0,anongid=0,sec=sys:krb5:krb5i:krb5p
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
