// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "nfs.h"
#include "workload.h"

/* Also keeps buffers off page boundaries, so that a key for whole pages shows. */
#define GUARD	100

static struct {
	atomic_bool mounted;
	atomic_int lister;
} *shared;

static pid_t worker;

/* Every buffer of the case, so that a late RDMA Write to one is noticed too. */
static struct buffer {
	uint8_t *found;
	uint8_t *due;
	size_t size;
	struct buffer *next;
} *buffers;

/* Returns memory between guards that must hold @length bytes of @data, at the end of the case. */
static uint8_t *guarded_buffer(size_t size, const uint8_t *data, size_t length)
{
	struct buffer *buffer = zalloc(sizeof(*buffer));

	size += 2 * GUARD;
	*buffer = (struct buffer){ memset(zalloc(size), FILLER, size),
				   memset(zalloc(size), FILLER, size), size, buffers };
	memcpy(buffer->due + GUARD, data, length);
	buffers = buffer;
	return buffer->found + GUARD;
}

static void check_buffers(void)
{
	for (struct buffer *buffer = buffers; buffer; buffer = buffer->next)
		require_same("a buffer and its guards", buffer->found, buffer->due, buffer->size);
}

static int open_direct(const char *name, int flags)
{
	int file = open(name, flags | O_DIRECT, 0666);

	require_success(file >= 0, name);
	return file;
}

static void read_checked(int file, size_t offset, size_t size, size_t length)
{
	uint8_t *buffer = guarded_buffer(size, pattern(offset, length), length);
	ssize_t done = pread(file, buffer, size, offset);

	require_success(done >= 0, "read");
	require((size_t)done == length, "read %zd bytes, not %zu", done, length);
	/* As over TCP, the pad of a short result may land in the rest of the caller's buffer. */
	for (size_t i = length; i < MIN(size, padded(length)); i++)
		if (!buffer[i])
			buffer[i] = FILLER;
}

static void read_data(size_t offset, size_t size)
{
	int file = open_direct("data", O_RDONLY);

	read_checked(file, offset, size, MIN(size, DATA_SIZE - offset));
	close(file);
}

void do_read(size_t size)
{
	read_data(0, size);
}

static const char *new_name(void)
{
	static unsigned int count;
	static char name[32];

	snprintf(name, sizeof(name), "new-%d-%u", getpid(), count++);
	return name;
}

void do_write(size_t size)
{
	uint8_t *data = pattern(0, size);
	uint8_t *buffer = memcpy(guarded_buffer(size, data, size), data, size);
	int file = open_direct(new_name(), O_RDWR | O_CREAT | O_EXCL);

	require_success(write(file, buffer, size) == (ssize_t)size, "write");
	do_statfs(1);
	read_checked(file, 0, size + 1, size);
	close(file);
}

static void read_link(const char *name, size_t size)
{
	char *buffer = (char *)guarded_buffer(PATH_MAX, pattern(0, size), size);

	require_success(readlink(name, buffer, PATH_MAX) == (ssize_t)size, "readlink");
}

static void make_link(size_t size)
{
	struct stream stored;

	nfs_connect();
	require_success(!symlink(strndup((char *)pattern(0, size), size), scratch_name()),
			"symlink");
	/* The client would answer a readlink() from its cache. */
	stored = stored_link();
	require(stored.length == size, "the link has %zu bytes, not %zu", stored.length, size);
	require_same("the new link", stored.data, pattern(0, size), size);
}

/* Returns 0 or an error number. */
static int list_directory(void)
{
	DIR *directory = opendir("list");
	uint64_t seen = 0;
	int error;

	require_success(directory, "opendir");
	errno = 0;
	for (struct dirent *entry; (entry = readdir(directory));) {
		unsigned int number = atoi(entry->d_name);

		if (strlen(entry->d_name) == LIST_NAME_SIZE + number)
			seen |= 1ull << number;
	}
	error = errno;
	closedir(directory);
	require(error || seen == (1ull << LIST_ENTRIES) - 1, "the listing lacks entries");
	return error;
}

void do_list(size_t size)
{
	errno = list_directory();
	require_success(!errno, "readdir");
}

