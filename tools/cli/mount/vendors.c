// SPDX-License-Identifier: GPL-2.0
/* The mount options of VAST's client and of eNFS, other than their lists of addresses. */
#include <syslog.h>

#include "helper.h"
#include "parser.h"

/* This is the most that Linux takes for nconnect=. */
#define MAX_TRANSPORTS	16

static const struct vendor_option {
	const char *name;
	/* Later kernels have the option under this name, and with this value. */
	const char *linux_name, *linux_value;
	/* This says why a mount cannot do without the option. It is NULL for mere tuning. */
	const char *refusal;
	/* With this value the option asks for what Linux does anyway, and is never refused. */
	const char *usual;
} vendor_options[] = {
	{ "forcerdirplus", "rdirplus", "force" },
	{ "noextend", "noalignwrite",
	  .refusal = "this kernel lacks noalignwrite, so clients that write to one page could undo each other's writes" },
	{ "alookupcache", .refusal = "use lookupcache= instead", .usual = "all" },
	{ "slookupcache", .refusal = "use lookupcache= instead", .usual = "all" },
	{ "enfs_info" },
	{ "localports_failover" },
	{ "mdconnect" },
	{ "noidlexprt" },
	{ "nosharetransport" },
	{ "optlockflush" },
	{ "pconnect" },
	{ "relmtime" },
	{ "sharetransport" },
	{ "spread_reads" },
	{ "spread_writes" },
};

static void treat(struct request *request, const struct vendor_option *option, const char *value)
{
	if (option->linux_name &&
	    (request->fake || !parser_rejects(option->linux_name, option->linux_value)))
		request_pass_on(request, option->linux_name, option->linux_value);
	else if (option->refusal && !(option->usual && streq(value, option->usual)))
		die(MNT_EX_USAGE, "cannot honour the option %s: %s", option->name, option->refusal);
	else
		tell(request, LOG_INFO, "passing over the option %s, which is only tuning",
		     option->name);
}

/*
 * VAST's client takes nconnect= as the number of connections to spread over all its ports. Here
 * the paths have their connections whatever the number of transports, so fewer of those will do.
 */
static bool take_budget(struct request *request, const char *value)
{
	u64 budget;

	if (!parse_number(value, &budget) || budget <= MAX_TRANSPORTS)
		return false;
	request_pass_on(request, "nconnect", strf("%d", MAX_TRANSPORTS).text);
	tell(request, LOG_INFO, "taking nconnect=%s as a limit, and making Linux's most, %d",
	     value, MAX_TRANSPORTS);
	return true;
}

/* Honours, passes over or refuses a vendor's option. Returns false for any other option. */
bool vendors_take(struct request *request, const char *name, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(vendor_options); i++) {
		if (streq(name, vendor_options[i].name)) {
			treat(request, &vendor_options[i], value);
			return true;
		}
	}
	return streq(name, "nconnect") && take_budget(request, value);
}
