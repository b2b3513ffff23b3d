// SPDX-License-Identifier: GPL-2.0
/* nfsrdma path: lists each server's paths, and changes the rules for them. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "kernel/paths.h"
#include "rules/rule.h"
#include "status.h"
#include "util/json.h"

struct options {
	/* These are the words of the command line, from the verb, such as "add", onwards. */
	char **words;
	size_t word_count;
	const char *file;
	const char *config;
	bool json;
	bool temporary;
	bool dry_run;
};

/* This is static, as it is too large for a stack. */
static struct rules rules;

static void list_as_json(const struct paths *paths, const struct snapshot *snapshot)
{
	json_open(NULL, '{');
	json_open("servers", '[');
	for_each_server(server, paths) {
		json_open(NULL, '{');
		json_text("server", server->server);
		json_number("down", server->down);
		json_number("working", server->working);
		json_open("paths", '[');
		for_each_path(path, server)
			print_json_path(server, path);
		json_close(']');
		json_close('}');
	}
	json_close(']');
	json_open("rules", '[');
	for_each_record(rule, snapshot, RULE_RECORD) {
		json_open(NULL, '{');
		print_json_fields(rule);
		json_close('}');
	}
	json_close(']');
	json_close('}');
}

static void list_as_text(const struct paths *paths, const struct snapshot *snapshot)
{
	if (!paths->count)
		puts("No mount over RDMA, and so no path");
	for_each_server(server, paths) {
		if (server != paths->servers)
			putchar('\n');
		print_server_paths(server);
	}
	if (snapshot->of[RULE_RECORD].count)
		puts("\nRules");
	rules_of_kernel(&rules, snapshot);
	for (const struct rule *rule = rules.all; rule < rules.all + rules.count; rule++) {
		fputs("  ", stdout);
		rule_print_words(stdout, rule);
		puts(rule->of_mount ? "  # from a mount option" : "");
	}
}

static enum exit_code list(const struct options *options)
{
	struct snapshot snapshot;
	struct paths paths;

	snapshot_take(&snapshot, options->file);
	paths_sum(&paths, &snapshot);
	if (options->json)
		list_as_json(&paths, &snapshot);
	else
		list_as_text(&paths, &snapshot);
	paths_free(&paths);
	snapshot_free(&snapshot);
	return EXIT_GOOD;
}

static void read_file(const char *file)
{
	struct objection objection;

	if (!rules_read(&rules, file, &objection))
		die(EXIT_USAGE, "%s; nothing was changed", objection.text);
}

/* Takes the lock on the kernel's rules. No other command can change them until this one ends. */
static void take_rules(void)
{
	struct objection objection;

	if (!rules_connect(&objection) || rules_lock(&objection) < 0)
		die(EXIT_UNKNOWN, "%s", objection.text);
}

/*
 * Adds the rules that mount options have made to those of the file, as far as there is room, so
 * that loading the file does not remove them.
 */
static void keep_rules_of_mounts(const struct snapshot *snapshot)
{
	static struct rules old;
	struct objection no_room;

	rules_of_kernel(&old, snapshot);
	for (const struct rule *rule = old.all; rule < old.all + old.count; rule++)
		if (rule->of_mount && rule_is_in_use(rule, snapshot))
			rules_add(&rules, rule, &no_room);
}

static enum exit_code load(const struct options *options, const char *file)
{
	struct objection objection;
	struct snapshot snapshot;

	if (options->word_count > 1)
		die(EXIT_USAGE, "unexpected argument '%s'; give another file with --config",
		    options->words[1]);
	if (options->config && access(file, F_OK))
		die(EXIT_USAGE, "cannot read %s: %m", file);
	read_file(file);
	if (options->dry_run) {
		for (size_t i = 0; i < rules.count; i++)
			rule_print(stdout, &rules.all[i]);
		return EXIT_GOOD;
	}
	take_rules();
	for (size_t i = 0; i < rules.count; i++)
		rule_resolve(&rules.all[i]);
	snapshot_take(&snapshot, NULL);
	keep_rules_of_mounts(&snapshot);
	if (!rules_send(&rules, &snapshot, &objection))
		die(EXIT_UNKNOWN, "%s", objection.text);
	snapshot_free(&snapshot);
	return EXIT_GOOD;
}

