// SPDX-License-Identifier: GPL-2.0
/* The steps of the handshake that the active and the passive side share. */
#include <nfsrdma/version.h>

#include "cm.h"

#define TRANSPORT_RETRIES	7
/*
 * Our own credits never leave a peer's Send without a Receive. But Linux's own client overdraws
 * when it gives up on an RPC, so the peer may retry briefly after an RNR NAK. A count of seven
 * would mean for ever.
 */
#define RNR_RETRIES		6
#define RNR_DELAY		IB_RNR_TIMER_020_48
/*
 * An SRQ may run empty by no fault of the peer's, and is soon refilled. So there the peer retries
 * quickly, and for ever.
 */
#define SRQ_RNR_RETRIES	7
#define SRQ_RNR_DELAY	IB_RNR_TIMER_000_32
/*
 * On InfiniBand each new attempt asks the subnet manager for a path. So an attempt lasts long
 * enough for the connection manager to repeat a lost message, which it does after about 6 s.
 */
#define INFINIBAND_TIMEOUT	(8 * HZ)
/*
 * A slow host might never meet the connect timeout. So if its own steps take a quarter of that
 * timeout, the attempt is extended by four times their length, but by no more than LONGEST_GRACE
 * timeouts.
 */
#define SLOW_FRACTION		4
#define LONGEST_GRACE		8

/*
 * Begins the handshake with conn->peer. A work item runs @step after each change of the
 * connection's state, until it is established.
 */
void nfsrdma_handshake_start(struct nfsrdma_conn *conn, enum nfsrdma_event event, work_func_t step)
{
	INIT_WORK(&conn->cm->setup_work, step);
	conn->host = nfsrdma_host_get(conn, &conn->peer);
	if (nfsrdma_status_add(conn->net, &conn->record) || !conn->host)
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
	else
		nfsrdma_conn_move(conn, event, NULL);
}

/*
 * Ends the timing of one step of the handshake on this host, by which a slow host gets a longer
 * timeout. The step calls this just before it starts to wait for the network.
 */
void nfsrdma_handshake_step_done(struct nfsrdma_conn *conn)
{
	struct nfsrdma_cm *cm = conn->cm;

	spin_lock_irq(&cm->lock);
	if (cm->step_began)
		cm->own_time += jiffies - cm->step_began;
	cm->step_began = 0;
	spin_unlock_irq(&cm->lock);
}

/* Returns the jiffies to add to the connect timeout. That is zero unless this host is slow. */
static unsigned long grace(struct nfsrdma_cm *cm)
{
	unsigned long timeout = cm->attr.tunables.connect_timeout * HZ, own, flags;

	spin_lock_irqsave(&cm->lock, flags);
	own = cm->own_time + (cm->step_began ? jiffies - cm->step_began : 0);
	spin_unlock_irqrestore(&cm->lock, flags);
	return own < timeout / SLOW_FRACTION ? 0 :
					       min(own * SLOW_FRACTION, LONGEST_GRACE * timeout);
}

/**
 * nfsrdma_conn_held_up - ask whether this host is slow with a handshake
 * @conn: the connection, to which the caller has a reference
 *
 * Context: Any.
 * Return: true if it waits for this host, or has done so for long. That is only a hint.
 */
bool nfsrdma_conn_held_up(struct nfsrdma_conn *conn)
{
	return work_busy(&conn->cm->setup_work) ||
	       (nfsrdma_conn_state(conn) < NFSRDMA_STATE_ESTABLISHED && grace(conn->cm));
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_held_up);

static void device_removing(struct nfsrdma_device_user *user)
{
	struct nfsrdma_cm *cm = container_of(user, struct nfsrdma_cm, device_user);

	WRITE_ONCE(cm->device_leaves, true);
	nfsrdma_conn_fail(cm->conn, NFSRDMA_DEVICE_REMOVED);
}

/*
 * Passes a change of the port's state on to the client or the server module. The queue pair may
 * outlast a short outage of its port, so that module decides whether to wait.
 */
static void port_changed(struct nfsrdma_device_user *user, bool down)
{
	struct nfsrdma_conn *conn = container_of(user, struct nfsrdma_cm, device_user)->conn;

	WRITE_ONCE(conn->port_down, down);
	nfsrdma_conn_tick_within(conn, 0);
}

