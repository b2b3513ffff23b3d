#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Run by test-packages.sh, beside the kselftests.  It rewrites the machine's
# configuration, so it is only for a guest that is thrown away.

[[ ${NFSRDMA_LAB-} && -d parcel ]] || { echo "Run this with 'make test-packages'." >&2; exit 2; }
# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

PARCEL=$PWD/parcel
RELEASE=$(uname -r)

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

# As docs/setup.md says.
configure() {
	mkdir -p "$EXPORT" "$MNT"
	mount -t tmpfs nfsrdma "$EXPORT"
	nfsconf --set nfsd rdma y
	nfsconf --set nfsd rdma-port 20049
	echo "$EXPORT 192.0.2.0/24(rw,insecure,no_root_squash,no_subtree_check,fsid=1)" >>/etc/exports
	echo "$NFSRDMA_SERVER:$EXPORT $MNT nfs proto=rdma,port=20049,_netdev 0 0" >>/etc/fstab
	nfsconf --set nfsd grace-time 10
	nfsconf --set nfsd lease-time 10
	host_daemon rpcbind
}

# mounts_with ours|stock: the services start, and load those modules by themselves.
mounts_with() {
	service nfs-kernel-server restart </dev/null &>"$TMP/log" || fail "$(<"$TMP/log")"
	host_end_grace
	mount "$MNT"
	head -c 300001 /dev/urandom >"$TMP/file"
	cp "$TMP/file" "$MNT/file"
	cmp "$TMP/file" "$EXPORT/file"
	assert_number "RPCs sent over RDMA" "$(xprt_stat sends)" -gt 0
	if [[ $1 == ours ]]; then
		assert_fails test -d /sys/module/rpcrdma
		has_record conn role=client
		has_record conn role=server
	else
		assert_fails test -d /sys/module/nfsrdma_core
	fi
	if [[ $(type -p nfsrdma) ]]; then nfsrdma doctor --timeout 20 "$NFSRDMA_SERVER" >&2; fi
	umount "$MNT"
	service nfs-kernel-server stop >/dev/null
	# Unlike the systemd unit, the init script only signals nfsd, which newer kernels ignore.
	host_stop_nfsd
	host_unload_modules
}

# quiet COMMAND...: show its output only if it fails.
quiet() {
	"$@" &>"$TMP/log" || fail "$(cat "$TMP/log" /var/lib/dkms/nfsrdma/*/build/make.log)"
}

nothing_is_left() {
	assert_eq "what is left" "$(find /etc/{modprobe.d,udev} /lib/{modprobe.d,udev/rules.d} \
		/lib/modules/ /usr/{local/,}bin /var/lib/dkms \
		-name '*nfsrdma*' -o -name 'xprtrdma.ko*' -o -name 'svcrdma.ko*')" ""
}

packages_install() {
	use_compiled package
	quiet dpkg --install "$PARCEL"/*.deb
	assert_match "DKMS's status" "$(dkms status -k "$RELEASE")" "^nfsrdma/.*: installed"
	mounts_with ours
}

packages_purge() {
	quiet dpkg --purge nfsrdma-dkms nfsrdma-tools
	nothing_is_left
	mounts_with stock
}

dkms_installs_a_clone() {
	use_compiled clone
	cd "$PARCEL/clone"
	quiet dkms install .
	mounts_with ours
}

dkms_removes_a_clone() {
	quiet dkms remove "nfsrdma/$(sed -n 's/^PACKAGE_VERSION=//p' "$PARCEL/clone/dkms.conf")" --all
	nothing_is_left
	mounts_with stock
}

make_installs_a_clone() {
	tar -c -C "$PARCEL/make-install" lib usr | tar -x -C / --keep-directory-symlink
	depmod
	mounts_with ours
}

# The lab has put its own build of the command there.
rm /usr/local/bin/nfsrdma
prepare_to_compile
configure
run_case "the packages install through DKMS, and nfs.conf and fstab then work" packages_install
run_case "purging them leaves stock working" packages_purge
run_case "dkms install works on a clone" dkms_installs_a_clone
run_case "dkms remove leaves stock working" dkms_removes_a_clone
run_case "what make install builds from a clone mounts" make_installs_a_clone
finish
