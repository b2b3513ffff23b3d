/* SPDX-License-Identifier: GPL-2.0 */
/* Every default and every bound, for both roles. */
#ifndef NFSRDMA_TUNABLES_H
#define NFSRDMA_TUNABLES_H

#include <nfsrdma/proto/portable.h>

/*
 * An administrator can set the values in this part. A connection keeps the values that it began
 * with.
 */

/* Calls in flight: the client's slots, the server's highest grant. */
#define NFSRDMA_CREDITS_MIN		4U
#define NFSRDMA_CREDITS_DEFAULT		128U
#define NFSRDMA_CREDITS_MAX		16384U

/* The largest Send. The default holds 8 KiB of data and its headers. */
#define NFSRDMA_INLINE_MIN		1024U
#define NFSRDMA_INLINE_DEFAULT		9216U
#define NFSRDMA_INLINE_MAX		65536U

/* RDMA Reads in progress: the client's IRD, the server's ORD. */
#define NFSRDMA_READS_MIN		1U
#define NFSRDMA_READS_DEFAULT		16U
#define NFSRDMA_READS_MAX		255U

/* Pages in one registration. The default covers the largest payload, however aligned. */
#define NFSRDMA_MR_PAGES_MIN		1U
#define NFSRDMA_MR_PAGES_DEFAULT	NFSRDMA_MR_PAGES_MAX
#define NFSRDMA_MR_PAGES_MAX		((u32)(NFSRDMA_MAX_PAYLOAD / PAGE_SIZE) + 1)

/*
 * A server grants this many credits beyond the Calls that it holds, so this is also its first
 * grant.
 */
#define NFSRDMA_SPARE_MIN		2U
#define NFSRDMA_SPARE_DEFAULT		64U
#define NFSRDMA_SPARE_MAX		NFSRDMA_CREDITS_MAX

/* Whether a server's connections share their Receives. */
#define NFSRDMA_SHARING_WHERE_SAFE	1U
#define NFSRDMA_SHARING_ALWAYS		2U
#define NFSRDMA_SHARING_MIN		0U
#define NFSRDMA_SHARING_DEFAULT		NFSRDMA_SHARING_WHERE_SAFE
#define NFSRDMA_SHARING_MAX		NFSRDMA_SHARING_ALWAYS

/* Seconds until a silent peer counts as dead. */
#define NFSRDMA_PEER_TIMEOUT_MIN	1U
#define NFSRDMA_PEER_TIMEOUT_DEFAULT	10U
#define NFSRDMA_PEER_TIMEOUT_MAX	3600U

/* Seconds for one attempt to connect or to accept. */
#define NFSRDMA_CONNECT_TIMEOUT_MIN	1U
#define NFSRDMA_CONNECT_TIMEOUT_DEFAULT	4U
#define NFSRDMA_CONNECT_TIMEOUT_MAX	120U

/* Seconds for which a live server is trusted not to have dropped a Call. */
#define NFSRDMA_SLOW_CALL_MIN		0U
#define NFSRDMA_SLOW_CALL_DEFAULT	60U
#define NFSRDMA_SLOW_CALL_MAX		3600U

/* Whether the client handles all completions on their interrupt's CPU, at high priority. */
#define NFSRDMA_PIN_COMPLETIONS_MIN	0U
#define NFSRDMA_PIN_COMPLETIONS_DEFAULT	0U
#define NFSRDMA_PIN_COMPLETIONS_MAX	1U

/* Microseconds for which a thread may poll for a message, in place of sleeping. */
#define NFSRDMA_POLL_US_MIN		0U
#define NFSRDMA_POLL_US_DEFAULT		NFSRDMA_POLL_US_MAX
#define NFSRDMA_POLL_US_MAX		50U

/* Whether an end forms trunks of connections with a peer of ours, over all their rails. */
#define NFSRDMA_MULTIPATH_MIN		0U
#define NFSRDMA_MULTIPATH_DEFAULT	1U
#define NFSRDMA_MULTIPATH_MAX		1U

/* Seconds for which a server remembers a trunk that has no connection. */
#define NFSRDMA_TRUNK_TIMEOUT_MIN	1U
#define NFSRDMA_TRUNK_TIMEOUT_DEFAULT	600U
#define NFSRDMA_TRUNK_TIMEOUT_MAX	86400U

/* Bytes for the names of the interfaces that may be rails. */
#define NFSRDMA_INTERFACES_SIZE		256U
#define NFSRDMA_INTERFACES_SEPARATORS	", \t\r\n"

/*
 * Milliseconds until a silent path is given up, while another one answers. The default lets a RoCE
 * adapter repeat a lost packet first, which it does after 0.54 to 1.07 s.
 */
#define NFSRDMA_PATH_TIMEOUT_MIN	200U
#define NFSRDMA_PATH_TIMEOUT_DEFAULT	1200U
#define NFSRDMA_PATH_TIMEOUT_MAX	3600000U

/* Seconds until a Call that a server could run twice is resent from another address. */
#define NFSRDMA_QUARANTINE_MIN		0U
#define NFSRDMA_QUARANTINE_DEFAULT	5U
#define NFSRDMA_QUARANTINE_MAX		3600U

