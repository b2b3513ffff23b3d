/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of "nfsrdma switch". */
#ifndef SWITCH_H
#define SWITCH_H

#include "util/text.h"

/* Every module that can carry NFS over RDMA, each before those that it may depend on. */
enum transport_module { XPRTRDMA, SVCRDMA, RPCRDMA, NFSRDMA_CORE, TRANSPORT_MODULES };

extern const char *const transport_module_names[TRANSPORT_MODULES];

/* The files that "modprobe rpcrdma" would load, with all that they depend on. */
struct module_plan {
	char **files;
	size_t count;
};

/* program.c */
struct program_output {
	char *text;		/* both streams; the caller frees it */
	size_t length;
	bool succeeded;
};

struct program_output run_program(const char *const *words);
#define RUN_PROGRAM(...) run_program((const char *const[]){ __VA_ARGS__, NULL })

/* checks.c */
bool module_is_loaded(const char *name);
bool module_came_from(const char *name, const char *file);
void module_plan_read(struct module_plan *plan);
void module_plan_free(struct module_plan *plan);
const char *module_plan_file(const struct module_plan *plan, const char *name);
unsigned int name_load_faults(const struct module_plan *plan);

/* users.c */
bool transports_are_in_use(void);
unsigned int name_users(void);
void name_unseen_users(void);

#endif /* SWITCH_H */
