/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The server. A transport is the svc_xprt that nfsd knows. It has one connection or, for a client
 * of ours, a trunk of them. Connections receive calls, and a call with chunks has a transfer for
 * each direction. An nfsd thread sees a call only once all of it is here, and is done with it
 * once its Reply is queued, so no thread ever waits for a client.
 */
#ifndef SVCRDMA_H
#define SVCRDMA_H

#include <linux/hashtable.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/sgl.h>
#include <nfsrdma/message.h>
#include <uapi/nfsrdma/netlink.h>
#include <nfsrdma/rails.h>
#include <nfsrdma/proto/reassembly.h>

/* A failed allocation costs the connection, and the server can wait for reclaim. */
#define SVCRDMA_GFP		(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * The pages of the longest Reply that can be sent: its chunks, its inline part, a page for its
 * head, and one that splicing wastes. With a large max_block_size, nfsd can encode a longer one.
 */
#define SVCRDMA_MAX_REPLY_PAGES		(NFSRDMA_MAX_PAGES + (u32)PFN_UP(NFSRDMA_INLINE_MAX) + 2)

/* A whole payload in one folio takes one SGE, and no registration. */
#define SVCRDMA_MAX_STORE_ORDER		(const_ilog2(NFSRDMA_MAX_PAYLOAD) - PAGE_SHIFT)

struct page_shelf {
	struct list_head folios;
	unsigned int count;
	unsigned int unused;		/* the lowest count since the last trim */
};

/* Plain folios that nobody else refers to, kept to spare the allocator their zeroing. */
struct svcrdma_page_store {
	spinlock_t lock;		/* guards the three below */
	struct page_shelf shelves[SVCRDMA_MAX_STORE_ORDER + 1];
	unsigned int count;		/* of pages */
	unsigned int limit;		/* zero once closed */
	struct list_head node;
	struct nfsrdma_conn *core;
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
struct svcrdma_peer {
	struct nfsrdma_host host;	/* first, for the core */
	struct share shares[DIRECTION_COUNT];

	struct nfsrdma_record record;
	struct net *listed_in;		/* or NULL: see client.c */

	spinlock_t lock;		/* guards this block; nests outside a connection's */
	struct list_head conns;		/* until their teardown */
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

struct svcrdma_listener {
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
struct svcrdma_identity {
	struct sockaddr_storage client;
	struct sockaddr_storage server;
	bool reserved_port;

	/* Where that connection came in */
	struct in6_addr mounted;
	int ifindex;
};

/* A client's addresses, the most recently added last. A full set drops its first. */
struct svcrdma_address_set {
	u32 count;
	struct in6_addr all[NFSRDMA_MAX_PATHS];
};

/* Under transports_lock. */
struct svcrdma_trunk {
	struct hlist_node hash;
	const struct net *net;		/* only compared */
	struct svcrdma_identity identity;
	struct svcrdma_address_set addresses;	/* from which connections have joined */
	struct nfsrdma_trunk_key key;
	struct nfsrdma_replay_window replay_window;
	bool established;		/* one of its connections ever was */
	bool accepted;			/* as in struct svcrdma_xprt, by any of its transports */
	struct list_head orphans;	/* Replies of its failed connections: see kept_replies.c */

	struct svcrdma_xprt *transport;	/* NULL while it has no connection */
	unsigned long idle_since;
	struct list_head idle_node;
	struct hlist_node address_hash;
};

/*
 * What one client address holds of the server, so that each gets a share: see sources.c. The
 * address's reserved ports count apart, as only its root has those. Under transports_lock.
 */
struct svcrdma_source {
	struct hlist_node hash;
	const struct net *net;		/* only compared */
	struct in6_addr address;
	bool reserved_port;

