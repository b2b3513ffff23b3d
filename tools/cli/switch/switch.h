/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of "nfsrdma switch". */
#ifndef SWITCH_H
#define SWITCH_H

#include "kernel/modules.h"

/* Every module that can carry NFS over RDMA, each before those that it may depend on. */
enum transport_module { XPRTRDMA, SVCRDMA, RPCRDMA, NFSRDMA_CORE, TRANSPORT_MODULES };

extern const char *const transport_module_names[TRANSPORT_MODULES];

/* checks.c */
bool module_is_loaded_build(struct kmod_module *module);
unsigned int name_load_faults(const struct module_plan *plan);

/* users.c */
bool transports_are_in_use(void);
unsigned int name_users(void);
void name_unseen_users(void);

#endif /* SWITCH_H */
