/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The server. A transport is the svc_xprt that nfsd knows. It has one connection or, for a client
 * of ours, a trunk of them. Connections receive calls, and a call with chunks has a transfer for
 * each direction. An nfsd thread sees a call only once all of it is here, and is done with it
 * once its Reply is queued, so no thread ever waits for a client.
 */
#ifndef NFSRDMA_SERVER_H
#define NFSRDMA_SERVER_H

#include <linux/hashtable.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/sgl.h>
#include <nfsrdma/message.h>
#include <uapi/nfsrdma/netlink.h>
#include <nfsrdma/rails.h>
#include <nfsrdma/proto/reassembly.h>

/* A failed allocation costs the connection, and the server can wait for reclaim. */
#define SERVER_GFP		(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * The pages of the longest Reply that can be sent: its chunks, its inline part, a page for its
 * head, and one that splicing wastes. With a large max_block_size, nfsd can encode a longer one.
 */
#define MAX_REPLY_PAGES		(NFSRDMA_MAX_PAGES + (u32)PFN_UP(NFSRDMA_INLINE_MAX) + 2)

/* A whole payload in one folio takes one SGE, and no registration. */
#define MAX_STORE_ORDER		(const_ilog2(NFSRDMA_MAX_PAYLOAD) - PAGE_SHIFT)

struct page_shelf {
	struct list_head folios;
	unsigned int count;
	unsigned int unused;		/* the lowest count since the last trim */
};

/* Plain folios that nobody else refers to, kept to spare the allocator their zeroing. */
struct page_store {
	spinlock_t lock;		/* guards the three below */
	struct page_shelf shelves[MAX_STORE_ORDER + 1];
	unsigned int count;		/* of pages */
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

/* A client's part of one of the host's budgets, under budget_lock. */
struct share {
	u64 held;
	struct list_head queues;	/* those that wait for it, in turn */
	struct list_head node;		/* while it waits for the host's */
	struct congestion congestion;
};

/* A connection's part of a share, and its calls that wait, under budget_lock. */
struct budget_queue {
	u64 held;
	struct list_head calls;
	struct list_head node;
};

#define CLIENT_COUNTERS	4

/* One address. Its budgets serve the connections from it, and the rest those that nfsd sees so. */
struct client {
	struct nfsrdma_host host;	/* first, for the core */
	struct share shares[DIRECTION_COUNT];

	struct nfsrdma_record record;
	struct net *listed_in;		/* or NULL: see client.c */

	spinlock_t lock;		/* guards this block; nests outside a connection's */
	struct list_head connections;	/* until their teardown */
	u64 counts[CLIENT_COUNTERS];	/* of those that have gone */
	DECLARE_HASHTABLE(running, 6);	/* calls that nfsd has, by XID */
	struct list_head copies;	/* calls that wait for one of those to end */

	bool told_of_port;
};

/* Where a call can wait, other than for nfsd, for a budget or for its original. */
enum call_list {
	CALLS_ADMITTED,			/* for their Read chunks to be fetched */
	CALLS_FETCHED,			/* for the end of the poll that found those here */
	CALLS_RESTARTED,		/* for the resume work, to begin again */
	CALLS_DISCARDED,		/* for their time to begin again: see deferral.c */
	CALLS_FOLLOWING,		/* for the RDMA Reads of earlier calls: see order.c */
	CALL_LIST_COUNT
};

struct listener {
	struct svc_xprt xprt;
	struct nfsrdma_record record;
	struct rdma_cm_id *id;
	u8 traffic_class;		/* of @id. Only iWARP gives it to the connections. */
	struct delayed_work relisten;

	/* Under transports_lock. The lists own a reference to each transport. */
	struct list_head node;
	struct list_head accepting;
	struct list_head established;
	unsigned int backlog;
	bool closing;
};

/* How nfsd sees a client: as its first connection did, and trusted no further. */
struct origin {
	struct sockaddr_storage client;
	struct sockaddr_storage server;
	bool reserved_port;

