/* SPDX-License-Identifier: GPL-2.0 */
/* The data servers of this host's pNFS mounts. */
#ifndef PNFS_H
#define PNFS_H

#include "mounts.h"

void pnfs_read(struct mounts *mounts);
bool pnfs_is_data_server(const struct mounts *mounts, const struct record *xprt);

#endif /* PNFS_H */
