// SPDX-License-Identifier: GPL-2.0
/* The input is a line of the file of paths. A rule that parses must print as one that does. */
#include "check.h"
#include "rules/rule.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t length)
{
	char *line = strndup((const char *)data, length), *printed;
	struct objection objection = {};
	struct rule rule, again;
	bool is_rule;
	size_t size;
	FILE *out;

	if (!rule_parse_line(&rule, line, &is_rule, &objection)) {
		CHECK(*objection.text);
	} else if (is_rule) {
		out = open_memstream(&printed, &size);
		rule_print(out, &rule);
		fclose(out);
		CHECK(rule_parse_line(&again, printed, &is_rule, &objection) && is_rule);
		CHECK(rule_repeats(&rule, &again));
		free(printed);
	}
	free(line);
	return 0;
}
