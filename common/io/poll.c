// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the completion handlers, one batch at a time for each connection.
 *
 * An interrupt only marks the CQ as pending. A work polls it, unless the role has threads of its
 * own that a completion would wake anyway. Then one of those is woken at once and polls, and the
 * work only stands in while they are all busy.
 *
 * A thread that expects a message within microseconds may also poll until it comes, and so spare
 * the wake-ups on its way. Whoever has polled arms the CQ before it leaves, so no later completion
 * waits for that thread to come back.
 */
#include <linux/module.h>
#include <linux/sched/stat.h>

#include <nfsrdma/internals.h>

#include "io.h"

/*
 * One poll handles at most this many completions. Then other connections get a turn, and an nfsd
 * thread that has polled goes on to run a Call.
 */
#define POLL_BUDGET	(4 * NFSRDMA_POLL_BATCH)
/*
 * If no nfsd thread has polled the CQ after this many jiffies, a work item does. This is the
 * shortest timer that is sure to last a whole tick.
 */
#define FALLBACK_DELAY	2

enum {
	POLL_PENDING,		/* The CQ may hold completions for which no interrupt will come. */
	POLL_RUNNING,		/* This is the lock of the one thread that polls and arms the CQ. */
	POLL_OVERTAKEN,		/* A busy poll has handled a completion before its interrupt. */
	POLL_STOPPED,
};

static unsigned int poll_stretch = 1;
module_param(poll_stretch, uint, 0644);
MODULE_PARM_DESC(poll_stretch,
		 "For tests: poll up to this many times as long, as an emulated network needs");
#define MOST_STRETCH	1000U

static void queue_poll_work(struct nfsrdma_io *io)
{
	struct nfsrdma_poller *poller = &io->poller;

	if (poller->relaxed_workqueue && !READ_ONCE(io->conn->urgency))
		queue_work(poller->relaxed_workqueue, &poller->relaxed_work);
	else if (io->conn->ops->role == NFSRDMA_CLIENT)
		queue_work(nfsrdma_urgent_workqueue, &poller->work);
	else
		queue_work(nfsrdma_poll_workqueue, &poller->work);
}

static void ask_for_poll(struct nfsrdma_io *io)
{
	if (io->conn->ops->wake)
		tasklet_schedule(&io->poller.wake);
	else
		queue_poll_work(io);
}

/*
 * Has the CQ polled. A thread that is polling it now sees the flag as it leaves. Both flags are in
 * one word, so that needs no barrier.
 */
static void mark_pending(struct nfsrdma_io *io)
{
	set_bit(POLL_PENDING, &io->poller.flags);
	if (!test_bit(POLL_RUNNING, &io->poller.flags))
		ask_for_poll(io);
}

/*
 * This is the CQ's completion handler. It may run in any context, and usually runs in a hard irq.
 */
static void cq_interrupt(struct ib_cq *cq, void *context)
{
	struct nfsrdma_conn *conn = context;
	struct nfsrdma_poller *poller = &conn->io->poller;

	/* Some drivers flush a failed queue pair in software, which arming would not report. */
	if (test_bit(POLL_OVERTAKEN, &poller->flags) &&
	    test_and_clear_bit(POLL_OVERTAKEN, &poller->flags) &&
	    !test_bit(POLL_RUNNING, &poller->flags) && !nfsrdma_conn_failed(conn)) {
		tasklet_schedule(&poller->rearm);
		return;
	}
	WRITE_ONCE(poller->interrupted, ktime_get());
	mark_pending(conn->io);
}

/*
 * This tasklet wakes an nfsd thread to poll the CQ. sunrpc may be called from a softirq, but not
 * from the CQ's hard irq.
 */
static void wake_role(struct tasklet_struct *tasklet)
{
	struct nfsrdma_io *io = container_of(tasklet, struct nfsrdma_io, poller.wake);
	struct nfsrdma_poller *poller = &io->poller;

	if (nfsrdma_conn_failed(io->conn) || !io->conn->ops->wake(io->conn))
		queue_poll_work(io);
	else if (!timer_pending(&poller->fallback_timer))
		mod_timer(&poller->fallback_timer, jiffies + FALLBACK_DELAY);
}

