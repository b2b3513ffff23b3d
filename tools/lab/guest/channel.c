// SPDX-License-Identifier: GPL-2.0
/*
 * The guests' end of the lab's control channel, which is a virtio-serial port
 * and so survives whatever a test does to the network.
 *
 *   lab-channel relay PORT	 process 1: carries all streams over the port
 *   lab-channel server COMMAND	 run a shell command on the server guest
 *   lab-channel host REQUEST	 ask the lab itself for something
 *   lab-channel resume SECONDS	 renew the clock and the random numbers
 *
 * A stream joins a caller to a runner, through the relays and channel.py.  Each
 * direction has one data frame unacknowledged at most, so a stream that nobody
 * reads never blocks a relay.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* As in channel.py.  An empty STDIN frame is the end of the input. */
enum frame_type { STDIN, STDOUT, STDERR, ACK, EXIT, CLOSE, RUN, ASK_HOST };

#define MAX_COMMAND	(120 * 1024)
#define MAX_DATA	(31 * 1024)
#define MAX_STREAMS	512
#define LOST		255	/* the status with which ssh reports the same */

static struct frame {
	uint32_t stream;
	uint32_t type;
	uint32_t length;
	char data[MAX_COMMAND + 1];
} frame;

#define HEADER offsetof(struct frame, data)

static const struct sockaddr_un relay_address = { AF_UNIX, "/run/lab-channel" };

static bool write_all(int fd, const void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t n = write(fd, (const char *)buffer + done, length - done);

		if (n < 0)
			return false;
		done += n;
	}
	return true;
}

static void send_frame(int fd, enum frame_type type, size_t length)
{
	frame.type = type;
	frame.length = length;
	send(fd, &frame, HEADER + length, MSG_NOSIGNAL);
}

static bool receive_frame(int fd)
{
	ssize_t n = recv(fd, &frame, HEADER + MAX_COMMAND, 0);

	/* A peer that closed with our ACK unread has still left its frames. */
	if (n < 0 && errno == ECONNRESET)
		n = recv(fd, &frame, HEADER + MAX_COMMAND, 0);
	return n >= (ssize_t)HEADER;
}

/* The caller */

