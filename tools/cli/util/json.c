// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "json.h"
#include "text.h"

static int depth;
static bool has_members;

static void begin_member(const char *key)
{
	if (depth)
		printf("%s\n%*s", has_members ? "," : "", 2 * depth, "");
	if (key)
		printf("\"%s\": ", key);
	has_members = true;
}

void json_open(const char *key, char bracket)
{
	begin_member(key);
	putchar(bracket);
	depth++;
	has_members = false;
}

void json_close(char bracket)
{
	depth--;
	if (has_members)
		printf("\n%*s", 2 * depth, "");
	putchar(bracket);
	if (!depth)
		putchar('\n');
	has_members = true;
}

/*
 * Prints the member @key with the string @text, or with null if @text is NULL. Bytes that are not
 * UTF-8 become the replacement character.
 */
void json_text(const char *key, const char *text)
{
	begin_member(key);
	if (!text) {
		fputs("null", stdout);
		return;
	}
	putchar('"');
	while (*text) {
		size_t length = printable_length(text);

		if (*text == '"' || *text == '\\')
			putchar('\\');
		if (length)
			fwrite(text, 1, length, stdout);
		else
			printf("\\u%04x", (u8)*text < 0x80 ? *text : 0xfffd);
		text += length ?: 1;
	}
	putchar('"');
}

void json_number(const char *key, u64 number)
{
	begin_member(key);
	printf("%" PRIu64, number);
}

void json_real(const char *key, double number)
{
	begin_member(key);
	printf("%.3f", number);
}

void json_bool(const char *key, bool truth)
{
	begin_member(key);
	fputs(truth ? "true" : "false", stdout);
}
