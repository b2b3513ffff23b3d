/* SPDX-License-Identifier: GPL-2.0 */
/* The words that explain to an operator why a connection was refused, failed or ended. */
#ifndef NFSRDMA_REASON_H
#define NFSRDMA_REASON_H

#include <nfsrdma/proto/portable.h>
#include <uapi/nfsrdma/reasons.h>

struct nfsrdma_explanation {
	const char *word;	/* Programs match this word, so it never changes. */
	const char *cause;
	/* This is advice for the operator, or NULL if there is nothing to do. */
	const char *cure;
};

const struct nfsrdma_explanation *nfsrdma_explain(enum nfsrdma_reason reason);

#endif /* NFSRDMA_REASON_H */
