// SPDX-License-Identifier: GPL-2.0
/* The syntax of a rule, which is the same on the command line and in the file, and its meaning. */
#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

#include "rule.h"

#define SYNTAX		"add|del|standby SERVER ADDRESS [from SOURCE]"
#define CLASS_SYNTAX	"class SERVER CLASS|default"
#define BLANKS		" \t\r\n"
#define MAX_WORDS	8

static const char *const verbs[NFSRDMA_RULE_USE_COUNT] = {
	[NFSRDMA_RULE_ADD] = "add", [NFSRDMA_RULE_AVOID] = "del", [NFSRDMA_RULE_CLASS] = "class",
	[NFSRDMA_RULE_STANDBY] = "standby",
};

bool object(struct objection *objection, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(objection->text, sizeof(objection->text), format, arguments);
	va_end(arguments);
	return false;
}

static bool is_word(const char *text, const char *word)
{
	return !strcasecmp(text, word);
}

static bool parse_ipv6(struct sockaddr_in6 *address, char *text)
{
	char *interface = strchr(text, '%');
	u64 index;

	if (interface)
		*interface++ = 0;
	if (inet_pton(AF_INET6, text, &address->sin6_addr) != 1)
		return false;
	address->sin6_family = AF_INET6;
	if (interface && IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr))
		address->sin6_scope_id = parse_number(interface, &index) && index <= INT32_MAX ?
					 index : if_nametoindex(interface);
	return !interface || IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr);
}

/* Parses @word as a numeric address. An IPv6 address may have brackets or not. */
static bool parse_numeric(union address *address, const char *word)
{
	size_t length = strlen(word);
	bool bracketed = length > 2 && *word == '[' && word[length - 1] == ']';
	struct strbuf text = strf("%.*s", (int)length - 2 * bracketed, word + bracketed);

	*address = (union address){};
	if (length >= sizeof(text.text))
		return false;
	if (inet_pton(AF_INET, word, &address->v4.sin_addr) != 1)
		return parse_ipv6(&address->v6, text.text);
	address->v4.sin_family = AF_INET;
	return true;
}

static bool is_of_one_host(const union address *address)
{
	const struct in6_addr *ipv6 = &address->v6.sin6_addr;
	u32 ipv4 = ntohl(address->v4.sin_addr.s_addr);

	if (address->any.sa_family == AF_INET)
		return ipv4 && !IN_MULTICAST(ipv4) && ipv4 != INADDR_BROADCAST;
	return !IN6_IS_ADDR_UNSPECIFIED(ipv6) && !IN6_IS_ADDR_MULTICAST(ipv6) &&
	       !IN6_IS_ADDR_V4MAPPED(ipv6);
}

bool rule_parse_address(union address *address, const char *word, struct objection *objection)
{
	if (!parse_numeric(address, word))
		return object(objection, "'%s' is not an IPv4 or IPv6 address%s", word,
			      strchr(word, '/') ? "; leave out the '/' and what follows" :
			      strpbrk(word, ",-") ? "; give each path a line of its own" : "");
	if (!is_of_one_host(address))
		return object(objection, "'%s' is not the address of one host", word);
	if (address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr) &&
	    !address->v6.sin6_scope_id)
		return object(objection,
			      "'%s' is link-local, so it needs %%INTERFACE, which must exist",
			      word);
	return true;
}

bool rule_parse_server(struct rule *rule, const char *word, struct objection *objection)
{
	if (strstr(word, ":/"))
		return object(objection, "give the server alone, without its export: '%s'", word);
	if (strchr(word, ':') || !word[strspn(word, "0123456789./")])
		return rule_parse_address(&rule->server, word, objection);
	if (word[strspn(word, NFSRDMA_NAME_CHARACTERS)] || !isalnum((u8)*word) ||
	    strlen(word) >= sizeof(rule->name))
		return object(objection, "'%s' is neither a host name nor an address", word);
	strcpy(rule->name, word);
	return true;
}

static bool parse_class(struct rule *rule, char *const *words, size_t count,
			struct objection *objection)
{
	u64 number;

