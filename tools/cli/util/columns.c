// SPDX-License-Identifier: GPL-2.0
#include "columns.h"

#define GAP 2

void columns_fit(struct columns *columns, const struct strbuf *cells)
{
	for (size_t at = 0; at < columns->count; at++)
		columns->widths[at] = max(columns->widths[at], strlen(cells[at].text));
}

void columns_print_titles(struct columns *columns)
{
	struct strbuf cells[MAX_COLUMNS];

	for (size_t at = 0; at < columns->count; at++)
		cells[at] = strf("%s", columns->titles[at]);
	columns_fit(columns, cells);
	columns_print(columns, cells);
}

void columns_print(const struct columns *columns, const struct strbuf *cells)
{
	for (size_t at = 0; at < columns->count; at++)
		printf(at < columns->words ? "%*s%-*s" : "%*s%*s", GAP, "",
		       (int)columns->widths[at], cells[at].text);
	putchar('\n');
}
