/* SPDX-License-Identifier: GPL-2.0 */
/* One record, as nfsrdma status prints it. */
#ifndef STATUS_H
#define STATUS_H

#include "mounts.h"

void print_conn(const struct record *conn, const struct mounts *mounts);
void print_json_fields(const struct record *record);

#endif /* STATUS_H */
