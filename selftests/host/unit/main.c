// SPDX-License-Identifier: GPL-2.0
/* With no arguments, lists the tests. With TEST and SEED, runs one. */
#include "unit.h"

static struct {
	const char *name;
	void (*run)(void);
} tests[128];
static u32 test_count;

void register_test(const char *name, void (*run)(void))
{
	CHECK(test_count < ARRAY_SIZE(tests));
	tests[test_count].name = name;
	tests[test_count++].run = run;
}

static bool parse_seed(const char *text)
{
	char *end;

	seed_random(strtoull(text, &end, 0));
	return *text && !*end;
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		for (u32 i = 0; i < test_count; i++)
			puts(tests[i].name);
		return 0;
	}
	for (u32 i = 0; argc == 3 && i < test_count; i++) {
		if (!strcmp(argv[1], tests[i].name) && parse_seed(argv[2])) {
			tests[i].run();
			return 0;
		}
	}
	fprintf(stderr, "usage: %s [TEST SEED]; with no arguments, it lists the tests\n", argv[0]);
	return 2;
}
