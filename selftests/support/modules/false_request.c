// SPDX-License-Identifier: GPL-2.0
/*
 *	modprobe false_request server=192.0.2.1 claims=192.0.2.77
 *
 * Sends the NFS server under test one connection request whose private data names another source
 * address than the true one, as a program can through AF_IB. It sends no Call. The parameter
 * "reason" then has the number of the server's reason to refuse, or 0 if it accepted.
 */
#include <linux/inet.h>
#include <linux/module.h>
#include <rdma/rdma_cm.h>

#define NFS_PORT	20049
#define TIMEOUT_MS	20000
/* The last byte of the word that follows "nfsr" in a rejection. */
#define AT_REASON	7

static char *server = "", *claims = "";
module_param(server, charp, 0444);
module_param(claims, charp, 0444);
static int reason = -1;
module_param(reason, int, 0444);

static DECLARE_COMPLETION(event_came);

static int note_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;

	if (event->event == RDMA_CM_EVENT_CONNECT_RESPONSE)
		reason = 0;
	else if (event->event == RDMA_CM_EVENT_REJECTED && param->private_data_len > AT_REASON)
		reason = ((const u8 *)param->private_data)[AT_REASON] ?: -1;
	complete(&event_came);
	return 0;
}

/* A step that ends in another event than its own makes the next one fail. */
static int await(int error)
{
	if (error)
		return error;
	return wait_for_completion_timeout(&event_came, msecs_to_jiffies(TIMEOUT_MS)) ? 0 : -ETIMEDOUT;
}

static int ask(struct rdma_cm_id *id)
{
	struct rdma_conn_param param = { .responder_resources = 1, .qp_num = 0xffff };
	struct sockaddr_in to = { AF_INET, htons(NFS_PORT), { in_aton(server) } };
	int error = await(rdma_resolve_addr(id, NULL, (struct sockaddr *)&to, TIMEOUT_MS)) ?:
		    await(rdma_resolve_route(id, TIMEOUT_MS));

	if (error)
		return error;
	((struct sockaddr_in *)&id->route.addr.src_addr)->sin_addr.s_addr = in_aton(claims);
	return await(rdma_connect(id, &param));
}

static int __init false_request_init(void)
{
	struct rdma_cm_id *id = rdma_create_id(&init_net, note_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	int error;

	if (IS_ERR(id))
		return PTR_ERR(id);
	error = ask(id);
	rdma_destroy_id(id);
	return error;
}

static void __exit false_request_exit(void)
{
}

module_init(false_request_init);
module_exit(false_request_exit);

MODULE_DESCRIPTION("nfsrdma selftests: a connection request with a false source address");
MODULE_LICENSE("GPL");
