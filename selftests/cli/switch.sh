#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "nfsrdma switch" puts the installed modules in place of the loaded ones, or changes nothing
# and names what is in the way.  One host serves itself.

# shellcheck source=selftests/lib/base.sh
source "$(dirname "$0")/lib/base.sh"

INSTALLED=/lib/modules/$(uname -r)/updates

# A module's folder is made anew each time that it loads.
loaded() {
	(cd /sys/module && stat -c '%n %i' xprtrdma svcrdma rpcrdma nfsrdma_core 2>/dev/null) || true
}

loaded_names() {
	loaded | cut -d ' ' -f 1 | xargs
}

# switches STATUS REGEX [OPTION]
switches() {
	local status=0

	OUTPUT=$(nfsrdma switch "${@:3}" 2>&1) || status=$?
	note "$OUTPUT"
	assert_eq "the exit status" "$status" "$1"
	assert_match "the output" "$OUTPUT" "$2"
}

# changes_nothing STATUS REGEX [OPTION]
changes_nothing() {
	local before

	before=$(loaded)
	switches "$@"
	assert_eq "what is loaded" "$(loaded)" "$before"
}

start_afresh() {
	host_unload_modules
	defer host_unload_modules
}

load_stock() {
	start_afresh
	host_load_stock
}

# overwrite FILE OFFSET: four bytes.
overwrite() {
	printf XXXX | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# offset_of REGEX FILE
offset_of() {
	LC_ALL=C grep -aboP -m 1 "$1" "$2" | head -n 1 | cut -d : -f 1
}

build_id() {
	od -An -tx1 /sys/module/nfsrdma_core/notes/.note.gnu.build-id
}

# The core of another build, as after an upgrade.
load_older() {
	start_afresh
	cp "$INSTALLED/nfsrdma_core.ko" "$TMP"
	overwrite "$TMP/nfsrdma_core.ko" \
		$(($(offset_of '\x03\x00\x00\x00GNU\x00' "$TMP/nfsrdma_core.ko") + 8))
	modprobe -a sunrpc rdma_cm
	insmod "$TMP/nfsrdma_core.ko"
	modprobe rpcrdma
	assert_match "the older build's ID" "$(build_id)" "58 58 58 58"
}

# with_rules FILE TEXT: a file of that name hides the installed one.
with_rules() {
	mkdir -p /run/modprobe.d
	defer rm "/run/modprobe.d/$1"
	echo "$2" >"/run/modprobe.d/$1"
}

# will_damage MODULE
will_damage() {
	cp "$INSTALLED/$1.ko" "$TMP/$1.good"
	defer cp "$TMP/$1.good" "$INSTALLED/$1.ko"
}

# hold COMMAND...: a process that waits under that command.  Its ID goes to HOLDER.
hold() {
	rm -f "$TMP/held"
	"$@" sh -c "touch $TMP/held && exec sleep 600" &
	HOLDER=$!
	defer end_holder "$HOLDER"
	wait_until 60 test -e "$TMP/held"
}

end_holder() {
	has_ended "$1" || kill "$1"
	wait_until 60 has_ended "$1"
}

busy_stock_then_ours() {
	load_stock
	start_nfsd
	mount_nfs vers=3
	changes_nothing 1 "$NFSRDMA_SERVER:$EXPORT is mounted on $MNT: unmount it"
	assert_match "the output" "$OUTPUT" "nfsd listens for RDMA on port $PORT: stop it"
	unmount_nfs "$MNT"
	stop_nfsd
	switches 0 "Switched from rpcrdma to the installed nfsrdma"
	assert_eq "what is loaded" "$(loaded_names)" "xprtrdma svcrdma rpcrdma nfsrdma_core"
}

upgrade() {
	load_older
	# The client is idle, and would be the half that rmmod unloads.
	start_nfsd
	changes_nothing 1 "nfsd listens for RDMA"
	stop_nfsd
	changes_nothing 0 "Nothing is in the way" --dry-run
	switches 0 "Switched from nfsrdma to the installed nfsrdma"
	[[ $(build_id) != *"58 58 58 58"* ]] || fail "the older build is still loaded"
	start_nfsd
	mount_nfs vers=3
	changes_nothing 0 "loaded already"
}

# These two hold the lock that a switch has while it unloads.
modprobe_waits_for_the_unloading() {
	local loader

	start_afresh
	hold flock --no-fork /run/nfsrdma-unload.lock
	modprobe rpcrdma &
	loader=$!
	wait_until 60 grep -q -- '-> FLOCK' /proc/locks
	[[ $(loaded_names) != *xprtrdma* && $(loaded_names) != *svcrdma* ]] || fail "a role has loaded"
	end_holder "$HOLDER"
	wait "$loader"
	assert_eq "what is loaded" "$(loaded_names)" "xprtrdma svcrdma rpcrdma nfsrdma_core"
}

mount_waits_for_the_unloading() {
	local mounter

	start_afresh
	start_nfsd
	assert_eq "what is loaded" "$(loaded_names)" "svcrdma rpcrdma nfsrdma_core"
	defer unmount_nfs
	hold flock --no-fork /run/nfsrdma-unload.lock
	try_mount vers=3 &
	mounter=$!
	wait_until 60 grep -q -- '-> FLOCK' /proc/locks
	assert_eq "what is loaded meanwhile" "$(loaded_names)" "svcrdma rpcrdma nfsrdma_core"
	end_holder "$HOLDER"
	wait "$mounter"
	assert_match "the mount" "$(grep " $MNT " /proc/self/mounts)" proto=rdma
}

hidden_mounts_then_stock() {
	start_afresh
	start_nfsd
	mount_nfs vers=3
	hold unshare --mount
	unmount_nfs "$MNT"
	stop_nfsd
	with_rules nfsrdma.conf ""
	defer depmod
	mv "$INSTALLED/rpcrdma.ko" "$TMP"
	defer mv "$TMP/rpcrdma.ko" "$INSTALLED"
	depmod
	changes_nothing 1 "mounted on $MNT in the namespace of process $HOLDER \(sleep\)" --dry-run
	end_holder "$HOLDER"
	switches 0 "Switched from nfsrdma to the installed rpcrdma"
	assert_eq "what is loaded" "$(loaded_names)" rpcrdma
	stock_is_loaded
}

lazy_unmount() {
	load_older
	start_nfsd
	mount_nfs vers=3
	hold env --chdir="$MNT"
	umount --lazy "$MNT"
	stop_nfsd
	changes_nothing 1 "transport to $NFSRDMA_SERVER has no mount in sight"
}

other_module() {
	load_older
	rmmod xprtrdma
	LC_ALL=C sed s/xprtrdma/stranger/g "$INSTALLED/xprtrdma.ko" >"$TMP/stranger.ko"
	insmod "$TMP/stranger.ko"
	defer rmmod stranger
	changes_nothing 1 "the module stranger uses nfsrdma_core"
}

unloadable_upgrade() {
	local core=$INSTALLED/nfsrdma_core.ko

	load_older
	will_damage nfsrdma_core
	will_damage svcrdma
	# In __versions, a name is padded with zeros and follows its version.
	overwrite "$core" $(($(offset_of 'rdma_accept\x00{16}' "$core") - 8))
	LC_ALL=C sed -i 's/ SMP / XMP /' "$INSTALLED/svcrdma.ko"
	changes_nothing 1 "nfsrdma_core was built for another version of rdma_accept"
	assert_match "the output" "$OUTPUT" "the kernel refuses the installed svcrdma"
}

stale_stack() {
	local core=$INSTALLED/ib_core.ko

	load_stock
	defer depmod
	defer rm "$core"
	cp "$(modinfo --filename ib_core)" "$core"
	overwrite "$core" $(($(offset_of '\x03\x00\x00\x00GNU\x00' "$core") + 8))
	depmod
	changes_nothing 1 "the loaded RDMA stack is not the installed one"
}

stock_stays_or_returns() {
	load_stock
	will_damage nfsrdma_core
	LC_ALL=C sed -i 's/ SMP / XMP /' "$INSTALLED/nfsrdma_core.ko"
	changes_nothing 1 "could not insert 'nfsrdma_core'.*nothing was changed"
	cp "$TMP/nfsrdma_core.good" "$INSTALLED/nfsrdma_core.ko"
	with_rules broken.conf "install svcrdma /bin/false"
	switches 1 "rpcrdma is back"
	assert_eq "what is loaded" "$(loaded_names)" rpcrdma
	stock_is_loaded
}

if two_hosts || ! client_is_ours; then skip "needs one host that serves itself, with our modules"; fi
export_fs tmpfs
add_case "stock stays while a mount and nfsd use it, then gives way" busy_stock_then_ours
add_case "an upgrade unloads all of the older build or none" upgrade
add_case "modprobe waits while a switch unloads" modprobe_waits_for_the_unloading
add_case "a mount waits too, and then succeeds" mount_waits_for_the_unloading
add_case "the way back to stock names a mount in another namespace" hidden_mounts_then_stock
add_case "a lazily unmounted mount is named by its server" lazy_unmount
add_case "another module in the way is named" other_module
add_case "an upgrade that would not load leaves the older build" unloadable_upgrade
add_case "an RDMA stack that awaits a reboot is named" stale_stack
add_case "stock stays or returns if ours do not load" stock_stays_or_returns
run_cases
