# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Cases of test-in-guest.sh, for when the packages are installed and the server is set up:
# one line of fstab mounts at boot, over RDMA or over TCP.

LATE_UNIT=/etc/systemd/system/late-rdma.service

# The manual's line, but without _netdev, which is easily forgotten.  The old fstab returns after.
use_one_line() {
	cp /etc/fstab "$TMP/fstab"
	defer cp "$TMP/fstab" /etc/fstab
	sed -i "\| $MNT |d" /etc/fstab
	passage docs/guide/setup.md "nfsrdma  _netdev" | sed s/_netdev/defaults/ >>/etc/fstab
}

boot_without_device() {
	shut_down
	host_remove_device
	BOOTED=$(date +%s)
	boot
}

unmount_and_restore_device() {
	on_server umount "$MNT"
	[[ -e /sys/class/infiniband/rxe0 ]] || host_add_device
	on_server systemctl daemon-reload
}

# mounted_over NETID REGEX: and the journal has that since the boot.
mounted_over() {
	assert_eq "the unit's state" "$(on_server systemctl is-active mnt-data.mount)" active
	assert_match "the mount" "$(on_server findmnt -no FSTYPE,OPTIONS "$MNT")" "^nfs4 .*,proto=$1,"
	assert_match "the journal" "$(on_server journalctl -t mount.nfsrdma --since "@$BOOTED")" "$2"
}

# The device comes only once the mount has missed it.
boots_over_rdma() {
	cat >"$LATE_UNIT" <<-END
		[Service]
		ExecStart=bash -c 'grep -qm1 "for RDMA" < <(journalctl -ft mount.nfsrdma -S @$(date +%s)) \\
			&& rdma link add rxe0 type rxe netdev $NFSRDMA_NETDEV'
		[Install]
		WantedBy=multi-user.target
	END
	systemctl --quiet enable late-rdma
	defer rm "$LATE_UNIT"
	defer systemctl --quiet disable late-rdma
	boot_without_device
	mounted_over rdma "waiting up to 15 s for RDMA.*mounted over rdma"
	on_server host_carries_data ours
	assert_match "the unit's order" "$(on_server systemctl show mnt-data.mount -p After)" \
		network-online.target
	on_server systemctl show local-fs.target -p Requires -p After >"$TMP/local-fs"
	assert_fails grep -q mnt-data "$TMP/local-fs"
}

boots_over_tcp() {
	boot_without_device
	mounted_over tcp "mounted over tcp, as RDMA fails: .*no_device"
	echo tcp | pipe_to_server dd of="$MNT/file" conv=fsync status=none
	assert_eq "the server's copy" "$(on_server cat "$EXPORT/file")" tcp
}

unit_mounts() {
	local unit=/etc/systemd/system/mnt-data.mount

	BOOTED=$(date +%s)
	defer on_server systemctl daemon-reload
	defer rm "$unit"
	passage docs/reference/mounting.md Type=nfsrdma >"$unit"
	unmount_and_restore_device
	wait_until 60 no_nfs_client_is_left
	on_server systemctl start mnt-data.mount
	mounted_over rdma "mounted over rdma"
}

no_nfs_client_is_left() {
	[[ $(</proc/net/nfsfs/servers) != *$'\n'* ]]
}

one_line_boots() {
	local NFSRDMA_PROVIDER=rxe

	use_one_line
	"$1"
}

add_boot_cases() {
	add_case "a line of type nfsrdma boots over RDMA, whose device is late" one_line_boots boots_over_rdma
	add_case "the same line boots over TCP once the device is gone" one_line_boots boots_over_tcp
	add_case "a mount unit of that type takes RDMA once it is back" one_line_boots unit_mounts
}
