// SPDX-License-Identifier: GPL-2.0
/*
 * All that the client knows of NFS, which is how its procedures have to be carried. They are
 * recognised by their names, as a Call's bytes may be sealed. The names are the same in every
 * version, and show in mountstats.
 */
#include <linux/nfs_fs.h>
#include <linux/sunrpc/clnt.h>

#include "request.h"

static bool is_one_of(const struct rpc_task *task, const char *const *names, size_t count)
{
	const char *name = task->tk_msg.rpc_proc->p_name;

	return name && match_string(names, count, name) >= 0;
}

enum rpc_class xprtrdma_procedure_class(const struct rpc_task *task)
{
	const char *name = task->tk_msg.rpc_proc->p_name;

	return name && (!strcmp(name, "READ") || !strcmp(name, "WRITE")) ? CLASS_DATA : CLASS_OTHER;
}

enum nfsrdma_operation xprtrdma_procedure_operation(const struct rpc_rqst *rqst)
{
	const char *name = rqst->rq_task->tk_msg.rpc_proc->p_name;

	if (container_of(rqst, struct xprtrdma_rpc, rqst)->class == CLASS_DATA)
		return *name == 'W' ? NFSRDMA_OP_WRITE : NFSRDMA_OP_READ;
	return name && !strcmp(name, "COMMIT") ? NFSRDMA_OP_WRITE : NFSRDMA_OP_OTHER;
}

/* Returns the file data of a task of CLASS_DATA, as NFS has described it for the encoder. */
struct xprtrdma_payload xprtrdma_procedure_payload(const struct rpc_task *task)
{
	const struct nfs_pgio_args *args = task->tk_msg.rpc_argp;

	if (task->tk_client->cl_prog != NFS_PROGRAM || !args->count)
		return (struct xprtrdma_payload){};
	/* After a short transfer, the base can lie beyond the first page. */
	return (struct xprtrdma_payload){
		.pages = args->pages + (args->pgbase >> PAGE_SHIFT),
		.count = PFN_UP(offset_in_page(args->pgbase) + args->count),
		.in_call = task->tk_msg.rpc_proc->p_name[0] == 'W',
	};
}

/* Whether the task's procedure does no harm if it runs twice, or late. */
static bool is_idempotent(const struct rpc_task *task)
{
	static const char *const names[] = {
		"READ", "GETATTR", "LOOKUP", "ACCESS", "READLINK", "READDIR", "READDIRPLUS",
		"COMMIT", "FSSTAT", "STATFS", "FSINFO", "PATHCONF", "GETACL", "SERVER_CAPS",
		"RENEW",
	};

	return !task->tk_msg.rpc_proc->p_proc || is_one_of(task, names, ARRAY_SIZE(names));
}

/* Whether the server ties an NFSv4.1 session, and its callbacks, to the Call's connection. */
bool xprtrdma_procedure_binds_session(const struct rpc_task *task)
{
	static const char *const names[] = { "CREATE_SESSION", "BIND_CONN_TO_SESSION" };

	return task->tk_client->cl_vers == NFS_VERSION_4 &&
	       is_one_of(task, names, ARRAY_SIZE(names));
}

/*
 * Whether the task runs in an NFSv4.1 session, whose slots make a resend safe from any address.
 * With nconnect, only the first transport has the session's backchannel.
 */
static bool has_session(const struct rpc_task *task)
{
	struct rpc_xprt *first;
	bool found;

	rcu_read_lock();
	first = rcu_dereference(task->tk_client->cl_xprt);
	found = first->ops == task->tk_xprt->ops &&
		READ_ONCE(to_transport(first)->rpc.backchannel_users);
	rcu_read_unlock();
	return found;
}

/* Whether a resend is safe even if the server has run the Call, and has no copy of its Reply. */
bool xprtrdma_procedure_may_be_resent(const struct rpc_task *task)
{
	return is_idempotent(task) || has_session(task);
}