static int call(enum frame_type type, const char *command)
{
	int relay = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	struct pollfd fds[] = { { relay, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };
	ssize_t n = strlen(command);

	/* A test that kills a background shell means to stop its command too. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (n > MAX_COMMAND)
		errx(LOST, "the command is longer than %d bytes", MAX_COMMAND);
	if (connect(relay, (const struct sockaddr *)&relay_address, sizeof(relay_address)))
		err(LOST, "%s", relay_address.sun_path);
	memcpy(frame.data, command, n);
	send_frame(relay, type, n);

	while (poll(fds, 2, -1) > 0) {
		if (fds[1].revents) {
			n = read(STDIN_FILENO, frame.data, MAX_DATA);
			send_frame(relay, STDIN, n < 0 ? 0 : n);
			fds[1].fd = -1;
		}
		if (!fds[0].revents)
			continue;
		if (!receive_frame(relay))
			break;
		if (frame.type == EXIT)
			return (unsigned char)frame.data[0];
		if (frame.type == ACK) {
			fds[1].fd = STDIN_FILENO;
			continue;
		}
		if (!write_all(frame.type, frame.data, frame.length))
			err(LOST, "write");
		send_frame(relay, ACK, 0);
	}
	errx(LOST, "the other end is gone");
}

/* The runner */

/* Leaves our end of each of the command's standard streams in @ends. */
static pid_t spawn(const char *command, int ends[3])
{
	int pipes[3][2];
	pid_t child;

	for (int i = 0; i < 3; i++)
		if (pipe2(pipes[i], O_CLOEXEC))
			err(LOST, "pipe");
	child = fork();
	if (child < 0)
		err(LOST, "fork");
	if (!child) {
		setsid();
		for (int i = 0; i < 3; i++)
			dup2(pipes[i][i != STDIN], i);
		execl("/bin/bash", "bash", "-c", command, NULL);
		err(LOST, "bash");
	}
	for (int i = 0; i < 3; i++) {
		ends[i] = pipes[i][i == STDIN];
		close(pipes[i][i != STDIN]);
		fcntl(ends[i], F_SETFL, O_NONBLOCK);
	}
	return child;
}

struct runner {
	int relay;
	int ends[3];
	bool unacknowledged;
	size_t input_done, input_length;
	char input[MAX_DATA];
};

static void close_end(struct runner *runner, int which)
{
	close(runner->ends[which]);
	runner->ends[which] = -1;
}

static void take_frame(struct runner *runner)
{
	if (frame.type == ACK) {
		runner->unacknowledged = false;
	} else if (frame.length && frame.length <= MAX_DATA) {
		memcpy(runner->input, frame.data, frame.length);
		runner->input_done = 0;
		runner->input_length = frame.length;
	} else {
		close_end(runner, STDIN);
	}
}

static void feed_input(struct runner *runner)
{
	ssize_t n = write(runner->ends[STDIN], runner->input + runner->input_done,
			  runner->input_length - runner->input_done);

	if (n < 0) {
		if (errno != EAGAIN)
			close_end(runner, STDIN);
		return;
	}
	runner->input_done += n;
	if (runner->input_done == runner->input_length)
		send_frame(runner->relay, ACK, 0);
}

static void forward_output(struct runner *runner, enum frame_type which)
{
	ssize_t n = read(runner->ends[which], frame.data, MAX_DATA);

	if (n > 0) {
		send_frame(runner->relay, which, n);
		runner->unacknowledged = true;
	} else {
		close_end(runner, which);
	}
}

/* Ends once the command has, even if a daemon that it started holds its pipes. */
static void run(int relay, const char *command)
{
	static struct runner runner;
	pid_t child = spawn(command, runner.ends);
	int exited = pidfd_open(child, 0), status;

	runner.relay = relay;
	signal(SIGPIPE, SIG_IGN);
	for (;;) {
		bool busy = runner.unacknowledged;
		bool input = runner.input_done < runner.input_length;
		struct pollfd fds[] = {
			{ input ? runner.ends[STDIN] : -1, POLLOUT, 0 },
			{ busy ? -1 : runner.ends[STDOUT], POLLIN, 0 },
			{ busy ? -1 : runner.ends[STDERR], POLLIN, 0 },
			{ relay, POLLIN, 0 },
			{ busy ? -1 : exited, POLLIN, 0 },
		};

		poll(fds, 5, -1);
		if (fds[3].revents) {
			if (!receive_frame(relay)) {
				kill(-child, SIGTERM);
				return;
			}
			take_frame(&runner);
		} else if (fds[STDERR].revents || fds[STDOUT].revents) {
			forward_output(&runner, fds[STDERR].revents ? STDERR : STDOUT);
		} else if (fds[4].revents) {
			/* Its last words may have come while poll() was scanning. */
			if (!poll(&fds[STDOUT], 2, 0))
				break;
		} else if (fds[STDIN].revents) {
			feed_input(&runner);
		}
	}
	waitpid(child, &status, 0);
	frame.data[0] = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	send_frame(relay, EXIT, 1);
}

/* The relay */

enum { PORT, LISTENER, FIRST_STREAM };

static struct pollfd slots[MAX_STREAMS];
static uint32_t slot_streams[MAX_STREAMS];
static int slot_count = FIRST_STREAM;

static void add_stream(int fd, uint32_t stream)
{
	if (fd < 0 || slot_count == MAX_STREAMS)
		errx(LOST, "cannot open another stream");
	slots[slot_count] = (struct pollfd){ fd, POLLIN, 0 };
	slot_streams[slot_count++] = stream;
}

static void remove_stream(int slot)
{
	close(slots[slot].fd);
	slots[slot] = slots[--slot_count];
	slot_streams[slot] = slot_streams[slot_count];
}

static void read_port(void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t n = read(slots[PORT].fd, (char *)buffer + done, length - done);

		/* The port reads as empty until the lab has connected to it. */
		if (n > 0)
			done += n;
		else
			usleep(10000);
	}
}

static void start_runner(void)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair))
		err(LOST, "socketpair");
	if (!fork()) {
		signal(SIGCHLD, SIG_DFL);
		dup3(pair[1], 3, O_CLOEXEC);
		close_range(4, ~0U, 0);
		frame.data[frame.length] = '\0';
		run(3, frame.data);
		_exit(0);
	}
	close(pair[1]);
	add_stream(pair[0], frame.stream);
}