	rule->traffic_class = CLASS_OF_HOST;
	if (count < 3)
		return object(objection, "%s is missing; write " CLASS_SYNTAX,
			      count == 1 ? "SERVER" : "CLASS");
	if (count > 3)
		return object(objection, "'%s' is one word too many; write " CLASS_SYNTAX,
			      words[3]);
	if (parse_number(words[2], &number) && number <= NFSRDMA_TRAFFIC_CLASS_MAX)
		rule->traffic_class = number;
	else if (!is_word(words[2], "default"))
		return object(objection,
			      "'%s' is no class; give the ToS byte in decimal, from 0 to %u",
			      words[2], NFSRDMA_TRAFFIC_CLASS_MAX);
	return rule_parse_server(rule, words[1], objection);
}

/*
 * Parses the word after "from" in a rule. A word that begins with a letter is an interface's name,
 * unless it is an IPv6 address.
 */
static bool parse_source(struct rule *rule, const char *word, struct objection *objection)
{
	if (!isalpha((u8)*word) || strchr(word, ':'))
		return rule_parse_address(&rule->source, word, objection);
	if (word[strspn(word, NFSRDMA_NAME_CHARACTERS)] || strlen(word) >= sizeof(rule->interface))
		return object(objection, "'%s' is neither an address nor an interface's name",
			      word);
	strcpy(rule->interface, word);
	return true;
}

bool rule_parse(struct rule *rule, char *const *words, size_t count, struct objection *objection)
{
	*rule = (struct rule){};
	while (rule->use < ARRAY_SIZE(verbs) && !(count && is_word(*words, verbs[rule->use])))
		rule->use++;
	if (rule->use == NFSRDMA_RULE_CLASS)
		return parse_class(rule, words, count, objection);
	if (rule->use == ARRAY_SIZE(verbs))
		return object(objection,
			      "'%s' is neither add nor del, standby or class; write " SYNTAX
			      ", or " CLASS_SYNTAX,
			      count ? *words : "");
	if (count < 3)
		return object(objection, "%s is missing; write " SYNTAX,
			      count == 1 ? "SERVER" : "ADDRESS");
	if (count > 3 && !is_word(words[3], "from"))
		return object(objection, "'%s' stands where 'from' should; write " SYNTAX,
			      words[3]);
	if (count == 4)
		return object(objection, "SOURCE is missing; write " SYNTAX);
	if (count > 5)
		return object(objection, "'%s' is one word too many; write " SYNTAX, words[5]);

	if (!rule_parse_server(rule, words[1], objection) ||
	    !rule_parse_address(&rule->peer, words[2], objection) ||
	    (count == 5 && !parse_source(rule, words[4], objection)))
		return false;
	if (rule->source.any.sa_family && rule->source.any.sa_family != rule->peer.any.sa_family)
		return object(objection, "of %s and %s, one is IPv4 and one is IPv6", words[2],
			      words[4]);
	return true;
}

static bool parse_format(char *const *words, size_t count, struct objection *objection)
{
	u64 version;

	if (count != 2 || !parse_number(words[1], &version) || !version)
		return object(objection, "write 'format %d'", RULES_FORMAT);
	return version == RULES_FORMAT ||
	       object(objection, "format %s needs a newer nfsrdma", words[1]);
}

/*
 * Replaces each occurrence of @bytes with spaces. Pasted text can hold invisible characters, such
 * as a no-break space.
 */
static void blank_out(char *line, const char *bytes)
{
	for (char *at; (at = strstr(line, bytes));)
		memset(at, ' ', strlen(bytes));
}

/*
 * Parses @line, which it modifies. The line may begin with the command's own words, "nfsrdma path".
 */
bool rule_parse_line(struct rule *rule, char *line, bool *is_rule, struct objection *objection)
{
	char *all[MAX_WORDS], **words = all, *rest;
	size_t count = 0;

	*is_rule = false;
	if (strchr(line, '\r') && strchr(line, '\r')[strspn(strchr(line, '\r'), BLANKS)])
		return object(objection, "a line ends in CR alone, not in LF");
	line[strcspn(line, "#")] = 0;
	blank_out(line, "\xef\xbb\xbf");
	blank_out(line, "\xc2\xa0");
	while (count < MAX_WORDS && (all[count] = strtok_r(count ? NULL : line, BLANKS, &rest)))
		count++;
	if (!count)
		return true;
	if (is_word(*words, "format"))
		return parse_format(words, count, objection);

	words += count > 1 && is_word(*words, "nfsrdma");
	words += is_word(*words, "path");
	*is_rule = true;
	return rule_parse(rule, words, all + count - words, objection);
}

