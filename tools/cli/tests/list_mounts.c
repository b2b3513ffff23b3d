// SPDX-License-Identifier: GPL-2.0
/* list_mounts STATUS MOUNTINFO SYSFS: prints "ID FOLDER" for each mount of each connection. */
#include "kernel/mounts.h"

int main(int argc, char **argv)
{
	struct snapshot snapshot;
	struct mounts mounts;

	if (argc != 4)
		die(2, "usage: list_mounts STATUS MOUNTINFO SYSFS");
	snapshot_take(&snapshot, argv[1]);
	mounts_read(&mounts, argv[2], argv[3]);
	for_each_record(conn, &snapshot, CONN) {
		for_each_mount(mount, &mounts, conn) {
			printf("%s ", record_text(conn, ID));
			put_text(stdout, mount->folder);
			putchar('\n');
		}
	}
	mounts_free(&mounts);
	snapshot_free(&snapshot);
	return 0;
}
