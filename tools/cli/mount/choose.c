// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the transport. A mount keeps it for life, so TCP is chosen only if RDMA fails after the
 * server has answered over TCP. A server or a network that is merely late costs no mount its RDMA.
 */
#include <glob.h>
#include <netdb.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#include <nfsrdma/proto/wire.h>

#include "helper.h"
#include "host/fallback.h"
#include "util/clock.h"

#define MOUNT_NFS		"/sbin/mount.nfs"
#define UMOUNT_NFS		"/sbin/umount.nfs"
#define SYSTEMCTL		"/bin/systemctl"
#define TCP_PORT		2049

/* These are mount.nfs's defaults for retry=, without and with bg. */
#define RETRY_MINUTES		2
#define BACKGROUND_MINUTES	10000

/*
 * These are the timeouts of the two attempts over RDMA, in seconds. The second attempt allows for a
 * lost packet or a busy server.
 */
#define FIRST_TIMEOUT		2
#define LATER_TIMEOUT		4
#define TCP_TIMEOUT		3
#define BLIND_MOUNT_TIMEOUT	10
#define LONGEST_PAUSE		10
/*
 * When the server answers over TCP but not yet over RDMA, RDMA is still tried for this many
 * seconds: the first while this host boots, and the second if the server has only just appeared.
 */
#define BOOT_WAIT		15
#define RETURN_WAIT		5

struct progress {
	struct request *request;
	struct mounted before;
	/* The mount fails if the server has not answered by then. */
	double deadline;
	/* This counts the attempts at which the server did not answer. */
	size_t silences;
	bool planned;
	struct objection why;		/* Why RDMA has failed. */
};

enum outcome {
	SUCCEEDED,
	UNREACHED,			/* RDMA has not worked so far, but may yet. */
	REFUSED,			/* RDMA works, but the mount over it fails. */
};

/* This is static, as it is too large for a stack. */
static struct rules plan;

/*
 * Runs mount.nfs with the user's options and @own, which has those that we chose, and may be
 * NULL.
 */
static int run_mount_nfs(const struct request *request, char *own, double seconds,
			 struct objection *said)
{
	char *arguments[9] = { MOUNT_NFS, (char *)request->source, request->folder, "-o" };
	size_t count = 5;
	int status;

	if (asprintf(&arguments[4], "%s%s%s", request->options ?: "",
		     request->options && own ? "," : "", own ?: "") < 0)
		die(MNT_EX_SYSERR, "out of memory");
	if (request->verbose)
		arguments[count++] = "-v";
	if (request->sloppy)
		arguments[count++] = "-s";
	if (request->no_utab)
		arguments[count++] = "-n";
	status = child_run(arguments, seconds, said);
	if (status)
		options_name_rejected(request, said);
	else if (*said->text)
		complain("%s", said->text);
	free(arguments[4]);
	return status;
}

static bool is_ipv6(const struct request *request)
{
	return request->server.server.any.sa_family == AF_INET6;
}

/*
 * Returns the RDMA port. port=2049 stands for the default, since a line that was written for TCP
 * may well name TCP's port.
 */
static u16 rdma_port(const struct request *request)
{
	if (request->port <= 0 || (request->port == TCP_PORT && request->transport == EITHER))
		return NFSRDMA_PORT;
	return request->port;
}

/* Returns how much of retry= is left. With bg, the helper spends that time in the background. */
static int minutes_left(const struct progress *progress)
{
	double seconds = progress->deadline - now();

	return seconds > 0 && !progress->request->background ? (seconds + 59) / 60 : 0;
}

static void add_paths(struct progress *progress)
{
	pairs_plan(&plan, progress->request, progress->planned);
	kernel_add_paths(progress->request, &plan, progress->planned);
	progress->planned = true;
}

static bool names_ports(const struct request *request)
{
	return request->remote_by_dns || request->remote.count || request->local.count ||
	       request->interfaces;
}

static bool has_rdma_device(void)
{
	glob_t found;

	if (glob("/sys/class/infiniband/*", 0, NULL, &found))
		return false;
	globfree(&found);
	return true;
}

