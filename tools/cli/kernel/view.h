/* SPDX-License-Identifier: GPL-2.0 */
/* One reading of all that status, top and metrics show, narrowed to the operand if there is one. */
#ifndef VIEW_H
#define VIEW_H

#include "command.h"
#include "health.h"
#include "hosts.h"

struct filter {
	struct hosts hosts;	/* If this is empty, every host is shown. */
	char *folder;		/* The mount point to show, or NULL. */
};

struct view {
	struct snapshot snapshot;
	struct mounts mounts;
	struct healths healths;
	bool loaded;
};

void filter_parse(struct filter *filter, const char *operand, const char *file);
void filter_free(struct filter *filter);

void view_take(struct view *view, const char *file, struct filter *filter);
void view_free(struct view *view);

#endif /* VIEW_H */
