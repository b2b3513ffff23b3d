// SPDX-License-Identifier: GPL-2.0
/* Which of this machine's exports refuse RDMA clients that use no reserved port. */
#include <stdlib.h>

#include "doctor.h"

#define CHECK "exports"
/* exportfs writes a line "PATH<tab>CLIENT(OPTIONS)" for each, with every default spelled out. */
#define EXPORT_TABLE "/var/lib/nfs/etab"

/* Returns whether all @flavors are Kerberos, for which nfsd does not check the client's port. */
static bool only_kerberos(char *flavors)
{
	while (flavors)
		if (strncmp(strsep(&flavors, ":"), "krb5", strlen("krb5")))
			return false;
	return true;
}

/*
 * Returns whether an export's @options are 'secure' for a flavor other than Kerberos. The options
 * after a sec= hold for its flavors, and override those before the first sec=.
 */
static bool wants_reserved_port(char *options)
{
	bool has_flavors = false, checks_port = true, wants = false;

	while (options) {
		char *option = strsep(&options, ",)");

		if (!strncmp(option, "sec=", strlen("sec="))) {
			wants = wants && has_flavors;
			has_flavors = true;
			checks_port = !only_kerberos(option + strlen("sec="));
		} else if (streq(option, "secure")) {
			wants = wants || checks_port;
		}
	}
	return wants;
}

void check_exports(void)
{
	FILE *table = fopen(EXPORT_TABLE, "re");
	bool concerned = false;
	char *line = NULL;
	size_t size;

	if (!table) {
		finding(NOTE, CHECK, "no_export_table", "cannot read " EXPORT_TABLE ": %m");
		cure("run this as root, where exportfs runs");
		return;
	}
	while (getline(&line, &size, table) > 0) {
		char *rest = line, *path = strsep(&rest, "\t"), *client = strsep(&rest, "(");

		if (!rest || !wants_reserved_port(rest))
			continue;
		finding(NOTE, CHECK, "secure_export", "%s for %s is 'secure': nfsrdma's server "
			"refuses RDMA clients that use no reserved port", path, client);
		concerned = true;
	}
	if (concerned)
		cure("add 'insecure' to the options and run 'exportfs -r', unless every RDMA client "
		     "runs an nfsrdma that binds reserved ports; the kernel's own rpcrdma binds none");
	free(line);
	fclose(table);
}
