// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the state of a port's management queue pair over RDMA netlink, as "rdma resource show qp"
 * does. Any user may do that.
 */
#include <infiniband/verbs.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include "gsi.h"
#include "util/text.h"

/* The kernel's IB_QPT_GSI, which no header for programs has. */
#define TYPE_GSI	1
#define DUMP_ROOM	32768
/*
 * The search reads only this many messages, since the management queue pair is among the first that
 * a device makes.
 */
#define MOST_READS	256

struct search {
	const char *device;
	u32 port;
	u32 index;
	bool found;
	bool failed;
};

static int take_device(const struct nlmsghdr *message, void *data)
{
	struct search *search = data;
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, 0) {
		if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_DEV_INDEX)
			search->index = mnl_attr_get_u32(attribute);
		else if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_DEV_NAME)
			search->found = streq(mnl_attr_get_str(attribute), search->device);
	}
	return search->found ? MNL_CB_STOP : MNL_CB_OK;
}

static void take_queue_pair(const struct nlattr *entry, struct search *search)
{
	const struct nlattr *attribute;
	bool is_gsi = false, in_error = false;

	mnl_attr_for_each_nested(attribute, entry) {
		if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_RES_TYPE)
			is_gsi = mnl_attr_get_u8(attribute) == TYPE_GSI;
		else if (mnl_attr_get_type(attribute) == RDMA_NLDEV_ATTR_RES_STATE)
			in_error = mnl_attr_get_u8(attribute) == IBV_QPS_ERR;
	}
	search->found |= is_gsi;
	search->failed |= is_gsi && in_error;
}

static int take_queue_pairs(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *table, *entry;
	struct search *search = data;

	mnl_attr_for_each(table, message, 0)
		if (mnl_attr_get_type(table) == RDMA_NLDEV_ATTR_RES_QP)
			mnl_attr_for_each_nested(entry, table)
				take_queue_pair(entry, search);
	return search->found ? MNL_CB_STOP : MNL_CB_OK;
}

/*
 * Asks the kernel for a list with the RDMA netlink @command, and passes each entry to @take. Each
 * list has its own socket, so that the search can stop before the list ends.
 */
static bool dump(u16 command, mnl_cb_t take, struct search *search)
{
	struct mnl_socket *channel = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC);
	static char buffer[DUMP_ROOM];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	int result;

	if (!channel)
		return false;
	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (command == RDMA_NLDEV_CMD_RES_QP_GET) {
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, search->index);
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, search->port);
	}
	search->found = false;
	result = mnl_socket_sendto(channel, request, request->nlmsg_len);
	for (int left = MOST_READS; result > 0 && left; left--) {
		result = mnl_socket_recvfrom(channel, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run(buffer, result, 0, 0, take, search);
	}
	mnl_socket_close(channel);
	return search->found;
}

/*
 * Returns whether the port's management queue pair is in error. Returns false if the port has none,
 * or its state cannot be read.
 */
bool gsi_has_failed(const char *device, u32 port)
{
	struct search search = { device, port };

	return dump(RDMA_NLDEV_CMD_GET, take_device, &search) &&
	       dump(RDMA_NLDEV_CMD_RES_QP_GET, take_queue_pairs, &search) && search.failed;
}