/* The ToS byte of a connection's packets. Zero leaves it to the port. */
#define NFSRDMA_TRAFFIC_CLASS_MIN	0U
#define NFSRDMA_TRAFFIC_CLASS_MAX	255U

/* One connection may hold this many KiB of chunk data on the server, in each direction. */
#define NFSRDMA_BULK_KB_MIN		1024U
#define NFSRDMA_BULK_KB_DEFAULT		16384U
#define NFSRDMA_BULK_KB_MAX		1048576U

/*
 * All of a server's connections together may hold this many KiB of chunk data in each direction.
 * The default is the host's memory over the divisor.
 */
#define NFSRDMA_HOST_BULK_KB_MIN	4096U
#define NFSRDMA_HOST_BULK_DIVISOR	16U
#define NFSRDMA_HOST_BULK_KB_MAX	1073741824U

struct nfsrdma_tunables {
	u32 credits;
	u32 send_inline;
	u32 recv_inline;
	u32 reads;
	u32 mr_pages;
	u32 spare;
	u32 sharing;
	u32 peer_timeout;
	u32 connect_timeout;
};

#define NFSRDMA_DEFAULT_TUNABLES {				\
	.credits = NFSRDMA_CREDITS_DEFAULT,			\
	.send_inline = NFSRDMA_INLINE_DEFAULT,			\
	.recv_inline = NFSRDMA_INLINE_DEFAULT,			\
	.reads = NFSRDMA_READS_DEFAULT,				\
	.mr_pages = NFSRDMA_MR_PAGES_DEFAULT,			\
	.spare = NFSRDMA_SPARE_DEFAULT,				\
	.sharing = NFSRDMA_SHARING_DEFAULT,			\
	.peer_timeout = NFSRDMA_PEER_TIMEOUT_DEFAULT,		\
	.connect_timeout = NFSRDMA_CONNECT_TIMEOUT_DEFAULT,	\
}

/* The limits below are fixed. */

#define NFSRDMA_MAX_PAYLOAD		(1024U * 1024)
/* A whole RPC message: the payload, and room for what surrounds it. */
#define NFSRDMA_MAX_MESSAGE		(NFSRDMA_MAX_PAYLOAD + 8192)
/* A message of the largest size touches at most this many pages, if its start is unaligned. */
#define NFSRDMA_MAX_PAGES		((u32)DIV_ROUND_UP(NFSRDMA_MAX_MESSAGE, PAGE_SIZE) + 1)
/*
 * A message that is a head, pages and a tail touches at most this many pages, as each part may
 * start and end inside one.
 */
#define NFSRDMA_MAX_SPAN		(NFSRDMA_MAX_PAGES + 4)

/* A header has at most this many chunks in a list, and this many segments in all. */
#define NFSRDMA_MAX_CHUNKS		8U
#define NFSRDMA_MAX_SEGMENTS		320U

/*
 * With a window of at least this many credits, a client may keep the last one for a membership
 * Call.
 */
#define NFSRDMA_SPARING_WINDOW		16U

#define NFSRDMA_CALLBACK_CREDITS	8U
/* This many Receives are posted beyond what the credits need. They absorb stray messages. */
#define NFSRDMA_RECV_SLACK		2U
/* One doorbell posts this many Receives to a connection's own queue, or to an SRQ. */
#define NFSRDMA_RECV_BATCH		8U
#define NFSRDMA_SRQ_BATCH		16U
/* An SRQ serves at most this many connections. */
#define NFSRDMA_SRQ_MEMBERS		64U
/* An SRQ has room for all the default credits of all its members. */
#define NFSRDMA_SRQ_DEPTH		(NFSRDMA_SRQ_MEMBERS * NFSRDMA_CREDITS_DEFAULT - 1)

/*
 * The send queue's depth is one short of a power of two, as drivers add a slot and then round up.
 */
#define NFSRDMA_SEND_DEPTH		255U
/*
 * A work request has at most this many SGEs. More would make every send queue slot larger, used or
 * not.
 */
#define NFSRDMA_MAX_SGES		16U
/*
 * A chain has at most this many work requests, which enter the send queue together or not at all.
 */
#define NFSRDMA_MAX_BURST		16U
/* At least one work request in this many asks for a completion. */
#define NFSRDMA_SIGNAL_INTERVAL		32U
/* On a software device, a transfer asks for a completion after about this many bytes. */
#define NFSRDMA_PROGRESS_BYTES		(128U * 1024)
/* Queues of this depth are the smallest that carry one Call and one callback at a time. */
#define NFSRDMA_MIN_QUEUE_DEPTH		4U

/* A transport has at most this many paths, and twice as many connections and attempts. */
#define NFSRDMA_MAX_PATHS		32U
#define NFSRDMA_MAX_MEMBERS		(2 * NFSRDMA_MAX_PATHS)
/* A network namespace holds at most this many rules of 'nfsrdma path'. */
#define NFSRDMA_MAX_RULES		512U

/* A listener holds at most this many new transports that nfsd has not yet adopted. */
#define NFSRDMA_LISTEN_BACKLOG		256U

/*
 * In five seconds the log gets at most this many lines about connections that ended, and as many
 * about bad messages.
 */
#define NFSRDMA_LOG_LINES		100

#endif /* NFSRDMA_TUNABLES_H */