	unsigned int members;		/* connections; the source is freed with the last */
	unsigned int further;		/* those of them beyond the first of each transport */
	unsigned int waiting;		/* transports in a listener's backlog */
	unsigned int unaccepted;	/* open transports of which nfsd has accepted no Call */
};

struct svcrdma_xprt {
	struct svc_xprt xprt;		/* initialised when nfsd adopts it */
	refcount_t ref;			/* the backlog's or else @xprt's, and each connection's */
	struct svcrdma_identity identity;
	u32 callback_size;		/* of its latest connection */
	unsigned long opened, last_call;

	/* Under transports_lock */
	struct list_head open_node;	/* from its admission until it is closed */
	const struct net *net;		/* only compared */
	struct svcrdma_listener *listener;	/* while it is in that one's backlog */
	struct list_head backlog_node;
	struct svcrdma_trunk *trunk;
	struct svcrdma_source *source;	/* while it has members */
	unsigned int members;		/* connections that have been admitted, and not failed */
	bool accepted;			/* an export has admitted one of its Calls */

	spinlock_t lock;		/* guards the two below; nests outside a connection's */
	bool closed;
	struct list_head conns;

	spinlock_t ready_lock;		/* also from softirqs; guards the rest */
	bool adopted;	/* from xpo_accept to xpo_detach; changes under both locks */
	struct list_head ready;		/* connections that need an nfsd thread, in turn */
};

/* What the listener has decided for a connection request. */
struct svcrdma_admission {
	struct svcrdma_xprt *transport;
	struct nfsrdma_join answer;
	u8 traffic_class;
};

struct svcrdma_conn {
	struct nfsrdma_conn core;
	struct svcrdma_xprt *transport;	/* a reference */
	struct svcrdma_peer *peer;	/* a reference, to that of the transport's address */
	struct list_head peer_node;
	struct nfsrdma_join answer;
	u32 bulk_limit;
	unsigned long last_small_call;	/* or zero: see choose_conn() */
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
	unsigned long draining;		/* a bit for each list: see svcrdma_queue_drain() */
	struct work_struct resume_work;	/* takes on the calls and Replies that had to wait */
	struct budget_queue queues[DIRECTION_COUNT];

	struct nfsrdma_pool calls;
	struct nfsrdma_pool transfers;
	struct nfsrdma_pool batches;
	struct svcrdma_page_store page_store;
};

/* Chunk data in one direction. It owns a reference to each of its folios. */
struct svcrdma_transfer {
	struct list_head node;
	struct nfsrdma_sgl *sgl;	/* until the device is done */
	struct list_head batches;	/* likewise */
	unsigned long began;
	u32 bytes;
	u32 own_count;			/* at the front: all pages of plain folios */
	u32 foreign_count;		/* at the back: the page cache's, each with its own */
	struct page *pages[SVCRDMA_MAX_REPLY_PAGES];
};

/* A range of a Reply's bytes. */
struct extent {
	u32 offset;
	u32 length;
};

struct svcrdma_call {
	struct list_head node;
	struct svc_deferred_req *stub;		/* see deferral.c; kept for the pool's next call */

