/* SPDX-License-Identifier: GPL-2.0 */
/* The modules that are loaded and those that are installed, as libkmod sees them. */
#ifndef MODULES_H
#define MODULES_H

#include <libkmod.h>

#include "util/text.h"

/* The modules that "modprobe rpcrdma" would load, with all that they depend on. */
struct module_plan {
	struct kmod_module **modules;
	size_t count;
};

/* The packages install these scripts beside the modules. */
#define INSERT_STOCK	"/usr/lib/nfsrdma/insert-stock"
#define INITRAMFS_TOOL	"/usr/lib/nfsrdma/initramfs"

#define GPU_DRIVER	"nvidia_fs"

struct strbuf gpu_provider_state(void);
bool module_is_loaded(const char *name);
bool stock_is_loaded(void);
struct kmod_module *module_installed(const char *name);
struct strbuf module_info(struct kmod_module *module, const char *key);
int module_load(const char *name, unsigned int flags);
int module_unload(const char *name);

void module_plan_read(struct module_plan *plan);
struct kmod_module *module_plan_find(const struct module_plan *plan, const char *name);
void module_plan_free(struct module_plan *plan);

#endif /* MODULES_H */
