/* SPDX-License-Identifier: GPL-2.0 */
/* What the core's files share, and the roles do not see. */
#ifndef NFSRDMA_CORE_H
#define NFSRDMA_CORE_H

#include <nfsrdma/map.h>
#include <nfsrdma/requester.h>

/* main.c */
extern struct workqueue_struct *nfsrdma_workqueue, *nfsrdma_handshake_workqueue;

/* conn.c */
void nfsrdma_conn_start(struct nfsrdma_conn *conn, enum nfsrdma_event event);
void nfsrdma_conn_move(struct nfsrdma_conn *conn, enum nfsrdma_event event);
void nfsrdma_conn_fail_with(struct nfsrdma_conn *conn, struct nfsrdma_cause cause);

static inline void nfsrdma_conn_fail_errno(struct nfsrdma_conn *conn, enum nfsrdma_reason reason,
					   int error)
{
	nfsrdma_conn_fail_with(conn, (struct nfsrdma_cause){ .reason = reason, .error = error });
}

/* handshake.c */
void nfsrdma_setup_work(struct work_struct *work);
bool nfsrdma_settle_terms(struct nfsrdma_conn *conn);

/* neighbour.c */
void nfsrdma_ask_for_neighbour(struct nfsrdma_conn *conn);

/* events.c */
int nfsrdma_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void nfsrdma_qp_event(struct ib_event *event, void *context);
void nfsrdma_failed_completion(struct nfsrdma_conn *conn, const struct ib_wc *wc, bool receive);
void nfsrdma_failed_post(struct nfsrdma_conn *conn, int error);

/* queues.c */
struct nfsrdma_cause nfsrdma_queues_create(struct nfsrdma_conn *conn);
void nfsrdma_queues_stop(struct nfsrdma_conn *conn);
void nfsrdma_queues_destroy(struct nfsrdma_conn *conn);

/* watch.c */
void nfsrdma_watch_work(struct work_struct *work);

/* keepalive.c */
int nfsrdma_keepalive_create(struct nfsrdma_conn *conn);
void nfsrdma_probe(struct nfsrdma_conn *conn);
unsigned long nfsrdma_keepalive_tick(struct nfsrdma_conn *conn);

/* The most time between two ticks. */
static inline unsigned long nfsrdma_keepalive_period(const struct nfsrdma_conn *conn)
{
	return conn->tunables.peer_timeout * HZ / 5;
}

/* host.c */
int nfsrdma_host_attach(struct nfsrdma_conn *conn);
void nfsrdma_host_detach(struct nfsrdma_conn *conn);

/* local.c */
int nfsrdma_bind_reserved_port(struct nfsrdma_conn *conn);
void nfsrdma_check_local_address(struct nfsrdma_conn *conn);

/* close.c */
void nfsrdma_close_work(struct work_struct *work);

/* device.c */
int nfsrdma_devices_init(void);
void nfsrdma_devices_exit(void);
bool nfsrdma_any_device(void);
bool nfsrdma_device_attach(struct nfsrdma_conn *conn);
void nfsrdma_device_detach(struct nfsrdma_conn *conn);

/* pool.c */
int nfsrdma_pools_fill(struct nfsrdma_conn *conn);
void nfsrdma_pools_trim(struct nfsrdma_conn *conn);
void nfsrdma_pools_close(struct nfsrdma_conn *conn);

extern const struct nfsrdma_pool_type nfsrdma_recv_type, nfsrdma_message_type;
extern const struct nfsrdma_pool_type nfsrdma_map_type, nfsrdma_mr_type;

/* buffer.c */
int nfsrdma_buffer_create(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer, u32 size,
			  enum dma_data_direction direction);
void nfsrdma_buffer_destroy(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer);
bool nfsrdma_buffer_is_shared(const struct nfsrdma_buffer *buffer);
void nfsrdma_buffers_release(struct nfsrdma_conn *conn);

/* dma.c */
int nfsrdma_dma_map_buffer(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer);
void nfsrdma_dma_unmap_buffer(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer);
void nfsrdma_dma_to_device(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer, u32 length);
void nfsrdma_dma_to_cpu(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer, u32 length);
void nfsrdma_dma_check_balance(struct nfsrdma_conn *conn);

/* recv.c */
bool nfsrdma_recv_refill(struct nfsrdma_conn *conn);

/* send.c */
int nfsrdma_send_queue_create(struct nfsrdma_conn *conn);
bool nfsrdma_submit_if_idle(struct nfsrdma_conn *conn, struct nfsrdma_work *work);
void nfsrdma_send_queue_mark(struct nfsrdma_conn *conn);
void nfsrdma_send_queue_destroy(struct nfsrdma_conn *conn);

/* address.c */
int nfsrdma_address_init(struct rpc_xprt *xprt, const struct xprt_create *args);
void nfsrdma_address_free(struct rpc_xprt *xprt);

/* requester.c */
int nfsrdma_requesters_init(void);
void nfsrdma_requesters_exit(void);

/* status.c */
struct nfsrdma_ending {
	struct nfsrdma_record record;
	struct list_head node;
	enum nfsrdma_role role;
	struct sockaddr_storage peer;
	char device_name[IB_DEVICE_NAME_MAX];
	bool established;
	struct nfsrdma_cause cause;
	time64_t time;
	unsigned int repeats;
};

int nfsrdma_status_init(void);
void nfsrdma_status_exit(void);
void nfsrdma_status_closed(struct nfsrdma_conn *conn, const struct nfsrdma_cause *cause);

/* show.c */
void nfsrdma_show_conn(struct seq_file *file, struct nfsrdma_record *record);
void nfsrdma_show_ending(struct seq_file *file, struct nfsrdma_record *record);

/* log.c */
void nfsrdma_log_end(struct nfsrdma_conn *conn, const struct nfsrdma_cause *cause);
void nfsrdma_log_refusal(const struct sockaddr_storage *peer, enum nfsrdma_reason reason);

#endif /* NFSRDMA_CORE_H */
