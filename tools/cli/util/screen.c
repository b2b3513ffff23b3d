// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "clock.h"
#include "screen.h"
#include "text.h"

#define TAKE_OVER	"\033[?1049h\033[?25l"
#define HAND_BACK	"\033[?25h\033[?1049l"
#define GO_HOME		"\033[H"
#define ERASE_BELOW	"\033[J"

static struct termios normal;
static bool in_place, taken;
static int signals = -1;

static void take_over(void)
{
	struct termios raw = normal;

	raw.c_lflag &= ~(ICANON | ECHO);
	raw.c_cc[VMIN] = 1;
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	fputs(TAKE_OVER, stdout);
	taken = true;
}

void screen_close(void)
{
	if (!taken)
		return;
	fputs(HAND_BACK, stdout);
	fflush(stdout);
	tcsetattr(STDIN_FILENO, TCSANOW, &normal);
	taken = false;
}

/*
 * Takes over the terminal. Returns false if the output is no terminal, so that frames cannot
 * replace each other.
 */
bool screen_open(void)
{
	static const int wanted[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
	sigset_t set;

	in_place = isatty(STDOUT_FILENO) && !streq(getenv("TERM") ?: "dumb", "dumb") &&
		   !tcgetattr(STDIN_FILENO, &normal);
	if (!in_place)
		return false;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		sigaddset(&set, wanted[i]);
	signals = signalfd(-1, &set, SFD_CLOEXEC);
	if (signals >= 0)
		sigprocmask(SIG_BLOCK, &set, NULL);
	atexit(screen_close);
	before_complaint = screen_close;
	setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
	take_over();
	return true;
}

static enum screen_event take_signal(void)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return SCREEN_QUIT;
	if (info.ssi_signo == SIGTSTP) {
		screen_close();
		raise(SIGSTOP);
		take_over();
		return SCREEN_REDRAW;
	}
	return info.ssi_signo == SIGWINCH ? SCREEN_REDRAW : SCREEN_QUIT;
}

enum screen_event screen_wait(double deadline)
{
	struct pollfd fds[] = { { signals, POLLIN }, { STDIN_FILENO, POLLIN } };
	char key;

	if (poll_until(fds, in_place ? ARRAY_SIZE(fds) : 0, deadline) <= 0)
		return SCREEN_TIME_UP;
	if (fds[0].revents)
		return take_signal();
	if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')
		return SCREEN_QUIT;
	return SCREEN_REDRAW;
}

struct screen screen_begin_frame(void)
{
	struct winsize size = {};

	if (!in_place)
		return (struct screen){ INT_MAX, INT_MAX };
	fputs(GO_HOME ERASE_BELOW, stdout);
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return (struct screen){ size.ws_col ?: 80, size.ws_row ?: 24 };
}

/* Adds a line to the frame, cut to the terminal's width. Lines beyond its height are dropped. */
void screen_add_line(struct screen *screen, const char *text)
{
	if (screen->used_rows == screen->rows)
		return;
	printf("%s%.*s", screen->used_rows++ ? "\n" : "", screen->columns, text);
}

void screen_end_frame(void)
{
	if (!in_place)
		puts("\n");
	fflush(stdout);
}
