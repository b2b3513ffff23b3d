/* SPDX-License-Identifier: GPL-2.0 */
/* Judges nfsrdma_plan_reassembly() by a second, simpler reading of RFC 8166. */
#ifndef REASSEMBLY_REFERENCE_H
#define REASSEMBLY_REFERENCE_H

#include <nfsrdma/proto/reassembly.h>

enum nfsrdma_fault plan_and_check(struct nfsrdma_reassembly *plan,
				  const struct nfsrdma_header *header, u32 body_length,
				  bool in_place);

#endif /* REASSEMBLY_REFERENCE_H */
