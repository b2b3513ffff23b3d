// SPDX-License-Identifier: GPL-2.0
/* The step that lists a folder whose READDIR Replies do not fit inline. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "worker.h"

#define FOLDER		"list"
#define NAME_LENGTH	240
/* The names in the folder add up to this many times the inline size. */
#define FILLS		4
/*
 * The folder is listed at least this often, since the client asks for only one page at first, and
 * for more as it goes on.
 */
#define LEAST_LISTINGS	4

struct name {
	char text[NAME_LENGTH + 1];
	u64 times_listed;
};

struct listing {
	DIR *folder;
	struct name *names;
	u32 count;
	u64 times;
};

/*
 * Fills the folder with files. Each name starts with its index, so that a listing can be checked.
 */
static void create_names(struct listing *listing)
{
	int fd;

	must(mkdirat(scratch_fd(), FOLDER, 0700), "make a folder");
	fd = must(openat(scratch_fd(), FOLDER, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
		  "open a folder");
	listing->folder = need(fdopendir(fd));
	listing->count = FILLS * negotiated(RECV_INLINE) / NAME_LENGTH;
	listing->names = need(calloc(listing->count, sizeof(*listing->names)));

	for (u32 i = 0; i < listing->count; i++) {
		char *text = listing->names[i].text;

		for (int at = sprintf(text, "%u", i); at < NAME_LENGTH; at++)
			text[at] = random_in('a', 'z');
		must(mknodat(fd, text, S_IFREG | 0600, 0), "create a file");
	}
}

static void check_names(struct listing *listing)
{
	struct dirent *entry;
	u32 found = 0;

	posix_fadvise(dirfd(listing->folder), 0, 0, POSIX_FADV_DONTNEED);
	rewinddir(listing->folder);
	while (errno = 0, entry = readdir(listing->folder)) {
		unsigned long index = strtoul(entry->d_name, NULL, 10);

		if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
			continue;
		if (index >= listing->count || !streq(entry->d_name, listing->names[index].text) ||
		    listing->names[index].times_listed++ != listing->times)
			give_up(FAIL, "wrong_data", REPORT_IT,
				"a listing has a wrong or repeated name, '%s'", entry->d_name);
		found++;
	}
	must(errno ? -1 : 0, "list a folder");
	if (found != listing->count)
		give_up(FAIL, "wrong_data", REPORT_IT, "a listing has %u of %u names", found,
			listing->count);
	listing->times++;
}

void step_reply_chunk(double end)
{
	const struct op_stats *own;
	struct listing listing = {};
	struct tally tally;

	create_names(&listing);
	tally_begin(&tally);
	do {
		check_names(&listing);
	} while (listing.times < LEAST_LISTINGS || now() < end);
	tally_end(&tally);
	closedir(listing.folder);
	free(listing.names);

	/*
	 * The connection counts the Reply chunks that were offered. Only the size of the Replies
	 * shows that they were used.
	 */
	own = &tally.own.listings;
	if (own->ops && !exceeds(own->received, own->ops, RECV_INLINE))
		note(SKIPPED, "not_used", NULL, "rsize or the server keeps READDIRs to %s on average, "
		     "which needs none", format_bytes(own->received / own->ops).text);
	else
		conclude(own->ops && tally.conns[REPLY_CHUNKS] >= listing.times,
			 "%" PRIu64 " READDIRs of %s in all, with %" PRIu64 " Reply chunks",
			 own->ops, format_bytes(own->received).text, tally.conns[REPLY_CHUNKS]);
}
