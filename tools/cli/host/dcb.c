// SPDX-License-Identifier: GPL-2.0
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include "dcb.h"

/* A traffic class has the DSCP above its two bits for ECN. */
#define ECN_BITS	2

static bool holds(const struct nlattr *attribute, u16 type, size_t size)
{
	return mnl_attr_get_type(attribute) == type && mnl_attr_get_payload_len(attribute) >= size;
}

static void take_applications(struct dcb *dcb, const struct nlattr *table)
{
	const struct nlattr *entry;

	mnl_attr_for_each_nested(entry, table) {
		const struct dcb_app *app = mnl_attr_get_payload(entry);

		if (holds(entry, DCB_ATTR_IEEE_APP, sizeof(*app)) &&
		    app->selector == IEEE_8021QAZ_APP_SEL_DSCP &&
		    app->protocol < ARRAY_SIZE(dcb->priorities)) {
			dcb->maps_dscp = true;
			dcb->priorities[app->protocol] = app->priority % IEEE_8021QAZ_MAX_TCS;
		}
	}
}

static void take_settings(struct dcb *dcb, const struct nlattr *settings)
{
	const struct nlattr *setting;
	struct ieee_pfc pfc;

	mnl_attr_for_each_nested(setting, settings) {
		if (holds(setting, DCB_ATTR_IEEE_APP_TABLE, 0))
			take_applications(dcb, setting);
		if (!holds(setting, DCB_ATTR_IEEE_PFC, sizeof(pfc)))
			continue;
		memcpy(&pfc, mnl_attr_get_payload(setting), sizeof(pfc));
		dcb->lossless = pfc.pfc_en;
	}
}

/* Takes the kernel's answer to DCB_CMD_IEEE_GET, as a callback of libmnl. */
int dcb_take_answer(const struct nlmsghdr *answer, void *dcb)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, answer, sizeof(struct dcbmsg))
		if (holds(attribute, DCB_ATTR_IEEE, 0))
			take_settings(dcb, attribute);
	return MNL_CB_STOP;
}

/* An interface that has no such settings has no lossless priority. */
struct dcb dcb_read(const char *interface)
{
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC);
	char buffer[8192] = {};
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct dcbmsg *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));
	struct dcb dcb = {};
	ssize_t length;

	if (!socket)
		return dcb;
	request->nlmsg_type = RTM_GETDCB;
	request->nlmsg_flags = NLM_F_REQUEST;
	header->cmd = DCB_CMD_IEEE_GET;
	mnl_attr_put_strz(request, DCB_ATTR_IFNAME, interface);
	length = mnl_socket_sendto(socket, request, request->nlmsg_len);
	if (length > 0)
		length = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));
	if (length > 0)
		mnl_cb_run(buffer, length, 0, 0, dcb_take_answer, &dcb);
	mnl_socket_close(socket);
	return dcb;
}

/* Returns the end of a sentence whose subject is the traffic class. */
struct strbuf dcb_describe(const struct dcb *dcb, u8 traffic_class)
{
	u8 priority = dcb->priorities[traffic_class >> ECN_BITS];

	if (!dcb->lossless)
		return strf("is not lossless, as no priority has flow control");
	if (!dcb->maps_dscp)
		return strf("is lossless only if its VLAN tag has a priority with flow control");
	return strf("has priority %u, which is %slossless", priority,
		    dcb->lossless & 1 << priority ? "" : "not ");
}
