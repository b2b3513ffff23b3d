/* SPDX-License-Identifier: GPL-2.0 */
/* Which release of the modules runs, and which would load next. */
#ifndef VERSIONS_H
#define VERSIONS_H

#include "util/text.h"

/* Each is a release, "unknown" for one that does not say, or "none". */
struct versions {
	struct strbuf loaded, installed;
	bool differ;		/* both exist, and are not the same build */
};

struct versions versions_read(void);

#endif /* VERSIONS_H */
