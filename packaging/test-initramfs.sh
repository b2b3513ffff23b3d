# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Cases of test-in-guest.sh: a real image of initramfs-tools and one of dracut, both of which load
# the transport, go through the installation and the removal of the packages.  An image is not
# booted.  It is unpacked, and its own modprobe runs in it.

IMAGES=("/boot/initrd.img-$RELEASE" "/boot/initramfs-$RELEASE.img")
UNPACKED=/var/tmp/initramfs

# They hold little else, since an emulated guest is slow to make them.  rdma-core's module for
# dracut names the same two drivers.
make_images() {
	mkdir -p /boot /etc/dracut.conf.d
	printf '%s\n' MODULES=list BUSYBOX=n FSTYPE=none RESUME=none COMPRESS=gzip COMPRESSLEVEL=1 \
		>/etc/initramfs-tools/conf.d/test
	echo rpcrdma >/etc/initramfs-tools/modules
	echo CONFIG_RD_GZIP=y >"/boot/config-$RELEASE"
	printf '%s\n' "omit_dracutmodules+=' $(unneeded_dracut_modules) '" "force_drivers+=' xprtrdma svcrdma '" \
		"compress='gzip -1' do_strip=no do_hardlink=no early_microcode=no" \
		>/etc/dracut.conf.d/test.conf
	quiet update-initramfs -c -k "$RELEASE"
	quiet dracut "${IMAGES[1]}" "$RELEASE"
}

unneeded_dracut_modules() {
	find /usr/lib/dracut/modules.d -mindepth 1 -maxdepth 1 -printf '%f\n' | cut -c 3- |
		grep -Evx 'base|bash|dash|udev-rules|kernel-modules' | xargs
}

# in_image IMAGE COMMAND...: with no transport module loaded before.
in_image() {
	rm -rf "$UNPACKED"
	unmkinitramfs "$1" "$UNPACKED"
	mkdir -p "$UNPACKED"/{dev,proc,sys}
	host_unload_modules
	# shellcheck disable=SC2016
	unshare --mount sh -ec 'for each in dev proc sys; do mount --bind /$each "$0/$each"; done
		exec chroot "$0" "$@"' "$UNPACKED" "${@:2}"
}

both_images_load_stock() {
	local image

	for image in "${IMAGES[@]}"; do
		in_image "$image" /sbin/modprobe xprtrdma
		stock_is_loaded
	done
}

images_start_with_stock() {
	defer host_unload_modules
	make_images
	cp "${IMAGES[0]}" /var/tmp/stale.img
	both_images_load_stock
}

stop_nfs() {
	on_server unmount_nfs
	on_server systemctl stop nfs-server
	defer on_server mount "$MNT"
	defer on_server systemctl start nfs-server
}

# The boot goes on with the client that the last image has loaded, as after an NFS root's mount.
images_load_ours() {
	local image

	mkdir /etc/nfsrdma
	echo "add 198.18.9.1 198.18.9.2" >/etc/nfsrdma/paths.conf
	shut_down
	defer boot
	for image in "${IMAGES[@]}"; do
		in_image "$image" /sbin/modprobe rpcrdma
		assert_eq "the loaded modules" "$(cd /sys/module && echo ./*{rpc,xprt,svc}rdma nfsrdma*)" \
			"./rpcrdma ./xprtrdma ./svcrdma nfsrdma_core"
		lacks_record rule
	done
}

boot_has_applied_the_paths() {
	defer rm -r /etc/nfsrdma
	assert_eq "the rule of paths.conf" "$(status_field peer rule)" 198.18.9.2
	on_server host_carries_data ours
}

doctor_names_a_stale_image() {
	stop_nfs
	cp "${IMAGES[0]}" /var/tmp/fresh.img
	defer mv /var/tmp/fresh.img "${IMAGES[0]}"
	cp /var/tmp/stale.img "${IMAGES[0]}"
	defer host_unload_modules
	in_image "${IMAGES[0]}" /sbin/modprobe xprtrdma
	assert_match "the report" "$(on_server nfsrdma doctor || true)" \
		"${IMAGES[0]//+/.} has stock and not nfsrdma, so the next boot would undo a switch"
	assert_eq "the stale images" "$(/usr/lib/nfsrdma/initramfs has-only-stock "$RELEASE")" "${IMAGES[0]}"
}

# DKMS has rebuilt them as it removed our modules, while the rules and the hooks were still there.
# So these are the images of a kernel that lacks our modules.  The guest has the NFS client loaded,
# as an image has for an NFS root.
images_fall_back_to_stock() {
	local image

	stop_nfs
	for image in "${IMAGES[@]}"; do
		in_image "$image" /sbin/modprobe svcrdma
		assert_fails test -d /sys/module/rpcrdma
	done
	mark_logs
	both_images_load_stock
	logged "the modules are not in this initramfs"
	rm "${IMAGES[@]}"
}
