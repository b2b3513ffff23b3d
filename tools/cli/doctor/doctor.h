/* SPDX-License-Identifier: GPL-2.0 */
/* The checks of nfsrdma doctor. */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "host/nfsd.h"
#include "kernel/health.h"
#include "kernel/paths.h"
#include "kernel/view.h"
#include "probe/link.h"
#include "speed/latency.h"
#include "speed/watch.h"
#include "target.h"
#include "util/report.h"

/*
 * Both cures take the port as a number, as Debian's /etc/services lacks the name that rdma-port
 * defaults to.
 */
#define LISTEN_NOW	"run 'echo rdma %d >/proc/fs/nfsd/portlist'"
#define LISTEN_ALWAYS	"set rdma=y and rdma-port=%d under [nfsd] in /etc/nfs.conf"

/*
 * Each check has a file of its own. @server_works says that the target's server has just answered.
 */
void check_modules(void);
bool mount_would_miss_us(void);
void check_kernels(void);
bool check_devices(bool only_serves);
void check_listener(bool is_the_target);
bool check_threads(const struct watch *watch, u64 taken, double timeout, bool is_the_target);
void check_exports(void);
void check_rules(const struct snapshot *snapshot);
void check_mount_paths(const struct doctor_target *target, const struct view *view, double timeout);
bool report_slow_paths(const struct server_paths *server, const struct watch *watch);
bool check_loss(const struct doctor_target *target, const struct watch *watch);
void check_speed(const struct doctor_target *target, const struct healths *healths,
		 const struct watch *watch, bool loses_packets);
bool report_slow_storage(const char *name, const struct nfsrdma_latency *latency, double seconds);
bool check_server(const struct doctor_target *target, double timeout);
void check_versions(const struct doctor_target *target, struct link *link);
void check_mounts(const struct doctor_target *target, const struct healths *healths,
		  bool server_works);
void check_tcp_mounts(const struct doctor_target *target, const struct view *view);
void check_mount_tuning(const struct doctor_target *target, const struct healths *healths);
void check_server_tuning(void);
void check_gpu_direct(const struct doctor_target *target, const struct healths *healths);
void check_history(const struct doctor_target *target, const struct snapshot *snapshot);

#endif /* DOCTOR_H */
