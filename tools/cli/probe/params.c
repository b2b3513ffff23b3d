// SPDX-License-Identifier: GPL-2.0
#include "params.h"
#include "util/text.h"

/*
 * Reads the sysctl @name into *@value. If the module is not loaded, *@value keeps the default that
 * the caller put there.
 */
static void read_sysctl(u32 *value, const char *name)
{
	u64 number;

	if (parse_number(read_first_line("/proc/sys/sunrpc/%s", name).text, &number))
		*value = number;
}

static struct nfsrdma_tunables client_tunables(void)
{
	struct nfsrdma_tunables tunables = NFSRDMA_DEFAULT_TUNABLES;

	read_sysctl(&tunables.credits, "rdma_slot_table_entries");
	read_sysctl(&tunables.send_inline, "rdma_max_inline_write");
	read_sysctl(&tunables.recv_inline, "rdma_max_inline_read");
	read_sysctl(&tunables.reads, "rdma_max_inbound_read_requests");
	read_sysctl(&tunables.mr_pages, "rdma_max_mr_pages");
	return tunables;
}

static struct nfsrdma_device_limits limits_of(const struct ibv_device_attr *attr, bool iwarp)
{
	bool registers = attr->device_cap_flags & IBV_DEVICE_MEM_MGT_EXTENSIONS;

	return (struct nfsrdma_device_limits){
		.queue_depth = attr->max_qp_wr,
		.cq_depth = attr->max_cqe,
		.send_sges = attr->max_sge,
		.read_sges = attr->max_sge_rd,
		.recv_sges = attr->max_sge,
		.ird = attr->max_qp_rd_atom,
		.ord = attr->max_qp_init_rd_atom,
		/*
		 * User space cannot learn how many pages a fast registration holds, so the most is
		 * assumed.
		 */
		.mr_pages = registers ? NFSRDMA_MR_PAGES_MAX : 0,
		.iwarp = iwarp,
	};
}

/*
 * Computes the limits that a mount would get. @server is the server's offer, or NULL if it has not
 * answered yet.
 */
enum nfsrdma_reason client_params(struct nfsrdma_params *params, struct ibv_context *device,
				  const struct nfsrdma_offer *server)
{
	struct nfsrdma_tunables tunables = client_tunables();
	struct nfsrdma_device_limits limits;
	struct ibv_device_attr attr;

	if (ibv_query_device(device, &attr))
		return NFSRDMA_DEVICE_ERROR;
	limits = limits_of(&attr, is_iwarp(device));
	return nfsrdma_negotiate(NFSRDMA_CLIENT, &tunables, &limits, server, params);
}

/*
 * Returns the words that tell a user what decided a connection's @limit. @by is the status file's
 * word for that, such as "tunable" or "device". The word "tunable" is replaced by the name of the
 * sysctl, and any other is returned as it is.
 */
const char *limit_source(bool server, enum key limit, const char *by)
{
	static const char *const sysctls[KEYS][2] = {
		[CREDITS] = { "sunrpc.rdma_slot_table_entries", "sunrpc.svc_rdma.max_requests" },
		[IRD] = { "sunrpc.rdma_max_inbound_read_requests" },
		[ORD] = { NULL, "sunrpc.svc_rdma.max_outbound_read_requests" },
		[SEND_INLINE] = { "sunrpc.rdma_max_inline_write", "sunrpc.svc_rdma.max_req_size" },
		[RECV_INLINE] = { "sunrpc.rdma_max_inline_read", "sunrpc.svc_rdma.max_req_size" },
		[MR_PAGES] = { "sunrpc.rdma_max_mr_pages" },
	};

	return streq(by, "tunable") ? sysctls[limit][server] ?: "design" : by;
}
