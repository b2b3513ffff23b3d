/* SPDX-License-Identifier: GPL-2.0 */
/* A table whose columns are as wide as their cells: fit every row, and then print them. */
#ifndef COLUMNS_H
#define COLUMNS_H

#include "text.h"

#define MAX_COLUMNS 10

struct columns {
	const char *const *titles;
	size_t count;
	/* This many columns at the left hold words, and the others numbers. */
	size_t words;
	size_t widths[MAX_COLUMNS];
};

void columns_fit(struct columns *columns, const struct strbuf *cells);
void columns_print_titles(struct columns *columns);
void columns_print(const struct columns *columns, const struct strbuf *cells);

#endif /* COLUMNS_H */
