// SPDX-License-Identifier: GPL-2.0
/* The core's side of rpcrdma.ko, the module that holds the name of the kernel's own transport. */
#include <linux/module.h>

#include "rpcrdma.h"

/**
 * nfsrdma_name_get - count a transport, a listener or a connection as a user of rpcrdma.ko
 *
 * Context: Any.
 * Return: that module, for module_put(). It is NULL if the module is not loaded, as after insmod.
 */
struct module *nfsrdma_name_get(void)
{
	struct module *const *module = symbol_get(nfsrdma_rpcrdma_module);

	return module ? *module : NULL;
}
EXPORT_SYMBOL_GPL(nfsrdma_name_get);

/*
 * Loads our rpcrdma.ko as the core comes. A soft dependency would do that too, but it would make
 * modprobe ignore the core's install rule. The transport works even if the load fails.
 */
void nfsrdma_name_load(void)
{
	request_module(NFSRDMA_NAME_ALIAS);
}

/* Removes our rpcrdma.ko as the core goes. The kernel's own module of that name is left alone. */
void nfsrdma_name_unload(void)
{
	char *command[3] = { NFSRDMA_RMMOD, "rpcrdma", NULL };
	struct module *ours = nfsrdma_name_get();

	if (!ours)
		return;
	module_put(ours);
	call_usermodehelper(*command, command, NULL, UMH_WAIT_PROC | UMH_KILLABLE);
}
