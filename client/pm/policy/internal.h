/* SPDX-License-Identifier: GPL-2.0 */
/* The files of the policy call each other through these functions. */
#ifndef XPRTRDMA_POLICY_INTERNAL_H
#define XPRTRDMA_POLICY_INTERNAL_H

#include "policy.h"

void xprtrdma_path_move(struct pm_path *path, enum pm_event event);
void xprtrdma_path_fail(struct pm_view *view, struct pm_path *path, enum nfsrdma_reason reason,
			bool in_service);
bool xprtrdma_failover_is_overdue(const struct pm_view *view, const struct pm_conn *conn);
void xprtrdma_failover_judge(struct pm_view *view, struct pm_member *member);
void xprtrdma_failover_rescue(struct pm_view *view, struct pm_member *member);
void xprtrdma_failover_end_half_open(struct pm_view *view, const struct pm_conn *attempt);
void xprtrdma_probation_advance(struct pm_view *view, struct pm_conn *conn);
bool xprtrdma_probation_is_due(struct pm_view *view, struct pm_path *path);
void xprtrdma_probation_begin(struct pm_view *view, struct pm_path *path);
void xprtrdma_roles_choose_main(struct pm_view *view, struct pm_member *member, u32 index);
void xprtrdma_roles_divide_paths(struct pm_view *view);
void xprtrdma_roles_close_spares(struct pm_view *view, struct pm_member *member);
void xprtrdma_demand_path(struct pm_view *view, struct pm_member *member, struct pm_path *path,
			  enum pm_need need);
void xprtrdma_demand_main(struct pm_view *view, struct pm_member *member);

#endif /* XPRTRDMA_POLICY_INTERNAL_H */
