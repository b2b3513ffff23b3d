// SPDX-License-Identifier: GPL-2.0
/* The rules that the kernel has: /proc lists them, and generic netlink adds or deletes one. */
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

#include "kernel/genl.h"
#include "rule.h"

/* This many bytes are enough for the attributes of any rule. */
#define RULE_ROOM	512
#define LOCK_FILE	"/run/nfsrdma-path.lock"

static struct genl genl;

/*
 * Looks up the name of the rule's server, so that the rule also holds for mounts by address. If the
 * lookup fails, the rule still matches mounts by that name.
 */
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

static enum nfsrdma_rule_use use_in(const struct record *record)
{
	static const char *const words[] = NFSRDMA_RULE_USE_WORDS;
	size_t use = ARRAY_SIZE(words) - 1;

	while (use && !streq(record_text(record, USE), words[use]))
		use--;
	return use;
}

void rules_of_kernel(struct rules *rules, const struct snapshot *snapshot)
{
	rules->count = 0;
	for_each_record(record, snapshot, RULE_RECORD) {
		struct rule *rule = &rules->all[rules->count];

		if (rules->count == NFSRDMA_MAX_RULES)
			break;
		*rule = (struct rule){
			.use = use_in(record),
			.id = record_number(record, ID),
			.of_mount = streq(record_text(record, ORIGIN), "mount"),
			.traffic_class = record_number(record, TRAFFIC_CLASS),
			.server = address_in(record, SERVER),
			.peer = address_in(record, PEER),
			.source = address_in(record, LOCAL),
		};
		if (!streq(record_text(record, NAME), "-"))
			snprintf(rule->name, sizeof(rule->name), "%s", record_text(record, NAME));
		snprintf(rule->interface, sizeof(rule->interface), "%s",
			 record->values[INTERFACE] ?: "");
		rules->count++;
	}
}

/* Returns whether a rule of the file is among the kernel's. This looks no name up. */
bool rule_is_in_force(const struct rule *rule, const struct rules *in_force)
{
	for (const struct rule *each = in_force->all; each < in_force->all + in_force->count; each++)
		if (rule_repeats(rule, each))
			return true;
	return false;
}

/* Returns whether @path belongs to a mount of the rule's server. */
bool rule_is_for_path(const struct rule *rule, const struct record *path)
{
	union address server = address_in(path, SERVER);

	return same_host(&server, &rule->server) ||
	       !strcasecmp(record_text(path, NAME), rule->name);
}

bool rule_names_path(const struct rule *rule, const struct record *path)
{
	union address peer = address_in(path, PEER), source = address_in(path, LOCAL);

	return rule_is_for_path(rule, path) && same_host(&peer, &rule->peer) &&
	       (!rule->source.any.sa_family || same_host(&source, &rule->source)) &&
	       (!*rule->interface || host_has_address(&source, rule->interface));
}

bool rule_is_in_use(const struct rule *rule, const struct snapshot *snapshot)
{
	for_each_record(path, snapshot, PATH_RECORD)
		if (rule_is_for_path(rule, path))
			return true;
	return false;
}

/*
 * Opens the netlink socket through which rules are changed. The kernel loads the client's module if
 * need be, and that applies the rules of paths.conf.
 */
bool rules_connect(struct objection *objection)
{
	int room = RULE_ROOM;

	if (genl.socket)
		mnl_socket_close(genl.socket);
	if (!genl_open(&genl))
		return object(objection, "cannot open a netlink socket: %m");
	/* Forcing the buffer's size needs the same privilege as changing the rules. */
	if (setsockopt(mnl_socket_get_fd(genl.socket), SOL_SOCKET, SO_SNDBUFFORCE, &room,
		       sizeof(room)))
		return object(objection, "only root can change paths");

	return genl_find(&genl, NFSRDMA_GENL_NAME) ||
	       object(objection,
		      "the loaded client knows no paths, or none loads; see 'nfsrdma doctor'");
}