	/* Where that connection came in */
	struct in6_addr mounted;
	int ifindex;
};

/* A client's addresses, the most recently added last. A full set drops its first. */
struct address_set {
	u32 count;
	struct in6_addr all[NFSRDMA_MAX_PATHS];
};

/* Under transports_lock. */
struct group {
	struct hlist_node hash;
	const struct net *net;		/* only compared */
	struct origin origin;
	struct address_set addresses;	/* from which connections have joined */
	struct nfsrdma_trunk_key key;
	struct nfsrdma_replay_window serials;
	bool established;		/* one of its connections ever was */
	bool accepted;			/* as in struct transport, by any of its transports */
	struct list_head orphans;	/* Replies of its failed connections: see kept_replies.c */

	struct transport *transport;	/* NULL while it has no connection */
	unsigned long idle_since;
	struct list_head idle_node;
	struct hlist_node address_hash;
};

/*
 * What one client address holds of the server, so that each gets a share: see sources.c. The
 * address's reserved ports count apart, as only its root has those. Under transports_lock.
 */
struct source {
	struct hlist_node hash;
	const struct net *net;		/* only compared */
	struct in6_addr address;
	bool reserved_port;

	unsigned int members;		/* connections; the source is freed with the last */
	unsigned int further;		/* those of them beyond the first of each transport */
	unsigned int waiting;		/* transports in a listener's backlog */
	unsigned int unaccepted;	/* open transports of which nfsd has accepted no Call */
};

struct transport {
	struct svc_xprt xprt;		/* initialised when nfsd adopts it */
	refcount_t ref;			/* the backlog's or else @xprt's, and each connection's */
	struct origin origin;
	u32 callback_size;		/* of its latest connection */
	unsigned long opened, last_call;

	/* Under transports_lock */
	struct list_head open_node;	/* from its admission until it is closed */
	const struct net *net;		/* only compared */
	struct listener *listener;	/* while it is in that one's backlog */
	struct list_head backlog_node;
	struct group *group;
	struct source *source;		/* while it has members */
	unsigned int members;		/* connections that have been admitted, and not failed */
	bool accepted;			/* an export has admitted one of its Calls */

	spinlock_t lock;		/* guards the two below; nests outside a connection's */
	bool closed;
	struct list_head connections;

	spinlock_t ready_lock;		/* also from softirqs; guards the rest */
	bool adopted;	/* from xpo_accept to xpo_detach; changes under both locks */
	struct list_head ready;		/* connections that need an nfsd thread, in turn */
};

/* What the listener has decided for a connection request. */
struct admission {
	struct transport *transport;
	struct nfsrdma_join answer;
	u8 traffic_class;
};

struct connection {
	struct nfsrdma_conn conn;
	struct transport *transport;	/* a reference */
	struct client *client;		/* a reference, to that of the transport's address */
	struct list_head of_client;
	struct nfsrdma_join answer;
	u32 bulk_limit;
	unsigned long last_small_call;	/* or zero: see choose_connection() */
	u32 calls_received;		/* only the completion handler writes it */

	/* Under the transport's lock */
	struct list_head member;
	bool left;

	/* Under the transport's ready_lock: see queue.c */
	struct list_head ready_node;
	struct list_head ready_calls;
	u32 ready_count;
	u32 pollers;
	bool wants_poll;

	spinlock_t lock;		/* guards the block below */
	struct list_head lists[CALL_LIST_COUNT];
	struct list_head late_replies;	/* see write_chunks.c */
	struct list_head written;	/* transfers that wait for the end of a poll, to be freed */
	struct list_head kept_unposted;	/* see kept_replies.c */
	struct list_head kept_posted;	/* oldest first */
	u32 reads_begun, reads_ended;
	u32 callback_count;
	u32 callback_xids[NFSRDMA_CALLBACK_CREDITS];	/* those that await a Reply */

	bool has_had_gss;		/* nfsd has started an RPCSEC_GSS Call of it */
	bool keeps_order;		/* it has had a Call that may be a GSS one */
	unsigned long draining;		/* a bit for each list: see queue_drain() */
	struct work_struct resume_work;	/* takes on the calls and Replies that had to wait */
	struct budget_queue queues[DIRECTION_COUNT];

