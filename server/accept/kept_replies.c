// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the Replies that a trunk's connection may not have delivered, so that a Call which the
 * client resends after a failover runs only once. nfsd's duplicate reply cache would not do: it
 * takes no Reply over 256 bytes, and a busy server replaces all of it in seconds.
 *
 * A Send's completion does not show that the client has read the Reply, but its next Calls do. The
 * client reads Replies in order, and never has more Calls unanswered than there are credits. So a
 * Reply is kept from before it is posted until that many more Calls have come after its posting.
 *
 * When a connection fails, its kept Replies become orphans, and belong to the group. Each Call of
 * the trunk is looked up among the orphans, which takes no lock.
 */
#include <linux/rhashtable.h>

#include "svcrdma.h"

/* The orphans of all trunks may take this part of the host's memory. The oldest go first. */
#define MEMORY_FRACTION	256
#define LEAST_MEMORY	((unsigned long)SZ_8M)
/*
 * A Reply is kept this long on its connection, and again as an orphan. No client can use all of its
 * XIDs in that time, and so give one to a new Call.
 */
#define LIFETIME	(600 * HZ)

struct reply_key {
	u64 trunk;
	u32 xid;
	u32 call_length;
};

struct kept_reply {
	struct list_head node;		/* in a list of its connection, and then of its trunk */
	struct reply_key key;
	u32 calls_at_posting;
	unsigned long since;		/* its posting, and then its orphaning */

	/* As an orphan */
	struct rhash_head hash;
	struct list_head age_node;
	struct rcu_head rcu;

	u32 length;
	u8 bytes[];
};

static const struct rhashtable_params orphan_params = {
	.key_len = sizeof(struct reply_key),
	.key_offset = offsetof(struct kept_reply, key),
	.head_offset = offsetof(struct kept_reply, hash),
	.automatic_shrinking = true,
};

/* Changing these takes transports_lock. */
static struct rhashtable orphan_table;
static LIST_HEAD(orphans_by_age);
static unsigned long orphan_bytes;

static size_t size_of(const struct kept_reply *kept)
{
	return struct_size(kept, bytes, kept->length);
}

static struct reply_key key_of(const struct svcrdma_call *call)
{
	return (struct reply_key){
		call->conn->answer.key.id, call->header.xid, call_length(call)
	};
}

/*
 * Only procedures that read have a result that nfsd puts in pages or in a Write chunk. Under
 * RPCSEC_GSS a resent Call has a new sequence number, for which the old Reply is not signed.
 */
static bool is_worth_keeping(const struct svcrdma_call *call, const struct xdr_buf *reply)
{
	return call->conn->answer.type && READ_ONCE(call->conn->transport->accepted) &&
	       !reply->page_len && reply->len <= PAGE_SIZE && !call->result_count &&
	       !has_gss_credential(call_words(call));
}

/* In an nfsd thread, before @reply is sent. Without memory, only nfsd's own cache has it. */
void svcrdma_kept_replies_add(struct svcrdma_call *call, const struct xdr_buf *reply)
{
	struct svcrdma_conn *conn = call->conn;
	struct kept_reply *kept;

	if (!is_worth_keeping(call, reply))
		return;
	kept = kmalloc(struct_size(kept, bytes, reply->len), SVCRDMA_GFP);
	if (!kept)
		return;
	kept->key = key_of(call);
	kept->length = reply->len;
	read_bytes_from_xdr_buf(reply, 0, kept->bytes, reply->len);

	spin_lock(&conn->lock);
	list_add_tail(&kept->node, &conn->kept_unposted);
	spin_unlock(&conn->lock);
}

static void free_delivered(struct svcrdma_conn *conn)
{
	u32 calls = READ_ONCE(conn->calls_received);
	struct kept_reply *kept, *next;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry_safe(kept, next, &conn->kept_posted, node) {
		if (calls - kept->calls_at_posting < conn->core.params.credits &&
		    jiffies - kept->since < LIFETIME)
			break;
		list_del(&kept->node);
		kfree(kept);
	}
}