/*
 * Probes the server over RDMA, and mounts if that works. Sets @blind if the probe cannot tell
 * whether RDMA works, in which case a mount with a deadline serves as the test.
 */
static enum outcome try_rdma(struct progress *progress, double timeout, bool *blind)
{
	const struct request *request = progress->request;
	union address server = address_with_port(&request->server.server, rdma_port(request));
	enum mount_verdict verdict = probe_rdma(&server, timeout, &progress->why);
	struct objection said;

	*blind = verdict == UNKNOWN || (verdict == FAILS && has_rdma_device() &&
					(names_ports(request) || kernel_has_other_paths(request)));
	if (verdict == FAILS && !*blind)
		return UNREACHED;
	add_paths(progress);
	if (!run_mount_nfs(request, strf("proto=rdma%s,port=%u,fg,retry=%d%s",
					 is_ipv6(request) ? "6" : "", rdma_port(request),
					 *blind ? 0 : minutes_left(progress),
					 transports_choose(request).text).text,
			   *blind ? BLIND_MOUNT_TIMEOUT : 0, &said))
		return SUCCEEDED;
	/* The mount may have succeeded although mount.nfs was killed at its deadline. */
	if (*blind && table_find(request).id != progress->before.id)
		return SUCCEEDED;
	if (verdict != FAILS)
		progress->why = said;
	return *blind ? UNREACHED : REFUSED;
}

static bool host_is_booting(void)
{
	char *const arguments[] = { "/bin/sh", "-c", "case $(" SYSTEMCTL " is-system-running) in "
			      "initializing | starting) ;; *) false ;; esac", NULL };
	struct objection said;

	return !access("/run/systemd/system", F_OK) && !child_run(arguments, BOOT_WAIT, &said);
}

/*
 * Returns how long to go on trying RDMA after the server's first answer over TCP. At boot, a mount
 * that may not use TCP tries for all of retry=.
 */
static double seconds_to_wait(const struct progress *progress)
{
	const struct request *request = progress->request;

	if (request->wait_seconds >= 0)
		return request->wait_seconds;
	if (!host_is_booting())
		return progress->silences ? RETURN_WAIT : 0;
	if (request->transport == ONLY_RDMA)
		return max(progress->deadline - now(), (double)BOOT_WAIT);
	return BOOT_WAIT;
}

/*
 * Gives @request one of its server's addresses, another in each @turn. Returns false, with the
 * cause in @why, if DNS has no answer yet.
 */
static bool find_server(struct request *request, size_t turn, struct objection *why)
{
	static struct ports found;
	int error;

	if (!*request->server.name)
		return true;
	error = found.count ? 0 : ports_look_up(&found, request);
	if (!error) {
		request->server.server = found.all[turn % found.count];
		return true;
	}
	object(why, "%s has no address: %s", request->server.name, gai_strerror(error));
	if (error == EAI_AGAIN && !request->fake)
		return false;
	tell(request, LOG_ERR, "%s", why->text);
	exit(MNT_EX_FAIL);
}

static void note_silence(struct progress *progress)
{
	const struct request *request = progress->request;

	if (!progress->silences++)
		tell(request, LOG_NOTICE, "waiting%s for the server: %s",
		     request->background ? " in the background" : "", progress->why.text);
}

static void pause_after(struct request *request, int round)
{
	if (request->background && daemon(0, 0))
		die(MNT_EX_SYSERR, "cannot go on in the background: %m");
	request->background = false;
	sleep(min(1 + round / 30, LONGEST_PAUSE));
}

/* Tries RDMA until it works or its time is up. Sets @over_tcp if the server answers over TCP. */
static enum outcome await_rdma(struct progress *progress, bool *over_tcp)
{
	struct request *request = progress->request;
	double give_up = progress->deadline;

