/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The server: a listener makes connections, which receive calls. A call with chunks has
 * a transfer for each direction. An nfsd thread sees a call only once all of it is here,
 * and is done with it once its Reply is queued, so no thread ever waits for a client.
 */
#ifndef NFSRDMA_SERVER_H
#define NFSRDMA_SERVER_H

#include <nfsrdma/compat.h>
#include <nfsrdma/layout.h>
#include <nfsrdma/map.h>
#include <nfsrdma/message.h>

/* A thread's reply pages: the message, a page for its head, and one that splicing wastes. */
#define MAX_REPLY_PAGES		(NFSRDMA_MAX_PAGES + 2)

/* Plain pages that nobody else refers to, kept to spare the allocator their zeroing. */
struct page_store {
	spinlock_t lock;		/* guards the four below */
	struct list_head pages;
	unsigned int count;
	unsigned int unused;		/* the lowest count since the last trim */
	unsigned int limit;		/* zero once closed */
	struct list_head node;
	struct nfsrdma_conn *conn;
};

struct connection {
	/* Initialised when nfsd adopts it, and then holds a reference to @conn. */
	struct svc_xprt xprt;
	struct nfsrdma_conn conn;
	u32 bulk_limit;

	/* Until adopted. listener.c has the lock. */
	struct listener *listener;
	struct list_head backlog_node;

	spinlock_t lock;		/* guards the block below */
	bool adopted;			/* from xpo_accept to xpo_detach: @xprt may be used */
	struct list_head ready;		/* calls for nfsd */
	struct list_head waiting;	/* calls that may not yet fetch their Read chunks */
	u32 pulled_bytes;		/* of calls that have */
	struct list_head following;	/* inline calls that must not overtake those */
	u32 pulls_begun, pulls_ended;
	u32 callback_count;
	u32 callback_xids[NFSRDMA_CALLBACK_CREDITS];	/* those that await a Reply */

	atomic_t pushed_bytes;		/* of Replies that are on their way */

	struct nfsrdma_pool calls;
	struct nfsrdma_pool transfers;
	struct nfsrdma_pool batches;
	struct page_store page_store;
};

/* Chunk data in one direction. It owns a reference to each of its pages. */
struct transfer {
	struct list_head node;
	struct nfsrdma_map *map;	/* until the device is done */
	struct list_head batches;	/* likewise */
	u32 bytes;
	u32 own_count;			/* at the front: plain pages, fit for the store */
	u32 foreign_count;		/* at the back: perhaps the page cache's */
	struct page *pages[MAX_REPLY_PAGES];
};

/* A range of a Reply's bytes. */
struct extent {
	u32 offset;
	u32 length;
};

struct call {
	struct list_head node;
	struct connection *connection;
	struct nfsrdma_recv *recv;
	struct nfsrdma_body body;
	struct transfer *sink;		/* the pages that its Read chunks came into */
	bool pulling;			/* it counts in pulled_bytes */
	u32 turn;			/* while following: the pulls_ended that it waits for */
	bool answered;
	ktime_t arrived;

	/* Results that nfsd has said may go in Write chunks, one for each in order */
	u32 result_count;
	struct extent results[NFSRDMA_MAX_CHUNKS];

	/* See rqst.c. The call owns a reference to each. */
	u32 saved_count;
	struct page *saved[MAX_REPLY_PAGES];

	struct nfsrdma_layout layout;
	struct nfsrdma_header header;	/* the Call's, and then the Reply's */
};

/* Turns ranges of chunks into RDMA Reads or Writes, to or from a transfer's next bytes. */
struct mover {
	struct connection *connection;
	struct transfer *transfer;
	const struct nfsrdma_header *header;
	struct list_head *works;
	enum ib_wr_opcode opcode;
	u32 max_sges;

	struct batch *batch;
	struct scatterlist *entry;
	struct nfsrdma_mr *mr;		/* instead of @entry, where a Read's sink needs a key */
	u32 offset;
};

