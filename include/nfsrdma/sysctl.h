/* SPDX-License-Identifier: GPL-2.0 */
/* Sysctl entries whose bounds come from tunables.h. */
#ifndef NFSRDMA_SYSCTL_H
#define NFSRDMA_SYSCTL_H

#include <nfsrdma/compat.h>
#include <nfsrdma/proto/tunables.h>

#define NFSRDMA_SYSCTL_RANGE(name, variable, least, most) {	\
	.procname = (name),					\
	.data = &(variable),					\
	.maxlen = sizeof(u32),					\
	.mode = 0644,						\
	.proc_handler = proc_douintvec_minmax,			\
	.extra1 = &(u32){ least },				\
	.extra2 = &(u32){ most },				\
}

#define NFSRDMA_SYSCTL(name, variable, kind) \
	NFSRDMA_SYSCTL_RANGE(name, variable, NFSRDMA_##kind##_MIN, NFSRDMA_##kind##_MAX)

#endif /* NFSRDMA_SYSCTL_H */
