// SPDX-License-Identifier: GPL-2.0
/* Prints all about one connection, as text for nfsrdma status --verbose. */
#include "probe/params.h"
#include "status.h"

static bool is_servers(const struct record *record)
{
	return streq(record_text(record, ROLE), "server");
}

/* Returns the role of the peer, which is the opposite of the role in @record. */
const char *peer_role(const struct record *record)
{
	return is_servers(record) ? "client" : "server";
}

/* Formats the value of a @limit, and says which sysctl, device or peer decided it. */
static struct strbuf decided(const struct record *conn, enum key limit)
{
	return strf("%s (%s)", record_text(conn, limit),
		    limit_source(is_servers(conn), limit, record_text(conn, limit + 1)));
}

static void print_mounts(const struct record *conn, const struct mounts *mounts)
{
	const char *heading = "mounts";

	for_each_mount(mount, mounts, conn) {
		printf("  %-10s", heading);
		put_text(stdout, mount->folder);
		putchar('\n');
		heading = "";
	}
}

static void print_params(const struct record *conn)
{
	printf("  credits   %s asked, %s granted, %s in flight; %s for callbacks\n",
	       record_text(conn, ASKED), record_text(conn, GRANTED), record_text(conn, IN_FLIGHT),
	       record_text(conn, CALLBACK_CREDITS));
	printf("            at most %s\n", decided(conn, CREDITS).text);
	printf("  reads     IRD %s, ORD %s\n", decided(conn, IRD).text, decided(conn, ORD).text);
	printf("  inline    send %s, receive %s\n", decided(conn, SEND_INLINE).text,
	       decided(conn, RECV_INLINE).text);
	printf("  rkeys     pages in each %s, remote invalidation %s\n", decided(conn, MR_PAGES).text,
	       record_number(conn, REMOTE_INVALIDATION) ? "on" : "off");
	printf("  queues    send %s, receive ", record_text(conn, SEND_DEPTH));
	if (record_number(conn, SHARED_RECEIVES))
		printf("shared with other connections\n");
	else
		printf("%s with %s posted\n", record_text(conn, RECV_DEPTH),
		       record_text(conn, POSTED));
	printf("  memory    %s\n", format_bytes(record_number(conn, MEMORY)).text);
}

static void print_counters(const struct record *conn)
{
	u64 calls = record_number(conn, CALLS);

	printf("  RPCs      %s", record_text(conn, CALLS));
	if (calls)
		printf(", mean latency %s",
		       format_latency((double)record_number(conn, LATENCY_US) / calls).text);
	printf("; %s callbacks; %s sent, %s received\n", record_text(conn, CALLBACKS),
	       format_bytes(record_number(conn, SENT_BYTES)).text,
	       format_bytes(record_number(conn, RECEIVED_BYTES)).text);
	/*
	 * The line speaks of data written and read, and not of Read and Write chunks, because a
	 * WRITE's data travels in a Read chunk.
	 */
	printf("  chunks    %s of data written, %s of data read, %s long Replies, %s long Calls\n",
	       record_text(conn, READ_CHUNKS), record_text(conn, WRITE_CHUNKS),
	       record_text(conn, REPLY_CHUNKS), record_text(conn, LONG_CALLS));
	printf("  work      %s Sends, %s Receives, %s registrations\n", record_text(conn, SENDS),
	       record_text(conn, RECEIVES), record_text(conn, REGISTRATIONS));
	printf("            %s local and %s remote invalidations\n",
	       record_text(conn, LOCAL_INVALIDATIONS), record_text(conn, REMOTE_INVALIDATIONS));
	printf("  trouble   %s credit stalls, %s send queue stalls, %s bad messages\n",
	       record_text(conn, CREDIT_STALLS), record_text(conn, SEND_QUEUE_STALLS),
	       record_text(conn, BAD_MESSAGES));
}

/*
 * Prints what the connection is used for, and which host it belongs to. The line is left out where
 * it would add nothing: for a mount's only connection, and for one that comes from the address that
 * nfsd sees.
 */
static void print_place(const struct record *conn)
{
	const char *client = conn->values[CLIENT];

	if (conn->values[USE] && !streq(conn->values[USE], "main"))
		printf("  use       %s\n", conn->values[USE]);
	if (client && !streq(client, format_ip(record_text(conn, PEER)).text))
		printf("  client    %s, to nfsd\n", client);
}

void print_conn(const struct record *conn, const struct mounts *mounts)
{
	printf("\nConnection %s with %s %s: %s, %s old\n", record_text(conn, ID), peer_role(conn),
	       record_text(conn, PEER), record_text(conn, STATE),
	       format_duration(record_number(conn, AGE)).text);
	printf("  local     %s on %s, traffic class %s\n", record_text(conn, LOCAL),
	       record_text(conn, DEVICE), record_text(conn, TRAFFIC_CLASS));
	print_place(conn);
	print_mounts(conn, mounts);
	print_params(conn);
	print_counters(conn);
}
