/* SPDX-License-Identifier: GPL-2.0 */
/* Judges nfsrdma_lay_out() by a second, simpler reading of RFC 8166. The fuzzers use it too. */
#ifndef LAYOUT_REFERENCE_H
#define LAYOUT_REFERENCE_H

#include <nfsrdma/layout.h>

enum nfsrdma_fault lay_out_and_check(struct nfsrdma_layout *layout,
				     const struct nfsrdma_header *header, u32 body_length,
				     bool in_place);

#endif /* LAYOUT_REFERENCE_H */