/* The Reply to @xid has entered the send queue. Also frees the Replies that the client has read. */
void svcrdma_kept_replies_note_posted(struct svcrdma_conn *conn, u32 xid)
{
	struct kept_reply *kept;

	if (list_empty(&conn->kept_unposted))
		return;
	spin_lock(&conn->lock);
	list_for_each_entry(kept, &conn->kept_unposted, node) {
		if (kept->key.xid == xid) {
			kept->calls_at_posting = READ_ONCE(conn->calls_received);
			kept->since = jiffies;
			list_move_tail(&kept->node, &conn->kept_posted);
			break;
		}
	}
	free_delivered(conn);
	spin_unlock(&conn->lock);
}

/* Every few seconds, for a connection that is idle or only reads. */
void svcrdma_kept_replies_trim(struct svcrdma_conn *conn)
{
	spin_lock(&conn->lock);
	free_delivered(conn);
	spin_unlock(&conn->lock);
}

static void free_orphan(struct kept_reply *kept)
{
	lockdep_assert_held(&svcrdma_accept_lock);
	rhashtable_remove_fast(&orphan_table, &kept->hash, orphan_params);
	list_del(&kept->node);
	list_del(&kept->age_node);
	orphan_bytes -= size_of(kept);
	kfree_rcu(kept, rcu);
}

/* Returns false if @kept is a repetition of an orphan, or the table has no room for it. */
static bool add_orphan(struct kept_reply *kept, struct list_head *orphans)
{
	unsigned long limit = max(totalram_pages() / MEMORY_FRACTION * PAGE_SIZE, LEAST_MEMORY);

	if (rhashtable_lookup_insert_fast(&orphan_table, &kept->hash, orphan_params))
		return false;
	kept->since = jiffies;
	list_add_tail(&kept->node, orphans);
	list_add_tail(&kept->age_node, &orphans_by_age);
	orphan_bytes += size_of(kept);
	while (orphan_bytes > limit)
		free_orphan(list_first_entry(&orphans_by_age, struct kept_reply, age_node));
	return true;
}

/*
 * With transports_lock, for a connection that has failed. Moves its Replies to @orphans, the list
 * of its trunk, or frees them if that is NULL.
 */
void svcrdma_kept_replies_orphan(struct svcrdma_conn *conn, struct list_head *orphans)
{
	struct kept_reply *kept, *next;
	LIST_HEAD(replies);

	lockdep_assert_held(&svcrdma_accept_lock);
	spin_lock(&conn->lock);
	list_splice_tail_init(&conn->kept_posted, &replies);
	list_splice_tail_init(&conn->kept_unposted, &replies);
	spin_unlock(&conn->lock);

	list_for_each_entry_safe(kept, next, &replies, node)
		if (!orphans || !add_orphan(kept, orphans))
			kfree(kept);
}

/* If @call is a copy, puts its original's Reply in @page and returns that length. Otherwise 0. */
u32 svcrdma_kept_replies_find(const struct svcrdma_call *call, struct page *page)
{
	struct reply_key key = key_of(call);
	struct kept_reply *kept;
	u32 length = 0;

	if (!call->conn->answer.type || list_empty(&orphans_by_age))
		return 0;
	rcu_read_lock();
	kept = rhashtable_lookup(&orphan_table, &key, orphan_params);
	if (kept) {
		length = kept->length;
		memcpy(page_address(page), kept->bytes, length);
	}
	rcu_read_unlock();
	return length;
}

/* With transports_lock, as the trunk that has these @orphans ends. */
void svcrdma_kept_replies_forget(struct list_head *orphans)
{
	struct kept_reply *kept, *next;

	list_for_each_entry_safe(kept, next, orphans, node)
		free_orphan(kept);
}

/* With transports_lock. Frees the orphans whose time is over. */
void svcrdma_kept_replies_expire(void)
{
	struct kept_reply *kept, *next;

	list_for_each_entry_safe(kept, next, &orphans_by_age, age_node) {
		if (jiffies - kept->since < LIFETIME)
			break;
		free_orphan(kept);
	}
}

int svcrdma_kept_replies_init(void)
{
	return rhashtable_init(&orphan_table, &orphan_params);
}

/* After the last trunk has ended. */
void svcrdma_kept_replies_exit(void)
{
	rhashtable_destroy(&orphan_table);
}
