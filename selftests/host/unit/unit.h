/* SPDX-License-Identifier: GPL-2.0 */
/* Declaring tests, and seeded choices for them. */
#ifndef UNIT_H
#define UNIT_H

#include <nfsrdma/proto/negotiate.h>

#include "check.h"

void register_test(const char *name, void (*run)(void));

#define TEST(name)							\
	static void name(void);						\
	static void __attribute__((constructor)) register_##name(void)	\
	{								\
		register_test(#name, name);				\
	}								\
	static void name(void)

/* random.c. Ranges include both ends. */
void seed_random(u64 seed);
u64 random_bits(void);
u32 between(u32 low, u32 high);
u32 edgy(u32 low, u32 high);
bool one_in(u32 count);

/* ends.c */
struct end {
	enum nfsrdma_role role;
	struct nfsrdma_tunables tunables;
	struct nfsrdma_device_limits device;
	struct nfsrdma_params params;
};

struct end default_end(enum nfsrdma_role role);
struct end random_end(enum nfsrdma_role role);
struct nfsrdma_offer random_offer(void);
enum nfsrdma_reason negotiate(struct end *end, const struct nfsrdma_offer *peer);
enum nfsrdma_reason shake_hands(struct end *client, struct end *server);
void random_connection(struct end *client, struct end *server);

#endif /* UNIT_H */
