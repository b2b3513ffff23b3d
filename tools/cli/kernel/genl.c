// SPDX-License-Identifier: GPL-2.0
#include <linux/genetlink.h>

#include <uapi/nfsrdma/netlink.h>

#include "genl.h"

/*
 * Opens a generic netlink socket. Like the other functions here, it returns false with errno set if
 * it fails.
 */
bool genl_open(struct genl *genl)
{
	int yes = 1;

	*genl = (struct genl){ mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC), GENL_ID_CTRL };
	return genl->socket &&
	       !mnl_socket_setsockopt(genl->socket, NETLINK_CAP_ACK, &yes, sizeof(yes));
}

/*
 * Starts a message in @buffer, which must be zeroed and have room for the attributes that follow.
 */
struct nlmsghdr *genl_begin(const struct genl *genl, void *buffer, u8 command)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = genl->family;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	header->cmd = command;
	header->version = NFSRDMA_GENL_VERSION;
	return message;
}

static bool exchange(const struct genl *genl, const struct nlmsghdr *message, mnl_cb_t take,
		     void *data)
{
	int result = mnl_socket_sendto(genl->socket, message, message->nlmsg_len);
	char answer[8192];

	/* The kernel sends at most two messages: an answer, and then the acknowledgement. */
	for (int left = 2; result > 0 && left; left--) {
		result = mnl_socket_recvfrom(genl->socket, answer, sizeof(answer));
		if (result > 0)
			result = mnl_cb_run(answer, result, 0, 0, take, data);
	}
	return !result;
}

static int take_family(const struct nlmsghdr *message, void *genl)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, sizeof(struct genlmsghdr))
		if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
			((struct genl *)genl)->family = mnl_attr_get_u16(attribute);
	return MNL_CB_OK;
}

/*
 * Looks @family up, which must be done once after genl_open(). The kernel loads the module that has
 * it, if need be.
 */
bool genl_find(struct genl *genl, const char *family)
{
	char buffer[128] = {};
	struct nlmsghdr *message = genl_begin(genl, buffer, CTRL_CMD_GETFAMILY);

	mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, family);
	return exchange(genl, message, take_family, genl);
}

bool genl_send(const struct genl *genl, const struct nlmsghdr *message)
{
	return exchange(genl, message, NULL, NULL);
}
