// SPDX-License-Identifier: GPL-2.0
/* Chooses nconnect= for a mount over RDMA, unless the administrator has. */
#include <glob.h>
#include <stdlib.h>

#include "helper.h"
#include "probe/sizing.h"

/* mount.nfs adds the options in these files, but lets those of its command line win. */
#define CONFIGURATION	"/etc/nfsmount.conf{,.d/*.conf}"

/* Whether a line of the file that is no comment has this word, in any case. */
static bool file_has(const char *path, const char *word)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char *line = NULL;
	size_t size;

	if (!file)
		return false;
	while (!found && getline(&line, &size, file) > 0) {
		line[strcspn(line, "#;")] = '\0';
		found = strcasestr(line, word);
	}
	free(line);
	fclose(file);
	return found;
}

static bool is_configured(const char *word)
{
	bool found = false;
	glob_t files;

	if (glob(CONFIGURATION, GLOB_BRACE, NULL, &files))
		return false;
	for (size_t i = 0; i < files.gl_pathc; i++)
		found = found || file_has(files.gl_pathv[i], word);
	globfree(&files);
	return found;
}

static bool has_option(const struct request *request, const char *name, const char *start)
{
	size_t length = 0;
	char *value = NULL;

	return request->options && !mnt_optstr_get_option(request->options, name, &value, &length) &&
	       (!start || (value && memmem(value, length, start, strlen(start))));
}

/*
 * Returns the option to add, with a comma in front, or an empty text. A Kerberos mount keeps one
 * transport, as Calls on several can overtake each other by more than nfsd's sequence window.
 */
struct strbuf transports_choose(const struct request *request)
{
	u32 count = suitable_transports();

	if (count == 1 || has_option(request, "nconnect", NULL) || is_configured("nconnect") ||
	    has_option(request, "sec", "krb5") || is_configured("krb5"))
		return strf("%s", "");
	return strf(",nconnect=%u", count);
}
