#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A kernel for which our modules were not built gets stock, unless that would open an export.
# And the modules that DKMS installs are loaded by the same rules as any others.

# shellcheck source=selftests/lib/figures.sh
source "$(dirname "$0")/lib/figures.sh"
# shellcheck source=selftests/lib/doctor.sh
source "$HERE/lib/doctor.sh"

[[ $NFSRDMA_LAB ]] || skip "needs the lab, as it moves the installed modules"
if two_hosts; then skip "needs a host that serves itself"; fi

UPDATES=/lib/modules/$(uname -r)/updates
SETTINGS=/etc/nfsrdma
TABLE=/etc/exports.d/nfsrdma-selftest.exports

# move_module NAME FILE: until this scope ends.
move_module() {
	mv "$UPDATES/$1.ko" "$2"
	defer mv "$2" "$UPDATES/$1.ko"
}

# without_our_modules: until this scope ends.
without_our_modules() {
	local name

	host_unload_modules
	defer depmod
	for name in nfsrdma_core rpcrdma xprtrdma svcrdma; do move_module "$name" "$TMP/$name.ko"; done
	depmod
	defer host_unload_modules
}

own_the_settings() {
	mkdir "$SETTINGS"
	defer rm -r "$SETTINGS"
}

listen() {
	echo "rdma $PORT" >/proc/fs/nfsd/portlist
}

both_roles_get_stock() {
	host_unload_modules
	mark_logs
	serve tmpfs
	stock_is_loaded
	logged "nfsrdma: the modules are not built for .*rpcrdma is loaded instead"
	mount_nfs vers=4.2
	echo stock >"$MNT/file"
	assert_eq "the server's copy" "$(<"$EXPORT/file")" stock
	assert_used sends
}

# as_a_pure_client: until this scope ends.  Its nfs.conf has rdma=y, as some distributions ship it.
as_a_pure_client() {
	host_unload_modules
	if [[ -e /proc/fs/nfsd/portlist ]]; then umount /proc/fs/nfsd; fi
	# Debian enables nfs-server as it installs that.
	mount -t tmpfs no-units /etc/systemd/system
	defer umount /etc/systemd/system
	mkdir -p /etc/nfs.conf.d
	defer rm /etc/nfs.conf.d/nfsrdma-selftest.conf
	printf '[nfsd]\nrdma=y\n' >/etc/nfs.conf.d/nfsrdma-selftest.conf
}

# Its exports may come from a cluster manager, after rdma-core has loaded the client at boot.
a_server_to_be_gets_no_stock() {
	local wants=/etc/systemd/system/nfsrdma-selftest.target.wants

	as_a_pure_client
	mkdir -p "$wants"
	ln -s /lib/systemd/system/nfs-server.service "$wants"
	assert_fails modprobe xprtrdma 2>/dev/null
	assert_fails stock_is_loaded
}

# The mount then fails only for want of a server.
a_mount_loads_stock() {
	as_a_pure_client
	mark_logs
	assert_match "the complaint" "$(try_mount vers=4.2,retry=0 2>&1 || true)" "Connection refused"
	stock_is_loaded
	assert_eq "the log lines" "$(log_since_mark | grep -c nfsrdma:)" 1
}

a_secure_export_gets_no_listener() {
	host_unload_modules
	EXPORTED_AS=secure
	export_fs tmpfs
	defer stop_nfsd
	host_start_nfsd_without_rdma
	mark_logs
	assert_fails listen 2>/dev/null
	logged "would ignore the option 'secure' of $EXPORT, .*create $SETTINGS/allow-stock-server"
	# rdma-core loads the client at boot, and stock's client is its server too.
	assert_fails modprobe xprtrdma 2>/dev/null
	assert_fails stock_is_loaded

	own_the_settings
	touch "$SETTINGS/allow-stock-server"
	listen
	stock_is_loaded
}

no_listener_before_the_exports() {
	host_unload_modules
	defer stop_nfsd
	host_start_nfsd_without_rdma
	mark_logs
	assert_fails listen 2>/dev/null
	logged "of any export that is made later"
}

# judges loads|refuses LINES: at boot, the exports are only in their files.
judges() {
	local verdict=refuses

	printf %b "$2" >"$TABLE"
	if modprobe xprtrdma 2>/dev/null && stock_is_loaded; then verdict=loads; fi
	assert_eq "the verdict on '$2'" "$verdict" "$1"
	host_unload_modules
}

