// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "command.h"
#include "text.h"

void (*before_complaint)(void);

static void complain_with(const char *format, va_list arguments)
{
	char message[PATH_MAX];

	vsnprintf(message, sizeof(message), format, arguments);
	if (before_complaint)
		before_complaint();
	fflush(stdout);
	fputs("nfsrdma: ", stderr);
	put_text(stderr, message);
	fputc('\n', stderr);
}

void complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain_with(format, arguments);
	va_end(arguments);
}

void die(int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain_with(format, arguments);
	va_end(arguments);
	exit(code);
}

void *need(void *allocation)
{
	if (!allocation)
		die(EXIT_UNKNOWN, "out of memory");
	return allocation;
}

struct strbuf strf(const char *format, ...)
{
	struct strbuf result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

/* Returns the first line of a file, which is empty if the file cannot be read. */
struct strbuf read_first_line(const char *path_format, ...)
{
	struct strbuf result = {};
	char path[PATH_MAX];
	va_list arguments;
	FILE *file;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);

	file = fopen(path, "re");
	if (!file)
		return result;
	if (fgets(result.text, sizeof(result.text), file))
		result.text[strcspn(result.text, "\n")] = 0;
	fclose(file);
	return result;
}

/* Returns an address of the status file or the mount table, without its brackets, port or scope. */
struct strbuf format_ip(const char *address)
{
	bool bracketed = *address == '[';
	const char *ends = bracketed || strchr(address, ':') != strrchr(address, ':') ? "]%" : ":";

	return strf("%.*s", (int)strcspn(address + bracketed, ends), address + bracketed);
}

struct strbuf format_count(u64 count, const char *noun)
{
	return strf("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct strbuf format_bytes(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	size_t unit = 0;

	for (; bytes >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		bytes /= 1024;
	return strf("%.*f %s", unit && bytes < 99.95, bytes, units[unit]);
}

struct strbuf format_time(u64 seconds_since_1970)
{
	time_t time = seconds_since_1970;
	struct strbuf when = strf("-");
	struct tm parts;

	if (time && localtime_r(&time, &parts))
		strftime(when.text, sizeof(when.text), "%F %T", &parts);
	return when;
}

struct strbuf format_duration(u64 seconds)
{
	if (seconds < 120)
		return strf("%" PRIu64 " s", seconds);
	if (seconds < 2 * 3600)
		return strf("%" PRIu64 " min", seconds / 60);
	if (seconds < 2 * 86400)
		return strf("%" PRIu64 " h", seconds / 3600);
	return strf("%" PRIu64 " days", seconds / 86400);
}

struct strbuf format_latency(double microseconds)
{
	if (microseconds < 999.5)
		return strf("%.0f us", microseconds);
	if (microseconds < 999950)
		return strf("%.1f ms", microseconds / 1e3);
	return strf("%.1f s", microseconds / 1e6);
}

/* Parses a decimal number. Unlike strtoull(), it refuses a sign, a space or any other character. */
bool parse_number(const char *text, u64 *number)
{
	if (!*text || text[strspn(text, "0123456789")])
		return false;
	errno = 0;
	*number = strtoull(text, NULL, 10);
	return !errno;
}

/*
 * Returns the length in bytes of the first character, or zero if that is a control character or not
 * UTF-8.
 */
size_t printable_length(const char *text)
{
	static const u32 lowest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	const u8 *bytes = (const u8 *)text;
	size_t length;
	u32 code;

	if (*bytes < 0x80)
		return *bytes >= ' ' && *bytes != 0x7f;
	if (*bytes < 0xc0 || *bytes >= 0xf8)
		return 0;

	length = *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
	code = *bytes & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

/*
 * Prints @text with its control characters replaced. Other people choose the names of mounts and
 * devices, and must not be able to steer the terminal.
 */
void put_text(FILE *out, const char *text)
{
	while (*text) {
		size_t length = printable_length(text);

		if (length)
			fwrite(text, 1, length, out);
		else
			fprintf(out, "\\x%02x", (u8)*text);
		text += length ?: 1;
	}
}
