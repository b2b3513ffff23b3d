/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the reference count of rpcrdma.ko show whether the transport is in use. */
#ifndef NFSRDMA_NAME_H
#define NFSRDMA_NAME_H

struct module *nfsrdma_name_get(void);

#endif /* NFSRDMA_NAME_H */
