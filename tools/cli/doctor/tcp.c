// SPDX-License-Identifier: GPL-2.0
/*
 * Mounts that run over TCP. The NFSv4 client keeps one set of transports for each server and minor
 * version. The first mount makes it, and later ones get it silently, whatever their proto= says.
 */
#include <stdlib.h>

#include "doctor.h"
#include "host/fallback.h"

#define CHECK		"mount"
#define MOST_NAMED	8

#define for_each_nfs_mount(each, mounts) \
	for (const struct nfs_mount *each = (mounts)->nfs; \
	     each < (mounts)->nfs + (mounts)->nfs_count; each++)

static bool is_v4(const struct nfs_mount *mount)
{
	return *mount->version.text == '4';
}

static bool share_transports(const struct nfs_mount *a, const struct nfs_mount *b)
{
	return streq(a->server.text, b->server.text) && streq(a->version.text, b->version.text) &&
	       streq(a->proto.text, b->proto.text);
}

static const struct nfs_mount *first_sharer(const struct nfs_mount *mount,
					    const struct mounts *mounts)
{
	for_each_nfs_mount(each, mounts)
		if (share_transports(each, mount))
			return each;
	return mount;
}

static const char *list_sharers(const struct nfs_mount *mount, const struct mounts *mounts)
{
	static char list[1024];
	size_t count = 0, used = 0;

	for_each_nfs_mount(each, mounts) {
		if (!share_transports(each, mount) || count++ > MOST_NAMED || used >= sizeof(list))
			continue;
		used += snprintf(list + used, sizeof(list) - used, "%s%s", used ? ", " : "",
				 count > MOST_NAMED ? "and more" : each->folder);
	}
	return list;
}

static void advise(const struct nfs_mount *mount, const struct mounts *mounts)
{
	if (is_v4(mount))
		cure("unmount every NFSv%s mount of that server (%s), and mount with proto=rdma "
		     "first; or mount with proto=rdma and another version, such as vers=%s",
		     mount->version.text, list_sharers(mount, mounts),
		     streq(mount->version.text, "4.1") ? "4.2" : "4.1");
	else
		cure("unmount it, and mount it with proto=rdma");
}

static void report_tcp_instead(const struct nfs_mount *mount, const struct mounts *mounts)
{
	const struct nfs_mount *first = first_sharer(mount, mounts);

	finding(FAIL, CHECK, "tcp_instead", "%s asks for RDMA, but runs over TCP: NFSv%s gave it "
		"the connection to %s that %s had made", mount->folder, mount->version.text,
		mount->server.text, first == mount ? "an earlier mount" : first->folder);
	advise(mount, mounts);
}

static void report_fallback(const struct nfs_mount *mount, const struct mounts *mounts,
			    const char *why)
{
	finding(FAIL, CHECK, "fell_back",
		"%s runs over TCP, as RDMA failed when it was mounted: %s", mount->folder, why);
	cure("run 'nfsrdma doctor %s' to see whether RDMA works now; then unmount %s, and mount again",
	     mount->server.text, is_v4(mount) ? list_sharers(mount, mounts) : mount->folder);
}

static void report_target(const struct nfs_mount *mount, const struct mounts *mounts)
{
	const struct nfs_mount *first = first_sharer(mount, mounts);

	if (is_v4(mount) && first != mount)
		finding(FAIL, CHECK, "not_rdma", "%s runs over TCP: whatever its proto= said, NFSv%s "
			"gave it the connection to %s that %s had made", mount->folder,
			mount->version.text, mount->server.text, first->folder);
	else
		finding(FAIL, CHECK, "not_rdma", "%s was mounted with proto=%s, not over RDMA",
			mount->folder, mount->proto.text);
	advise(mount, mounts);
}

static bool has_rdma_mount(const struct doctor_target *target, const struct mounts *mounts)
{
	for_each_nfs_mount(each, mounts)
		if (is_over_rdma(each) && target_covers_mount(target, each))
			return true;
	return false;
}

/*
 * Reports a TCP mount whose connection a new RDMA mount would inherit. That is a fault only if
 * doctor was asked about that server, and it has no RDMA mount yet.
 */
static void report_trap(const struct doctor_target *target, const struct nfs_mount *mount,
			const struct mounts *mounts)
{
	bool matters = target->kind != TARGET_THIS_HOST && !has_rdma_mount(target, mounts);

	finding(matters ? FAIL : NOTE, CHECK, "tcp_first", "NFSv%s of %s runs over TCP on %s, so "
		"every further mount of that server and version does too, even with proto=rdma",
		mount->version.text, mount->server.text, list_sharers(mount, mounts));
	advise(mount, mounts);
}

/* A pNFS mount may well have its metadata on TCP, and its data on RDMA. */
static bool has_rdma_data_server(const struct nfs_mount *mount, const struct healths *healths)
{
	for_each_health(health, healths)
		if (health->mount == mount)
			return has_only_data_on_rdma(health);
	return false;
}

void check_tcp_mounts(const struct doctor_target *target, const struct view *view)
{
	const struct mounts *mounts = &view->mounts;
	struct fallbacks fallbacks = {};
	bool any_misled = false;

	for_each_nfs_mount(mount, mounts) {
		char *why;

		if (is_over_rdma(mount) || !target_covers_mount(target, mount))
			continue;
		why = fallback_cause(&fallbacks, mount);
		if (why) {
			report_fallback(mount, mounts, why);
			any_misled = true;
		} else if (asked_for_rdma(&fallbacks, mount)) {
			report_tcp_instead(mount, mounts);
			any_misled = true;
		} else if (mount == target->mount && !has_rdma_data_server(mount, &view->healths)) {
			report_target(mount, mounts);
		}
		free(why);
	}
	fallbacks_free(&fallbacks);
	if (any_misled || target->kind == TARGET_MOUNT)
		return;
	for_each_nfs_mount(mount, mounts)
		if (!is_over_rdma(mount) && is_v4(mount) && target_covers_mount(target, mount) &&
		    first_sharer(mount, mounts) == mount &&
		    !has_rdma_data_server(mount, &view->healths))
			report_trap(target, mount, mounts);
}