	/* Zeroed for each message */
	struct_group(fresh,
		     struct svcrdma_conn *conn;
		struct nfsrdma_recv *recv;
		struct nfsrdma_body body;
		struct svcrdma_transfer *sink;	/* the pages that its Read chunks came into */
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
	struct page *saved[SVCRDMA_MAX_REPLY_PAGES];

	struct nfsrdma_reassembly reassembly;
	struct nfsrdma_header header;		/* the Call's, and then the Reply's */
};

/* The work request builder: RDMA Reads or Writes between chunks and a transfer's next bytes. */
struct svcrdma_builder {
	struct svcrdma_conn *conn;
	struct svcrdma_transfer *transfer;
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

static inline struct svcrdma_xprt *to_transport(struct svc_xprt *xprt)
{
	return container_of(xprt, struct svcrdma_xprt, xprt);
}

static inline void svcrdma_xprt_get(struct svcrdma_xprt *transport)
{
	refcount_inc(&transport->ref);
}

static inline bool transport_is_open(const struct svcrdma_xprt *transport)
{
	return !list_empty(&transport->open_node);
}

static inline struct svcrdma_conn *to_conn(struct nfsrdma_conn *core)
{
	return container_of(core, struct svcrdma_conn, core);
}

static inline struct svcrdma_peer *to_peer(struct nfsrdma_host *host)
{
	return container_of(host, struct svcrdma_peer, host);
}

static inline u32 call_length(const struct svcrdma_call *call)
{
	return call->reassembly.kept + call->reassembly.sink_length;
}

/* The bytes that its Write and Reply chunks could take. */
static inline u64 call_reply_room(const struct svcrdma_call *call)
{
	const struct nfsrdma_header *header = &call->header;
	u64 room = header->has_reply ? header->reply.length : 0;

	for (u32 i = 0; i < header->write_count; i++)
		room += header->write[i].length;
	return room;
}

/* The start of the RPC Call, once its Read chunks are here. */
static inline const __be32 *call_words(const struct svcrdma_call *call)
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
extern struct svc_xprt_class svcrdma_xprt_class;

/* netlink.c */
extern struct genl_family svcrdma_genl_family;

/* admission.c */
bool svcrdma_identity_is_on_allowed_interface(struct net *net,
					      const struct svcrdma_identity *identity);
enum nfsrdma_reason svcrdma_admit(struct svcrdma_listener *listener, const struct rdma_cm_id *id,
				  const struct rdma_conn_param *param,
				  struct svcrdma_admission *admission);

/* displacement.c */
struct svcrdma_xprt *svcrdma_backlog_choose_victim(struct svcrdma_listener *listener,
						   const struct svcrdma_source *newcomer);

/* connection.c */
int svcrdma_conn_accept(struct net *net, const struct svcrdma_admission *admission,
			struct rdma_cm_id *id, const struct rdma_cm_event *request);

/* dispatch.c */
int svcrdma_recvfrom(struct svc_rqst *rqstp);
void svcrdma_release_ctxt(struct svc_xprt *xprt, void *call);

/* reply.c */
int svcrdma_result_payload(struct svc_rqst *rqstp, unsigned int offset, unsigned int length);
int svcrdma_sendto(struct svc_rqst *rqstp);
bool svcrdma_reply_repeat(struct svc_rqst *rqstp);

/* acceptance.c */
void svcrdma_exports_note_acceptance(struct svcrdma_call *call, const struct svc_rqst *rqstp);

/* recv.c */
void svcrdma_receive(struct nfsrdma_conn *core, struct nfsrdma_recv *recv);
void svcrdma_calls_advance(struct nfsrdma_conn *core);
void svcrdma_calls_resume_work(struct work_struct *work);

/* membership.c */
void svcrdma_membership_answer(struct svcrdma_call *call);

/* read_chunks.c */
void svcrdma_read_chunks_fetch(struct svcrdma_call *call);
void svcrdma_read_chunks_fetch_admitted(struct svcrdma_conn *conn);
void svcrdma_read_chunks_finish_fetched(struct svcrdma_conn *conn);

/* write_chunks.c */
void svcrdma_send_reply(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			struct svcrdma_transfer *transfer, struct nfsrdma_sendbuf *sendbuf);
void svcrdma_send_postponed(struct svcrdma_conn *conn);
void svcrdma_send_free_written(struct svcrdma_conn *conn);
void svcrdma_send_drop_postponed(struct svcrdma_conn *conn);

/* order.c */
void svcrdma_order_reads_begin(struct svcrdma_conn *conn);
void svcrdma_order_reads_end(struct svcrdma_conn *conn);
void svcrdma_order_follow(struct svcrdma_call *call);

/* deferral.c */
int svcrdma_deferral_prepare(struct svcrdma_call *call, struct svc_rqst *rqstp);
void svcrdma_deferral_cancel(struct svcrdma_call *call, struct svc_rqst *rqstp);
bool svcrdma_deferral_end(struct svcrdma_call *call);
void svcrdma_deferral_tick(struct svcrdma_conn *conn);

/* call.c */
extern const struct nfsrdma_pool_type svcrdma_call_type;
struct svcrdma_call *svcrdma_call_get(struct svcrdma_conn *conn, struct nfsrdma_recv *recv);
void svcrdma_call_offer(struct svcrdma_call *call);
void svcrdma_call_rewind(struct svcrdma_call *call);
void svcrdma_call_put(struct svcrdma_call *call);

/* duplicates.c */
bool svcrdma_duplicates_enter(struct svcrdma_call *call);
void svcrdma_duplicates_hold(struct svcrdma_call *call);
void svcrdma_duplicates_leave(struct svcrdma_call *call);
void svcrdma_duplicates_withdraw(struct svcrdma_conn *conn, struct list_head *calls);

/* client.c */
void svcrdma_peer_init(struct nfsrdma_host *host);
void svcrdma_peer_add_conn(struct svcrdma_conn *conn);
void svcrdma_peer_remove_conn(struct svcrdma_conn *conn);
void svcrdma_peer_unlist_if_idle(struct svcrdma_peer *peer);

/* sink.c */
int svcrdma_sink_alloc(struct svcrdma_call *call);
void svcrdma_sink_complete(struct svcrdma_call *call);
void svcrdma_sink_free(struct svcrdma_call *call);

/* arguments.c */
enum nfsrdma_fault svcrdma_arguments_plan(struct svcrdma_call *call);
enum nfsrdma_fault svcrdma_arguments_check(struct svcrdma_call *call);
int svcrdma_arguments_join(struct svcrdma_call *call);
void svcrdma_arguments_unjoin(struct svcrdma_call *call);
void svcrdma_arguments_describe(struct svcrdma_call *call, struct xdr_buf *args,
				struct page **any_pages);

/* pages.c */
void svcrdma_pages_reset(struct svc_rqst *rqstp);
void svcrdma_pages_save(struct svcrdma_call *call, struct svc_rqst *rqstp);
void svcrdma_pages_mend_read(struct svc_rqst *rqstp, u32 offset, u32 length);
bool svcrdma_pages_fit_transfer(const struct svc_rqst *rqstp);
void svcrdma_pages_settle(struct svc_rqst *rqstp, struct svcrdma_transfer *transfer);
void svcrdma_pages_forget(struct svcrdma_call *call);

/* rw.c */
extern const struct nfsrdma_pool_type svcrdma_transfer_type, svcrdma_batch_type;
struct svcrdma_transfer *svcrdma_transfer_get(struct svcrdma_conn *conn, u32 bytes);
void svcrdma_transfer_unmap(struct svcrdma_conn *conn, struct svcrdma_transfer *transfer);
void svcrdma_transfer_put(struct svcrdma_conn *conn, struct svcrdma_transfer *transfer);
int svcrdma_builder_start(struct svcrdma_builder *builder);
void svcrdma_builder_skip(struct svcrdma_builder *builder, u32 length);
int svcrdma_builder_add_chunk(struct svcrdma_builder *builder, const struct nfsrdma_chunk *chunk,
			      u32 from, u32 length);
int svcrdma_builder_end_reads(struct svcrdma_builder *builder);

/* budget.c */
bool svcrdma_budget_admit(struct svcrdma_call *call, enum direction direction, u64 bytes,
			  bool in_order);
void svcrdma_budget_release_call(struct svcrdma_call *call);
void svcrdma_budget_charge_reply(struct svcrdma_conn *conn, u32 bytes);
void svcrdma_budget_release_reply(struct svcrdma_conn *conn, u32 bytes);
void svcrdma_budget_note_transfer(struct svcrdma_conn *conn, enum direction direction,
				  const struct svcrdma_transfer *transfer);
bool svcrdma_budget_path_may_be_slow(struct svcrdma_conn *conn, u32 bytes);
void svcrdma_budget_tick(struct svcrdma_conn *conn);
void svcrdma_budget_withdraw(struct svcrdma_conn *conn, struct list_head *calls);

/* congestion.c */
bool svcrdma_congestion_allows(const struct congestion *congestion, u64 bytes);
void svcrdma_congestion_note(struct congestion *congestion, const struct svcrdma_transfer *transfer,
			     u64 held);

/* queue.c */
extern struct workqueue_struct *svcrdma_workqueue;
void svcrdma_queue_for_nfsd(struct svcrdma_call *call);
bool svcrdma_queue_for_poll(struct svcrdma_conn *conn);
struct svcrdma_conn *svcrdma_queue_take_turn(struct svcrdma_xprt *transport,
					     struct svcrdma_call **call);
struct svcrdma_call *svcrdma_queue_end_poll(struct svcrdma_conn *conn);
void svcrdma_queue_withdraw(struct svcrdma_conn *conn, struct list_head *calls);
void svcrdma_queue_add(struct svcrdma_call *call, enum call_list list);
void svcrdma_queue_resume(struct svcrdma_call *call, enum call_list list);
void svcrdma_queue_retry(struct svcrdma_conn *conn);
struct svcrdma_call *svcrdma_queue_next(struct svcrdma_conn *conn, enum call_list list);
void svcrdma_queue_drain(struct svcrdma_conn *conn, enum call_list list,
			 bool (*take)(struct svcrdma_call *));

/* page_store.c */
int svcrdma_page_stores_init(void);
void svcrdma_page_stores_exit(void);
void svcrdma_page_store_open(struct svcrdma_page_store *store, struct nfsrdma_conn *core,
			     unsigned int limit);
struct page *svcrdma_page_store_take(struct svcrdma_page_store *store, unsigned int order);
void svcrdma_page_store_give(struct svcrdma_page_store *store, struct page **pages,
			     unsigned int count);
void svcrdma_page_store_trim(struct svcrdma_page_store *store);
void svcrdma_page_store_close(struct svcrdma_page_store *store);

/* backchannel.c */
extern struct xprt_class svcrdma_backchannel_class;
bool svcrdma_backchannel_receive(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
				 const struct nfsrdma_body *body);
void svcrdma_backchannel_fail_over(struct svcrdma_conn *conn);

/* bans.c */
int svcrdma_bans_init(void);
void svcrdma_bans_exit(void);
int svcrdma_ban_set(struct net *net, const struct sockaddr_storage *client, u32 seconds);
bool svcrdma_ban_refuses(const struct net *net, const struct sockaddr_storage *client);

/* transport.c */
extern struct list_head svcrdma_open_transports;
struct svcrdma_xprt *svcrdma_xprt_alloc(void);
void svcrdma_xprt_put(struct svcrdma_xprt *transport);
void svcrdma_members_open(struct svcrdma_xprt *transport, struct svcrdma_listener *listener,
			  struct svcrdma_source *source);
void svcrdma_members_reserve(struct svcrdma_xprt *transport);
void svcrdma_members_note_accepted(struct svcrdma_xprt *transport);
void svcrdma_members_close(struct svcrdma_xprt *transport, enum nfsrdma_reason reason);
void svcrdma_members_end_trunk(struct svcrdma_trunk *trunk, enum nfsrdma_reason reason);
void svcrdma_members_close_client(const struct net *net, const struct in6_addr *client,
				  struct svcrdma_address_set *addresses);
void svcrdma_members_end_conn(struct svcrdma_conn *conn, enum nfsrdma_reason reason);
void svcrdma_members_enter(struct svcrdma_conn *conn);
void svcrdma_members_leave(struct svcrdma_xprt *transport, struct svcrdma_conn *conn);
void svcrdma_xprt_adopt(struct svcrdma_xprt *transport, struct svc_xprt *listener);
void svcrdma_xprt_lose_address(struct svc_xprt *xprt);
void svcrdma_xprt_detach(struct svc_xprt *xprt);

/* group.c */
int svcrdma_trunks_init(void);
void svcrdma_trunks_exit(void);
struct svcrdma_trunk *svcrdma_trunk_alloc(const struct net *net,
					  const struct svcrdma_identity *identity);
struct svcrdma_trunk *svcrdma_trunk_find(const struct net *net, u64 id);
void svcrdma_trunk_attach(struct svcrdma_trunk *trunk, struct svcrdma_xprt *transport);
void svcrdma_trunk_detach(struct svcrdma_xprt *transport);
void svcrdma_trunk_take_replies(struct svcrdma_conn *conn);
void svcrdma_trunk_forget(struct svcrdma_trunk *trunk);
void svcrdma_trunks_forget_idle(const struct net *net, const struct in6_addr *client,
				struct svcrdma_address_set *addresses);

/* kept_replies.c */
int svcrdma_kept_replies_init(void);
void svcrdma_kept_replies_exit(void);
void svcrdma_kept_replies_add(struct svcrdma_call *call, const struct xdr_buf *reply);
void svcrdma_kept_replies_note_posted(struct svcrdma_conn *conn, u32 xid);
void svcrdma_kept_replies_trim(struct svcrdma_conn *conn);
void svcrdma_kept_replies_orphan(struct svcrdma_conn *conn, struct list_head *orphans);
u32 svcrdma_kept_replies_find(const struct svcrdma_call *call, struct page *page);
void svcrdma_kept_replies_forget(struct list_head *orphans);
void svcrdma_kept_replies_expire(void);

/* backlog.c */
extern spinlock_t svcrdma_accept_lock;
extern struct list_head svcrdma_listeners;
void svcrdma_backlog_add(struct svcrdma_listener *listener, struct svcrdma_xprt *transport);
bool svcrdma_backlog_remove(struct svcrdma_xprt *transport);
void svcrdma_backlog_offer(struct svcrdma_xprt *transport);
struct svcrdma_xprt *svcrdma_backlog_take(struct svcrdma_listener *listener);

/* sources.c */
struct svcrdma_source *svcrdma_source_find(const struct net *net,
					   const struct svcrdma_identity *identity);
void svcrdma_source_add(struct svcrdma_source *source, const struct net *net,
			const struct svcrdma_identity *identity);
void svcrdma_source_add_member(struct svcrdma_source *source, bool further);
void svcrdma_source_remove_member(struct svcrdma_source *source, bool further);
bool svcrdma_source_may_add_further(const struct svcrdma_source *source);

/* address_set.c */
bool svcrdma_address_set_has(const struct svcrdma_address_set *set, const struct in6_addr *address);
void svcrdma_address_set_add(struct svcrdma_address_set *set, const struct in6_addr *address);
void svcrdma_address_set_merge(struct svcrdma_address_set *set,
			       const struct svcrdma_address_set *other);

/* secure.c */
void svcrdma_secure_port(struct svc_rqst *rqstp);
void svcrdma_exports_explain_refusal(struct svcrdma_conn *conn, struct svc_rqst *rqstp);

/* sysctl.c */
enum svcrdma_stat {
	STAT_READS,
	STAT_WRITES,
	STAT_RECEIVES,
	STAT_SQ_STARVES,
	STAT_COUNT
};

DECLARE_PER_CPU(unsigned long, svcrdma_stats[STAT_COUNT]);

struct svcrdma_settings {
	struct nfsrdma_tunables tunables;
	struct nfsrdma_interfaces interfaces;
	u32 bulk_kb;
	u32 host_bulk_kb;
	u32 multipath;
	u32 traffic_class;
	u32 trunk_timeout;
};

extern struct svcrdma_settings svcrdma_settings;
struct nfsrdma_tunables svcrdma_tunables(void);
struct ctl_table_header *svcrdma_sysctl_register(void);

#endif /* SVCRDMA_H */
