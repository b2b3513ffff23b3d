#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# dkms-links.sh install|remove RELEASE: DKMS's hook after each installation and removal.  DKMS keeps
# all packages' modules in one folder, where a vendor's xprtrdma.ko and ours would overwrite each
# other.  So ours have other names there, and get their own from these links.
set -eu

for kernel in /lib/modules/*; do
	links=$kernel/updates/nfsrdma
	if [ -d "$links" ]; then
		find "$links" -xtype l -delete
		rmdir --ignore-fail-on-non-empty "$links" "$kernel/updates"
	fi
	for folder in updates/dkms updates extra; do
		for module in "$kernel/$folder"/nfsrdma-*rdma.ko*; do
			[ -f "$module" ] || continue
			mkdir -p "$links"
			ln -srf "$module" "$links/${module##*/nfsrdma-}"
		done
	done
done
"$(dirname "$0")/initramfs/initramfs.sh" refresh "$2"
