#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# dkms-rules.sh install|remove RELEASE: DKMS's hook for a plain "dkms install".  Without
# the modprobe rules, a mount would still load the kernel's own module.
set -eu

cd "$(dirname "$0")"
scripts=/usr/lib/nfsrdma
dracut=/usr/lib/dracut/modules.d/96nfsrdma

# for_each_file FUNCTION: calls it with the source and the target of each file that DKMS places.
for_each_file() {
	"$1" zzz-nfsrdma.conf /etc/depmod.d/zzz-nfsrdma.conf
	"$1" nfsrdma.conf /etc/modprobe.d/nfsrdma.conf
	"$1" 60-nfsrdma.rules /etc/udev/rules.d/60-nfsrdma.rules
	"$1" load-stock.sh $scripts/load-stock
	"$1" insert-stock.sh $scripts/insert-stock
	"$1" readahead.sh $scripts/readahead
	"$1" initramfs/load-stock.sh $scripts/load-stock-early
	"$1" initramfs/initramfs.sh $scripts/initramfs
	"$1" initramfs/dracut.sh $dracut/module-setup.sh
	"$1" initramfs/initramfs-tools.sh /usr/share/initramfs-tools/hooks/nfsrdma
}

# Only the marked copies are ours to replace or remove.
mark="# Placed by DKMS, and removed with the modules."

is_ours() {
	grep -qsxF "$mark" "$1"
}

# place SOURCE TARGET
place() {
	if [ -e "$2" ] && ! is_ours "$2"; then
		echo "Leaving $2 as it is; it should hold the rules of $PWD/$1." >&2
		return
	fi
	mkdir -p "$(dirname "$2")"
	{ cat "$1" && echo "$mark"; } >"$2"
	chmod --reference "$1" "$2"
}

# take_back SOURCE TARGET
take_back() {
	if is_ours "$2"; then rm "$2"; fi
}

# The rules serve every kernel, so they stay while any has our modules.
take_all_back() {
	for module in /lib/modules/*/updates/nfsrdma/*; do
		[ ! -e "$module" ] || return 0
	done
	for_each_file take_back
	for folder in $scripts $dracut; do
		[ ! -d "$folder" ] || rmdir --ignore-fail-on-non-empty "$folder"
	done
}

case ${1-} in
install) for_each_file place ;;
remove) take_all_back ;;
*)
	echo "usage: dkms-rules.sh install|remove RELEASE" >&2
	exit 2
	;;
esac
./dkms-links.sh "$@"