reads_exports_as_typed() {
	host_unload_modules
	mkdir -p "${TABLE%/*}"
	defer rm "$TABLE"
	judges refuses '/srv'
	judges refuses '/srv one(insecure) two(rw,insecure_locks)\n'
	judges refuses '/srv one (insecure)\n'
	judges refuses '/srv one(insecure) \\\r\n\ttwo # (insecure)\r\n'
	judges refuses '/srv -insecure one(secure)\n'
	judges refuses '/srv one(sec=sys,rw,sec=krb5,insecure)\n'
	judges loads '# /old one(rw)\n\n"/srv/a b"\t-insecure one two(rw) \\\n *(ro)\r\n'
	judges loads '/srv one(sec=krb5:krb5p,rw) two(insecure,sec=sys,rw,sec=krb5) # three\n'
}

doctor_warns_before_the_reboot() {
	local other=/lib/modules/99.0.0-selftest

	mkdir -p "$other/kernel"
	defer rm -r "$other"
	echo "kernel/net/sunrpc/sunrpc.ko:" >"$other/modules.dep"
	examine client
	finds note kernel_lacks_modules "kernel 99.0.0-selftest lacks nfsrdma" "before booting it"
	echo "updates/dkms/nfsrdma_core.ko.xz: kernel/net/sunrpc/sunrpc.ko" >>"$other/modules.dep"
	examine client
	lacks kernel_lacks_modules
}

# As packaging/dkms-links.sh leaves them.  The command that sets a rule asks netlink for the client.
netlink_applies_the_file_under_dkms() {
	local name

	host_unload_modules
	defer depmod
	mkdir "$UPDATES"/{dkms,nfsrdma}
	defer rm -r "$UPDATES"/{dkms,nfsrdma}
	for name in rpcrdma xprtrdma svcrdma; do
		move_module "$name" "$UPDATES/dkms/nfsrdma-$name.ko"
		ln -sr "$UPDATES/dkms/nfsrdma-$name.ko" "$UPDATES/nfsrdma/$name.ko"
	done
	depmod
	own_the_settings
	echo "add 198.18.9.1 198.18.9.2" >"$SETTINGS/paths.conf"
	defer host_unload_modules
	assert_eq "what the client's family resolves to" \
		"$(modprobe --resolve-alias net-pf-16-proto-16-family-nfsrdma)" xprtrdma
	assert_eq "what the server's family resolves to" \
		"$(modprobe --resolve-alias net-pf-16-proto-16-family-nfsrdma_server)" svcrdma
	modprobe net-pf-16-proto-16-family-nfsrdma
	assert_eq "the rule" "$(status_field peer rule)" 198.18.9.2
	assert_match "the version of rpcrdma" "$(</sys/module/rpcrdma/version)" ^nfsrdma-
}

# Secure Boot can refuse our modules, whose rpcrdma.ko still hides stock's from modprobe.
refused_modules_give_way_to_stock() {
	as_a_pure_client
	cp "$UPDATES/nfsrdma_core.ko" "$TMP/core.good"
	defer cp "$TMP/core.good" "$UPDATES/nfsrdma_core.ko"
	LC_ALL=C sed -i 's/ SMP / XMP /' "$UPDATES/nfsrdma_core.ko"
	defer host_unload_modules
	modprobe xprtrdma 2>/dev/null
	stock_is_loaded
}

doctor_compares_the_file_with_the_kernel() {
	host_unload_modules
	defer host_unload_modules
	modprobe xprtrdma
	own_the_settings
	printf '%s\n' "add 198.18.9.1 198.18.9.2" "class localhost 106" >"$SETTINGS/paths.conf"
	examine client
	diagnoses paths_not_applied "has 2 rules that the kernel does not have" "nfsrdma path load"
	follow_cure client
	examine client
	lacks paths_not_applied
}

add_case "doctor warns of a kernel that lacks our modules" doctor_warns_before_the_reboot
add_case "under DKMS, netlink's load applies paths.conf" netlink_applies_the_file_under_dkms
add_case "doctor names a paths.conf that is not in force" doctor_compares_the_file_with_the_kernel
add_case "if the kernel refuses our modules, stock loads" refused_modules_give_way_to_stock
add_step without_our_modules
add_case "without our modules, a mount loads stock" a_mount_loads_stock
add_case "a host that will serve unknown exports gets no stock" a_server_to_be_gets_no_stock
add_case "without our modules, both roles get stock" both_roles_get_stock
add_case "stock serves no secure export until that is allowed" a_secure_export_gets_no_listener
add_case "stock does not listen before the exports are known" no_listener_before_the_exports
add_case "the files of exports are read as people type them" reads_exports_as_typed
run_cases
