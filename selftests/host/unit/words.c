// SPDX-License-Identifier: GPL-2.0
/* Every value has words of its own, fit for a log line and for key="value" records. */
#include <nfsrdma/proto/fault.h>
#include <nfsrdma/proto/state.h>

#include "unit.h"

static void check_text(const char *text)
{
	CHECK(text && *text && !strpbrk(text, "\"\\\n"));
}

static void check_new_text(const char *text)
{
	static const char *seen[256];
	static u32 count;

	check_text(text);
	for (u32 i = 0; i < count; i++)
		CHECK(strcmp(seen[i], text));
	CHECK(count < ARRAY_SIZE(seen));
	seen[count++] = text;
}

static void check_new_word(const char *word)
{
	check_new_text(word);
	CHECK(!word[strspn(word, "abcdefghijklmnopqrstuvwxyz_")]);
}

TEST(every_reason_has_a_word_and_a_cause)
{
	for (enum nfsrdma_reason reason = 0; reason < NFSRDMA_REASON_COUNT; reason++) {
		const struct nfsrdma_explanation *explanation = nfsrdma_explain(reason);

		check_new_word(explanation->word);
		check_new_text(explanation->cause);
		if (explanation->cure)
			check_text(explanation->cure);
	}
}

TEST(every_fault_has_a_text)
{
	for (enum nfsrdma_fault fault = 0; fault < NFSRDMA_FAULT_COUNT; fault++)
		check_new_text(nfsrdma_fault_text(fault));
}

TEST(every_state_and_bound_has_a_word)
{
	for (enum nfsrdma_state state = 0; state < NFSRDMA_STATE_COUNT; state++)
		check_new_word(nfsrdma_state_word(state));
	for (enum nfsrdma_bound bound = 0; bound <= NFSRDMA_BY_DESIGN; bound++)
		check_new_word(nfsrdma_bound_word(bound));
}
