/* SPDX-License-Identifier: GPL-2.0 */
/* A Call on the server. This header is private to rpc/. */
#ifndef SVCRDMA_CALL_H
#define SVCRDMA_CALL_H

#include "svcrdma.h"

/* A range of a Reply's bytes. */
struct svcrdma_extent {
	u32 offset;
	u32 length;
};

/* One Call from its arrival until nfsd is done with it, and all that it holds. */
struct svcrdma_call {
	struct list_head node;
	/* The pool's next Call reuses this placeholder for a deferred request: see deferral.c. */
	struct svc_deferred_req *stub;

	/* This block is zeroed for each message. */
	struct_group(fresh,
		enum svcrdma_call_state state;
		struct svcrdma_conn *conn;
		struct nfsrdma_recv *recv;
		struct nfsrdma_body body;
		ktime_t arrived;
		ktime_t ready;		/* The Call has waited only for a thread since this time. */
		ktime_t dispatched;	/* It entered CALL_RUNNING at this time. */
		enum nfsrdma_operation operation;
		struct svcrdma_claim claims[DIRECTION_COUNT];

		struct svcrdma_transfer *sink;	/* Its Read chunks are read into these pages. */
		void *view;	/* It maps the sink's pages contiguously, where nfsd needs that. */
		/*
		 * In CALL_AWAITS_EARLIER_READS, it waits for conn->rpc.reads_ended to reach this.
		 */
		u32 turn;

		struct hlist_node running;
		struct svc_pool *pool;		/* A thread of this pool has answered it. */
		unsigned long restart_due;	/* CALL_BACKING_OFF ends at this jiffy. */
		unsigned int discards;		/* sunrpc has discarded it this many times. */
		bool stub_lent;			/* sunrpc has @stub, and will free it. */

		/* nfsd has said that these results may go into the Write chunks, one into each. */
		u32 result_count;
		struct svcrdma_extent results[NFSRDMA_MAX_CHUNKS];
	);

	struct svcrdma_saved_pages saved;
	struct nfsrdma_reassembly reassembly;
	/* It holds the Call's header, until that is turned into the Reply's. */
	struct nfsrdma_header header;
};

static inline u32 call_length(const struct svcrdma_call *call)
{
	return call->reassembly.kept + call->reassembly.sink_length;
}

/* Returns the bytes that the Call's Write and Reply chunks could take. */
static inline u64 call_reply_room(const struct svcrdma_call *call)
{
	const struct nfsrdma_header *header = &call->header;
	u64 room = header->has_reply ? header->reply.length : 0;

	for (u32 i = 0; i < header->write_count; i++)
		room += header->write[i].length;
	return room;
}

/* Returns the start of the RPC message. The Call's Read chunks must have been fetched. */
static inline const __be32 *call_words(const struct svcrdma_call *call)
{
	return call->reassembly.kept ? call->body.data : page_address(call->sink->set.pages[0]);
}

/* Returns how many bytes lie in one piece at call_words(). */
static inline u32 call_words_length(const struct svcrdma_call *call)
{
	return call->reassembly.kept ?: min_t(u32, call->reassembly.sink_length, PAGE_SIZE);
}

/* call.c */
struct svcrdma_call *svcrdma_call_get(struct svcrdma_conn *conn, struct nfsrdma_recv *recv);
void svcrdma_call_move(struct svcrdma_call *call, enum svcrdma_call_state state);
void svcrdma_call_start(struct svcrdma_call *call);
void svcrdma_call_release_recv(struct svcrdma_call *call);
void svcrdma_call_rewind(struct svcrdma_call *call);
void svcrdma_call_put(struct svcrdma_call *call);

/* waiting.c */
void svcrdma_waiting_add(struct svcrdma_call *call, enum svcrdma_call_state state);
void svcrdma_waiting_resume(struct svcrdma_call *call, enum svcrdma_call_state state);
void svcrdma_waiting_put_back(struct svcrdma_call *call);
struct svcrdma_call *svcrdma_waiting_next(struct svcrdma_conn *conn, enum svcrdma_call_state state);
void svcrdma_waiting_drain(struct svcrdma_conn *conn, enum svcrdma_call_state state,
			   bool (*take)(struct svcrdma_call *call));
