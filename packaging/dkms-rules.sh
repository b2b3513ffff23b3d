#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# dkms-rules.sh install|remove: DKMS's hook for a plain "dkms install".  Without
# the modprobe rules, a mount would still load the kernel's own module.
set -eu

cd "$(dirname "$0")"
modprobe_rules=/etc/modprobe.d/nfsrdma.conf
depmod_rules=/etc/depmod.d/zzz-nfsrdma.conf
udev_rules=/etc/udev/rules.d/60-nfsrdma.rules
stock_loader=/usr/lib/nfsrdma/load-stock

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

case ${1-} in
install)
	./dkms-links.sh
	place zzz-nfsrdma.conf $depmod_rules
	place nfsrdma.conf $modprobe_rules
	place 60-nfsrdma.rules $udev_rules
	place load-stock.sh $stock_loader
	;;
remove)
	./dkms-links.sh
	# The rules serve every kernel.
	for module in /lib/modules/*/updates/nfsrdma/*; do
		[ ! -e "$module" ] || exit 0
	done
	for rules in $modprobe_rules $depmod_rules $udev_rules $stock_loader; do
		if is_ours "$rules"; then rm "$rules"; fi
	done
	[ ! -d ${stock_loader%/*} ] || rmdir --ignore-fail-on-non-empty ${stock_loader%/*}
	;;
*)
	echo "usage: dkms-rules.sh install|remove" >&2
	exit 2
	;;
esac
