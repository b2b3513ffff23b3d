/* SPDX-License-Identifier: GPL-2.0 */
/* The words that explain to an operator why a connection was refused, failed or ended. */
#ifndef NFSRDMA_REASON_H
#define NFSRDMA_REASON_H

#include <nfsrdma/proto/portable.h>
#include <uapi/nfsrdma/reasons.h>

struct nfsrdma_explanation {
	const char *word;	/* for programs; never changes */
	const char *cause;
	const char *cure;	/* NULL where there is nothing to do */
};

const struct nfsrdma_explanation *nfsrdma_explain(enum nfsrdma_reason reason);

#endif /* NFSRDMA_REASON_H */
