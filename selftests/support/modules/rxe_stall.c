// SPDX-License-Identifier: GPL-2.0
/*
 * rxe_stall: holds up a processor as it hands one packet to a Soft-RoCE queue pair, as
 * a hypervisor may, and has that queue pair's owner end the connection meanwhile.
 *
 * Loading arms it. The parameter "outcome" then reads 0 until the stall is over, 1 if
 * the queue pair outlived the stall, and 2 if it was destroyed under the packet.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

/* Longer than a teardown waits for a flush, which the stalled processor may owe it. */
#define STALL_MS 1500

static unsigned int outcome;
module_param(outcome, uint, 0444);

static struct ib_qp *victim;
static DEFINE_PER_CPU(bool, has_packet);
static DEFINE_PER_CPU(struct delayed_work, lookouts);
static atomic_t stall_began;
static bool destroyed;

static struct ib_qp *first_argument(struct pt_regs *regs)
{
	return (struct ib_qp *)regs_get_kernel_argument(regs, 0);
}

static int packet_arrives(struct kprobe *probe, struct pt_regs *regs)
{
	struct ib_qp *qp = first_argument(regs);

	if (qp->qp_type == IB_QPT_RC && !qp->uobject && !cmpxchg(&victim, NULL, qp))
		this_cpu_write(has_packet, true);
	return 0;
}

/* The packet is on the queue by now, and has taken its reference with it. */
static int packet_is_queued(struct kprobe *probe, struct pt_regs *regs)
{
	if (!this_cpu_xchg(has_packet, false))
		return 0;
	atomic_set_release(&stall_began, true);
	mdelay(STALL_MS);
	WRITE_ONCE(outcome, 1 + READ_ONCE(destroyed));
	return 0;
}

/* A probe's breakpoint counts as an NMI and may take no lock, so another processor does this. */
static void look_out(struct work_struct *work)
{
	struct ib_event event = { .event = IB_EVENT_QP_FATAL };

	if (!atomic_xchg(&stall_began, false)) {
		schedule_delayed_work_on(raw_smp_processor_id(), to_delayed_work(work), 1);
		return;
	}
	event.device = victim->device;
	event.element.qp = victim;
	victim->event_handler(&event, victim->qp_context);
}

static int queue_pair_goes(struct kprobe *probe, struct pt_regs *regs)
{
	if (first_argument(regs) == READ_ONCE(victim))
		WRITE_ONCE(destroyed, true);
	return 0;
}

/* In the order of arming: the one that picks a victim comes last. */
static struct kprobe *probes[] = {
	&(struct kprobe){ .symbol_name = "rxe_destroy_qp", .pre_handler = queue_pair_goes },
	&(struct kprobe){ .symbol_name = "rxe_sched_task", .pre_handler = packet_is_queued },
	&(struct kprobe){ .symbol_name = "rxe_resp_queue_pkt", .pre_handler = packet_arrives },
};

static void stop_lookouts(void)
{
	int cpu;

	for_each_online_cpu(cpu)
		cancel_delayed_work_sync(per_cpu_ptr(&lookouts, cpu));
}

static int __init stall_init(void)
{
	int cpu, error;

	for_each_online_cpu(cpu) {
		INIT_DELAYED_WORK(per_cpu_ptr(&lookouts, cpu), look_out);
		schedule_delayed_work_on(cpu, per_cpu_ptr(&lookouts, cpu), 0);
	}
	error = register_kprobes(probes, ARRAY_SIZE(probes));
	if (error)
		stop_lookouts();
	return error;
}

static void __exit stall_exit(void)
{
	unregister_kprobes(probes, ARRAY_SIZE(probes));
	stop_lookouts();
}

module_init(stall_init);
module_exit(stall_exit);
MODULE_DESCRIPTION("Test aid that stalls a Soft-RoCE packet while its connection ends");
MODULE_LICENSE("GPL");
