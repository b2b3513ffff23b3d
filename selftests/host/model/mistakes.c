// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded mistakes, which show that the model can fail. The linker puts these functions
 * between the model and the real code, and the variable MISTAKE names the one to make.
 */
#include <stdlib.h>

#include <nfsrdma/proto/credits.h>

#define WRAP(name)	typeof(name) __real_##name, __wrap_##name

WRAP(nfsrdma_credits_covered);
WRAP(nfsrdma_credits_grant);
WRAP(nfsrdma_credits_shortfall);

static bool mistake_is(const char *name)
{
	static const char *chosen;

	if (!chosen)
		chosen = getenv("MISTAKE") ?: "";
	return *chosen && !strcmp(chosen, name);
}

bool __wrap_nfsrdma_credits_covered(const struct nfsrdma_credits *credits)
{
	return __real_nfsrdma_credits_covered(credits) || mistake_is("call_before_receive");
}

u32 __wrap_nfsrdma_credits_grant(struct nfsrdma_credits *credits)
{
	u32 grant = __real_nfsrdma_credits_grant(credits);

	return mistake_is("grant_the_limit") ? credits->limit : grant;
}

u32 __wrap_nfsrdma_credits_shortfall(const struct nfsrdma_credits *credits)
{
	struct nfsrdma_credits seen = *credits;

	if (mistake_is("post_too_many"))
		seen.awaited++;
	if (mistake_is("never_post_again") && credits->asked > 1)
		return 0;
	return __real_nfsrdma_credits_shortfall(&seen);
}
