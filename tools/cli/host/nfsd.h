/* SPDX-License-Identifier: GPL-2.0 */
/* Whether this machine's nfsd runs, and how it is meant to run. */
#ifndef HOST_NFSD_H
#define HOST_NFSD_H

#include "kernel/records.h"
#include "util/text.h"

u32 nfsd_threads(void);
u64 nfsd_calls_taken(void);
struct strbuf nfsd_setting(const char *name);
bool means_yes(const char *value);
bool nfsd_is_configured_for_rdma(void);
bool nfsd_should_run(void);
bool nfsd_should_listen(const struct snapshot *snapshot);

#endif /* HOST_NFSD_H */
