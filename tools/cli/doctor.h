/* SPDX-License-Identifier: GPL-2.0 */
/* The checks of nfsrdma doctor. */
#ifndef DOCTOR_H
#define DOCTOR_H

#include "address.h"
#include "report.h"

/* Both take the port. Debian's /etc/services lacks the name that rdma-port defaults to. */
#define LISTEN_NOW	"run 'echo rdma %d >/proc/fs/nfsd/portlist'"
#define LISTEN_ALWAYS	"set rdma=y and rdma-port=%d under [nfsd] in /etc/nfs.conf"

/* One file each */
void check_modules(void);
bool mount_would_miss_us(void);
bool check_devices(bool only_serves);
bool nfsd_runs(void);
void check_listener(bool is_the_subject);
void check_exports(void);
void check_mount_paths(const union address *host);
void check_server(const union address *server, double timeout);

#endif /* DOCTOR_H */
