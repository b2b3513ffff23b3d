// SPDX-License-Identifier: GPL-2.0
/*
 * What lies between a work request and its completion handler: the link's delay, and the CPU that
 * takes the interrupt. The bytes themselves move at once.
 */
#include "offload.h"

static unsigned long round_trip_ns;
module_param(round_trip_ns, ulong, 0644);
MODULE_PARM_DESC(round_trip_ns, "The link's round trip");

/* Each end's vectors interrupt these CPUs in turn. With no count, they interrupt the poster's. */
static int server_cpus[2], client_cpus[2];
module_param_array(server_cpus, int, NULL, 0644);
MODULE_PARM_DESC(server_cpus, "FIRST,COUNT of the CPUs that take the accepting end's interrupts");
module_param_array(client_cpus, int, NULL, 0644);
MODULE_PARM_DESC(client_cpus, "FIRST,COUNT of the CPUs that take the connecting end's interrupts");

struct delayed_completion {
	struct list_head node;
	u64 due;
	struct ib_wc wc;
};

static void call_handler(void *argument)
{
	struct offload_cq *cq = argument;

	cq->ib->comp_handler(cq->ib, cq->ib->cq_context);
}

static void interrupt_here(struct irq_work *work)
{
	call_handler(container_of(work, struct offload_cq, wire.local));
}

/* With the lock. */
void offload_interrupt(struct offload_cq *cq)
{
	const int *cpus = cq->of_server ? server_cpus : client_cpus;
	int cpu = cpus[1] > 0 ? cpus[0] + cq->ib->comp_vector % cpus[1] : smp_processor_id();

	offload_counters.interrupts++;
	if (cpu == smp_processor_id() || smp_call_function_single_async(cpu, &cq->wire.remote) == -ENXIO)
		irq_work_queue(&cq->wire.local);
}

static enum hrtimer_restart arrive(struct hrtimer *timer)
{
	struct offload_cq *cq = container_of(timer, struct offload_cq, wire.timer);
	struct delayed_completion *completion, *next;
	unsigned long flags;

	spin_lock_irqsave(&offload_lock, flags);
	list_for_each_entry_safe(completion, next, &cq->wire.delayed, node) {
		if (completion->due > ktime_get_ns()) {
			hrtimer_start(timer, completion->due, HRTIMER_MODE_ABS_HARD);
			break;
		}
		list_del(&completion->node);
		offload_complete(cq, &completion->wc);
		kfree(completion);
	}
	spin_unlock_irqrestore(&offload_lock, flags);
	return HRTIMER_NORESTART;
}

/*
 * With the lock. Completes a request of @qp's send queue, or the Receive that it has filled, after
 * the time that it would spend on the link. Neither overtakes the earlier ones of its queue.
 */
void offload_complete_later(struct offload_qp *qp, const struct ib_wc *wc)
{
	bool local = wc->opcode == IB_WC_LOCAL_INV || wc->opcode == IB_WC_REG_MR;
	bool receive = wc->opcode == IB_WC_RECV;
	struct offload_cq *cq = receive ? qp->recv_cq : qp->send_cq;
	u64 *latest = receive ? &qp->recv_due : &qp->send_due;
	struct delayed_completion *completion, *before;

	completion = round_trip_ns ? kmalloc(sizeof(*completion), GFP_ATOMIC) : NULL;
	if (!completion) {
		offload_complete(cq, wc);
		return;
	}
	*latest = max(*latest, ktime_get_ns() + (local ? 0 : round_trip_ns / (receive ? 2 : 1)));
	completion->due = *latest;
	completion->wc = *wc;
	list_for_each_entry_reverse(before, &cq->wire.delayed, node)
		if (before->due <= completion->due)
			break;
	list_add(&completion->node, &before->node);
	if (list_is_first(&completion->node, &cq->wire.delayed))
		hrtimer_start(&cq->wire.timer, completion->due, HRTIMER_MODE_ABS_HARD);
}

/* With the lock. A queue pair that fails gets its delayed completions at once, before its flush. */
void offload_hasten(struct offload_cq *cq, const struct ib_qp *qp)
{
	struct delayed_completion *completion, *next;

	list_for_each_entry_safe(completion, next, &cq->wire.delayed, node) {
		if (completion->wc.qp != qp)
			continue;
		list_del(&completion->node);
		offload_complete(cq, &completion->wc);
		kfree(completion);
	}
}

void offload_wire_open(struct offload_cq *cq)
{
	init_irq_work(&cq->wire.local, interrupt_here);
	INIT_CSD(&cq->wire.remote, call_handler, cq);
	INIT_LIST_HEAD(&cq->wire.delayed);
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(&cq->wire.timer, arrive, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_HARD);
#else
	hrtimer_init(&cq->wire.timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_HARD);
	cq->wire.timer.function = arrive;
#endif
}

/* The CQ's queue pairs are gone, so nothing is delayed any more. */
void offload_wire_close(struct offload_cq *cq)
{
	hrtimer_cancel(&cq->wire.timer);
	kick_all_cpus_sync();
	irq_work_sync(&cq->wire.local);
}