/*
 * Keeps other commands from changing the rules, until the returned descriptor is closed. Returns -1
 * and sets @objection if it fails. Call it only after rules_connect(), since loading the module
 * runs a command that takes this lock too.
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
		mnl_attr_put(message, type,
			     address->any.sa_family == AF_INET ? sizeof(address->v4) :
								 sizeof(address->v6),
			     address);
}

static bool send_change(struct nlmsghdr *message, struct objection *objection)
{
	if (genl_send(&genl, message))
		return true;
	if (errno == EOPNOTSUPP)
		return object(objection, "the loaded client is older than this command; "
			      "'nfsrdma switch' loads the installed one");
	return object(objection, errno == EPERM ? "only root can change paths" :
						  "the kernel refused a rule: %m");
}

static bool add_rule(const struct rule *rule, struct objection *objection)
{
	char buffer[RULE_ROOM] = {};
	struct nlmsghdr *message = genl_begin(&genl, buffer, NFSRDMA_CMD_ADD_RULE);

	mnl_attr_put_u8(message, NFSRDMA_RULE_A_USE, rule->use);
	if (rule->use == NFSRDMA_RULE_CLASS)
		mnl_attr_put_u8(message, NFSRDMA_RULE_A_CLASS, rule->traffic_class);
	if (rule->of_mount)
		mnl_attr_put(message, NFSRDMA_RULE_A_OF_MOUNT, 0, "");
	if (*rule->name)
		mnl_attr_put_strz(message, NFSRDMA_RULE_A_NAME, rule->name);
	if (*rule->interface)
		mnl_attr_put_strz(message, NFSRDMA_RULE_A_INTERFACE, rule->interface);
	put_address(message, NFSRDMA_RULE_A_SERVER, &rule->server);
	put_address(message, NFSRDMA_RULE_A_ADDRESS, &rule->peer);
	put_address(message, NFSRDMA_RULE_A_SOURCE, &rule->source);
	return send_change(message, objection);
}

static bool delete_rule(const struct rule *rule, struct objection *objection)
{
	char buffer[RULE_ROOM] = {};
	struct nlmsghdr *message = genl_begin(&genl, buffer, NFSRDMA_CMD_DELETE_RULE);

	mnl_attr_put_u64(message, NFSRDMA_RULE_A_ID, rule->id);
	return send_change(message, objection);
}

static bool is_among(const struct rule *rule, const struct rules *rules)
{
	for (const struct rule *each = rules->all; each < rules->all + rules->count; each++)
		if (rule_repeats(rule, each) && rule->of_mount == each->of_mount &&
		    streq(rule->name, each->name) && same_host(&rule->server, &each->server))
			return true;
	return false;
}

/* Calls @send, which adds or deletes a rule, for each of @rules that is not among the @others. */
static bool send_each(bool (*send)(const struct rule *, struct objection *),
		      const struct rules *rules, const struct rules *others,
		      struct objection *objection)
{
	for (const struct rule *rule = rules->all; rule < rules->all + rules->count; rule++)
		if (!is_among(rule, others) && !send(rule, objection))
			return false;
	return true;
}

/*
 * Makes @rules the kernel's rules, by sending how they differ from those in @snapshot. New rules go
 * first if there is room, so that a path which stays is never without its rule. Call it after
 * rules_connect() and rules_lock().
 */
bool rules_send(const struct rules *rules, const struct snapshot *snapshot,
		struct objection *objection)
{
	static struct rules old;

	rules_of_kernel(&old, snapshot);
	if (old.count + rules->count > NFSRDMA_MAX_RULES)
		return send_each(delete_rule, &old, rules, objection) &&
		       send_each(add_rule, rules, &old, objection);
	return send_each(add_rule, rules, &old, objection) &&
	       send_each(delete_rule, &old, rules, objection);
}
