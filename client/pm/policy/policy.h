/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The path manager's decisions. They use no verbs and read no clock, so the unit tests run them
 * against simulated rails.
 */
#ifndef XPRTRDMA_POLICY_H
#define XPRTRDMA_POLICY_H

#include "view.h"

/* review.c has the functions with which the owner tells the policy what has happened. */
void xprtrdma_policy_review(struct pm_view *view);
void xprtrdma_policy_established(struct pm_view *view, struct pm_conn *conn);
void xprtrdma_policy_ended(struct pm_view *view, struct pm_conn *conn, enum nfsrdma_reason reason,
			   bool refused, bool useful);

/*
 * The policy asks these of its owner, which is the rest of pm/ or a simulation. A connection that
 * the policy closes stays in its lists, until the owner reports that it has ended.
 */
struct pm_conn *xprtrdma_pm_open(struct pm_member *member, struct pm_path *path, bool brief);
void xprtrdma_pm_close(struct pm_conn *conn);
void xprtrdma_pm_fail_over(struct pm_conn *conn, enum nfsrdma_reason reason);
bool xprtrdma_pm_acked_since(struct pm_conn *conn, u64 since);
bool xprtrdma_pm_send_null(struct pm_conn *conn);
u32 xprtrdma_pm_send_train(struct pm_conn *conn);
void xprtrdma_pm_trace_move(struct pm_path *path, enum pm_state from, enum pm_event event);

#endif /* XPRTRDMA_POLICY_H */
