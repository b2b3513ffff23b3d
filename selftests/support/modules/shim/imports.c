// SPDX-License-Identifier: GPL-2.0
/*
 * Stand-ins for the allocators and the other functions that a module imports
 * and that can fail, each with the result of a failure. A negative number
 * serves as an error pointer too. A test makes a copy of the module under test
 * whose imports are renamed, and whose code is untouched:
 *
 *	objcopy --redefine-sym kstrdup=shim_import_kstrdup in.ko out.ko
 *
 * Unlike failslab, this fails exactly that module's own calls, reaches the
 * connection manager, and needs no option in the kernel's configuration.
 */
#include "imports.h"

/* Allocators of Linux 6.1. */
IMPORT(__alloc_pages, 0);
IMPORT(__alloc_percpu, 0);
IMPORT_KMALLOC(__kmalloc);
IMPORT(__kmalloc_node, 0);
IMPORT(alloc_pages, 0);
IMPORT(alloc_pages_exact, 0);
IMPORT(get_zeroed_page, 0);
IMPORT(kmalloc_large, 0);
IMPORT(kmalloc_large_node, 0);
IMPORT(kmem_cache_alloc_node, 0);
IMPORT(kmem_cache_create, 0);
IMPORT_KMALLOC(kmalloc_node_trace);
IMPORT_KMALLOC(kmalloc_trace);
IMPORT(kvmalloc_node, 0);
IMPORT(mempool_alloc, 0);
IMPORT(mempool_init, -ENOMEM);
IMPORT(register_shrinker, -ENOMEM);
IMPORT(register_sysctl, 0);

/* Allocators of Linux 6.12. */
IMPORT(__alloc_pages_noprof, 0);
IMPORT_KMALLOC(__kmalloc_cache_node_noprof);
IMPORT_KMALLOC(__kmalloc_cache_noprof);
IMPORT(__kmalloc_large_node_noprof, 0);
IMPORT(__kmalloc_large_noprof, 0);
IMPORT(__kmalloc_node_noprof, 0);
IMPORT_KMALLOC(__kmalloc_noprof);
IMPORT(__kmem_cache_create_args, 0);
IMPORT(__kvmalloc_node_noprof, 0);
IMPORT(alloc_pages_exact_noprof, 0);
IMPORT(alloc_pages_noprof, 0);
IMPORT(get_zeroed_page_noprof, 0);
IMPORT(kmem_cache_alloc_node_noprof, 0);
IMPORT(mempool_alloc_noprof, 0);
IMPORT(mempool_init_noprof, -ENOMEM);
IMPORT(pcpu_alloc_noprof, 0);
IMPORT(register_sysctl_sz, 0);
IMPORT(shrinker_alloc, 0);

/* Allocators of later kernels. */
IMPORT(alloc_pages_node_noprof, 0);
IMPORT(alloc_workqueue_noprof, 0);

IMPORT(__xa_insert, -ENOMEM);
IMPORT(alloc_workqueue, 0);
IMPORT(genl_register_family, -ENOMEM);
IMPORT(kasprintf, 0);
IMPORT(kstrdup, 0);
IMPORT(proc_create_net_data, 0);
IMPORT(register_module_notifier, -EEXIST);
IMPORT(register_pernet_subsys, -ENOMEM);

IMPORT(__rdma_create_kernel_id, -ENOMEM);
IMPORT(ib_register_client, -ENOMEM);
IMPORT(rdma_accept, -ENOMEM);
IMPORT(rdma_bind_addr, -ENOMEM);
IMPORT(rdma_connect, -ENOMEM);
IMPORT(rdma_connect_locked, -ENOMEM);
IMPORT(rdma_listen, -ENOMEM);
IMPORT(rdma_resolve_addr, -ENOMEM);
IMPORT(rdma_resolve_route, -ENOMEM);
IMPORT(rdma_set_afonly, -EINVAL);

IMPORT(rpc_malloc, -ENOMEM);
IMPORT(svc_reg_xprt_class, -EEXIST);
IMPORT(xprt_alloc, 0);
IMPORT(xprt_register_transport, -EEXIST);