	struct nfsrdma_pool calls;
	struct nfsrdma_pool transfers;
	struct nfsrdma_pool batches;
	struct page_store page_store;
};

/* Chunk data in one direction. It owns a reference to each of its folios. */
struct transfer {
	struct list_head node;
	struct nfsrdma_sgl *sgl;	/* until the device is done */
	struct list_head batches;	/* likewise */
	unsigned long began;
	u32 bytes;
	u32 own_count;			/* at the front: all pages of plain folios */
	u32 foreign_count;		/* at the back: the page cache's, each with its own */
	struct page *pages[MAX_REPLY_PAGES];
};

/* A range of a Reply's bytes. */
struct extent {
	u32 offset;
	u32 length;
};

struct call {
	struct list_head node;
	struct svc_deferred_req *stub;		/* see deferral.c; kept for the pool's next call */

	/* Zeroed for each message */
	struct_group(fresh,
		     struct connection *connection;
		struct nfsrdma_recv *recv;
		struct nfsrdma_body body;
		struct transfer *sink;		/* the pages that its Read chunks came into */
		void *view;			/* those as one run, where nfsd needs that */
		u32 cost[DIRECTION_COUNT];	/* what it holds of the budgets, or waits for */
		u32 turn;			/* while following: the reads_ended it waits for */
		struct hlist_node running;
		unsigned long dispatched;	/* while running */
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

	/* See pages.c. The call owns a reference to each. */
	struct page *saved[MAX_REPLY_PAGES];

	struct nfsrdma_reassembly reassembly;
	struct nfsrdma_header header;		/* the Call's, and then the Reply's */
};

/* The work request builder: RDMA Reads or Writes between chunks and a transfer's next bytes. */
struct rw_builder {
	struct connection *connection;
	struct transfer *transfer;
	const struct nfsrdma_header *header;
	struct list_head *chains;
	enum ib_wr_opcode opcode;
	u32 max_sges;
	u32 max_bytes;			/* of one request */

