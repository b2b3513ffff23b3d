// SPDX-License-Identifier: GPL-2.0
/* nfsrdma doctor: the order of the checks. */
#include <time.h>

#include <nfsrdma/reason.h>

#include "doctor.h"
#include "records.h"

#define RECENT_SECONDS 3600

static bool is_routine(const struct record *closed)
{
	const char *reason = record_text(closed, REASON);

	return streq(reason, nfsrdma_explain(NFSRDMA_CLOSED)->word) ||
	       streq(reason, nfsrdma_explain(NFSRDMA_PEER_CLOSED)->word);
}

/* A fault that comes and goes may be absent now. */
static void check_history(void)
{
	const struct record *latest = NULL;
	struct snapshot snapshot;
	u32 age;

	snapshot_try(&snapshot, NULL);
	for_each_record(closed, &snapshot, CLOSED)
		if (!is_routine(closed))
			latest = closed;
	age = latest ? nfsrdma_excess(time(NULL), record_number(latest, TIME)) : U32_MAX;
	if (age < RECENT_SECONDS) {
		finding(NOTE, "history", record_text(latest, REASON),
			"a connection with %s failed %s ago: %s", record_text(latest, PEER),
			label_duration(age).text, record_text(latest, TEXT));
		if (record_cure(latest))
			cure("%s", record_cure(latest));
	}
	snapshot_free(&snapshot);
}

enum exit_code run_doctor(const struct options *options)
{
	const char *host = options->host, *unresolved = NULL;
	union address server;
	bool has_port;

	if (host)
		unresolved = address_resolve(&server, host, options->port);
	report_begin(options->json, strlen("listener"));

	check_modules();
	has_port = check_devices(!host && nfsd_runs());
	check_listener(!host);
	if (nfsd_runs())
		check_exports();
	check_history();
	if (!unresolved)
		check_mount_paths(host ? &server : NULL);
	if (unresolved) {
		finding(FAIL, "route", unknown_host.word, "%s has no address: %s", host, unresolved);
		cure("%s", unknown_host.cure);
	} else if (host && has_port) {
		check_server(&server, options->timeout);
	}
	return report_end();
}
