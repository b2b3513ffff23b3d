// SPDX-License-Identifier: GPL-2.0
/*
 *	modprobe soft_calls server=192.0.2.1 count=128
 *
 * Starts that many NULL RPCs with RPC_TASK_SOFTCONN on one new transport, as pNFS does for a data
 * server, and waits for them. The parameters then say how many failed, and after how many
 * milliseconds the first and the last of them ended.
 */
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/nfs.h>
#include <linux/sunrpc/clnt.h>

#define RDMA_PORT	20049
#define MAX_COUNT	1024

static char *server = "";
module_param(server, charp, 0444);
static unsigned int count = 1, failed, first_ms, last_ms;
module_param(count, uint, 0444);
module_param(failed, uint, 0444);
module_param(first_ms, uint, 0444);
module_param(last_ms, uint, 0444);

static DEFINE_SPINLOCK(results_lock);
static ktime_t began;

static void encode_nothing(struct rpc_rqst *rqst, struct xdr_stream *xdr, const void *data)
{
}

static int decode_nothing(struct rpc_rqst *rqst, struct xdr_stream *xdr, void *data)
{
	return 0;
}

static const struct rpc_procinfo null = { .p_encode = encode_nothing, .p_decode = decode_nothing };
static unsigned int calls_made[1];
static const struct rpc_version version3 = {
	.number = 3, .nrprocs = 1, .procs = &null, .counts = calls_made,
};

static const struct rpc_version *versions[] = { [3] = &version3 };
static struct rpc_stat statistics;
static const struct rpc_program program = {
	.name = "soft_calls",
	.number = NFS_PROGRAM,
	.nrvers = ARRAY_SIZE(versions),
	.version = versions,
	.stats = &statistics,
};

static void note_end(struct rpc_task *task, void *data)
{
	spin_lock(&results_lock);
	failed += task->tk_status < 0;
	last_ms = ktime_ms_delta(ktime_get(), began) + 1;
	first_ms = first_ms ?: last_ms;
	spin_unlock(&results_lock);
}

static void run_calls(struct rpc_clnt *client, struct rpc_task **tasks)
{
	static const struct rpc_call_ops ops = { .rpc_call_done = note_end };
	struct rpc_message message = { .rpc_proc = &null };
	struct rpc_task_setup setup = {
		.rpc_client = client,
		.rpc_message = &message,
		.callback_ops = &ops,
		.flags = RPC_TASK_ASYNC | RPC_TASK_SOFTCONN | RPC_TASK_NULLCREDS,
	};

	began = ktime_get();
	for (unsigned int i = 0; i < count; i++)
		tasks[i] = rpc_run_task(&setup);
	for (unsigned int i = 0; i < count; i++) {
		if (IS_ERR(tasks[i]))
			continue;
		rpc_wait_for_completion_task(tasks[i]);
		rpc_put_task(tasks[i]);
	}
}

static int __init soft_calls_init(void)
{
	static struct rpc_task *tasks[MAX_COUNT];
	struct sockaddr_in address = { AF_INET, htons(RDMA_PORT), { in_aton(server) } };
	struct rpc_create_args args = {
		.net = &init_net,
		.protocol = XPRT_TRANSPORT_RDMA,
		.address = (struct sockaddr *)&address,
		.addrsize = sizeof(address),
		.program = &program,
		.version = 3,
		.authflavor = RPC_AUTH_NULL,
		.flags = RPC_CLNT_CREATE_NOPING | RPC_CLNT_CREATE_HARDRTRY,
	};
	struct rpc_clnt *client;

	if (count > MAX_COUNT)
		return -EINVAL;
	client = rpc_create(&args);
	if (IS_ERR(client))
		return PTR_ERR(client);
	run_calls(client, tasks);
	rpc_shutdown_client(client);
	return 0;
}

static void __exit soft_calls_exit(void)
{
}

module_init(soft_calls_init);
module_exit(soft_calls_exit);
MODULE_DESCRIPTION("nfsrdma tests: RPCs that would rather fail than wait for a connection");
MODULE_LICENSE("GPL");
