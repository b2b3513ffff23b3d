// SPDX-License-Identifier: GPL-2.0
/* The latest failure of a connection, unless something shows that it is over. */
#include <time.h>

#include "doctor.h"

#define RECENT_SECONDS 3600

static bool is_routine(const struct record *closed)
{
	static const enum nfsrdma_reason routine[] = {
		NFSRDMA_CLOSED, NFSRDMA_PEER_CLOSED, NFSRDMA_DISCONNECTED,
	};

	for (size_t i = 0; i < ARRAY_SIZE(routine); i++)
		if (streq(record_text(closed, REASON), nfsrdma_explain(routine[i])->word))
			return true;
	return false;
}

static bool is_a_clients(const struct record *record)
{
	return streq(record_text(record, ROLE), "client");
}

/*
 * Returns whether @later is a newer connection to the peer of @closed. A newer connection has a
 * higher id.
 */
static bool succeeds(const struct record *later, const struct record *closed)
{
	return record_number(later, ID) > record_number(closed, ID) &&
	       is_a_clients(later) == is_a_clients(closed) &&
	       streq(format_ip(record_text(later, PEER)).text,
		     format_ip(record_text(closed, PEER)).text);
}

static bool is_over(const struct record *closed, const struct snapshot *snapshot)
{
	/*
	 * A client's lost connection is left out. Either its mount is gone, or the check of mounts
	 * reports its present state.
	 */
	if (is_a_clients(closed) && record_number(closed, ESTABLISHED))
		return true;
	for_each_record(conn, snapshot, CONN)
		if (is_established(conn) && succeeds(conn, closed))
			return true;
	for_each_record(later, snapshot, CLOSED)
		if (record_number(later, ESTABLISHED) && succeeds(later, closed))
			return true;
	return false;
}

static bool is_about(const struct doctor_target *target, const struct record *closed)
{
	return target->kind == TARGET_THIS_HOST ||
	       (is_a_clients(closed) && target_covers(target, record_text(closed, PEER)));
}

static u32 age_of(const struct record *closed)
{
	return nfsrdma_excess(time(NULL), record_number(closed, TIME));
}

void check_history(const struct doctor_target *target, const struct snapshot *snapshot)
{
	const struct record *latest = NULL;

	for_each_record(closed, snapshot, CLOSED)
		if (age_of(closed) < RECENT_SECONDS && !is_routine(closed) &&
		    is_about(target, closed) && !is_over(closed, snapshot))
			latest = closed;
	if (!latest)
		return;
	finding(NOTE, "history", record_text(latest, REASON),
		"a connection with %s failed %s ago, and none has been made since: %s",
		record_text(latest, PEER), format_duration(age_of(latest)).text,
		record_text(latest, TEXT));
	if (record_cure(latest))
		cure("%s", record_cure(latest));
}
