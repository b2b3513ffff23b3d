/* SPDX-License-Identifier: GPL-2.0 */
/* The release, for the modules and the command. The packages name it too. */
#ifndef NFSRDMA_VERSION_H
#define NFSRDMA_VERSION_H

#define NFSRDMA_RELEASE	"0.3.0"

#endif /* NFSRDMA_VERSION_H */