/* Ties @conn to the device of its id. Returns false if that one is on its way out. */
bool nfsrdma_handshake_attach(struct nfsrdma_conn *conn)
{
	struct nfsrdma_cm *cm = conn->cm;
	struct ib_device *ib = cm->id->device;

	cm->device_user.port = cm->id->port_num;
	cm->device_user.port_changed = port_changed;
	cm->device_user.removing = device_removing;
	if (!nfsrdma_device_attach(ib, &cm->device_user))
		return false;

	cm->limits = nfsrdma_device_limits(ib, cm->id->port_num);
	strscpy(conn->device, dev_name(&ib->dev), sizeof(conn->device));
	conn->io->ib = ib;
	conn->io->dma = nfsrdma_dma_limits(ib);
	/*
	 * A device behind a bounce pool gets no SRQ, since each connection's buffers count against
	 * its own part of the pool.
	 */
	if (conn->io->dma.bounce_pool)
		cm->limits.srq_depth = 0;
	conn->local = cm->id->route.addr.src_addr;
	conn->ifindex = cm->id->route.addr.dev_addr.bound_dev_if;
	conn->quirks = nfsrdma_device_quirks(ib);
	conn->iwarp = cm->limits.iwarp;
	conn->infiniband = rdma_port_get_link_layer(ib, cm->id->port_num) ==
			   IB_LINK_LAYER_INFINIBAND;
	conn->numa_node = ibdev_to_node(ib);
	return true;
}

/*
 * On RoCE the client's request carries the class for both queue pairs. On InfiniBand the client
 * names a QoS class to the subnet manager, and the server learns only the resulting service level.
 * iWARP has no path record: each end's driver is handed that end's own value.
 */
u16 nfsrdma_handshake_class(const struct nfsrdma_cm *cm)
{
	const struct sa_path_rec *path = cm->id->route.path_rec;

	if (!path)
		return cm->attr.traffic_class;
	if (rdma_protocol_roce(cm->id->device, cm->id->port_num))
		return path->traffic_class;
	return be16_to_cpu(path->qos_class);
}

/*
 * Returns the parameters for rdma_connect() or rdma_accept(). @private_data must hold
 * NFSRDMA_HANDSHAKE_SIZE bytes on a client, and NFSRDMA_ANSWER_SIZE on a server.
 */
struct rdma_conn_param nfsrdma_handshake_offer(struct nfsrdma_conn *conn, u8 *private_data)
{
	static const char release[NFSRDMA_RELEASE_SIZE] = NFSRDMA_RELEASE;
	struct nfsrdma_offer offer = conn->params.offer;
	struct nfsrdma_join join = {};
	u8 length;

	WRITE_ONCE(conn->traffic_class, nfsrdma_handshake_class(conn->cm));
	if (!conn->iwarp)
		rdma_set_min_rnr_timer(conn->cm->id, conn->io->srq ? SRQ_RNR_DELAY : RNR_DELAY);
	conn->ops->introduce(conn, &join);
	offer.timing = true;
	nfsrdma_private_encode(&offer, private_data);
	nfsrdma_join_encode(&join, private_data + NFSRDMA_OFFER_SIZE);
	length = join.type ? NFSRDMA_HANDSHAKE_SIZE : NFSRDMA_OFFER_SIZE;
	if (conn->ops->role == NFSRDMA_SERVER && conn->timed_replies) {
		memcpy(private_data + NFSRDMA_HANDSHAKE_SIZE, release, sizeof(release));
		length = NFSRDMA_ANSWER_SIZE;
	}
	return (struct rdma_conn_param){
		.private_data = private_data,
		.private_data_len = length,
		.responder_resources = offer.ird,
		.initiator_depth = offer.ord,
		.retry_count = TRANSPORT_RETRIES,
		.rnr_retry_count = conn->io->srq ? SRQ_RNR_RETRIES : RNR_RETRIES,
	};
}

/*
 * The connect timeout has passed in @state. This fails the attempt, unless there is a reason to
 * wait another second.
 */
void nfsrdma_handshake_timeout(struct nfsrdma_conn *conn, enum nfsrdma_state state)
{
	struct nfsrdma_cm *cm = conn->cm;

	if (grace(cm) && jiffies - cm->born < cm->attr.tunables.connect_timeout * HZ + grace(cm))
		queue_delayed_work(nfsrdma_workqueue, &cm->notify_work, HZ);
	else if (state == NFSRDMA_STATE_RESOLVING)
		nfsrdma_conn_fail(conn, NFSRDMA_NO_HOST);
	else if (state == NFSRDMA_STATE_ROUTING)
		nfsrdma_conn_fail(conn, NFSRDMA_NO_ROUTE);
	else if (conn->infiniband && jiffies - cm->born < INFINIBAND_TIMEOUT)
		queue_delayed_work(nfsrdma_workqueue, &cm->notify_work, HZ);
	/* CM messages queue behind the data of other connections, so allow for their delay. */
	else if (nfsrdma_delay_explains(&conn->host->acks, (jiffies - cm->born) / 2,
					cm->attr.tunables.connect_timeout * HZ))
		queue_delayed_work(nfsrdma_workqueue, &cm->notify_work, HZ);
	else
		nfsrdma_conn_fail(conn, NFSRDMA_NO_ANSWER);
}