/*
 * Returns @word as a numeric address. The command line may give a host name, but the file holds
 * only addresses.
 */
static char *numeric(char *word, const char *complaint)
{
	union address address;
	const char *why;

	if (word[strspn(word, NFSRDMA_NAME_CHARACTERS)] || !word[strspn(word, "0123456789.-")])
		return word;
	why = address_resolve(&address, word, 0);
	if (why)
		die(EXIT_USAGE, "%s %s: %s", word, complaint, why);
	return need(strdup(format_host(&address).text));
}

/*
 * Returns whether a rule names @interface. Such a name is accepted even if the interface has gone,
 * so that the rule can be removed.
 */
static bool is_in_a_rule(const char *interface)
{
	struct snapshot snapshot;
	bool found = false;

	snapshot_try(&snapshot, NULL);
	for_each_record(rule, &snapshot, RULE_RECORD)
		found |= streq(record_text(rule, INTERFACE), interface);
	snapshot_free(&snapshot);
	return found;
}

static struct rule parse_change(const struct options *options)
{
	char **words = options->words;
	struct objection objection;
	struct rule rule;

	if (options->word_count == 5 && streq(words[3], "from") && !if_nametoindex(words[4]) &&
	    !is_in_a_rule(words[4]))
		words[4] = numeric(words[4], "is no interface of this host, and has no address");
	if (options->word_count >= 3 &&
	    (streq(*words, "add") || streq(*words, "del") || streq(*words, "standby")))
		words[2] = numeric(words[2], "has no address");
	if (!rule_parse(&rule, words, options->word_count, &objection))
		die(EXIT_USAGE, "%s", objection.text);
	rule_resolve(&rule);
	if (rule.use != NFSRDMA_RULE_AVOID && rule.traffic_class != CLASS_OF_HOST &&
	    !rule.server.any.sa_family)
		die(EXIT_USAGE, "the server %s has no address; give the one that you mount",
		    rule.name);
	return rule;
}

/* Returns whether some mount has a path that @rule names, and that has this @origin. */
static bool has_path(const struct snapshot *snapshot, const struct rule *rule, const char *origin)
{
	for_each_record(path, snapshot, PATH_RECORD)
		if (strstr(record_text(path, ORIGIN), origin) && rule_names_path(rule, path))
			return true;
	return false;
}

/* Returns whether @rule covers every path that some mount still has switched on. */
static bool names_last_path(const struct snapshot *snapshot, const struct rule *rule)
{
	for_each_record(path, snapshot, PATH_RECORD) {
		bool is_last = !record_is_switched_off(path) && rule_names_path(rule, path);

		for_each_record(other, snapshot, PATH_RECORD)
			is_last &= !streq(record_text(other, XPRT), record_text(path, XPRT)) ||
				   record_is_switched_off(other) || rule_names_path(rule, other);
		if (is_last)
			return true;
	}
	return false;
}

static bool has_standby_rule(const struct rule *change)
{
	for (const struct rule *rule = rules.all; rule < rules.all + rules.count; rule++)
		if (rule->use == NFSRDMA_RULE_STANDBY && rule_covers(change, rule))
			return true;
	return false;
}

/*
 * Applies @change to the kernel's rules. Returns whether @change must be kept as a rule, which it
 * need not be if it only cancels an earlier one. @filed says that it cancels a line of the file.
 */
static bool merge(const struct rule *change, const struct snapshot *snapshot, bool filed)
{
	bool discovered = has_path(snapshot, change, "discovered");
	bool mounted = has_path(snapshot, change, "mounted");
	bool was_standby = has_standby_rule(change);
	bool undoes = rules_undo(&rules, change) || filed;
	struct objection objection;
	bool keep;

	if (change->use == NFSRDMA_RULE_AVOID && !undoes && !discovered && !mounted &&
	    !has_path(snapshot, change, "added"))
		die(EXIT_USAGE, "there is no such path; 'nfsrdma path' lists them");
	if (change->use == NFSRDMA_RULE_CLASS)
		keep = change->traffic_class != CLASS_OF_HOST;
	else if (change->use == NFSRDMA_RULE_AVOID)
		keep = discovered || !undoes || (mounted && was_standby);
	else
		keep = change->use == NFSRDMA_RULE_STANDBY || !undoes || !(discovered || mounted);
	if (change->use == NFSRDMA_RULE_AVOID && (keep || !mounted) &&
	    names_last_path(snapshot, change))
		die(EXIT_USAGE, "that is a mount's last path; add another first, or unmount");
	if (keep && !rules_add(&rules, change, &objection))
		die(EXIT_USAGE, "%s", objection.text);
	return keep;
}

