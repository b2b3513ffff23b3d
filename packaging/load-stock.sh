#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# load-stock client|server: the modprobe rules run this when nfsrdma cannot be loaded for that
# role, as on a kernel that it was not built for.  It loads the kernel's own rpcrdma instead.
#
# That one module serves both roles, and it ignores the export option "secure".  So it is not
# loaded where nfsd could then serve such an export, unless the operator has allowed that.
set -eu
# The kernel starts modprobe with no standard streams.
exec </dev/null >/dev/null 2>/dev/kmsg

role=$1
permit=/etc/nfsrdma/allow-stock-server
PATH=/usr/sbin:/usr/bin:/sbin:/bin

log() {
	echo "<4>nfsrdma: the modules are not built for $(uname -r), or cannot load; $1" >&2
}

# Prints "secure PATH" or "open PATH" for each client of each export, in force or only configured.
list_exports() {
	for table in /var/lib/nfs/etab /etc/exports /etc/exports.d/*.exports; do
		[ ! -f "$table" ] || { cat "$table" && echo; }
	done | awk '
		# nfsd does not look at the port of a Kerberos client.  The options after a sec= hold
		# only for its flavors, so each group starts from those before the first.
		function is_secure(options,  option, count, i, common, secure, checked, grouped, found) {
			count = split(options, option, ",")
			secure = checked = 1
			for (i = 1; i <= count; i++) {
				if (option[i] ~ /^(in)?secure$/) {
					secure = option[i] == "secure"
				} else if (option[i] ~ /^sec=/) {
					if (grouped++)
						found += checked && secure
					else
						common = secure
					secure = common
					checked = option[i] !~ /^sec=krb5[ip]?(:krb5[ip]?)*$/
				}
			}
			return found || checked && secure
		}
		function report(options) {
			print is_secure(options) ? "secure" : "open", path
			clients++
		}
		{ sub(/\r$/, ""); sub(/(^|[ \t])#.*/, ""); line = line $0 }
		sub(/\\$/, " ", line) { next }
		match(line, /"[^"]*"|[^ \t]+/) {
			path = substr(line, RSTART, RLENGTH)
			count = split(substr(line, RSTART + RLENGTH), word)
			defaults = ""
			clients = 0
			for (i = 1; i <= count; i++) {
				if (word[i] ~ /^-/)
					defaults = defaults "," substr(word[i], 2)
				else if (match(word[i], /\(.*\)/))
					report(defaults "," substr(word[i], RSTART + 1, RLENGTH - 2))
				else
					report(defaults)
			}
			if (!clients)
				report(defaults)
		}
		{ line = "" }'
}

nfsd_is_loaded() {
	[ -e /proc/fs/nfsd/portlist ]
}

# Some distributions ship rdma=y on every host, so that alone does not make a server.
will_serve_rdma() {
	nfsconf --get nfsd rdma 2>/dev/null | grep -Eqiv '^(0|f|false|n|no|off|)$' || return
	for unit in /etc/systemd/system/*.wants/nfs-server.service \
		/etc/systemd/system/*.wants/pacemaker.service; do
		[ ! -L "$unit" ] || return 0
	done
	nfsd_is_loaded
}

refuse() {
	log "the kernel's own rpcrdma would $1, so it is not loaded; build nfsrdma, or create $permit"
	exit 1
}

[ ! -d /sys/module/rpcrdma ] || exit 0
if [ ! -e $permit ]; then
	exports=$(list_exports)
	secure=$(echo "$exports" | sed -n '/^secure /{s///p;q}')
	[ -z "$secure" ] || refuse "ignore the option 'secure' of $secure"
	if [ -z "$exports" ]; then
		# A cluster manager may export only after nfsd has begun to listen.
		if will_serve_rdma || { [ "$role" = server ] && nfsd_is_loaded; }; then
			refuse "ignore the option 'secure' of any export that is made later"
		fi
		# The name rpcrdma asks for both roles, but this host has no use for the server.
		[ "$role" = client ] || exit 0
	fi
fi

/usr/lib/nfsrdma/insert-stock
log "the kernel's own rpcrdma is loaded instead"
