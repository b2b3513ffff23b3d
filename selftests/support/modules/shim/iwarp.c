// SPDX-License-Identifier: GPL-2.0
/* iWARP's handshake, and what each profile's driver says in its events. */
#include "shim.h"

/* A connect that has had no CONNECT_REPLY yet. It keeps this module loaded. */
struct attempt {
	struct list_head node;
	struct iw_cm_id *id;
	u32 ird, ord;
	bool held;	/* the driver never saw it */
};

static LIST_HEAD(attempts);
/* The connection manager's own, which is the same for every id. */
static iw_event_handler deliver;

static u8 depth(int fact, u8 truth, const struct attempt *attempt)
{
	switch (fact) {
	case SHIM_TRUE_DEPTH:
		return truth;
	case SHIM_OWN_IRD:
		return attempt->ird;
	case SHIM_OWN_ORD:
		return attempt->ord;
	default:
		return fact;
	}
}

static void end_attempt(struct attempt *attempt)
{
	lockdep_assert_held(&shim_lock);
	WRITE_ONCE(attempt->id->event_handler, deliver);
	list_del(&attempt->node);
	kfree(attempt);
	module_put(THIS_MODULE);
}

static int active_event(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct attempt *attempt;
	unsigned long flags;

	spin_lock_irqsave(&shim_lock, flags);
	list_for_each_entry(attempt, &attempts, node) {
		if (attempt->id != id)
			continue;
		if (shim_profile) {
			event->ird = depth(shim_profile->answer.ird, event->ird, attempt);
			event->ord = depth(shim_profile->answer.ord, event->ord, attempt);
		}
		end_attempt(attempt);
		break;
	}
	spin_unlock_irqrestore(&shim_lock, flags);
	return deliver(id, event);
}

/* What each adapter's driver reports for a closed port, and irdma's for a silent one too. */
static void reset(struct attempt *attempt)
{
	struct iw_cm_id *id = attempt->id;
	struct iw_cm_event event = {
		.event = IW_CM_EVENT_CONNECT_REPLY,
		.status = -ECONNRESET,
		.local_addr = id->local_addr,
		.remote_addr = id->remote_addr,
	};

	end_attempt(attempt);
	deliver(id, &event);
}

/* With shim_lock. */
void shim_iw_give_up(void)
{
	struct attempt *attempt, *next;

	list_for_each_entry_safe(attempt, next, &attempts, node)
		if (attempt->held)
			reset(attempt);
}

static int connect_as_adapter(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	struct attempt *attempt = kmalloc(sizeof(*attempt), GFP_KERNEL);
	bool held;
	int err;

	if (!attempt)
		return -ENOMEM;
	__module_get(THIS_MODULE);
	spin_lock_irq(&shim_lock);
	held = !shim_limits.answers;
	*attempt = (struct attempt){ .id = id, .ird = param->ird, .ord = param->ord, .held = held };
	list_add(&attempt->node, &attempts);
	deliver = id->event_handler;
	id->event_handler = active_event;
	spin_unlock_irq(&shim_lock);
	if (held) {
		shim_count(SHIM_UNANSWERED);
		return 0;
	}

	err = shim_driver.iw_connect(id, param);
	spin_lock_irq(&shim_lock);
	if (err == -ECONNREFUSED)
		reset(attempt);
	else if (err)
		end_attempt(attempt);
	spin_unlock_irq(&shim_lock);
	return err == -ECONNREFUSED ? 0 : err;
}

int shim_iw_connect(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	return shim_check_iw_param(param) ?:
	       shim_profile ? connect_as_adapter(id, param) : shim_driver.iw_connect(id, param);
}

int shim_iw_accept(struct iw_cm_id *id, struct iw_cm_conn_param *param)
{
	return shim_check_iw_param(param) ?: shim_driver.iw_accept(id, param);
}

static int listener_event(struct iw_cm_id *id, struct iw_cm_event *event)
{
	const struct shim_profile *profile = READ_ONCE(shim_profile);

	if (profile) {
		event->ird = depth(profile->request.ird, event->ird, NULL);
		event->ord = depth(profile->request.ord, event->ord, NULL);
	}
	return deliver(id, event);
}

/* Only a listener that is made under a profile follows it. It keeps this module loaded. */
int shim_iw_create_listen(struct iw_cm_id *id, int backlog)
{
	int err = shim_driver.iw_create_listen(id, backlog);

	if (!err && shim_profile) {
		__module_get(THIS_MODULE);
		deliver = id->event_handler;
		WRITE_ONCE(id->event_handler, listener_event);
	}
	return err;
}

int shim_iw_destroy_listen(struct iw_cm_id *id)
{
	if (id->event_handler == listener_event) {
		WRITE_ONCE(id->event_handler, deliver);
		module_put(THIS_MODULE);
	}
	return shim_driver.iw_destroy_listen(id);
}
