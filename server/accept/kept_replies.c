// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the Replies that a trunk's connection may not have delivered, so that a Call which the
 * client resends after a failover runs only once. nfsd's duplicate reply cache would not do: it
 * takes no Reply over 256 bytes, and a busy server replaces all of it in seconds.
 *
 * A Send's completion does not show that the client has read the Reply, but its next Calls do. The
 * client reads Replies in order, and never has more Calls unanswered than there are credits. So a
 * Reply is kept from before it is posted until that many more Calls have come after its posting.
 * A later Reply then takes over its memory, so the steady state allocates nothing.
 *
 * When a connection fails, its kept Replies become orphans, and belong to the trunk. Each Call of
 * the trunk is looked up among the orphans, which takes no lock.
 */
#include <linux/rhashtable.h>

#include "internal.h"

/*
 * The kept Replies of all failed connections may take 1/256 of the host's memory. Beyond that, the
 * oldest are freed.
 */
#define MEMORY_FRACTION	256
#define LEAST_MEMORY	((unsigned long)SZ_8M)
/*
 * A Reply is kept this long on its connection, and as long again after that has failed. No client
 * can use up its XIDs in that time, so a new Call is never mistaken for a copy.
 */
#define LIFETIME	(600 * HZ)

struct reply_key {
	u64 trunk;
	u32 xid;
	u32 call_length;
};

struct kept_reply {
	struct list_head node;		/* It is in a list of its connection, or of its trunk. */
	struct reply_key key;
	u32 calls_at_posting;
	/* The Reply was posted, or passed to its trunk, at this jiffy. */
	unsigned long since;

	/* Only a Reply whose connection has failed uses these three. */
	struct rhash_head hash;
	struct list_head age_node;
	struct rcu_head rcu;

	u32 length;
	u32 room;			/* @bytes has this size. */
	u8 bytes[];
};

static const struct rhashtable_params orphan_params = {
	.key_len = sizeof(struct reply_key),
	.key_offset = offsetof(struct kept_reply, key),
	.head_offset = offsetof(struct kept_reply, hash),
	.automatic_shrinking = true,
};

/* Changing these three takes svcrdma_accept_lock. */
static struct rhashtable orphan_table;
static LIST_HEAD(orphans_by_age);
static unsigned long orphan_bytes;

static size_t size_of(const struct kept_reply *kept)
{
	return struct_size(kept, bytes, kept->room);
}

static bool is_delivered(const struct svcrdma_conn *conn, const struct kept_reply *kept)
{
	return READ_ONCE(conn->rpc.calls_received) - kept->calls_at_posting >=
	       conn->core.params.credits;
}

/*
 * Returns memory for a Reply of @length bytes, or NULL. It is a delivered Reply's if one fits. The
 * caller holds the connection's kept_lock, which this may drop meanwhile.
 */
static struct kept_reply *reuse_or_alloc(struct svcrdma_conn *conn, u32 length)
	__must_hold(&conn->accept.kept_lock)
{
	struct kept_reply *kept;

	kept = list_first_entry_or_null(&conn->accept.kept_posted, struct kept_reply, node);
	if (kept && is_delivered(conn, kept))
		list_del(&kept->node);
	else
		kept = NULL;
	if (kept && kept->room >= length)
		return kept;

	spin_unlock(&conn->accept.kept_lock);
	kfree(kept);
	kept = kmalloc(struct_size(kept, bytes, length), SVCRDMA_GFP);
	if (kept)
		kept->room = length;
	spin_lock(&conn->accept.kept_lock);
	return kept;
}

/*
 * Keeps a copy of @reply, before an nfsd thread sends it. If there is no memory for the copy, only
 * nfsd's own cache has the Reply.
 */
