// SPDX-License-Identifier: GPL-2.0
/*
 * The "strikes" control breaks queue pairs the way an adapter does:
 *
 *	echo count=500 seed=1 window_ms=200 > strikes
 *
 * One at a time, a queue pair that is posting work is picked. Within the
 * window it goes to error, and its owner gets a fatal event in hard-irq
 * context. The seed decides the moment, the event, whether it comes before or
 * after the flush, and whether it comes twice. An event that is still due when
 * the queue pair is destroyed arrives during that call, the last legal moment.
 *
 * Reading gives the number of strikes still to come.
 */
#include <linux/hrtimer.h>
#include <linux/prandom.h>

#include "shim.h"

#define PICK_ONE_POST_IN 8
#define MAX_EVENT_LAG_US 20000
#define MAX_TIMER_DELAY_US 500

struct strike {
	struct ib_event event;
	u32 wait_us;
	u32 lag_us;
	u32 timer_us;
	bool event_first;
	bool twice;
};

static u32 remaining, window_ms;
/* Picking has its own stream, so that timing cannot alter a seed's strikes. */
static struct rnd_state pick_random, strike_random;

/* Belongs to the worker while @victim is set. */
static struct strike strike;
static struct ib_qp *victim;
static bool victim_leaving;
/* It may still post, to drain its queues, but is not struck again. */
static struct ib_qp *last_struck;

static DECLARE_WAIT_QUEUE_HEAD(victim_changed);
static DECLARE_COMPLETION(event_delivered);
static struct hrtimer interrupt;

static enum hrtimer_restart deliver_event(struct hrtimer *timer)
{
	struct ib_qp *qp = strike.event.element.qp;

	if (qp->event_handler)
		qp->event_handler(&strike.event, qp->qp_context);
	if (in_hardirq())
		shim_count(SHIM_HARDIRQ_EVENTS);
	complete(&event_delivered);
	return HRTIMER_NORESTART;
}

/* The delay lets this CPU go back to other work, for the timer to interrupt. */
static void raise_event(void)
{
	hrtimer_start(&interrupt, ns_to_ktime(strike.timer_us * NSEC_PER_USEC),
		      HRTIMER_MODE_REL_HARD);
	wait_for_completion(&event_delivered);
}

/* Returns false, early, if the victim is being destroyed. */
static bool pause_for(u32 microseconds)
{
	return wait_event_hrtimeout(victim_changed, READ_ONCE(victim_leaving),
				    ns_to_ktime((u64)microseconds * NSEC_PER_USEC));
}

static void break_victim(void)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (strike.event_first)
		raise_event();
	shim_modify_qp(victim, &attr, IB_QP_STATE, NULL);
	if (!strike.event_first) {
		pause_for(strike.lag_us);
		raise_event();
	}
	if (strike.twice) {
		pause_for(strike.lag_us);
		raise_event();
	}
}

static void run_strike(struct work_struct *work)
{
	bool struck = pause_for(strike.wait_us);

	if (struck) {
		shim_count(SHIM_STRIKES);
		break_victim();
	}

	spin_lock_irq(&shim_lock);
	if (struck && remaining)
		remaining--;
	if (struck)
		last_struck = victim_leaving ? NULL : victim;
	WRITE_ONCE(victim, NULL);
	spin_unlock_irq(&shim_lock);
	wake_up_all(&victim_changed);
}

static DECLARE_WORK(strike_work, run_strike);

static u32 draw(u32 bound)
{
	return prandom_u32_state(&strike_random) % bound;
}

void shim_events_offer(struct ib_qp *qp)
{
	static const enum ib_event_type events[] = {
		IB_EVENT_QP_FATAL, IB_EVENT_QP_REQ_ERR, IB_EVENT_QP_ACCESS_ERR,
	};

	lockdep_assert_held(&shim_lock);
	if (!remaining || victim || qp == last_struck ||
	    prandom_u32_state(&pick_random) % PICK_ONE_POST_IN)
		return;

	strike.event.device = qp->device;
	strike.event.element.qp = qp;
	strike.event.event = events[draw(ARRAY_SIZE(events))];
	strike.wait_us = draw(window_ms * USEC_PER_MSEC + 1);
	strike.lag_us = draw(MAX_EVENT_LAG_US);
	strike.timer_us = draw(MAX_TIMER_DELAY_US);
	strike.event_first = draw(2);
	strike.twice = draw(2);
	victim = qp;
	victim_leaving = false;
	queue_work(system_highpri_wq, &strike_work);
}

/* Returns once no event can reach @qp, which can no longer be offered. */
void shim_events_withdraw(struct ib_qp *qp)
{
	spin_lock_irq(&shim_lock);
	if (victim == qp)
		WRITE_ONCE(victim_leaving, true);
	if (last_struck == qp)
		last_struck = NULL;
	spin_unlock_irq(&shim_lock);
	wake_up_all(&victim_changed);
	wait_event(victim_changed, READ_ONCE(victim) != qp);
}

int shim_strikes_show(struct seq_file *file, void *unused)
{
	seq_printf(file, "%u\n", remaining);
	return 0;
}

int shim_strikes_store(char *words)
{
	u32 count = 0, seed = 0, window = 100;
	const struct shim_setting settings[] = {
		{ "count", &count },
		{ "seed", &seed },
		{ "window_ms", &window },
	};

	if (shim_parse(words, settings, ARRAY_SIZE(settings)) || window > 60 * MSEC_PER_SEC)
		return -EINVAL;
	remaining = count;
	window_ms = window;
	prandom_seed_state(&pick_random, ~seed);
	prandom_seed_state(&strike_random, seed);
	return 0;
}

void shim_events_init(void)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(&interrupt, deliver_event, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
#else
	hrtimer_init(&interrupt, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	interrupt.function = deliver_event;
#endif
}

void shim_events_exit(void)
{
	flush_work(&strike_work);
	hrtimer_cancel(&interrupt);
}
