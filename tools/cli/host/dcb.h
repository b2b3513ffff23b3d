/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether an Ethernet interface pauses a traffic class when it must, or drops it (IEEE 802.1Qbb).
 */
#ifndef DCB_H
#define DCB_H

#include <libmnl/libmnl.h>

#include "util/text.h"

struct dcb {
	u8 lossless;		/* Bit n is set if priority n has flow control. */
	bool maps_dscp;		/* A packet's DSCP decides its priority, and not its VLAN tag. */
	u8 priorities[64];	/* Each DSCP has this priority. */
};

struct dcb dcb_read(const char *interface);
int dcb_take_answer(const struct nlmsghdr *answer, void *dcb);
struct strbuf dcb_describe(const struct dcb *dcb, u8 traffic_class);

#endif /* DCB_H */
