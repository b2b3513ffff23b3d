#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Run by test-packages.sh, beside the kselftests.  It rewrites the machine's
# configuration, so it is only for a guest that is thrown away.
#
# The guest becomes a machine that runs systemd and is its own client.  Wherever
# it can, the test takes its commands from the manual, as they are written there.

[[ ${NFSRDMA_LAB-} && -d parcel ]] || { echo "Run this with 'make test-packages'." >&2; exit 2; }
# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

PARCEL=$PWD/parcel
RELEASE=$(uname -r)
NFSRDMA_SERVER=192.0.2.1
EXPORT=/srv/data
MNT=/mnt/data
DKMS_MODULES=/lib/modules/$RELEASE/updates/dkms
SHARED_VARIABLES+=(PARCEL RELEASE MNT XPRT_FIELDS)

prepare_to_compile() {
	sed -i 's|/[^ ]*/usr/src/|/usr/src/|' "$PARCEL/headers/linux-headers-$RELEASE/Makefile"
	ln -s "$PARCEL"/headers/* /usr/src/
	ln -s "/usr/src/linux-headers-$RELEASE" "/lib/modules/$RELEASE/build"
	# DKMS builds the same files twice here.
	ln -s /usr/bin/ccache /usr/local/bin/gcc-12
	export CCACHE_DIR=/var/tmp/ccache CCACHE_DEPEND=1
	export CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime
}

# use_compiled package|clone: if the host has compiled that, DKMS's build copies it.
use_compiled() {
	[[ ! -d $PARCEL/compiled ]] ||
		echo "MAKE[0]='cp -r $PARCEL/compiled/$1/. .'" >/etc/dkms/nfsrdma.conf
}

# The machine.  on_server runs commands in it.

prepare_to_boot() {
	ip address add "$NFSRDMA_SERVER/24" dev "$NFSRDMA_NETDEV"
	mkdir /var/tmp/srv /export
	mount --bind /var/tmp/srv /srv
	nfsconf --set nfsd grace-time 10
	nfsconf --set nfsd lease-time 10
	systemctl --quiet mask console-getty systemd-udev-trigger krb5-kdc krb5-admin-server
	# systemd's package was only unpacked, and its script would have done this.
	systemctl --quiet enable remote-fs.target
	echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/yes
	: >/etc/machine-id
	# Or booting would empty /tmp.
	: >/etc/tmpfiles.d/tmp.conf
	NFSRDMA_REMOTE=in_machine
}

in_machine() {
	nsenter --target "$(</var/tmp/init.pid)" --pid --mount --wd="$PARCEL/clone" bash -c "$1"
}

has_booted() {
	pgrep --parent "$(</var/tmp/unshare.pid)" >/var/tmp/init.pid &&
		[[ $(on_server systemctl is-system-running 2>&1) =~ ^(running|degraded)$ ]]
}

boot() {
	container=lab setsid unshare --pid --fork --mount-proc /lib/systemd/systemd \
		</dev/null &>/dev/null &
	echo $! >/var/tmp/unshare.pid
	wait_until 300 has_booted
}

shut_down() {
	on_server unmount_nfs
	on_server systemctl stop nfs-server
	kill -KILL "$(</var/tmp/init.pid)"
	wait_until 60 test ! -e "/proc/$(</var/tmp/init.pid)"
	rm -rf /run/systemd /run/udev
	host_unload_modules
}

# The manual

# passage PAGE TEXT: the block of commands that has that text.
passage() {
	awk -v text="$2" '
		/^```/ { if (inside && index(block, text)) { printf "%s", block; found = 1; exit }
			 inside = !inside; block = ""; next }
		{ block = block $0 "\n" }
		END { exit !found }' "$PARCEL/clone/$1"
}

# quiet COMMAND...: show its output only if it fails.
quiet() {
	"$@" &>"$TMP/log" || fail "$(cat "$TMP/log" /var/lib/dkms/nfsrdma/*/build/make.log)"
}

# follow PAGE TEXT [SED_SCRIPT]: run that passage, or the lines that the script leaves.
follow() {
	local commands

	commands=$(passage "$1" "$2")
	quiet on_server bash -exo pipefail -c "$(sed "${3:-}" <<<"$commands")"
}

# follow_inline PAGE COMMAND: one that the page gives in a sentence or a table.
follow_inline() {
	grep -qF "\`$2\`" "$PARCEL/clone/$1"
	quiet on_server bash -ec "$2"
}

# printed REGEX: by the last of those.
printed() {
	assert_match "the output" "$(<"$TMP/log")" "$1"
}

# The checks

