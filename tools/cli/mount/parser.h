/* SPDX-License-Identifier: GPL-2.0 */
/* This is apart from helper.h, whose <sys/mount.h> clashes with <linux/mount.h> in some libcs. */
#ifndef PARSER_H
#define PARSER_H

#include <stdbool.h>

bool parser_rejects(const char *name, const char *value);

#endif /* PARSER_H */
