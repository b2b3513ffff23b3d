#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# A systemd generator.  systemd knows network file systems from a fixed list, which lacks the
# type nfsrdma.  Without _netdev it would mount one before the network is up, and stop the boot
# when that fails.  So its own generator gets those lines of fstab again, as it treats the type
# nfs, and writes their units where they take precedence.
set -eu

early=${2:?this is run by systemd, with three folders}
fstab=${SYSTEMD_FSTAB:-/etc/fstab}
copy=$early/nfsrdma.fstab

[ -r "$fstab" ] || exit 0
while read -r source folder type options _ || [ "$source" ]; do
	case $source in "#"*) continue ;; esac
	[ "$type" = nfsrdma ] || continue
	case ,$options, in
	# systemd would take a helper that goes into the background for a failed mount.
	*,bg,*) options=x-systemd.mount-timeout=infinity,retry=10000,nofail,$options,fg ;;
	*,_netdev,*) continue ;;
	esac
	printf '%s %s nfsrdma %s,_netdev\n' "$source" "$folder" "${options:-defaults}" >>"$copy"
done <"$fstab"
[ -e "$copy" ] || exit 0

SYSTEMD_FSTAB=$copy /lib/systemd/system-generators/systemd-fstab-generator "$early" "$early" "$early"

# The first run has hung them on other targets, and a link to /dev/null takes that back.
for link in "$early"/remote-fs.target.*/*mount; do
	[ -L "$link" ] || continue
	for list in local-fs.target.requires local-fs.target.wants remote-fs.target.requires; do
		mkdir -p "$early/$list"
		[ -L "$early/$list/${link##*/}" ] || ln -s /dev/null "$early/$list/${link##*/}"
	done
done
