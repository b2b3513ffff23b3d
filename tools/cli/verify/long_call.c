// SPDX-License-Identifier: GPL-2.0
/*
 * The step that sends Calls too large to go inline, and with no data that a Read chunk could
 * take out of them: any large WRITE under krb5i and krb5p, or else an xattr or an NFSv3 ACL.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "util/clock.h"
#include "worker.h"

#define XATTR		"user.nfsrdma"
#define ACCESS_ACL	"system.posix_acl_access"
#define DEFAULT_ACL	"system.posix_acl_default"
#define ACL_WIRE_ENTRY	12
/* Linux cannot return an ACL of many more entries than this, even over TCP. */
#define ACL_MOST	300
#define FIRST_USER	50000
#define LOWER_INLINE	"to test it, set sunrpc.rdma_max_inline_write to 2048 and use vers=3 or " \
			"4.2, or use sec=krb5i"

struct attribute {
	const char *name;
	u32 length;
	u8 value[XATTR_SIZE_MAX];
};

static void make_xattr(struct attribute *xattr)
{
	u32 length = negotiated(SEND_INLINE) + random_in(1, 512);

	xattr->name = XATTR;
	xattr->length = min(length, XATTR_SIZE_MAX);
	random_fill(xattr->value, xattr->length);
}

static void add_acl_entry(struct attribute *acl, u16 tag, u16 permissions, u32 id)
{
	struct posix_acl_xattr_entry entry = { htole16(tag), htole16(permissions), htole32(id) };

	memcpy(acl->value + acl->length, &entry, sizeof(entry));
	acl->length += sizeof(entry);
}

/*
 * Returns how many entries each ACL needs to exceed the inline size. One SETACL carries both a
 * folder's access ACL and its default ACL.
 */
static u32 acl_entries(void)
{
	return negotiated(SEND_INLINE) / (2 * ACL_WIRE_ENTRY) + 1;
}

/*
 * Builds an ACL that names many users. They gain no access, since the scratch folder keeps them
 * out.
 */
static void make_acl(struct attribute *acl, const char *name)
{
	struct posix_acl_xattr_header header = { htole32(POSIX_ACL_XATTR_VERSION) };
	u32 user = FIRST_USER;

	acl->name = name;
	acl->length = sizeof(header);
	memcpy(acl->value, &header, sizeof(header));
	add_acl_entry(acl, ACL_USER_OBJ, 07, ACL_UNDEFINED_ID);
	for (u32 i = 4; i < acl_entries(); i++) {
		user += random_in(1, 32);
		add_acl_entry(acl, ACL_USER, random_in(0, 07), user);
	}
	add_acl_entry(acl, ACL_GROUP_OBJ, 0, ACL_UNDEFINED_ID);
	add_acl_entry(acl, ACL_MASK, 07, ACL_UNDEFINED_ID);
	add_acl_entry(acl, ACL_OTHER, 0, ACL_UNDEFINED_ID);
}

static int open_folder(int parent, const char *name)
{
	return must(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
		    "open a folder");
}

/*
 * Sets an extended attribute on @fd. Returns false if the server does not support that kind of
 * attribute.
 */
static bool set_attribute(int fd, const struct attribute *attribute)
{
	int result = fsetxattr(fd, attribute->name, attribute->value, attribute->length, 0);

	if (result && (errno == EOPNOTSUPP || errno == ENOSPC || errno == E2BIG ||
		       errno == ERANGE || errno == EFBIG || errno == EPERM || errno == EACCES)) {
		note(SKIPPED, "refused", LOWER_INLINE, "the export takes no %s of %u bytes: %m",
		     attribute->name, attribute->length);
		return false;
	}
	must(result, "set an attribute");
	return true;
}

static void check_attribute(int fd, const struct attribute *attribute)
{
	static u8 got[XATTR_SIZE_MAX];
	long length = must(fgetxattr(fd, attribute->name, got, sizeof(got)), "get an attribute");

	if (length != attribute->length || memcmp(got, attribute->value, length))
		give_up(FAIL, "wrong_data", REPORT_IT, "%s of %u bytes came back changed, with %ld",
			attribute->name, attribute->length, length);
}

/*
 * Sets the attributes on a new folder and checks them. The client caches what it sets, so a second
 * mount, @witness, reads them back.
 */
static bool set_and_check(const char *folder, bool acls, int *witness)
{
	static struct attribute attributes[2];
	u32 count = acls ? 2 : 1;
	bool stored = true;
	int fd;

	if (acls) {
		make_acl(&attributes[0], ACCESS_ACL);
		make_acl(&attributes[1], DEFAULT_ACL);
	} else {
		make_xattr(&attributes[0]);
	}
	must(mkdirat(scratch_fd(), folder, 0700), "make a folder");
	fd = open_folder(scratch_fd(), folder);
	for (u32 i = 0; i < count && stored; i++)
		stored = set_attribute(fd, &attributes[i]);
	close(fd);
	if (!stored)
		return false;

	if (*witness < 0)
		*witness = scratch_mount_again();
	fd = open_folder(*witness, folder);
	for (u32 i = 0; i < count; i++)
		check_attribute(fd, &attributes[i]);
	close(fd);
	must(unlinkat(scratch_fd(), folder, AT_REMOVEDIR), "remove a folder");
	return true;
}

/*
 * Sets and checks large attributes until the time @end. No counter is needed to prove that Long
 * Calls were used, since each Call is too large to go inline.
 */
static void send_attributes(double end, bool acls)
{
	struct tally tally;
	int witness = -1;
	u64 rounds = 0;

	tally_begin(&tally);
	do {
		if (!set_and_check(strf("attributes%" PRIu64, rounds++).text, acls, &witness))
			return;
	} while (now() < end);
	tally_end(&tally);
	conclude(tally.conns[LONG_CALLS] >= rounds,
		 "%" PRIu64 " %s of over %u bytes, with %" PRIu64 " Long Calls", rounds,
		 acls ? "SETACLs" : "SETXATTRs", negotiated(SEND_INLINE), tally.conns[LONG_CALLS]);
}

static void send_wrapped_writes(double end)
{
	u32 length = journal->mount.wsize;
	struct tally tally;

	tally_begin(&tally);
	do {
		u32 offset = data_place(length);

		write_direct(offset, length, 0);
		read_direct(offset, length, 0);
		length = random_size(negotiated(SEND_INLINE) + 1, journal->mount.wsize);
	} while (now() < end);
	tally_end(&tally);
	conclude(went_to_server(&tally) && tally.conns[LONG_CALLS] >= tally.writes &&
		 exceeds(tally.own.writes.sent, tally.own.writes.ops, SEND_INLINE),
		 "%" PRIu64 " WRITEs of %s in all, with %" PRIu64 " Long Calls",
		 tally.own.writes.ops, format_bytes(tally.bytes_written).text,
		 tally.conns[LONG_CALLS]);
}

void step_long_call(double end)
{
	const char *version = journal->mount.version.text;

	if (wraps_messages() && journal->mount.wsize > negotiated(SEND_INLINE))
		send_wrapped_writes(end);
	else if (streq(version, "4.2"))
		send_attributes(end, false);
	else if (streq(version, "3") && acl_entries() <= ACL_MOST)
		send_attributes(end, true);
	else
		note(SKIPPED, "not_used", LOWER_INLINE,
		     "with NFS %s, this run has no such Call of over %u bytes", version,
		     negotiated(SEND_INLINE));
}