# host_carries_data ours|stock
host_carries_data() {
	chmod 777 "$EXPORT"
	head -c 300001 /dev/urandom >/tmp/file
	cp /tmp/file "$MNT/file"
	cmp /tmp/file "$EXPORT/file"
	assert_number "RPCs sent over RDMA" "$(xprt_stat sends)" -gt 0
	if [[ $1 == ours ]]; then
		assert_fails stock_is_loaded
		has_record conn role=client
		has_record conn role=server
	else
		assert_fails test -d /sys/module/nfsrdma_core
	fi
}

# switch_to ours|stock: from whichever is loaded.
switch_to() {
	on_server unmount_nfs
	if [[ $1 == ours ]]; then
		follow docs/guide/install.md "systemctl stop nfs-server"
	else
		follow docs/guide/maintenance.md "systemctl stop nfs-server"
	fi
	printed "Switched from"
	on_server mount "$MNT"
	on_server host_carries_data "$1"
}

nothing_is_left() {
	mkdir -p /{etc,lib}/depmod.d /usr/local/{lib,libexec}
	assert_eq "what is left" "$(find /etc/{modprobe.d,udev,systemd} /lib/{modprobe.d,udev/rules.d} \
		/{etc,lib}/depmod.d /lib/{modules/,systemd} /usr/{local/,}{bin,sbin,libexec,share} \
		/usr/local/lib /usr/lib/dracut /var/lib/dkms \
		\( -name '*nfsrdma*' -o -name 'xprtrdma.ko*' -o -name 'svcrdma.ko*' \) -print)" ""
	assert_fails test -e /usr/lib/nfsrdma
}

# A vendor's modules with the names of ours, where DKMS would have put them.  They do nothing.
add_vendor_modules() {
	local name

	mkdir -p "$DKMS_MODULES" /etc/depmod.d
	for name in xprtrdma svcrdma; do
		cp "$(modinfo --filename dummy)" "$DKMS_MODULES/$name.ko"
		echo "override $name * updates/dkms" >>/etc/depmod.d/zz02-vendor.conf
	done
}

# They must be as they were.
remove_vendor_modules() {
	local name

	for name in xprtrdma svcrdma; do
		cmp "$(modinfo --filename dummy)" "$DKMS_MODULES/$name.ko"
		rm "$DKMS_MODULES/$name.ko"
	done
	rm /etc/depmod.d/zz02-vendor.conf
	depmod
}

packages_install() {
	use_compiled package
	add_vendor_modules
	quiet on_server apt-get install "$PARCEL"/*.deb
	assert_match "DKMS's status" "$(dkms status -k "$RELEASE")" "^nfsrdma/.*: installed"
	follow docs/guide/setup.md "rdma link add"
	follow docs/guide/setup.md "nfsconf --set"
	follow docs/guide/setup.md "mount -t nfs"
	printed "$MNT from .*: up"
	on_server host_carries_data ours
	assert_match "the module rpcrdma" "$(modinfo --field version rpcrdma)" ^nfsrdma-
}

settings_outlast_a_reboot() {
	follow docs/reference/tunables.md "sysctl sunrpc"
	follow docs/reference/tunables.md sysctl.d
	follow_inline docs/reference/tunables.md "echo rpcrdma >/etc/modules-load.d/nfsrdma.conf"
	defer rm /etc/modules-load.d/nfsrdma.conf /etc/sysctl.d/60-nfsrdma.conf
	passage docs/guide/setup.md _netdev >>/etc/fstab
	shut_down
	boot
	on_server host_carries_data ours
	assert_eq "the server's credits" "$(status_field credits conn role=server)" 256
}

monitoring_works() {
	local metrics=/var/lib/prometheus/node-exporter/nfsrdma.prom

	follow docs/reference/monitoring.md "| jq" 's/!= "up"/== "up"/'
	printed "\"$MNT\""
	test -s /usr/share/nfsrdma/nfsrdma-alerts.yml
	test -s /usr/share/nfsrdma/nfsrdma-dashboard.json
	assert_eq "the timer" "$(on_server systemctl is-enabled nfsrdma-metrics.timer || true)" disabled
	follow docs/guide/setup.md nfsrdma-metrics.timer
	wait_until 60 grep -qs "^nfsrdma_connections 2" $metrics
	on_server systemctl stop nfsrdma-metrics.timer
	on_server bash -c "for i in {1..60}; do stat -f $MNT; sleep 0.5; done" >/dev/null &
	follow docs/reference/monitoring.md "trace-cmd record"
	printed "nfsrdma_send: .*rpc_stats_latency: "
	wait $!
	rm "$PARCEL/clone/trace.dat"
}

troubleshooting_works() {
	on_server assert_exits "$MOUNT_FAILED" try_mount vers=4.2,port=20050,retry=0 /mnt/wrong 2>/dev/null
	follow docs/guide/hangs.md "nfsrdma doctor"
	printed "nothing listens there.*reason=no_listener"
	follow docs/guide/hangs.md "nfsrdma --version"
}

# restarts_with_rdma_on PORTS
restarts_with_rdma_on() {
	on_server systemctl restart nfs-server
	assert_eq "the RDMA ports" \
		"$(on_server sed -n 's/^rdma //p' /proc/fs/nfsd/portlist | sort -u | xargs)" "$1"
}

port_may_be_left_out() {
	on_server unmount_nfs
	nfsconf --set nfsd rdma-port 20050
	restarts_with_rdma_on 20050
	nfsconf --unset nfsd rdma-port
	restarts_with_rdma_on 20049
}

listener_by_hand() {
	on_server unmount_nfs
	defer on_server systemctl restart nfs-server
	defer nfsconf --set nfsd rdma-port 20049
	defer nfsconf --set nfsd rdma y
	nfsconf --set nfsd rdma n
	restarts_with_rdma_on ""
	follow docs/guide/setup.md portlist
	on_server systemctl restart nfs-server
	on_server exportfs -o fsid=1 "*:/export"
	follow README.md "sudo mount" 1d
	on_server umount /mnt
}

packages_purge() {
	follow_inline docs/guide/maintenance.md "apt-get purge nfsrdma-dkms"
	remove_vendor_modules
	switch_to stock
	follow_inline docs/guide/maintenance.md "apt-get purge nfsrdma-tools"
	nothing_is_left
}

rpm_scripts_work() {
	use_compiled package
	tar -xf "$PARCEL/rpm.tar" -C / --keep-directory-symlink
	quiet sh -e "$PARCEL/rpm-posttrans.sh" 1
	assert_match "what would load" "$(modprobe --ignore-install --show-depends rpcrdma)" \
		"ignore-install nfsrdma_core .*/updates/nfsrdma/svcrdma.ko"
	quiet sh -e "$PARCEL/rpm-preun.sh" 0
	tar -tf "$PARCEL/rpm.tar" | (cd / && xargs rm -rf)
	rm -rf /usr/share/licenses/nfsrdma*
	nothing_is_left
}