void svcrdma_kept_replies_add(struct svcrdma_conn *conn, u32 xid, u32 call_length,
			      const struct xdr_buf *reply)
{
	struct kept_reply *kept;

	if (!conn_is_trunked(conn) || !READ_ONCE(conn->transport->accept.accepted) ||
	    reply->len > PAGE_SIZE)
		return;
	spin_lock(&conn->accept.kept_lock);
	kept = reuse_or_alloc(conn, reply->len);
	if (kept) {
		kept->key = (struct reply_key){ conn->answer.key.id, xid, call_length };
		kept->length = reply->len;
		read_bytes_from_xdr_buf(reply, 0, kept->bytes, reply->len);
		list_add_tail(&kept->node, &conn->accept.kept_unposted);
	}
	spin_unlock(&conn->accept.kept_lock);
}

/* Notes that the Reply to @xid has entered the send queue. */
void svcrdma_kept_replies_note_posted(struct svcrdma_conn *conn, u32 xid)
{
	struct kept_reply *kept;

	if (list_empty(&conn->accept.kept_unposted))
		return;
	spin_lock(&conn->accept.kept_lock);
	list_for_each_entry(kept, &conn->accept.kept_unposted, node) {
		if (kept->key.xid == xid) {
			kept->calls_at_posting = READ_ONCE(conn->rpc.calls_received);
			kept->since = jiffies;
			list_move_tail(&kept->node, &conn->accept.kept_posted);
			break;
		}
	}
	spin_unlock(&conn->accept.kept_lock);
}

/* This runs every few seconds, and frees the connection's Replies that are older than LIFETIME. */
void svcrdma_kept_replies_trim(struct svcrdma_conn *conn)
{
	struct kept_reply *kept, *next;

	spin_lock(&conn->accept.kept_lock);
	list_for_each_entry_safe(kept, next, &conn->accept.kept_posted, node) {
		if (jiffies - kept->since < LIFETIME)
			break;
		list_del(&kept->node);
		kfree(kept);
	}
	spin_unlock(&conn->accept.kept_lock);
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

/*
 * Enters a Reply of a failed connection in the host's table. Returns false if that has a Reply to
 * the same Call already, or has no room.
 */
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
 * Moves the Replies that a failed connection may not have delivered to @orphans, which is its
 * trunk's list. If that is NULL, they are freed.
 */
void svcrdma_kept_replies_orphan(struct svcrdma_conn *conn, struct list_head *orphans)
{
	struct kept_reply *kept, *next;
	LIST_HEAD(replies);

	lockdep_assert_held(&svcrdma_accept_lock);
	spin_lock(&conn->accept.kept_lock);
	list_for_each_entry_safe(kept, next, &conn->accept.kept_posted, node) {
		list_del(&kept->node);
		if (is_delivered(conn, kept))
			kfree(kept);
		else
			list_add_tail(&kept->node, &replies);
	}
	list_splice_tail_init(&conn->accept.kept_unposted, &replies);
	spin_unlock(&conn->accept.kept_lock);

	list_for_each_entry_safe(kept, next, &replies, node)
		if (!orphans || !add_orphan(kept, orphans))
			kfree(kept);
}

/*
 * If the Call is a copy of one that was answered on a connection that has since failed, this puts
 * the kept Reply in @page and returns its length. Otherwise it returns zero.
 */
u32 svcrdma_kept_replies_find(const struct svcrdma_conn *conn, u32 xid, u32 call_length,
			      struct page *page)
{
	struct reply_key key = { conn->answer.key.id, xid, call_length };
	struct kept_reply *kept;
	u32 length = 0;

	if (!conn_is_trunked(conn) || list_empty(&orphans_by_age))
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

/* Frees the Replies that a trunk which ends has kept from its failed connections. */
void svcrdma_kept_replies_forget(struct list_head *orphans)
{
	struct kept_reply *kept, *next;

	list_for_each_entry_safe(kept, next, orphans, node)
		free_orphan(kept);
}

/* Frees the Replies of failed connections that have been kept for longer than LIFETIME. */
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

/* This runs after the last trunk has ended, so the table is empty. */
void svcrdma_kept_replies_exit(void)
{
	rhashtable_destroy(&orphan_table);
}