void rule_print_words(FILE *out, const struct rule *rule)
{
	fprintf(out, "%s %s ", verbs[rule->use],
		*rule->name ? rule->name : format_host(&rule->server).text);
	if (rule->use != NFSRDMA_RULE_CLASS)
		fputs(format_host(&rule->peer).text, out);
	else if (rule->traffic_class == CLASS_OF_HOST)
		fputs("default", out);
	else
		fprintf(out, "%d", rule->traffic_class);
	if (rule->source.any.sa_family)
		fprintf(out, " from %s", format_host(&rule->source).text);
	if (*rule->interface)
		fprintf(out, " from %s", rule->interface);
}

void rule_print(FILE *out, const struct rule *rule)
{
	rule_print_words(out, rule);
	fputc('\n', out);
}

bool rule_same_server(const struct rule *a, const struct rule *b)
{
	return (*a->name && is_word(a->name, b->name)) ||
	       (a->server.any.sa_family && same_host(&a->server, &b->server));
}

/*
 * Returns whether @rule names every path that @other does. A rule without a source names the paths
 * from all sources.
 */
bool rule_covers(const struct rule *rule, const struct rule *other)
{
	return rule_same_server(rule, other) && same_host(&rule->peer, &other->peer) &&
	       (!rule->source.any.sa_family || same_host(&rule->source, &other->source)) &&
	       (!*rule->interface || streq(rule->interface, other->interface));
}

bool rule_repeats(const struct rule *rule, const struct rule *other)
{
	return rule->use == other->use && rule->traffic_class == other->traffic_class &&
	       rule_covers(rule, other) && rule_covers(other, rule);
}

/*
 * Returns whether @rule cancels an @earlier one. It also cancels a wider del or standby, which
 * would otherwise override it. A class cancels the server's earlier class.
 */
bool rule_undoes(const struct rule *rule, const struct rule *earlier)
{
	if (rule->use == NFSRDMA_RULE_CLASS || earlier->use == NFSRDMA_RULE_CLASS)
		return rule_covers(rule, earlier) && rule->traffic_class != earlier->traffic_class;
	return rule->use != earlier->use &&
	       (rule_covers(rule, earlier) || (rule->use != NFSRDMA_RULE_AVOID &&
					       earlier->use != NFSRDMA_RULE_ADD &&
					       rule_covers(earlier, rule)));
}

/* Removes the rules that @rule undoes, and returns how many. */
size_t rules_undo(struct rules *rules, const struct rule *rule)
{
	size_t before = rules->count;

	rules->count = 0;
	for (size_t i = 0; i < before; i++)
		if (!rule_undoes(rule, &rules->all[i]))
			rules->all[rules->count++] = rules->all[i];
	return before - rules->count;
}

/* Adds @rule, unless it is there already or only restores a server's default class. */
bool rules_add(struct rules *rules, const struct rule *rule, struct objection *objection)
{
	size_t added = 0;

	if (rule->traffic_class == CLASS_OF_HOST)
		return true;
	for (struct rule *each = rules->all; each < rules->all + rules->count; each++) {
		if (rule_repeats(each, rule)) {
			each->of_mount &= rule->of_mount;
			return true;
		}
		added += rule_gives_path(each) && rule_same_server(each, rule);
	}
	/* One place is left for the mounted address, which is a path too. */
	if (rule_gives_path(rule) && added == NFSRDMA_MAX_PATHS - 1)
		return object(objection, "a server can have at most %u paths", NFSRDMA_MAX_PATHS);
	if (rules->count == NFSRDMA_MAX_RULES)
		return object(objection, "there can be at most %u rules", NFSRDMA_MAX_RULES);
	rules->all[rules->count++] = *rule;
	return true;
}