static void fallback_timer(struct timer_list *timer)
{
	struct nfsrdma_io *io = container_of(timer, struct nfsrdma_io, poller.fallback_timer);

	if (test_bit(POLL_PENDING, &io->poller.flags))
		queue_poll_work(io);
}

/* Returns whether completions may be left, for which no interrupt will come. */
static bool arm(struct nfsrdma_poller *poller)
{
	return ib_req_notify_cq(poller->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0;
}

static int fetch(struct nfsrdma_poller *poller)
{
	return max(ib_poll_cq(poller->cq, ARRAY_SIZE(poller->wcs), poller->wcs), 0);
}

/* Returns the time of the interrupt that has waited for this poll, or zero if none has. */
static ktime_t serve_interrupt(struct nfsrdma_poller *poller)
{
	ktime_t interrupted = READ_ONCE(poller->interrupted);

	if (interrupted == poller->served)
		return 0;
	poller->served = interrupted;
	return interrupted;
}

/**
 * nfsrdma_poll_arrival - ask when the completion that is being handled came
 * @conn: the connection
 *
 * That is the time of the interrupt, so it shows how long the CQ has waited for a thread.
 *
 * Context: A completion handler.
 * Return: that time.
 */
ktime_t nfsrdma_poll_arrival(struct nfsrdma_conn *conn)
{
	struct nfsrdma_poller *poller = &conn->io->poller;

	if (!poller->arrival)
		poller->arrival = ktime_get();
	return poller->arrival;
}
EXPORT_SYMBOL_GPL(nfsrdma_poll_arrival);

/*
 * Handles the @count completions that have been fetched, and any further ones, and then arms the
 * CQ. Returns as arm() does.
 */
static noinline bool poll_batch(struct nfsrdma_io *io, int count)
{
	struct nfsrdma_poller *poller = &io->poller;
	int total = 0;

	for (;; count = fetch(poller)) {
		poller->arrival = serve_interrupt(poller);
		for (struct ib_wc *wc = poller->wcs; wc < poller->wcs + count; wc++)
			if (wc->wr_cqe)
				wc->wr_cqe->done(poller->cq, wc);
		nfsrdma_arrivals_flush(io);
		if (io->conn->ops->received)
			io->conn->ops->received(io->conn);
		total += count;
		if (total >= POLL_BUDGET)
			return true;
		if (count < ARRAY_SIZE(poller->wcs))
			break;
	}
	nfsrdma_cq_moderate(poller->cq, total);
	return arm(poller);
}

static void ask_again(struct nfsrdma_io *io)
{
	/*
	 * If the work item is polling, nfsd's threads are busy, and waking one would only keep the
	 * remaining completions waiting.
	 */
	if (current_work() == &io->poller.work) {
		queue_poll_work(io);
		return;
	}
	/*
	 * Enabling bottom halves again runs the tasklet at once. Otherwise it would wait for
	 * ksoftirqd.
	 */
	local_bh_disable();
	ask_for_poll(io);
	local_bh_enable();
}

/* Gives up POLL_RUNNING, and has the CQ polled again if @more or an interrupt calls for that. */
static void leave(struct nfsrdma_io *io, bool more)
{
	if (more)
		set_bit(POLL_PENDING, &io->poller.flags);
	clear_bit_unlock(POLL_RUNNING, &io->poller.flags);
	if (test_bit(POLL_PENDING, &io->poller.flags))
		ask_again(io);
}

/* Does the work that follows a poll, and that need not hold up the next one. */
static void follow_up(struct nfsrdma_conn *conn)
{
	nfsrdma_recv_refill(conn);
	if (conn->ops->polled)
		conn->ops->polled(conn);
}

/*
 * This tasklet takes an interrupt whose completion has most likely been handled, and wakes nobody
 * for it. If the CQ does hold one, arming reports that, or raises another interrupt.
 */
static void rearm(struct tasklet_struct *tasklet)
{
	struct nfsrdma_io *io = container_of(tasklet, struct nfsrdma_io, poller.rearm);

	if (test_bit(POLL_STOPPED, &io->poller.flags))
		return;
	if (test_and_set_bit_lock(POLL_RUNNING, &io->poller.flags))
		mark_pending(io);
	else
		leave(io, arm(&io->poller));
}

/**
 * nfsrdma_poll - run the handlers of the completions that have come, and then ->polled
 * @conn: the connection
 *
 * It returns at once if there are none, or if another thread is at it.
 *
 * Context: Process, with no lock. The caller has entered the connection. May sleep.
 */
void nfsrdma_poll(struct nfsrdma_conn *conn)
{
	struct nfsrdma_poller *poller = &conn->io->poller;

	if (test_and_set_bit_lock(POLL_RUNNING, &poller->flags))
		return;
	leave(conn->io, test_and_clear_bit(POLL_PENDING, &poller->flags) &&
			poll_batch(conn->io, fetch(poller)));
	follow_up(conn);
}
EXPORT_SYMBOL_GPL(nfsrdma_poll);

/* What a thread polls for, and until when. */
struct wait {
	struct nfsrdma_conn *conn;
	bool (*done)(void *argument);
	void *argument;
	u64 deadline;
};

static bool cpu_is_wanted(void)
{
	return need_resched() || !single_task_running();
}

/*
 * A thread keeps the CQ from all others while it runs the handlers. So it must not be one that the
 * scheduler may set aside for long.
 */
static bool runs_in_background(void)
{
	return current->policy == SCHED_IDLE || task_nice(current) > 0;
}

static bool goes_on(const struct wait *wait)
{
	return !wait->done(wait->argument) && !cpu_is_wanted() &&
	       !nfsrdma_conn_failed(wait->conn) && ktime_get_ns() < wait->deadline;
}

/*
 * Polls until completions come, and handles them. Returns false if the wait has ended without any.
 * The thread cannot be preempted while it spins, as it would then keep the CQ from all others.
 */
static bool spin(const struct wait *wait)
{
	struct nfsrdma_io *io = wait->conn->io;
	struct nfsrdma_poller *poller = &io->poller;
	bool interrupted;
	int count;

	preempt_disable();
	while (test_and_set_bit_lock(POLL_RUNNING, &poller->flags)) {
		if (!goes_on(wait)) {
			preempt_enable();
			return false;
		}
		cpu_relax();
	}
	while (!(count = fetch(poller)) && goes_on(wait))
		cpu_relax();
	interrupted = test_and_clear_bit(POLL_PENDING, &poller->flags);
	if (!count) {
		serve_interrupt(poller);
		leave(io, interrupted && arm(poller));
		preempt_enable();
		return false;
	}
	if (!interrupted)
		set_bit(POLL_OVERTAKEN, &poller->flags);
	preempt_enable();

	leave(io, poll_batch(io, count));
	nfsrdma_count(wait->conn, NFSRDMA_BUSY_POLLS, 1);
	return true;
}

/**
 * nfsrdma_busy_poll_pays - ask whether this thread should poll for the next message
 * @conn: the connection, to which the caller has a reference
 *
 * Context: Process.
 * Return: true if recent messages have come soon enough, and no other task wants this CPU.
 */
bool nfsrdma_busy_poll_pays(const struct nfsrdma_conn *conn)
{
	/* With PREEMPT_RT, the drivers' locks may sleep. */
	return !IS_ENABLED(CONFIG_PREEMPT_RT) && READ_ONCE(conn->io->poller.window.ns) &&
	       !cpu_is_wanted() && !runs_in_background();
}
EXPORT_SYMBOL_GPL(nfsrdma_busy_poll_pays);

/**
 * nfsrdma_busy_poll - do as nfsrdma_poll() does, again and again for a few microseconds
 * @conn: the connection, for which nfsrdma_busy_poll_pays()
 * @done: returns true when the caller has what it waits for, or has to stop. It must not sleep.
 * @argument: for @done
 *
 * It also stops when the connection's window is over, and as soon as another task wants the CPU.
 *
 * Context: Process, with no lock. The caller has entered the connection. May sleep.
 */
void nfsrdma_busy_poll(struct nfsrdma_conn *conn, bool (*done)(void *argument), void *argument)
{
	struct wait wait = {
		conn, done, argument, ktime_get_ns() + READ_ONCE(conn->io->poller.window.ns)
	};

	while (spin(&wait)) {
		follow_up(conn);
		if (!goes_on(&wait))
			break;
	}
}
EXPORT_SYMBOL_GPL(nfsrdma_busy_poll);

/**
 * nfsrdma_busy_poll_note - adapt the connection's window to a message that has come
 * @conn: the connection
 * @since: when a thread could have begun to poll for it
 * @handled: when the completion handler saw it
 * @limit_us: the role's sysctl
 *
 * If an interrupt has come in between, the message counts as having come then. The wake-up that
 * followed is just what polling would have saved.
 *
 * Context: Any.
 */
void nfsrdma_busy_poll_note(struct nfsrdma_conn *conn, ktime_t since, ktime_t handled, u32 limit_us)
{
	u32 limit = limit_us * NSEC_PER_USEC * min(READ_ONCE(poll_stretch), MOST_STRETCH);
	struct nfsrdma_poller *poller = &conn->io->poller;
	ktime_t interrupted = READ_ONCE(poller->interrupted);
	ktime_t came = interrupted > since ? min(interrupted, handled) : handled;

	/* The window is only a hint, so an update may be lost. */
	data_race(poller->window = nfsrdma_next_poll_window(poller->window,
							    max_t(s64, came - since, 0), limit));
}
EXPORT_SYMBOL_GPL(nfsrdma_busy_poll_note);

static void poll_unless_stopped(struct nfsrdma_io *io)
{
	if (!test_bit(POLL_STOPPED, &io->poller.flags))
		nfsrdma_poll(io->conn);
}

static void poll_work(struct work_struct *work)
{
	poll_unless_stopped(container_of(work, struct nfsrdma_io, poller.work));
}

static void relaxed_poll_work(struct work_struct *work)
{
	poll_unless_stopped(container_of(work, struct nfsrdma_io, poller.relaxed_work));
}

/*
 * Chooses an interrupt vector near the device, in turn. Drivers give their first vectors to the
 * CPUs of the device's own node, with cpumask_local_spread().
 */
static int choose_vector(struct ib_device *ib)
{
	int node = ibdev_to_node(ib);
	u32 near = node == NUMA_NO_NODE ? 0 : cpumask_weight(cpumask_of_node(node));
	static atomic_t turn;

	return (u32)atomic_inc_return(&turn) %
	       min_t(u32, near ?: num_online_cpus(), ib->num_comp_vectors ?: 1);
}

/*
 * Creates one CQ for both queues, so that one wake-up serves both, and their handlers never
 * overlap.
 */
int nfsrdma_cq_create(struct nfsrdma_conn *conn, void (*event_handler)(struct ib_event *, void *),
		      struct workqueue_struct *workqueue)
{
	struct nfsrdma_poller *poller = &conn->io->poller;
	struct ib_device *ib = conn->io->ib;
	struct ib_cq *cq;

	cq = ib_alloc_cq(ib, conn, conn->params.cq_depth, choose_vector(ib), IB_POLL_WORKQUEUE);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	poller->cq = cq;
	poller->flags = 0;
	poller->relaxed_workqueue = workqueue;
	INIT_WORK(&poller->relaxed_work, relaxed_poll_work);
	INIT_WORK(&poller->work, poll_work);
	tasklet_setup(&poller->wake, wake_role);
	tasklet_setup(&poller->rearm, rearm);
	timer_setup(&poller->fallback_timer, fallback_timer, 0);
	nfsrdma_cq_setup(cq, cq_interrupt, event_handler);
	return 0;
}

/*
 * Ends the polling for good, once no thread has the connection entered. That must precede
 * ib_destroy_qp(), as several drivers follow a completion's pointer to a queue pair that they have
 * freed.
 */
void nfsrdma_cq_stop(struct nfsrdma_conn *conn)
{
	set_bit(POLL_STOPPED, &conn->io->poller.flags);
	tasklet_kill(&conn->io->poller.rearm);
	tasklet_kill(&conn->io->poller.wake);
	cancel_work_sync(&conn->io->poller.work);
	cancel_work_sync(&conn->io->poller.relaxed_work);
}

/*
 * Destroys the CQ and what polls it. The order matters, as the CQ can schedule the tasklets, those
 * can start the timer, and all can queue the works.
 */
void nfsrdma_cq_destroy(struct nfsrdma_conn *conn)
{
	struct nfsrdma_poller *poller = &conn->io->poller;

	ib_free_cq(poller->cq);
	tasklet_kill(&poller->rearm);
	tasklet_kill(&poller->wake);
	timer_delete_sync(&poller->fallback_timer);
	cancel_work_sync(&poller->work);
	cancel_work_sync(&poller->relaxed_work);
}
