/* SPDX-License-Identifier: GPL-2.0 */
/* A port's management queue pair (GSI), which carries every handshake on InfiniBand and RoCE. */
#ifndef GSI_H
#define GSI_H

#include <nfsrdma/proto/portable.h>

bool gsi_has_failed(const char *device, u32 port);

#endif /* GSI_H */
