/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The server: a listener makes connections, which receive calls. A call with chunks has
 * a transfer for each direction. An nfsd thread sees a call only once all of it is here,
 * and is done with it once its Reply is queued, so no thread ever waits for a client.
 */
#ifndef NFSRDMA_SERVER_H
#define NFSRDMA_SERVER_H

#include <linux/hashtable.h>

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

/* Chunk data is budgeted apart for each way that it travels. */
enum direction {
	INBOUND,
	OUTBOUND,
	DIRECTION_COUNT
};

/* See congestion.c. */
struct congestion {
	u64 window;
	unsigned long measured;
};

/* A client's part of one of the host's budgets. budget.c has the lock. */
struct share {
	u64 held;
	struct list_head queues;	/* those that wait for it, in turn */
	struct list_head node;		/* while it waits for the host's */
	struct congestion congestion;
};

/* A connection's part of a share, and its calls that wait. budget.c has the lock. */
struct budget_queue {
	u64 held;
	struct list_head calls;
	struct list_head node;
};

/* One address, with all its connections. */
struct client {
	struct nfsrdma_host host;	/* first, for the core */
	struct share shares[DIRECTION_COUNT];

	spinlock_t lock;		/* guards the two below; nests outside a connection's */
	DECLARE_HASHTABLE(running, 6);	/* calls that nfsd has, by XID */
	struct list_head copies;	/* calls that wait for one of those to end */

	bool told_of_port;
};

struct connection {
	/* Initialised when nfsd adopts it, and then holds a reference to @conn. */
	struct svc_xprt xprt;
	struct nfsrdma_conn conn;
	u32 bulk_limit;
	bool reserved_port;

	/* Until adopted. listener.c has the lock. */
	struct listener *listener;
	struct list_head backlog_node;

	spinlock_t lock;		/* guards the block below */
	bool adopted;			/* from xpo_accept to xpo_detach: @xprt may be used */
	struct list_head ready;		/* calls for nfsd */
	struct list_head admitted;	/* calls that may now fetch their Read chunks */
	struct list_head restarted;	/* calls that begin again */
	struct list_head discarded;	/* calls that will, when their time has come */
	struct list_head following;	/* inline calls that must not overtake a fetch */
	u32 pulls_begun, pulls_ended;
	u32 callback_count;
	u32 callback_xids[NFSRDMA_CALLBACK_CREDITS];	/* those that await a Reply */

	struct work_struct resume_work;	/* takes the admitted and restarted calls on */
	struct budget_queue queues[DIRECTION_COUNT];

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
	unsigned long began;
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
	struct svc_deferred_req *stub;	/* see deferral.c; kept for the pool's next call */

	/* Zeroed for each message */
	struct_group(fresh,
		struct connection *connection;
		struct nfsrdma_recv *recv;
		struct nfsrdma_body body;
		struct transfer *sink;		/* the pages that its Read chunks came into */
		void *view;			/* those as one run, where nfsd needs that */
		u32 cost[DIRECTION_COUNT];	/* what it holds of the budgets, or waits for */
		u32 turn;			/* while following: the pulls_ended it waits for */
		struct hlist_node running;
		unsigned long restart_due;	/* while discarded */
		unsigned int discards;
		bool stub_lent;
		bool answered;
		ktime_t arrived;

		/* Results that nfsd has said may go in Write chunks, one for each in order */
		u32 result_count;
		struct extent results[NFSRDMA_MAX_CHUNKS];

		u32 saved_count;
	);

	/* See rqst.c. The call owns a reference to each. */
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
	u32 max_bytes;			/* of one request */

