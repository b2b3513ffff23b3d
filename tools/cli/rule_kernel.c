// SPDX-License-Identifier: GPL-2.0
/* The rules that the kernel has: /proc lists them, and generic netlink replaces them. */
#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

#include "rule.h"

/* More than a rule's attributes can take. */
#define RULE_ROOM	512
#define LOCK_FILE	"/run/nfsrdma-path.lock"

static struct mnl_socket *channel;
static u16 family;

/* So that it also holds for mounts by address. A name that has none yet still matches by itself. */
void rule_resolve(struct rule *rule)
{
	if (*rule->name && !rule->server.any.sa_family)
		address_resolve(&rule->server, rule->name, 0);
}

static union address address_in(const struct record *record, enum key key)
{
	union address address = {};

	if (!streq(record_text(record, key), "-"))
		address_resolve(&address, record_text(record, key), 0);
	return address;
}

void rules_of_kernel(struct rules *rules, const struct snapshot *snapshot)
{
	rules->count = 0;
	for_each_record(record, snapshot, RULE_RECORD) {
		struct rule *rule = &rules->all[rules->count];

		if (rules->count == NFSRDMA_MAX_RULES)
			break;
		*rule = (struct rule){
			.avoid = streq(record_text(record, USE), "avoid"),
			.is_class = streq(record_text(record, USE), "class"),
			.of_mount = streq(record_text(record, ORIGIN), "mount"),
			.traffic_class = record_number(record, TRAFFIC_CLASS),
			.server = address_in(record, SERVER),
			.peer = address_in(record, PEER),
			.source = address_in(record, LOCAL),
		};
		if (!streq(record_text(record, NAME), "-"))
			snprintf(rule->name, sizeof(rule->name), "%s", record_text(record, NAME));
		rules->count++;
	}
}

/* Whether @path is of a mount of the rule's server. */
bool rule_is_for_path(const struct rule *rule, const struct record *path)
{
	union address server = address_in(path, SERVER);

	return same_host(&server, &rule->server) || !strcasecmp(record_text(path, NAME), rule->name);
}

bool rule_is_in_use(const struct rule *rule, const struct snapshot *snapshot)
{
	for_each_record(path, snapshot, PATH_RECORD)
		if (rule_is_for_path(rule, path))
			return true;
	return false;
}

static struct nlmsghdr *begin(void *buffer, u16 type, u8 command)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = type;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	header->cmd = command;
	header->version = NFSRDMA_GENL_VERSION;
	return message;
}

/* Returns false with errno set. */
static bool exchange(const struct nlmsghdr *message, mnl_cb_t take)
{
	char answer[8192];
	int result = mnl_socket_sendto(channel, message, message->nlmsg_len);

	/* At most an answer, and then the acknowledgement. */
	for (int left = 2; result > 0 && left; left--) {
		result = mnl_socket_recvfrom(channel, answer, sizeof(answer));
		if (result > 0)
			result = mnl_cb_run(answer, result, 0, 0, take, NULL);
	}
	return !result;
}

static int take_family(const struct nlmsghdr *message, void *unused)
{
	const struct nlattr *attribute;

	(void)unused;
	mnl_attr_for_each(attribute, message, sizeof(struct genlmsghdr))
		if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
			family = mnl_attr_get_u16(attribute);
	return MNL_CB_OK;
}

/* This loads the client's module if need be, and with it the rules of the file. */
bool rules_connect(struct objection *objection)
{
	int room = NFSRDMA_MAX_RULES * RULE_ROOM, yes = 1;
	char buffer[RULE_ROOM] = {};
	struct nlmsghdr *message = begin(buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);

	if (channel)
		mnl_socket_close(channel);
	channel = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	if (!channel || mnl_socket_setsockopt(channel, NETLINK_CAP_ACK, &yes, sizeof(yes)))
		return object(objection, "cannot open a netlink socket: %m");
	/* This takes the same privilege as a change of the rules. */
	if (setsockopt(mnl_socket_get_fd(channel), SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room)))
		return object(objection, "only root can change paths");

	mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, NFSRDMA_GENL_NAME);
	return exchange(message, take_family) ||
	       object(objection, "the loaded client knows no paths, or none loads; see 'nfsrdma doctor'");
}

/*
 * Keeps other commands from changing the rules, until the descriptor is closed. Returns -1 with an
 * objection. Take it only after rules_connect(), whose load of the module runs a command that does.
 */
int rules_lock(struct objection *objection)
{
	int fd = open(LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0 && !flock(fd, LOCK_EX))
		return fd;
	object(objection, "cannot lock " LOCK_FILE ": %m");
	if (fd >= 0)
		close(fd);
	return -1;
}

static void put_address(struct nlmsghdr *message, u16 type, const union address *address)
{
	if (address->any.sa_family)
		mnl_attr_put(message, type, address->any.sa_family == AF_INET ? sizeof(address->v4) :
										sizeof(address->v6),
			     address);
}

/* After rules_connect(). The kernel takes all of them, or none. */
bool rules_send(const struct rules *rules, struct objection *objection)
{
	void *buffer = need(calloc(rules->count + 1, RULE_ROOM));
	struct nlmsghdr *message = begin(buffer, family, NFSRDMA_CMD_SET_RULES);
	bool taken;

	for (const struct rule *rule = rules->all; rule < rules->all + rules->count; rule++) {
		struct nlattr *nest = mnl_attr_nest_start(message, NFSRDMA_A_RULE);

		if (rule->avoid)
			mnl_attr_put(message, NFSRDMA_RULE_A_AVOID, 0, "");
		if (rule->is_class)
			mnl_attr_put_u8(message, NFSRDMA_RULE_A_CLASS, rule->traffic_class);
		if (rule->of_mount)
			mnl_attr_put(message, NFSRDMA_RULE_A_OF_MOUNT, 0, "");
		if (*rule->name)
			mnl_attr_put_strz(message, NFSRDMA_RULE_A_NAME, rule->name);
		put_address(message, NFSRDMA_RULE_A_SERVER, &rule->server);
		put_address(message, NFSRDMA_RULE_A_ADDRESS, &rule->peer);
		put_address(message, NFSRDMA_RULE_A_SOURCE, &rule->source);
		mnl_attr_nest_end(message, nest);
	}
	taken = exchange(message, NULL) ||
		object(objection, errno == EPERM ? "only root can change paths" :
						   "the kernel refused the rules: %m");
	free(buffer);
	return taken;
}
