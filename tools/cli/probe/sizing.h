/* SPDX-License-Identifier: GPL-2.0 */
/* The settings of NFS that suit this host's size. docs/guide/speed.md gives the reasons. */
#ifndef SIZING_H
#define SIZING_H

#include "util/text.h"

/* packaging/readahead.sh sets the same size. */
#define SUITABLE_READAHEAD_KIB	1024

u32 suitable_transports(void);
u32 suitable_session_slots(void);
u32 suitable_nfsd_threads(void);

#endif /* SIZING_H */