/*
 * Returns whether this runs in another network namespace than the host's. The file is then left
 * alone, or the host would get this namespace's rules after a reboot.
 */
static bool is_in_own_namespace(void)
{
	struct stat ours, first;

	return !stat("/proc/self/ns/net", &ours) && !stat("/proc/1/ns/net", &first) &&
	       ours.st_ino != first.st_ino;
}

/* Returns whether @change cancels a line of @file. Ends the command if the file has a bad line. */
static bool check_file(const char *file, const struct rule *change)
{
	struct objection objection;
	bool undoes;

	read_file(file);
	for (size_t i = 0; i < rules.count; i++)
		if (same_host(&rules.all[i].peer, &change->peer))
			rule_resolve(&rules.all[i]);
	undoes = rules_undo(&rules, change);
	if (!undoes && !rules_add(&rules, change, &objection))
		die(EXIT_USAGE, "%s: %s", file, objection.text);
	return undoes;
}

static enum exit_code change_rules(const struct options *options, const char *file)
{
	bool persist = !options->temporary && (options->config || !is_in_own_namespace());
	struct rule rule = parse_change(options);
	struct objection objection;
	struct snapshot snapshot;
	char *target, *draft = NULL;
	bool filed, keep;

	take_rules();
	/* If the file is a symbolic link, its target is replaced, so that the link stays. */
	target = realpath(file, NULL) ?: need(strdup(file));
	filed = persist && check_file(target, &rule);
	snapshot_take(&snapshot, NULL);
	rules_of_kernel(&rules, &snapshot);
	keep = merge(&rule, &snapshot, filed);

	if (persist)
		draft = rules_draft(target, &rule, keep);
	if (!rules_send(&rules, &snapshot, &objection)) {
		if (draft)
			unlink(draft);
		die(EXIT_UNKNOWN, "%s", objection.text);
	}
	if (draft && rename(draft, target))
		die(EXIT_UNKNOWN, "the change holds until a reboot, but cannot replace %s: %m",
		    file);
	if (!persist && !options->temporary)
		complain("this holds for the life of this network namespace, and is in no file");
	snapshot_free(&snapshot);
	free(target);
	free(draft);
	return EXIT_GOOD;
}

static enum exit_code run(const struct options *options)
{
	const char *verb = options->word_count ? *options->words : "list";
	const char *file = options->config ?: RULES_FILE;
	bool lists = streq(verb, "list"), loads = streq(verb, "load");

	if (!lists && (options->json || options->file))
		die(EXIT_USAGE,
		    "--json and --file are for the list of paths; a file of rules is --config");
	if ((options->dry_run && !loads) || (options->temporary && (lists || loads)) ||
	    (options->config && lists))
		die(EXIT_USAGE, "that option is not for '%s'; see 'nfsrdma path --help'", verb);
	if (lists && options->word_count > 1)
		die(EXIT_USAGE, "unexpected argument '%s'; see 'nfsrdma path --help'",
		    options->words[1]);
	if (lists)
		return list(options);
	return loads ? load(options, file) : change_rules(options, file);
}

static struct options given;

static const struct flag flags[] = {
	JSON_FLAG(&given.json),
	FILE_FLAG(&given.file),
	{ 'C', "config", "FILE", "the file of paths (default " RULES_FILE ")",
	  .text = &given.config },
	{ 'T', "temporary", NULL, "add, del: leave the file as it is", .is_set = &given.temporary },
	{ 'n', "dry-run", NULL, "load: check the file, but change nothing",
	  .is_set = &given.dry_run },
	{}
};

static enum exit_code start(char **operands)
{
	given.words = operands;
	while (operands[given.word_count])
		given.word_count++;
	return run(&given);
}

const struct command path_command = {
	.name = "path",
	.operands = " [add|del|standby SERVER ADDRESS [from SOURCE] | class SERVER CLASS | load]",
	.most_operands = UINT_MAX,
	.help = "List each server's paths, change one, set its traffic class, or apply the file",
	.flags = flags,
	.run = start,
};
