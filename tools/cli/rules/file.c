// SPDX-License-Identifier: GPL-2.0
/* The file that keeps the rules over a reboot. People edit it too, so their lines are kept. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "rule.h"

#define MAX_LINE	4096
#define MAX_LINES	100000

#define HEADING \
	"# Paths for NFS over RDMA. After editing, run 'nfsrdma path load'.\n" \
	"#   add|del|standby SERVER ADDRESS [from SOURCE], or class SERVER CLASS\n" \
	"format %d\n"

struct line {
	char text[MAX_LINE];	/* The line as it is in the file. */
	bool is_rule;
	struct rule rule;
};

/*
 * Reads and parses the next line. Returns false at the end of the file, or with @objection set for
 * a bad line.
 */
static bool next_line(struct line *line, FILE *stream, struct objection *objection)
{
	char words[MAX_LINE];
	size_t length = 0;
	int byte = 0;

	while (byte != '\n' && (byte = getc(stream)) != EOF) {
		if (!byte)
			return object(objection,
				      "this is not ASCII or UTF-8 text; it may be UTF-16");
		if (length == MAX_LINE - 1)
			return object(objection, "the line is longer than %d bytes", MAX_LINE - 1);
		line->text[length++] = byte;
	}
	line->text[length] = 0;
	if (ferror(stream))
		return object(objection, "%m");
	return length &&
	       rule_parse_line(&line->rule, strcpy(words, line->text), &line->is_rule, objection);
}

/*
 * Reads the rules of @file, which may be missing. A later line undoes an earlier one, as a later
 * command would.
 */
bool rules_read(struct rules *rules, const char *file, struct objection *objection)
{
	FILE *stream = fopen(file, "re");
	struct objection cause = {};
	size_t number = 1;
	struct line line;

	rules->count = 0;
	if (!stream)
		return errno == ENOENT || object(objection, "cannot read %s: %m", file);
	for (; next_line(&line, stream, &cause); number++) {
		if (number > MAX_LINES)
			object(&cause, "the file has more than %d lines", MAX_LINES);
		if (line.is_rule && !*cause.text) {
			rules_undo(rules, &line.rule);
			rules_add(rules, &line.rule, &cause);
		}
		if (*cause.text)
			break;
	}
	fclose(stream);
	return !*cause.text || object(objection, "%s:%zu: %s", file, number, cause.text);
}

/*
 * Copies the lines that @change does not undo. Returns whether one of them says the same as
 * @change.
 */
static bool copy_lines(FILE *out, FILE *in, const struct rule *change, const char *file)
{
	struct objection objection = {};
	bool present = false;
	struct line line;

	while (next_line(&line, in, &objection)) {
		if (line.is_rule && same_host(&line.rule.peer, &change->peer))
			rule_resolve(&line.rule);
		if (line.is_rule && rule_undoes(change, &line.rule))
			continue;
		present |= line.is_rule && rule_repeats(change, &line.rule);
		fprintf(out, "%s%s", line.text, strchr(line.text, '\n') ? "" : "\n");
	}
	if (*objection.text)
		die(EXIT_UNKNOWN, "%s has changed meanwhile: %s", file, objection.text);
	return present;
}

/*
 * Writes a new version of @file beside it, without the lines that @change undoes. If @keep is set,
 * it also has a line for @change. Returns the new file's name, for the caller to rename or remove.
 */
char *rules_draft(const char *file, const struct rule *change, bool keep)
{
	struct stat old = { .st_mode = 0644 };
	FILE *in = fopen(file, "re"), *out;
	char *draft;
	int fd;

	if (asprintf(&draft, "%s.XXXXXX", file) < 0)
		need(NULL);
	if (in && (fstat(fileno(in), &old) || !S_ISREG(old.st_mode)))
		die(EXIT_USAGE, "%s is not a regular file", file);
	if (streq(file, RULES_FILE) && !mkdir(RULES_FOLDER, 0755))
		chmod(RULES_FOLDER, 0755);
	fd = mkstemp(draft);
	if (fd < 0)
		die(EXIT_UNKNOWN, "cannot write %s: %m", file);

	out = need(fdopen(fd, "w"));
	if (!in)
		fprintf(out, HEADING, RULES_FORMAT);
	if (!(in && copy_lines(out, in, change, file)) && keep)
		rule_print(out, change);
	if (fflush(out) || fchmod(fd, old.st_mode & 0777) || fsync(fd) || fclose(out)) {
		complain("cannot write %s: %m", file);
		unlink(draft);
		exit(EXIT_UNKNOWN);
	}
	if (in)
		fclose(in);
	return draft;
}