static inline struct connection *xprt_connection(struct svc_xprt *xprt)
{
	return container_of(xprt, struct connection, xprt);
}

static inline struct connection *to_connection(struct nfsrdma_conn *conn)
{
	return container_of(conn, struct connection, conn);
}

/* Of an RPC Call: GSS handshakes use the procedure that does nothing. */
static inline bool is_null_procedure(const __be32 *words)
{
	return !words[5];
}

static inline bool has_gss_credential(const __be32 *words)
{
	return words[6] == cpu_to_be32(RPC_AUTH_GSS);
}

/* main.c */
extern struct svc_xprt_class connection_class;

/* sysctl.c */
enum server_stat {
	SERVER_READS,
	SERVER_WRITES,
	SERVER_RECEIVES,
	SERVER_SQ_STARVES,
	SERVER_STAT_COUNT
};

DECLARE_PER_CPU(unsigned long, server_stats[SERVER_STAT_COUNT]);
extern u32 server_bulk_kb;
struct nfsrdma_tunables server_tunables(void);
int server_sysctl_init(void);
void server_sysctl_exit(void);

/* listener.c */
struct svc_xprt *listener_create(struct svc_serv *serv, struct net *net, struct sockaddr *address,
				 int length, int flags);
struct svc_xprt *listener_accept(struct svc_xprt *xprt);
void listener_detach(struct svc_xprt *xprt);
void listener_free(struct svc_xprt *xprt);
void listener_announce(struct connection *connection);
void listener_withdraw(struct connection *connection);

/* connection.c */
struct connection *connection_create(struct net *net);
void connection_adopt(struct connection *connection, struct svc_xprt *listener);
void connection_offer(struct call *call);
struct call *connection_next_call(struct connection *connection);
void connection_add_pushed(struct connection *connection, int bytes);
int connection_has_room(struct svc_xprt *xprt);
void connection_detach(struct svc_xprt *xprt);

/* call.c */
extern const struct nfsrdma_pool_type call_type;
void call_receive(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv);
void call_put(struct call *call);

/* pull.c */
void pull_request(struct call *call);
void pull_follow(struct call *call);
void pull_release(struct call *call);

/* reply.c */
int reply_note_result(struct svc_rqst *rqstp, unsigned int offset, unsigned int length);
int reply_send(struct svc_rqst *rqstp);

/* rqst.c */
int rqst_receive(struct svc_rqst *rqstp);
void rqst_set_secure(struct svc_rqst *rqstp);
void rqst_mend_read(struct svc_rqst *rqstp, u32 offset, u32 length);
void rqst_settle_pages(struct svc_rqst *rqstp, struct transfer *transfer);
void rqst_forget_pages(struct call *call);

/* transfer.c */
extern const struct nfsrdma_pool_type transfer_type, batch_type;
struct transfer *transfer_get(struct connection *connection, u32 bytes);
void transfer_unmap(struct connection *connection, struct transfer *transfer);
void transfer_put(struct connection *connection, struct transfer *transfer);
int mover_start(struct mover *mover);
void mover_skip(struct mover *mover, u32 length);
int mover_move(struct mover *mover, const struct nfsrdma_chunk *chunk, u32 from, u32 length);
int mover_confirm_reads(struct mover *mover);

/* page_store.c */
int page_stores_init(void);
void page_stores_exit(void);
void page_store_open(struct page_store *pool, struct nfsrdma_conn *conn, unsigned int limit);
unsigned int page_store_fill(struct page_store *pool, struct page **slots, unsigned int count);
void page_store_give(struct page_store *pool, struct page **pages, unsigned int count);
void page_store_trim(struct page_store *pool);
void page_store_close(struct page_store *pool);

/* callback.c */
extern struct xprt_class callback_class;
bool callback_receive(struct connection *connection, const struct nfsrdma_header *header,
		      const struct nfsrdma_body *body);

#endif /* NFSRDMA_SERVER_H */