	struct batch *batch;
	u32 unsignalled;		/* bytes since a batch last asked for a completion */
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

static inline struct client *client_of(const struct connection *connection)
{
	return container_of(connection->conn.host, struct client, host);
}

static inline u32 call_length(const struct call *call)
{
	return call->layout.kept + call->layout.sink_length;
}

/* The bytes that its Write and Reply chunks could take. */
static inline u64 call_reply_room(const struct call *call)
{
	const struct nfsrdma_header *header = &call->header;
	u64 room = header->has_reply ? header->reply.length : 0;

	for (u32 i = 0; i < header->write_count; i++)
		room += header->write[i].length;
	return room;
}

/* The start of the RPC Call, once its Read chunks are here. */
static inline const __be32 *call_words(const struct call *call)
{
	return call->layout.kept ? call->body.data : page_address(call->sink->pages[0]);
}

/* Of an RPC Call: GSS handshakes use the procedure that does nothing. */
static inline bool is_null_procedure(const __be32 *words)
{
	return !words[NFSRDMA_RPC_PROCEDURE];
}

static inline bool has_gss_credential(const __be32 *words)
{
	return words[NFSRDMA_RPC_CREDENTIAL] == cpu_to_be32(RPC_AUTH_GSS);
}

/* main.c */
extern struct svc_xprt_class connection_class;
extern struct workqueue_struct *server_workqueue;

/* sysctl.c */
enum server_stat {
	SERVER_READS,
	SERVER_WRITES,
	SERVER_RECEIVES,
	SERVER_SQ_STARVES,
	SERVER_STAT_COUNT
};

DECLARE_PER_CPU(unsigned long, server_stats[SERVER_STAT_COUNT]);
extern u32 server_bulk_kb, server_host_bulk_kb;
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
void connection_resume(struct call *call, struct list_head *list);
void connection_detach(struct svc_xprt *xprt);

/* call.c */
extern const struct nfsrdma_pool_type call_type;
void call_receive(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv);
void call_start(struct call *call);
void call_offer(struct call *call);
void call_rewind(struct call *call);
void call_put(struct call *call);

/* arguments.c */
enum nfsrdma_fault arguments_lay_out(struct call *call);
enum nfsrdma_fault arguments_check(struct call *call);
int arguments_join(struct call *call);
void arguments_unjoin(struct call *call);
void arguments_describe(struct call *call, struct xdr_buf *args, struct page **any_pages);

/* budget.c */
void budget_init_client(struct client *client);
void budget_init_connection(struct connection *connection);
bool budget_admit(struct call *call, enum direction direction, u64 bytes, bool in_order);
void budget_release_call(struct call *call);
void budget_charge_reply(struct connection *connection, u32 bytes);
void budget_release_reply(struct connection *connection, u32 bytes);
void budget_note_transfer(struct connection *connection, enum direction direction,
			  const struct transfer *transfer);
bool budget_path_may_be_slow(struct connection *connection, u32 bytes);
void budget_look(struct connection *connection);
void budget_withdraw(struct connection *connection, struct list_head *calls);

/* congestion.c */
bool congestion_allows(const struct congestion *congestion, u64 bytes);
void congestion_note(struct congestion *congestion, const struct transfer *transfer, u64 held);

/* duplicates.c */
bool duplicates_enter(struct call *call);
void duplicates_leave(struct call *call);
void duplicates_withdraw(struct connection *connection, struct list_head *calls);

/* deferral.c */
int deferral_prepare(struct call *call, struct svc_rqst *rqstp);
void deferral_cancel(struct call *call, struct svc_rqst *rqstp);
bool deferral_end(struct call *call);
void deferral_look(struct connection *connection);

/* secure.c */
void secure_mark(struct svc_rqst *rqstp);
void secure_explain(struct svc_rqst *rqstp);

/* pull.c */
void pull_request(struct call *call);
void pull_follow(struct call *call);
void pull_admitted(struct connection *connection);
void pull_release(struct call *call);

/* reply.c */
int reply_note_result(struct svc_rqst *rqstp, unsigned int offset, unsigned int length);
int reply_send(struct svc_rqst *rqstp);

/* rqst.c */
int rqst_receive(struct svc_rqst *rqstp);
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
