/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of nfsrdma status. */
#ifndef STATUS_H
#define STATUS_H

#include "kernel/paths.h"
#include "kernel/view.h"

/* status_conn.c */
const char *peer_role(const struct record *record);
void print_conn(const struct record *conn, const struct mounts *mounts);

/* status_json.c */
void print_json_fields(const struct record *record);
void print_json_path(const struct server_paths *server, const struct path_sum *path);
void print_json_health(const struct mount_health *health);
void print_json_records(const char *name, const struct view *view, enum record_type type);
void print_json_status(const struct view *view, bool live);

#endif /* STATUS_H */