	for (int round = 0;; round++) {
		bool found = find_server(request, progress->silences, &progress->why),
		     blind = false;
		union address tcp = address_with_port(&request->server.server, TCP_PORT);
		enum outcome outcome = UNREACHED;

		if (found && !progress->planned)
			kernel_drop_paths(request);
		if (found)
			outcome = try_rdma(progress, round ? LATER_TIMEOUT : FIRST_TIMEOUT, &blind);
		if (outcome != UNREACHED)
			return outcome;
		if (found && !*over_tcp && tcp_answers(&tcp, TCP_TIMEOUT)) {
			double seconds = seconds_to_wait(progress);

			*over_tcp = true;
			give_up = now() + seconds;
			if (seconds)
				tell(request, LOG_INFO, "waiting up to %.0f s for RDMA: %s",
				     seconds, progress->why.text);
			/*
			 * When the probe could not tell, the trial mount has already made a second
			 * attempt.
			 */
			if (!blind)
				continue;
		}
		if (now() >= give_up)
			return UNREACHED;
		if (!*over_tcp)
			note_silence(progress);
		pause_after(request, round);
	}
}

static struct objection explain_sharing(const struct mounted *mounted)
{
	struct objection why;

	object(&why, "NFS %s shares one connection with %s, which came first; unmount that, or give another vers=",
	       mounted->version.text,
	       *mounted->sharer ? mounted->sharer : "another mount of this server");
	return why;
}

/*
 * Unmounts a mount that landed on the wrong transport. The unmount is lazy, as a process may have
 * entered the folder meanwhile.
 */
static int take_back(const struct progress *progress, const struct mounted *mounted)
{
	const struct request *request = progress->request;
	char *const arguments[] = { UMOUNT_NFS, request->folder, "-l", NULL };
	struct objection said;

	tell(request, LOG_ERR, "proto=%s fails, as it would run over %s: %s", request->netid,
	     mounted->netid.text, explain_sharing(mounted).text);
	if (mounted->id != progress->before.id && child_run(arguments, BLIND_MOUNT_TIMEOUT, &said))
		tell(request, LOG_ERR, "it is still mounted: %s", said.text);
	return MNT_EX_FAIL;
}

/*
 * Adds the mount's paths again after mounting. mount.nfs may have taken another address of the
 * name, or another mount's clean-up may have removed the rules before this mount used them.
 */
static void settle_paths(struct request *request, const struct mounted *mounted)
{
	struct objection objection;
	union address address;

	if (rule_parse_address(&address, mounted->address.text, &objection) &&
	    !same_host(&address, &request->server.server)) {
		kernel_drop_paths(request);
		request->server.server = address;
	}
	pairs_plan(&plan, request, true);
	kernel_add_paths(request, &plan, true);
}

/*
 * Checks and logs which transport the new mount has. @why is the reason that RDMA was not used, or
 * NULL if the mount was made over RDMA.
 */
static int conclude(const struct progress *progress, const char *why)
{
	struct request *request = progress->request;
	struct mounted mounted = table_find(request);

	if (mounted.over_rdma && progress->planned)
		settle_paths(request, &mounted);
	else if (!mounted.over_rdma)
		kernel_drop_paths(request);

	if (!mounted.id) {
		tell(request, LOG_ERR, MOUNT_NFS " succeeded, but nothing is mounted there");
		return MNT_EX_FAIL;
	}
	if (!mounted.over_rdma && request->transport == ONLY_RDMA)
		return take_back(progress, &mounted);
	if (mounted.over_rdma && !why)
		tell(request, LOG_INFO, "mounted over %s, as both ends can", mounted.netid.text);
	else if (mounted.over_rdma || !why)
		tell(request, LOG_WARNING, "mounted over %s: %s", mounted.netid.text,
		     explain_sharing(&mounted).text);
	else if (request->transport == NOT_RDMA)
		tell(request, LOG_INFO, "mounted over %s, as %s", mounted.netid.text, why);
	else
		tell(request, LOG_WARNING, "mounted over %s, as RDMA fails: %s", mounted.netid.text,
		     why);
	return MNT_EX_SUCCESS;
}

