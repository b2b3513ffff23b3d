/* SPDX-License-Identifier: GPL-2.0 */
/* The operator's rules for paths, as words, as a file, and in the kernel. */
#ifndef RULE_H
#define RULE_H

#include <net/if.h>

#include <uapi/nfsrdma/netlink.h>
#include <nfsrdma/proto/tunables.h>

#include "kernel/records.h"
#include "util/address.h"

#define RULES_FOLDER	"/etc/nfsrdma"
#define RULES_FILE	RULES_FOLDER "/paths.conf"
#define RULES_FORMAT	1

#define CLASS_OF_HOST	(-1)

/*
 * A rule is "add|del|standby SERVER ADDRESS [from SOURCE]", or "class SERVER CLASS|default". An
 * address that is not given has the family zero.
 */
struct rule {
	enum nfsrdma_rule_use use;
	bool of_mount;				/* A mount option made it, and no file has it. */
	/* This is the class of a "class" rule. It is CLASS_OF_HOST for the word "default". */
	int traffic_class;
	/* This is the server's name. It is empty if SERVER is an address. */
	char name[NFSRDMA_NAME_LENGTH + 1];
	union address server, peer, source;
	/* This is empty, unless SOURCE names an interface. */
	char interface[IF_NAMESIZE];
	/* The kernel gives each rule an id. It is set only in a rule that was read from there. */
	u64 id;
};

static inline bool rule_gives_path(const struct rule *rule)
{
	return rule->use == NFSRDMA_RULE_ADD || rule->use == NFSRDMA_RULE_STANDBY;
}

struct rules {
	size_t count;
	struct rule all[NFSRDMA_MAX_RULES];
};

/* A message that says what is wrong with some words, a line or a file. */
struct objection {
	char text[1024];
};

/*
 * rule.c. None of these resolves a host name. Those that take an objection fill it and return false
 * if they fail.
 */
PRINTF(2, 3) bool object(struct objection *objection, const char *format, ...);
bool rule_parse_address(union address *address, const char *word, struct objection *objection);
bool rule_parse_server(struct rule *rule, const char *word, struct objection *objection);
bool rule_parse(struct rule *rule, char *const *words, size_t count, struct objection *objection);
bool rule_parse_line(struct rule *rule, char *line, bool *is_rule, struct objection *objection);
void rule_print_words(FILE *out, const struct rule *rule);
void rule_print(FILE *out, const struct rule *rule);
bool rule_same_server(const struct rule *a, const struct rule *b);
bool rule_covers(const struct rule *rule, const struct rule *other);
bool rule_repeats(const struct rule *rule, const struct rule *other);
bool rule_undoes(const struct rule *rule, const struct rule *earlier);
size_t rules_undo(struct rules *rules, const struct rule *rule);
bool rules_add(struct rules *rules, const struct rule *rule, struct objection *objection);

/* file.c */
bool rules_read(struct rules *rules, const char *file, struct objection *objection);
char *rules_draft(const char *file, const struct rule *change, bool keep);

/* kernel.c */
void rule_resolve(struct rule *rule);
void rules_of_kernel(struct rules *rules, const struct snapshot *snapshot);
bool rule_is_in_force(const struct rule *rule, const struct rules *in_force);
bool rule_is_for_path(const struct rule *rule, const struct record *path);
bool rule_names_path(const struct rule *rule, const struct record *path);
bool rule_is_in_use(const struct rule *rule, const struct snapshot *snapshot);
bool rules_connect(struct objection *objection);
int rules_lock(struct objection *objection);
bool rules_send(const struct rules *rules, const struct snapshot *snapshot,
		struct objection *objection);

#endif /* RULE_H */