	struct batch *batch;
	u32 unsignaled;			/* bytes since a batch last asked for a completion */
	struct scatterlist *entry;
	struct nfsrdma_mr *mr;		/* instead of @entry, where a Read's sink needs an MR */
	struct ib_send_wr *last_read;	/* into that MR */
	u32 offset;
};

static inline struct transport *to_transport(struct svc_xprt *xprt)
{
	return container_of(xprt, struct transport, xprt);
}

static inline void transport_get(struct transport *transport)
{
	refcount_inc(&transport->ref);
}

static inline bool transport_is_open(const struct transport *transport)
{
	return !list_empty(&transport->open_node);
}

static inline struct connection *to_connection(struct nfsrdma_conn *conn)
{
	return container_of(conn, struct connection, conn);
}

static inline struct client *to_client(struct nfsrdma_host *host)
{
	return container_of(host, struct client, host);
}

static inline u32 call_length(const struct call *call)
{
	return call->reassembly.kept + call->reassembly.sink_length;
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
	return call->reassembly.kept ? call->body.data : page_address(call->sink->pages[0]);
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

/* The files, from the top down. Each calls only those below it. */

/* listener.c */
extern struct svc_xprt_class transport_class;

/* netlink.c */
extern struct genl_family netlink_family;

/* admission.c */
bool origin_is_on_allowed_interface(struct net *net, const struct origin *origin);
enum nfsrdma_reason admit(struct listener *listener, const struct rdma_cm_id *id,
			  const struct rdma_conn_param *param, struct admission *admission);

/* displacement.c */
struct transport *displacement_choose(struct listener *listener, const struct source *newcomer);

/* connection.c */
int connection_accept(struct net *net, const struct admission *admission, struct rdma_cm_id *id,
		      const struct rdma_cm_event *request);

/* dispatch.c */
int dispatch_call(struct svc_rqst *rqstp);
void dispatch_release(struct svc_xprt *xprt, void *call);

/* reply.c */
int reply_note_result(struct svc_rqst *rqstp, unsigned int offset, unsigned int length);
int reply_send(struct svc_rqst *rqstp);
bool reply_repeat(struct svc_rqst *rqstp);

/* acceptance.c */
void acceptance_note(struct call *call, const struct svc_rqst *rqstp);

/* recv.c */
void recv_message(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv);
void recv_polled(struct nfsrdma_conn *conn);
void recv_resume_work(struct work_struct *work);

/* membership.c */
void membership_answer(struct call *call);

/* read_chunks.c */
void read_chunks_fetch(struct call *call);
void read_chunks_fetch_admitted(struct connection *connection);
void read_chunks_finish_fetched(struct connection *connection);

/* write_chunks.c */
void write_chunks_send(struct connection *connection, const struct nfsrdma_header *header,
		       struct transfer *transfer, struct nfsrdma_sendbuf *sendbuf);
void write_chunks_send_late(struct connection *connection);
void write_chunks_free_written(struct connection *connection);
void write_chunks_drop_late(struct connection *connection);

/* order.c */
void order_reads_begin(struct connection *connection);
void order_reads_end(struct connection *connection);
void order_follow(struct call *call);

/* deferral.c */
int deferral_prepare(struct call *call, struct svc_rqst *rqstp);
void deferral_cancel(struct call *call, struct svc_rqst *rqstp);
bool deferral_end(struct call *call);
void deferral_tick(struct connection *connection);

/* call.c */
extern const struct nfsrdma_pool_type call_type;
struct call *call_get(struct connection *connection, struct nfsrdma_recv *recv);
void call_offer(struct call *call);
void call_rewind(struct call *call);
void call_put(struct call *call);

/* duplicates.c */
bool duplicates_enter(struct call *call);
void duplicates_hold(struct call *call);
void duplicates_leave(struct call *call);
void duplicates_withdraw(struct connection *connection, struct list_head *calls);

/* client.c */
void client_init(struct nfsrdma_host *host);
void client_enter(struct connection *connection);
void client_leave(struct connection *connection);
void client_unlist_if_idle(struct client *client);

/* sink.c */
int sink_alloc(struct call *call);
void sink_complete(struct call *call);
void sink_free(struct call *call);

/* arguments.c */
enum nfsrdma_fault arguments_plan(struct call *call);
enum nfsrdma_fault arguments_check(struct call *call);
int arguments_join(struct call *call);
void arguments_unjoin(struct call *call);
void arguments_describe(struct call *call, struct xdr_buf *args, struct page **any_pages);

/* pages.c */
void pages_reset(struct svc_rqst *rqstp);
void pages_save(struct call *call, struct svc_rqst *rqstp);
void pages_mend_read(struct svc_rqst *rqstp, u32 offset, u32 length);
bool pages_fit_transfer(const struct svc_rqst *rqstp);
void pages_settle(struct svc_rqst *rqstp, struct transfer *transfer);
void pages_forget(struct call *call);

/* rw.c */
extern const struct nfsrdma_pool_type transfer_type, batch_type;
struct transfer *transfer_get(struct connection *connection, u32 bytes);
void transfer_unmap(struct connection *connection, struct transfer *transfer);
void transfer_put(struct connection *connection, struct transfer *transfer);
int rw_start(struct rw_builder *rw);
void rw_skip(struct rw_builder *rw, u32 length);
int rw_add_chunk(struct rw_builder *rw, const struct nfsrdma_chunk *chunk, u32 from, u32 length);
int rw_end_reads(struct rw_builder *rw);

/* budget.c */
bool budget_admit(struct call *call, enum direction direction, u64 bytes, bool in_order);
void budget_release_call(struct call *call);
void budget_charge_reply(struct connection *connection, u32 bytes);
void budget_release_reply(struct connection *connection, u32 bytes);
void budget_note_transfer(struct connection *connection, enum direction direction,
			  const struct transfer *transfer);
bool budget_path_may_be_slow(struct connection *connection, u32 bytes);
void budget_tick(struct connection *connection);
void budget_withdraw(struct connection *connection, struct list_head *calls);

/* congestion.c */
bool congestion_allows(const struct congestion *congestion, u64 bytes);
void congestion_note(struct congestion *congestion, const struct transfer *transfer, u64 held);

/* queue.c */
extern struct workqueue_struct *server_workqueue;
void queue_for_nfsd(struct call *call);
bool queue_for_poll(struct connection *connection);
struct connection *queue_take_turn(struct transport *transport, struct call **call);
struct call *queue_end_poll(struct connection *connection);
void queue_withdraw(struct connection *connection, struct list_head *calls);
void queue_add(struct call *call, enum call_list list);
void queue_resume(struct call *call, enum call_list list);
void queue_retry(struct connection *connection);
struct call *queue_next(struct connection *connection, enum call_list list);
void queue_drain(struct connection *connection, enum call_list list, bool (*take)(struct call *));

/* page_store.c */
int page_stores_init(void);
void page_stores_exit(void);
void page_store_open(struct page_store *store, struct nfsrdma_conn *conn, unsigned int limit);
struct page *page_store_take(struct page_store *store, unsigned int order);
void page_store_give(struct page_store *store, struct page **pages, unsigned int count);
void page_store_trim(struct page_store *store);
void page_store_close(struct page_store *store);

/* backchannel.c */
extern struct xprt_class backchannel_class;
bool backchannel_receive(struct connection *connection, const struct nfsrdma_header *header,
			 const struct nfsrdma_body *body);
void backchannel_fail_over(struct connection *connection);

/* bans.c */
int bans_init(void);
void bans_exit(void);
int ban_set(struct net *net, const struct sockaddr_storage *client, u32 seconds);
bool ban_refuses(const struct net *net, const struct sockaddr_storage *client);

/* transport.c */
extern struct list_head open_transports;
struct transport *transport_alloc(void);
void transport_put(struct transport *transport);
void transport_open(struct transport *transport, struct listener *listener, struct source *source);
void transport_add_member(struct transport *transport);
void transport_note_accepted(struct transport *transport);
void transport_close(struct transport *transport, enum nfsrdma_reason reason);
void transport_end_group(struct group *group, enum nfsrdma_reason reason);
void transport_close_client(const struct net *net, const struct in6_addr *client,
			    struct address_set *addresses);
void transport_end_connection(struct connection *connection, enum nfsrdma_reason reason);
void transport_enter(struct connection *connection);
void transport_leave(struct transport *transport, struct connection *connection);
void transport_adopt(struct transport *transport, struct svc_xprt *listener);
void transport_lose_address(struct svc_xprt *xprt);
void transport_detach(struct svc_xprt *xprt);

/* group.c */
int groups_init(void);
void groups_exit(void);
struct group *group_alloc(const struct net *net, const struct origin *origin);
struct group *group_find(const struct net *net, u64 id);
void group_attach(struct group *group, struct transport *transport);
void group_detach(struct transport *transport);
void group_take_replies(struct connection *connection);
void group_forget(struct group *group);
void group_forget_idle(const struct net *net, const struct in6_addr *client,
		       struct address_set *addresses);

/* kept_replies.c */
int kept_replies_init(void);
void kept_replies_exit(void);
void kept_replies_add(struct call *call, const struct xdr_buf *reply);
void kept_replies_note_posted(struct connection *connection, u32 xid);
void kept_replies_trim(struct connection *connection);
void kept_replies_orphan(struct connection *connection, struct list_head *orphans);
u32 kept_replies_find(const struct call *call, struct page *page);
void kept_replies_forget(struct list_head *orphans);
void kept_replies_expire(void);

/* backlog.c */
extern spinlock_t transports_lock;
extern struct list_head listeners;
void backlog_add(struct listener *listener, struct transport *transport);
bool backlog_remove(struct transport *transport);
void backlog_offer(struct transport *transport);
struct transport *backlog_take(struct listener *listener);

/* sources.c */
struct source *source_find(const struct net *net, const struct origin *origin);
void source_add(struct source *source, const struct net *net, const struct origin *origin);
void source_add_member(struct source *source, bool further);
void source_remove_member(struct source *source, bool further);
bool source_may_add_further(const struct source *source);

/* address_set.c */
bool address_set_has(const struct address_set *set, const struct in6_addr *address);
void address_set_add(struct address_set *set, const struct in6_addr *address);
void address_set_merge(struct address_set *set, const struct address_set *other);

/* secure.c */
void secure_mark(struct svc_rqst *rqstp);
void secure_explain(struct connection *connection, struct svc_rqst *rqstp);

/* sysctl.c */
enum server_stat {
	SERVER_READS,
	SERVER_WRITES,
	SERVER_RECEIVES,
	SERVER_SQ_STARVES,
	SERVER_STAT_COUNT
};

DECLARE_PER_CPU(unsigned long, server_stats[SERVER_STAT_COUNT]);
extern u32 server_bulk_kb, server_host_bulk_kb, server_multipath;
extern u32 server_traffic_class, server_trunk_timeout;
extern struct nfsrdma_interfaces server_interfaces;
struct nfsrdma_tunables server_tunables(void);
struct ctl_table_header *server_sysctl_register(void);

#endif /* NFSRDMA_SERVER_H */