# The guest has the compiler, but not rdma-core's headers for the command.
dkms_installs_a_clone() {
	use_compiled clone
	follow docs/reference/installation.md "dkms install" '/^dkms/!d'
	install -D "$PARCEL/make-install/usr/local/bin/nfsrdma" /usr/local/bin/nfsrdma
	switch_to ours
}

dkms_removes_a_clone() {
	follow_inline docs/guide/maintenance.md \
		"dkms remove nfsrdma/$(sed -n 's/^PACKAGE_VERSION=//p' "$PARCEL/clone/dkms.conf") --all"
	switch_to stock
	follow_inline docs/guide/maintenance.md "make uninstall-command"
	nothing_is_left
}

make_installs_a_clone() {
	tar -c -C "$PARCEL/make-install" lib usr | tar -x -C / --keep-directory-symlink
	depmod
	switch_to ours
}

make_uninstalls() {
	follow_inline docs/guide/maintenance.md "make uninstall-modules"
	switch_to stock
	follow_inline docs/guide/maintenance.md "make uninstall-command"
	nothing_is_left
	follow_inline docs/reference/installation.md "make uninstall"
}

# The lab has put its own build of the command there.
find /usr/local /usr/sbin -name '*nfsrdma*' -prune -exec rm -r {} +
# shellcheck source=packaging/test-boot.sh
source "$PARCEL/clone/packaging/test-boot.sh"
# shellcheck source=packaging/test-initramfs.sh
source "$PARCEL/clone/packaging/test-initramfs.sh"
prepare_to_compile
prepare_to_boot
boot
defer shut_down
add_case "images from before the installation load stock" images_start_with_stock
add_case "the packages install through DKMS beside a vendor's modules, and the set-up works" \
	packages_install
add_case "nfs.conf, fstab and sysctl.d work after a reboot" settings_outlast_a_reboot
add_case "the installation has rebuilt the images" images_load_ours
add_case "after such an image, the boot applies paths.conf" boot_has_applied_the_paths
add_case "doctor names an image that has only stock" doctor_names_a_stale_image
add_case "the commands for monitoring work" monitoring_works
add_case "the commands for troubleshooting work" troubleshooting_works
add_case "rdma=y needs no rdma-port, and one that is set stays" port_may_be_left_out
add_case "a listener can be added by hand" listener_by_hand
add_boot_cases
add_case "purging the packages leaves stock working" packages_purge
add_case "an image without our modules loads stock, for an NFS root only" images_fall_back_to_stock
add_case "the RPM package's scripts install and remove through DKMS" rpm_scripts_work
add_case "dkms install works on a clone" dkms_installs_a_clone
add_case "dkms remove leaves stock working" dkms_removes_a_clone
add_case "what make install builds from a clone mounts" make_installs_a_clone
add_case "make uninstall leaves stock working" make_uninstalls
run_cases