void do_everything(size_t size)
{
	static const size_t sizes[] = { 1, 801, 1025, 3502, 4096, 9003 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		do_write(sizes[i]);
	do_write(size);
	read_data(DATA_SIZE - 5001, 16 * KIB);
	read_data(DATA_SIZE, 16 * KIB);
	read_link("link", LINK_SIZE);
	make_link(LINK_SIZE);
	do_list(0);
}

void do_failing_read(size_t size)
{
	int file = open_direct("data", O_RDONLY);
	ssize_t done = read(file, zalloc(size), size);

	require(done < 0, "the read returned %zd bytes", done);
	require_success(errno == EIO, "read");
	close(file);
	do_read(size);
}

/* Returns 0 or an error number. */
static int read_into_gpu(size_t offset, size_t size)
{
	int control = open("/sys/kernel/debug/gpu_standin/control", O_WRONLY);
	int file = open_direct("data", O_RDONLY), error = 0;

	require_success(control >= 0, "gpu_standin");
	if (dprintf(control, "read 0 %d %zu %zu 0 /tmp/gpu-read", file, offset, size) < 0)
		error = errno;
	close(file);
	close(control);
	return error;
}

void do_failing_gpu_read(size_t size)
{
	int error = read_into_gpu(0, size);

	require(error == EIO, "the read gave: %s", strerror(error));
	errno = read_into_gpu(DATA_SIZE, size);
	require_success(!errno, "the read at the end of the file");
	do_read(size);
}

void do_failing_list(size_t size)
{
	int error = list_directory();

	require(error == EIO, "readdir: %s", strerror(error));
	do_list(size);
}

void do_killed_list(size_t size)
{
	pid_t lister = fork();
	int status;

	require_success(lister >= 0, "fork");
	if (!lister) {
		shared->lister = getpid();
		_exit(list_directory());
	}
	require(waitpid(lister, &status, 0) == lister && WIFSIGNALED(status),
		"the listing was not killed");
	do_statfs(1);
	do_list(size);
}

void kill_lister(void)
{
	require(shared->lister > 0, "no process is listing the directory");
	kill(shared->lister, SIGKILL);
}

void do_statfs(size_t size)
{
	struct statfs status;

	while (size--)
		require_success(!statfs(".", &status), "statfs");
}

/* In a namespace of its own, the mount goes when the workload does, however that ends. */
static void mount_peer(const char *extra_options, uint16_t port)
{
	bool ipv6 = strchr(target.address, ':');
	char *source, *options;

	require_success(asprintf(&source, ipv6 ? "[%s]:%s" : "%s:%s", target.address,
				 target.fixture) > 0, "asprintf");
	/* The timeout outlasts PATIENCE_MS, so that no retransmission can save a case. */
	require_success(asprintf(&options, "proto=%s,addr=%s,port=%u,soft,timeo=300,retrans=2,%s%s",
				 ipv6 ? "rdma6" : "rdma", target.address, port,
				 strstr(extra_options, "vers=") ? "" :
				 "vers=3,nolock,noacl,nordirplus,mountproto=tcp,",
				 extra_options) > 0, "asprintf");
	require_success(!unshare(CLONE_NEWNS), "unshare");
	require_success(!mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "mount --make-rprivate");
	require_success(!mount(source, target.mount_point, "nfs", 0, options), "mount");
	require_success(!chdir(target.mount_point), target.mount_point);
}

static pid_t fork_mounter(const char *options, uint16_t port)
{
	pid_t child = fork();

	require_success(child >= 0, "fork");
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		/* Our copies would keep the listener alive after its owner has failed. */
		closefrom(STDERR_FILENO + 1);
		mount_peer(options, port);
	}
	return child;
}

pid_t start_second_mount(uint16_t port)
{
	pid_t mounter = fork_mounter("", port);

	if (!mounter)
		exit(EXIT_SUCCESS);
	return mounter;
}

void end_second_mount(pid_t mounter)
{
	kill(mounter, SIGKILL);
	require_success(waitpid(mounter, NULL, 0) == mounter, "waitpid");
}

void start_workload(const struct workload *workload, uint16_t port)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	require_success(shared != MAP_FAILED, "mmap");
	worker = fork_mounter(workload->options ?: "", port);
	if (worker)
		return;

	shared->mounted = true;
	workload->act(workload->size);
	do_statfs(1);
	check_buffers();
	require_success(!chdir("/") && !umount(target.mount_point), "umount");
	exit(EXIT_SUCCESS);
}

bool workload_has_mounted(void)
{
	return shared->mounted;
}

bool workload_has_ended(void)
{
	int status;

	if (waitpid(worker, &status, WNOHANG) != worker)
		return false;
	require(!status, "the workload failed");
	return true;
}