void svcrdma_waiting_begin_reads(struct svcrdma_conn *conn);
bool svcrdma_waiting_follow_reads(struct svcrdma_call *call);
bool svcrdma_waiting_end_reads(struct svcrdma_conn *conn, struct list_head *due);
void svcrdma_waiting_end_back_offs(struct svcrdma_conn *conn);
void svcrdma_waiting_withdraw(struct svcrdma_conn *conn, struct list_head *calls);

/* budgets.c */
bool svcrdma_budgets_admit(struct svcrdma_call *call, enum svcrdma_direction direction, u64 bytes,
			   bool in_order);
void svcrdma_budgets_release_call(struct svcrdma_call *call);
void svcrdma_budgets_charge_reply(struct svcrdma_conn *conn, u32 bytes);
void svcrdma_budgets_release_reply(struct svcrdma_conn *conn, u32 bytes);
void svcrdma_budgets_note_transfer(struct svcrdma_conn *conn, enum svcrdma_direction direction,
				   const struct svcrdma_transfer *transfer);
bool svcrdma_budgets_path_may_be_slow(struct svcrdma_conn *conn, u32 bytes);
void svcrdma_budgets_tick(struct svcrdma_conn *conn);
void svcrdma_budgets_withdraw(struct svcrdma_conn *conn, struct list_head *calls);

/* queue.c */

/* What an nfsd thread has to do. Without a connection, there is nothing. */
struct svcrdma_turn {
	struct svcrdma_conn *conn;
	/* Without a Call, the thread polls the connection, and calls svcrdma_queue_end_poll(). */
	struct svcrdma_call *call;
	bool busy_poll;
};

void svcrdma_queue_for_nfsd(struct svcrdma_call *call);
void svcrdma_queue_for_busy_poll(struct svcrdma_conn *conn, struct svc_pool *pool);
struct svcrdma_turn svcrdma_queue_take_turn(struct svcrdma_xprt *transport);
struct svcrdma_call *svcrdma_queue_end_poll(struct svcrdma_conn *conn);
void svcrdma_queue_withdraw(struct svcrdma_conn *conn, struct list_head *calls);

/* pools.c */
void svcrdma_pools_enqueue(struct svc_xprt *xprt);
void svcrdma_pools_pass_on(struct svc_xprt *xprt);

/* peer.c */
bool svcrdma_peer_begin_call(struct svcrdma_call *call);
void svcrdma_peer_hold_copy(struct svcrdma_call *call);
void svcrdma_peer_end_call(struct svcrdma_call *call);
struct svcrdma_conn *svcrdma_peer_end_answered(struct svcrdma_call *call);
void svcrdma_peer_withdraw(struct svcrdma_conn *conn, struct list_head *calls);

/* arguments.c */
enum nfsrdma_fault svcrdma_arguments_plan(struct svcrdma_call *call);
enum nfsrdma_fault svcrdma_arguments_check(struct svcrdma_call *call);
int svcrdma_arguments_join(struct svcrdma_call *call);
void svcrdma_arguments_unjoin(struct svcrdma_call *call);
void svcrdma_arguments_describe(struct svcrdma_call *call, struct xdr_buf *args,
				struct page **any_pages);

/* deferral.c */
int svcrdma_deferral_prepare(struct svcrdma_call *call, struct svc_rqst *rqstp);
void svcrdma_deferral_cancel(struct svcrdma_call *call, struct svc_rqst *rqstp);
bool svcrdma_deferral_end(struct svcrdma_call *call);

/* reply.c */
bool svcrdma_reply_repeat(struct svc_rqst *rqstp);

/* send.c */
void svcrdma_send_reply(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			struct svcrdma_transfer *transfer, struct nfsrdma_sendbuf *sendbuf);
void svcrdma_send_postponed(struct svcrdma_conn *conn);
void svcrdma_send_free_written(struct svcrdma_conn *conn);
void svcrdma_send_drop_postponed(struct svcrdma_conn *conn);

/* backchannel.c */
bool svcrdma_backchannel_receive(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
				 const struct nfsrdma_body *body);

#endif /* SVCRDMA_CALL_H */
