/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in for the kernel's header, so that the jitter of the client's back-off follows the seed.
 */
#include "unit.h"

#define get_random_u32()	((u32)random_bits())
