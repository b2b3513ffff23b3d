/* SPDX-License-Identifier: GPL-2.0 */
/* The one assertion. It aborts, which is also how a fuzzer learns of a finding. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) do {								\
	if (!(condition)) {								\
		fprintf(stderr, "%s:%d: false: %s\n", __FILE__, __LINE__, #condition);	\
		abort();								\
	}										\
} while (0)

#endif /* CHECK_H */