/* Runs mount.nfs with the options as they were given, so that it also does the waiting. */
static int mount_as_asked(const struct progress *progress)
{
	const struct request *request = progress->request;
	struct strbuf own = strf("%s", request->background ? "bg" : "fg");
	struct objection said;
	int status;

	if (request->netid)
		own = strf("%s,proto=%s", own.text, request->netid);
	if (request->port >= 0)
		own = strf("%s,port=%d", own.text, request->port);
	if (request->retry_minutes >= 0)
		own = strf("%s,retry=%d", own.text, request->retry_minutes);
	if (names_ports(request))
		tell(request, LOG_WARNING, "remoteports= and localports= are only for RDMA");
	status = run_mount_nfs(request, own.text, 0, &said);
	if (!status && (!request->background || table_find(request).id != progress->before.id))
		return conclude(progress, "the options ask");
	if (status)
		tell(request, LOG_ERR, "%s", said.text);
	else
		tell(request, LOG_NOTICE, MOUNT_NFS " waits in the background");
	return status;
}

static int fall_back(struct progress *progress, enum outcome outcome)
{
	const struct request *request = progress->request;
	char *record = fallback_option(progress->why.text), *own;
	struct objection said;
	int status;

	if (asprintf(&own, "proto=tcp%s,fg,retry=%d,%s", is_ipv6(request) ? "6" : "",
		     outcome == REFUSED ? 0 : minutes_left(progress), record) < 0)
		die(MNT_EX_SYSERR, "out of memory");
	status = run_mount_nfs(request, own, 0, &said);
	free(own);
	free(record);
	if (!status)
		return conclude(progress, progress->why.text);
	kernel_drop_paths(request);
	if (streq(said.text, progress->why.text))
		tell(request, LOG_ERR, "%s", said.text);
	else
		tell(request, LOG_ERR, "over RDMA: %s; over TCP: %s", progress->why.text,
		     said.text);
	return status;
}

static int pretend(struct request *request)
{
	struct objection why;

	if (request->transport == NOT_RDMA || !names_ports(request))
		return MNT_EX_SUCCESS;
	find_server(request, 0, &why);
	pairs_plan(&plan, request, false);
	for (size_t i = 0; request->verbose && i < plan.count; i++)
		rule_print(stdout, &plan.all[i]);
	return MNT_EX_SUCCESS;
}

int mount_afresh(struct request *request)
{
	struct progress progress = { .request = request };
	int minutes = request->background ? BACKGROUND_MINUTES : RETRY_MINUTES;
	enum outcome outcome;
	bool over_tcp = false;

	if (request->fake)
		return pretend(request);
	if (access(MOUNT_NFS, X_OK))
		die(MNT_EX_SYSERR, "cannot run " MOUNT_NFS ": %m; install nfs-common or nfs-utils");
	/*
	 * The folder is checked first, as the kernel would stack a mount over the other transport
	 * on top of an existing one.
	 */
	progress.before = table_find(request);
	if (progress.before.same_source)
		die(MNT_EX_FAIL, "%s is mounted on %s already, over %s", request->source,
		    request->folder, progress.before.netid.text);
	if (request->transport == NOT_RDMA)
		return mount_as_asked(&progress);

	progress.deadline = now() + 60.0 * (request->retry_minutes < 0 ? minutes :
									  request->retry_minutes);
	outcome = await_rdma(&progress, &over_tcp);
	if (outcome == SUCCEEDED)
		return conclude(&progress, NULL);
	if (request->transport == EITHER && (over_tcp || outcome == REFUSED))
		return fall_back(&progress, outcome);
	kernel_drop_paths(request);
	if (request->transport == EITHER)
		tell(request, LOG_ERR, "the server does not answer over TCP, and RDMA fails: %s",
		     progress.why.text);
	else
		tell(request, LOG_ERR, "proto=%s fails: %s", request->netid, progress.why.text);
	return MNT_EX_FAIL;
}

/*
 * Handles a remount. That cannot change the transport, and fails if it names another port than the
 * mount has.
 */
int mount_again(const struct request *request)
{
	struct objection said;
	int status;

	if (request->fake)
		return MNT_EX_SUCCESS;
	status = run_mount_nfs(request, NULL, 0, &said);
	if (status)
		complain("%s", said.text);
	return status;
}
