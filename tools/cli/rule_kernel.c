// SPDX-License-Identifier: GPL-2.0
/* The rules that the kernel has: /proc lists them, and generic netlink replaces them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

#include "genl.h"
#include "rule.h"

/* More than a rule's attributes can take. */
#define RULE_ROOM	512
#define LOCK_FILE	"/run/nfsrdma-path.lock"

static struct genl genl;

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

/* This loads the client's module if need be, and with it the rules of the file. */
bool rules_connect(struct objection *objection)
{
	int room = NFSRDMA_MAX_RULES * RULE_ROOM;

	if (genl.socket)
		mnl_socket_close(genl.socket);
	if (!genl_open(&genl))
		return object(objection, "cannot open a netlink socket: %m");
	/* This takes the same privilege as a change of the rules. */
	if (setsockopt(mnl_socket_get_fd(genl.socket), SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof(room)))
		return object(objection, "only root can change paths");

	return genl_find(&genl, NFSRDMA_GENL_NAME) ||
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
	struct nlmsghdr *message = genl_begin(&genl, buffer, NFSRDMA_CMD_SET_RULES);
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
	taken = genl_send(&genl, message) ||
		object(objection, errno == EPERM ? "only root can change paths" :
						   "the kernel refused the rules: %m");
	free(buffer);
	return taken;
}
