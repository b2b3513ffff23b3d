// SPDX-License-Identifier: GPL-2.0
/*
 * Runs kmod's programs and the decompressors, with no shell between, as paths are their operands.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"
#include "switch.h"

#define PROGRAM_SECONDS	120

static _Noreturn void become(const char *const *words, int output)
{
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	setenv("PATH", "/usr/sbin:/sbin:/usr/bin:/bin", 1);
	/* Callers look for strerror()'s words. */
	setenv("LC_ALL", "C", 1);
	/* The timer outlives exec. */
	alarm(PROGRAM_SECONDS);
	execvp(words[0], (char *const *)words);
	dprintf(STDERR_FILENO, "cannot run %s: %m\n", words[0]);
	_exit(EXIT_UNKNOWN);
}

struct program_output run_program(const char *const *words)
{
	struct program_output output = {};
	FILE *text = need(open_memstream(&output.text, &output.length));
	int ends[2], status;
	char block[BUFSIZ];
	ssize_t length;
	pid_t child;

	child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (child < 0)
		die(EXIT_UNKNOWN, "cannot start %s: %m", words[0]);
	if (!child)
		become(words, ends[1]);

	close(ends[1]);
	while ((length = read(ends[0], block, sizeof(block))) > 0)
		fwrite(block, 1, length, text);
	close(ends[0]);
	fclose(text);
	output.succeeded = waitpid(child, &status, 0) == child && !status;
	return output;
}
