// SPDX-License-Identifier: GPL-2.0
/*
 * Each serial joins a group at most once, so a recorded join is worthless. Joins on different
 * paths overtake each other, which takes a sliding window, as in IPsec (RFC 4303, 3.4.3).
 */
#include <nfsrdma/group.h>

#define WINDOW	64U

static void advance(struct nfsrdma_serials *serials, u32 serial)
{
	u32 steps = nfsrdma_excess(serial, serials->newest);

	serials->spent = steps < WINDOW ? serials->spent << steps : 0;
	serials->newest += steps;
}

/**
 * nfsrdma_serial_spend - use a serial up
 * @serials: a group's, which the caller locks
 * @serial: from a join whose proof is right
 *
 * Context: Any.
 * Return: false if it was spent already.
 */
bool nfsrdma_serial_spend(struct nfsrdma_serials *serials, u32 serial)
{
	if (nfsrdma_serial_is_spent(serials, serial))
		return false;
	advance(serials, serial);
	serials->spent |= 1ULL << (serials->newest - serial);
	return true;
}
EXPORT_SYMBOL_GPL(nfsrdma_serial_spend);

/**
 * nfsrdma_serials_retire - spend the serials that a client has given up
 * @serials: a group's, which the caller locks
 * @roster: from a member of that group
 *
 * A join that was lost on its way could otherwise be brought in by whoever recorded it.
 *
 * Context: Any.
 */
void nfsrdma_serials_retire(struct nfsrdma_serials *serials, const struct nfsrdma_roster *roster)
{
	advance(serials, roster->newest);
	for (u32 age = serials->newest - roster->newest; age < WINDOW; age++)
		if (!nfsrdma_is_member(&roster->members, serials->newest - age))
			serials->spent |= 1ULL << age;
}
EXPORT_SYMBOL_GPL(nfsrdma_serials_retire);
