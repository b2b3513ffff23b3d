// SPDX-License-Identifier: GPL-2.0
/* Whether this machine's nfsd listens for RDMA. */
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#include <nfsrdma/proto/tunables.h>
#include <nfsrdma/proto/wire.h>

#include "doctor.h"
#include "kernel/records.h"

#define CHECK "listener"

static int prefer_standard(int port, int other)
{
	return port == NFSRDMA_PORT ? port : other;
}

static int port_in_status_file(const struct snapshot *snapshot)
{
	int port = 0;

	for_each_record(listener, snapshot, LISTENER) {
		const char *colon = strrchr(record_text(listener, LOCAL), ':');

		if (colon && !streq(record_text(listener, STATE), "waiting"))
			port = prefer_standard(port, atoi(colon + 1));
	}
	return port;
}

/*
 * Looks the RDMA port up in nfsd's portlist. Only root can read that, but it also shows a listener
 * of the kernel's own module.
 */
static int port_in_portlist(void)
{
	FILE *list = fopen("/proc/fs/nfsd/portlist", "re");
	char line[BUFSIZ];
	int port = 0, each;

	if (!list)
		return -1;
	while (fgets(line, sizeof(line), list))
		if (sscanf(line, "rdma %d", &each) == 1)
			port = prefer_standard(port, each);
	fclose(list);
	return port;
}

/*
 * Returns the port on which nfsd listens for RDMA, zero if it does not, or a negative number if
 * that cannot be learnt.
 */
static int rdma_port(void)
{
	struct snapshot snapshot;
	int port;

	if (!snapshot_try(&snapshot, NULL))
		return access("/sys/module/rpcrdma", F_OK) ? 0 : port_in_portlist();
	port = port_in_status_file(&snapshot);
	snapshot_free(&snapshot);
	return port;
}

static void check_block_size(void)
{
	u64 size;

	if (!parse_number(read_first_line("/proc/fs/nfsd/max_block_size").text, &size) ||
	    size >= NFSRDMA_MAX_PAYLOAD)
		return;
	finding(NOTE, "limits", "small_block_size", "this nfsd limits READs and WRITEs to %s",
		format_bytes(size).text);
	cure("before nfsd starts, run 'echo %u >/proc/fs/nfsd/max_block_size'",
	     NFSRDMA_MAX_PAYLOAD);
}

static void report_no_nfsd(enum verdict if_wanted)
{
	if (!nfsd_is_configured_for_rdma() || !nfsd_should_run()) {
		finding(GOOD, CHECK, "ok", "nfsd is not running here, and a client needs none");
		return;
	}
	finding(if_wanted, CHECK, "no_nfsd", "nfs.conf asks for RDMA, but nfsd is not running");
	cure("run 'systemctl restart nfs-server', and see 'journalctl -u nfs-server'");
}

static void report_no_listener(enum verdict verdict)
{
	if (means_yes(nfsd_setting("rdma").text) && !*nfsd_setting("rdma-port").text &&
	    !getservbyname("nfsrdma", "tcp")) {
		finding(verdict, CHECK, "no_port_name", "nfsd does not listen for RDMA: nfs.conf "
			"has rdma=y but no rdma-port, and /etc/services has no nfsrdma");
		cure("run 'nfsconf --set nfsd rdma-port %d' and 'systemctl restart nfs-server'",
		     NFSRDMA_PORT);
		return;
	}
	finding(verdict, CHECK, "no_listener",
		"nfsd runs on this machine, but does not listen for RDMA");
	cure(LISTEN_NOW "; to keep it, " LISTEN_ALWAYS, NFSRDMA_PORT, NFSRDMA_PORT);
}

/*
 * Reports whether this host's nfsd listens for RDMA. A missing listener is a fault only if this
 * host @is_the_target, and not if doctor was asked about another server.
 */
void check_listener(bool is_the_target)
{
	enum verdict if_missing = is_the_target ? FAIL : NOTE;
	int port;

	if (!nfsd_threads()) {
		report_no_nfsd(if_missing);
		return;
	}

	port = rdma_port();
	if (port < 0) {
		finding(UNKNOWN, CHECK, "not_root", "cannot read /proc/fs/nfsd/portlist: %m");
		cure("run this as root");
	} else if (!port) {
		report_no_listener(if_missing);
	} else if (port != NFSRDMA_PORT) {
		finding(NOTE, CHECK, "other_port", "nfsd listens for RDMA on port %d, not %d", port,
			NFSRDMA_PORT);
		cure("mount with port=%d, or change rdma-port under [nfsd] in /etc/nfs.conf", port);
	} else {
		finding(GOOD, CHECK, "ok", "nfsd listens for RDMA on port %d", port);
	}
	if (port > 0)
		check_block_size();
}