static void relay_from_port(void)
{
	read_port(&frame, HEADER);
	if (frame.length > MAX_COMMAND)
		errx(LOST, "a frame of %u bytes", frame.length);
	read_port(frame.data, frame.length);
	if (frame.type == RUN) {
		start_runner();
		return;
	}
	for (int slot = FIRST_STREAM; slot < slot_count; slot++) {
		if (slot_streams[slot] != frame.stream)
			continue;
		if (frame.type == CLOSE)
			remove_stream(slot);
		else
			send_frame(slots[slot].fd, frame.type, frame.length);
		break;
	}
}

static void relay_to_port(int slot)
{
	bool open = receive_frame(slots[slot].fd);

	frame.stream = slot_streams[slot];
	if (!open) {
		frame.type = CLOSE;
		frame.length = 0;
		remove_stream(slot);
	}
	write_all(slots[PORT].fd, &frame, HEADER + frame.length);
}

static int relay(const char *port)
{
	int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	uint32_t next_stream = 1;	/* the lab numbers its own evenly */

	/* As process 1 we inherit every orphan. */
	signal(SIGCHLD, SIG_IGN);
	slots[PORT] = (struct pollfd){ open(port, O_RDWR), POLLIN, 0 };
	slots[LISTENER] = (struct pollfd){ listener, POLLIN, 0 };
	if (slots[PORT].fd < 0)
		err(LOST, "%s", port);
	if (bind(listener, (const struct sockaddr *)&relay_address, sizeof(relay_address)) ||
	    listen(listener, MAX_STREAMS))
		err(LOST, "%s", relay_address.sun_path);

	while (poll(slots, slot_count, -1) >= 0 || errno == ENOMEM || errno == EINTR) {
		for (int slot = slot_count - 1; slot >= FIRST_STREAM; slot--)
			if (slots[slot].revents)
				relay_to_port(slot);
		if (slots[LISTENER].revents)
			add_stream(accept(listener, NULL, NULL), next_stream += 2);
		if (slots[PORT].revents)
			relay_from_port();
	}
	err(LOST, "poll");
}

/* Every guest wakes from the same snapshot, with its time and its random state. */
static int resume(const char *seconds)
{
	double now = strtod(seconds, NULL);
	struct timespec time = { now, (now - (time_t)now) * 1e9 };
	int random = open("/dev/urandom", O_WRONLY);

	if (clock_settime(CLOCK_REALTIME, &time) ||
	    !write_all(random, seconds, strlen(seconds)) || ioctl(random, RNDRESEEDCRNG))
		err(1, "resume");
	return 0;
}

int main(int argc, char **argv)
{
	const char *verb = argc == 3 ? argv[1] : "";

	if (!strcmp(verb, "relay"))
		return relay(argv[2]);
	if (!strcmp(verb, "server"))
		return call(RUN, argv[2]);
	if (!strcmp(verb, "host"))
		return call(ASK_HOST, argv[2]);
	if (!strcmp(verb, "resume"))
		return resume(argv[2]);
	errx(2, "usage: relay PORT | server COMMAND | host REQUEST | resume SECONDS");
}
