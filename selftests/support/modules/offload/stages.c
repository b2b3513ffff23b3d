// SPDX-License-Identifier: GPL-2.0
/*
 * Times the stages that are serial for a connection: sunrpc's send lock, and the handling of each
 * CQ. That needs a guest with one CPU whose clock counts instructions. The device's own work is
 * left out, and a turn in which an interrupt or another task came is counted but not timed.
 */
#include <linux/kprobes.h>
#include <linux/seq_file.h>
#include <linux/timex.h>

#include "offload.h"

bool offload_timing;
module_param_named(time_stages, offload_timing, bool, 0444);
MODULE_PARM_DESC(time_stages, "Time the serial stages, which slows everything else down");

u64 offload_device_cycles;
static u64 interrupts;

struct stage {
	const char *name;
	u64 units;		/* The stage has handled this many completions or turns. */
	u64 timed_units;
	u64 cycles;		/* The timed units took this long. */
};

static struct stage send_lock = { "send_lock" };
/* These are by end, and by whether the CQ serves Receives. */
static struct stage cq_stages[2][2] = {
	{ { "client_send_cq" }, { "client_cq" } }, { { "server_send_cq" }, { "server_cq" } }
};

static u64 disturbances(void)
{
	return interrupts + current->nvcsw + current->nivcsw;
}

static void begin(struct offload_turn *turn, u32 units)
{
	*turn = (struct offload_turn){
		.units = units,
		.task = current,
		.disturbances = disturbances(),
		.began = get_cycles() - offload_device_cycles,
	};
}

static void end(struct offload_turn *turn, struct stage *stage, u64 now)
{
	stage->units += turn->units;
	if (turn->units && turn->task == current && turn->disturbances == disturbances()) {
		stage->timed_units += turn->units;
		stage->cycles += now - offload_device_cycles - turn->began;
	}
	turn->units = 0;
}

/* With the lock. A poll or an arming began at @now, and has returned @count completions. */
void offload_time_cq(struct offload_cq *cq, u64 now, int count)
{
	end(&cq->turn, &cq_stages[cq->of_server][cq->has_receives], now);
	begin(&cq->turn, count);
}

static struct offload_turn sending;

static int on_transmit(struct kprobe *probe, struct pt_regs *registers)
{
	begin(&sending, 1);
	return 0;
}

static int on_end_transmit(struct kprobe *probe, struct pt_regs *registers)
{
	end(&sending, &send_lock, get_cycles());
	return 0;
}

static int on_interrupt(struct kprobe *probe, struct pt_regs *registers)
{
	interrupts++;
	return 0;
}

static struct kprobe *probes[] = {
	&(struct kprobe){ .symbol_name = "xprt_transmit", .pre_handler = on_transmit },
	&(struct kprobe){ .symbol_name = "xprt_end_transmit", .pre_handler = on_end_transmit },
	&(struct kprobe){ .symbol_name = "irq_enter_rcu", .pre_handler = on_interrupt },
};

static void show_stage(struct seq_file *file, const struct stage *stage)
{
	seq_printf(file, "%s_units=%llu\n%s_timed=%llu\n%s_cycles=%llu\n", stage->name,
		   stage->units, stage->name, stage->timed_units, stage->name, stage->cycles);
}

void offload_stages_show(struct seq_file *file)
{
	if (!offload_timing)
		return;
	show_stage(file, &send_lock);
	for (int i = 0; i < 4; i++)
		show_stage(file, &cq_stages[i / 2][i % 2]);
}

/* sunrpc must be loaded. */
int offload_stages_init(void)
{
	return offload_timing ? register_kprobes(probes, ARRAY_SIZE(probes)) : 0;
}

void offload_stages_exit(void)
{
	if (offload_timing)
		unregister_kprobes(probes, ARRAY_SIZE(probes));
}
