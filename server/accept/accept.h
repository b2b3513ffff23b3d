/* SPDX-License-Identifier: GPL-2.0 */
/* Decides who may connect, and keeps the connections of one client together as a transport. */
#ifndef SVCRDMA_ACCEPT_H
#define SVCRDMA_ACCEPT_H

#include <nfsrdma/compat.h>
#include <nfsrdma/message.h>

struct svcrdma_conn;
struct svcrdma_xprt;

/*
 * How nfsd sees a client. A trunk has the identity of the connection that created it, and its later
 * connections are trusted no further than that one.
 */
struct svcrdma_identity {
	struct sockaddr_storage client;
	struct sockaddr_storage server;
	bool reserved_port;

	/* The first connection came in at this address of the server, on this interface. */
	struct in6_addr mounted;
	int ifindex;
};

struct svcrdma_peer_accept {
	bool told_of_port;	/* The log has said that an export refuses the client's port. */
};

struct svcrdma_xprt_accept {
	/* These three are set as the transport is opened, and then never change. */
	struct svcrdma_identity identity;
	const struct net *net;		/* The pointer is only compared, and holds no reference. */
	unsigned long opened;

	/* The client has last reported this many of the mount's paths as down. It needs no lock. */
	u32 paths_down;

	/* svcrdma_accept_lock guards this block. */
	/*
	 * This is the transport's node in the list of open ones. It is empty once the transport is
	 * closed.
	 */
	struct list_head open_node;
	struct svcrdma_listener *listener;	/* The transport is in this listener's backlog. */
	struct list_head backlog_node;
	struct svcrdma_trunk *trunk;
	struct svcrdma_source *source;	/* It is valid while @members is not zero. */
	/* This many connections were admitted to the transport, and have not failed. */
	unsigned int members;
	bool accepted;			/* An export has admitted one of the transport's Calls. */

	spinlock_t lock;		/* It guards the members below. */
	bool closed;
	struct list_head conns;
};

struct svcrdma_conn_accept {
	/* transport->accept.lock guards these two. */
	struct list_head member_node;
	bool left;		/* The connection has failed, and must not be listed again. */

	spinlock_t kept_lock;	/* It guards the two lists of kept Replies below. */
	struct list_head kept_unposted;	/* These Replies have yet to enter the send queue. */
	/* These Replies are in the send queue or sent, oldest first. */
	struct list_head kept_posted;
};

/* The caller holds transport->accept.lock. */
#define for_each_conn(conn, transport) \
	list_for_each_entry(conn, &(transport)->accept.conns, accept.member_node)

/* What a listener has decided for a connect request. */
struct svcrdma_admission {
	struct svcrdma_xprt *transport;
	struct nfsrdma_join answer;
	u8 traffic_class;
};

/* listener.c */
struct svc_xprt *svcrdma_listener_create(struct svc_serv *serv, struct net *net,
					 struct sockaddr *address, int length, int flags);
struct svcrdma_xprt *svcrdma_listener_take(struct svc_xprt *xprt);
void svcrdma_listener_detach(struct svc_xprt *xprt);
void svcrdma_listener_free(struct svc_xprt *xprt);

/* members.c */
void svcrdma_members_init(struct svcrdma_xprt *transport);
void svcrdma_members_init_conn(struct svcrdma_conn *conn);
void svcrdma_members_enter(struct svcrdma_conn *conn);
void svcrdma_members_note_established(struct svcrdma_xprt *transport);
void svcrdma_members_leave(struct svcrdma_xprt *transport, struct svcrdma_conn *conn);
void svcrdma_members_shut_down(struct svcrdma_xprt *transport);

/* membership.c */
struct nfsrdma_sendbuf *svcrdma_membership_answer(struct svcrdma_conn *conn,
						  struct nfsrdma_header *header,
						  const struct nfsrdma_body *body);

/* exports.c */
void svcrdma_secure_port(struct svc_rqst *rqstp);
void svcrdma_exports_note_reply(struct svcrdma_conn *conn, const __be32 *call,
				const struct svc_rqst *rqstp);

/* trunk.c */
int svcrdma_trunks_init(void);
void svcrdma_trunks_exit(void);
void svcrdma_trunk_take_late_replies(struct svcrdma_conn *conn);

/* kept_replies.c */
void svcrdma_kept_replies_add(struct svcrdma_conn *conn, u32 xid, u32 call_length,
			      const struct xdr_buf *reply);
void svcrdma_kept_replies_note_posted(struct svcrdma_conn *conn, u32 xid);
void svcrdma_kept_replies_trim(struct svcrdma_conn *conn);
u32 svcrdma_kept_replies_find(const struct svcrdma_conn *conn, u32 xid, u32 call_length,
			      struct page *page);

/* bans.c */
int svcrdma_bans_init(void);
void svcrdma_bans_exit(void);
void svcrdma_disconnect_client(struct net *net, const struct sockaddr_storage *client);
int svcrdma_ban_set(struct net *net, const struct sockaddr_storage *client, u32 seconds);

#endif /* SVCRDMA_ACCEPT_H */
