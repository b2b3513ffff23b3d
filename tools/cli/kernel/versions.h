/* SPDX-License-Identifier: GPL-2.0 */
/* Which release of the modules runs, and which would load next. */
#ifndef VERSIONS_H
#define VERSIONS_H

#include "util/text.h"

/*
 * Each of the two versions is a release number, "none" if there is no such module, or "unknown" if
 * the module states none.
 */
struct versions {
	struct strbuf loaded, installed;
	/* A module is loaded and one is installed, and they are different builds. */
	bool differ;
};

struct versions versions_read(void);

#endif /* VERSIONS_H */
