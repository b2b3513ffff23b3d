/* SPDX-License-Identifier: GPL-2.0 */
/* The words that explain to an operator why a connection was refused, failed or ended. */
#ifndef NFSRDMA_REASON_H
#define NFSRDMA_REASON_H

#include <nfsrdma/proto/portable.h>
#include <uapi/nfsrdma/reasons.h>

struct nfsrdma_explanation {
	const char *word;	/* Programs match this word, so it never changes. */
	const char *cause;
	const char *cure;	/* It is NULL where the operator has nothing to do. */
};

const struct nfsrdma_explanation *nfsrdma_explain(enum nfsrdma_reason reason);

#endif /* NFSRDMA_REASON_H */
