/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host's listeners, trunks and sources, which are private to this folder. Unless a member or a
 * function says otherwise, svcrdma_accept_lock guards it.
 */
#ifndef SVCRDMA_ACCEPT_INTERNAL_H
#define SVCRDMA_ACCEPT_INTERNAL_H

#include "svcrdma.h"

struct svcrdma_listener {
	/*
	 * svcrdma_accept_lock does not guard this block. The relisten work changes @id and
	 * @traffic_class.
	 */
	struct svc_xprt xprt;
	struct nfsrdma_record record;
	struct rdma_cm_id *id;
	u8 traffic_class;	/* @id has this class. Only iWARP passes it to connections. */
	struct delayed_work relisten;
	struct module *rpcrdma;	/* This reference comes from nfsrdma_name_get(). */

	struct list_head node;
	/* These two lists are the backlog. It owns a reference to each of its transports. */
	struct list_head accepting;
	struct list_head established;
	unsigned int backlog;	/* The backlog holds this many transports, established or not. */
	bool closing;
};

/* A client's addresses, with the most recently added last. A full set drops its first. */
struct svcrdma_address_set {
	u32 count;
	struct in6_addr all[NFSRDMA_MAX_PATHS];
};

struct svcrdma_trunk {
	struct hlist_node hash;
	const struct net *net;		/* The pointer is only compared, and holds no reference. */
	struct svcrdma_identity identity;
	/* The trunk's connections have come from these addresses. */
	struct svcrdma_address_set addresses;
	struct nfsrdma_trunk_key key;
	struct nfsrdma_replay_window replay_window;
	bool established;		/* One of its connections has been established. */
	bool accepted;			/* An export has admitted one of its Calls. */
	/* These are the kept Replies of the trunk's failed connections. */
	struct list_head orphans;

	/* A trunk that has no connection is idle. Its @transport is then NULL. */
	struct svcrdma_xprt *transport;
	unsigned long idle_since;
	struct list_head idle_node;
	struct hlist_node address_hash;
};

/*
 * A source counts what one client address holds of the server, so that each gets a fair share. The
 * address's reserved ports are a source of their own, as only that host's root can use them.
 */
struct svcrdma_source {
	struct hlist_node hash;
	const struct net *net;	/* The pointer is only compared, and holds no reference. */
	struct in6_addr address;
	bool reserved_port;

	unsigned int members;	/* It has this many connections, and is freed with the last. */
	/* This many of its connections are not the first of their transport. */
	unsigned int further;
	unsigned int waiting;	/* This many of its transports are in a listener's backlog. */
	/* This many of its transports are open, and no export has admitted them yet. */
	unsigned int unaccepted;
};

/* listener.c */
extern struct list_head svcrdma_listeners;

/* admission.c. The callers of these two do not need the lock. */
bool svcrdma_identity_is_on_allowed_interface(struct net *net,
					      const struct svcrdma_identity *identity);
enum nfsrdma_reason svcrdma_admit(struct svcrdma_listener *listener, const struct rdma_cm_id *id,
				  const struct rdma_conn_param *param,
				  struct svcrdma_admission *admission);

/* backlog.c */
void svcrdma_backlog_add(struct svcrdma_listener *listener, struct svcrdma_xprt *transport);
bool svcrdma_backlog_remove(struct svcrdma_xprt *transport);
void svcrdma_backlog_offer(struct svcrdma_xprt *transport);
struct svcrdma_xprt *svcrdma_backlog_take(struct svcrdma_listener *listener);
struct svcrdma_xprt *svcrdma_backlog_choose_victim(struct svcrdma_listener *listener,
						   const struct svcrdma_source *newcomer);

/* members.c. svcrdma_members_note_accepted() takes the lock itself. */
extern spinlock_t svcrdma_accept_lock;
extern struct list_head svcrdma_open_transports;
void svcrdma_members_open(struct svcrdma_xprt *transport, struct svcrdma_listener *listener,
			  struct svcrdma_source *source);
void svcrdma_members_reserve(struct svcrdma_xprt *transport);
void svcrdma_members_note_accepted(struct svcrdma_xprt *transport);
void svcrdma_members_end_conn(struct svcrdma_conn *conn, enum nfsrdma_reason reason);
void svcrdma_members_close(struct svcrdma_xprt *transport, enum nfsrdma_reason reason);
void svcrdma_members_end_trunk(struct svcrdma_trunk *trunk, enum nfsrdma_reason reason);
void svcrdma_members_close_client(const struct net *net, const struct in6_addr *client,
				  struct svcrdma_address_set *addresses);

/* trunk.c. svcrdma_trunk_alloc() may sleep, and is called without the lock. */
struct svcrdma_trunk *svcrdma_trunk_alloc(const struct net *net,
					  const struct svcrdma_identity *identity);
struct svcrdma_trunk *svcrdma_trunk_find(const struct net *net, u64 id);
void svcrdma_trunk_attach(struct svcrdma_trunk *trunk, struct svcrdma_xprt *transport);
void svcrdma_trunk_detach(struct svcrdma_xprt *transport);
void svcrdma_trunk_take_replies(struct svcrdma_conn *conn);
void svcrdma_trunk_forget(struct svcrdma_trunk *trunk);
void svcrdma_trunks_forget_idle(const struct net *net, const struct in6_addr *client,
				struct svcrdma_address_set *addresses);

/* kept_replies.c. The first two run as the module is loaded and unloaded, without the lock. */
int svcrdma_kept_replies_init(void);
void svcrdma_kept_replies_exit(void);
void svcrdma_kept_replies_orphan(struct svcrdma_conn *conn, struct list_head *orphans);
void svcrdma_kept_replies_forget(struct list_head *orphans);
void svcrdma_kept_replies_expire(void);

/* bans.c */
bool svcrdma_ban_refuses(const struct net *net, const struct sockaddr_storage *client);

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

#endif /* SVCRDMA_ACCEPT_INTERNAL_H */
