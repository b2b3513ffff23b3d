// SPDX-License-Identifier: GPL-2.0
/*
 * Names the settings of NFS that are too low for this host. Each is only a note, as the
 * administrator may have a reason, and as some also govern mounts and clients over TCP.
 */
#include <inttypes.h>
#include <sys/sysmacros.h>

#include "doctor.h"
#include "probe/sizing.h"

#define CHECK "tuning"
#define SESSION_SLOTS	"/sys/module/nfs/parameters/max_session_slots"

/* The mounts that have one setting too low. Only the first is named, as a host may have many. */
struct laggards {
	const struct mount_health *first;
	u64 value;
	size_t count;
};

static void compare(struct laggards *laggards, const struct mount_health *health, u64 value,
		    u64 suitable)
{
	if (value < suitable && !laggards->count++) {
		laggards->first = health;
		laggards->value = value;
	}
}

static struct strbuf and_the_rest(const struct laggards *laggards)
{
	if (laggards->count == 1)
		return strf("%s", "");
	return strf(" (and %s too little)", laggards->count == 2 ? "another has" :
		    strf("%zu others have", laggards->count - 1).text);
}

static struct strbuf readahead_file(const struct nfs_mount *mount)
{
	return strf("/sys/class/bdi/%u:%u/read_ahead_kb", major(mount->device),
		    minor(mount->device));
}

static void report_readahead(const struct laggards *low)
{
	finding(NOTE, CHECK, "low_readahead", "%s reads only %" PRIu64 " KiB ahead%s",
		low->first->mount->folder, low->value, and_the_rest(low).text);
	cure("run 'echo %d >%s'; for later mounts, set nfs=%d and nfs4=%d under [nfsrahead] in /etc/nfs.conf",
	     SUITABLE_READAHEAD_KIB, readahead_file(low->first->mount).text, SUITABLE_READAHEAD_KIB,
	     SUITABLE_READAHEAD_KIB);
}

static void report_transports(const struct laggards *low, u32 suitable)
{
	finding(NOTE, CHECK, "few_transports",
		"%s has %s%s, where this host's processors and ports could use %u",
		low->first->mount->folder, format_count(low->value, "transport").text,
		and_the_rest(low).text, suitable);
	cure("unmount all of that server's mounts, and mount with nconnect=%u, or with the type nfsrdma, which chooses it",
	     suitable);
}

static void check_session_slots(void)
{
	u32 suitable = suitable_session_slots();
	u64 slots;

	if (!parse_number(read_first_line(SESSION_SLOTS).text, &slots) || slots >= suitable)
		return;
	finding(NOTE, CHECK, "few_session_slots",
		"NFSv4.1 allows only %" PRIu64 " requests at once to each server", slots);
	cure("run 'echo %u >" SESSION_SLOTS "' and mount again; to make that last, put 'options nfs max_session_slots=%u' in /etc/modprobe.d/nfs.conf",
	     suitable, suitable);
}

void check_mount_tuning(const struct doctor_target *target, const struct healths *healths)
{
	struct laggards readahead = {}, transports = {};
	u32 suitable = suitable_transports();
	bool has_session = false;

	for_each_health(health, healths) {
		const struct nfs_mount *mount = health->mount;
		u64 kib;

		if (!mount || !is_over_rdma(mount) || !target_covers_mount(target, mount))
			continue;
		if (parse_number(read_first_line("%s", readahead_file(mount).text).text, &kib))
			compare(&readahead, health, kib, SUITABLE_READAHEAD_KIB);
		/* NFSv4.0 ignores nconnect=. */
		if (health->xprt_count && !mount->uses_kerberos && !streq(mount->version.text, "4.0"))
			compare(&transports, health, health->xprt_count, suitable);
		has_session |= strcmp(mount->version.text, "4.1") >= 0;
	}
	if (readahead.count)
		report_readahead(&readahead);
	if (transports.count)
		report_transports(&transports, suitable);
	if (has_session)
		check_session_slots();
}

/*
 * The file has the most threads that nfsd may start. Reading it waits while nfsd is being stopped,
 * so this is only for an nfsd that is not stuck.
 */
void check_server_tuning(void)
{
	u32 suitable = suitable_nfsd_threads();
	u64 threads;

	if (!parse_number(read_first_line("/proc/fs/nfsd/threads").text, &threads) ||
	    threads >= suitable)
		return;
	finding(NOTE, CHECK, "few_threads", "nfsd has only %s, so few Calls can wait for storage at once",
		format_count(threads, "thread").text);
	cure("run 'rpc.nfsd %u'; to make that last, set threads=%u under [nfsd] in /etc/nfs.conf",
	     suitable, suitable);
}
