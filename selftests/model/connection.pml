/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One connection of either role, from its start until it is freed, in every order of
 * events. Each move is made by the table in common/state.c itself. The processes follow
 * the functions that they are named for, in conn.c, handshake.c, watch.c, close.c,
 * queues.c and send.c; change them together.
 *
 * The peer and the device may stay silent for ever, and events come twice and late.
 * Time is left out, so a deadline can pass at any moment.
 *
 * Teardown always ends because no run is endless (each work's loop is an acceptance
 * label), and because the judge checks how each run has ended.
 */

c_decl {
	\#undef max
	\#include <nfsrdma/state.h>
	\#include "mistakes.h"
}

#define IS(name)	c_expr { now.state == NFSRDMA_STATE_##name }
#define FAILED		c_expr { now.state >= NFSRDMA_STATE_CLOSING }
#define MISTAKE(name)	c_expr { (mistake_is(#name)) }

#define MOVES(event)	c_expr { (nfsrdma_next_state(now.state, NFSRDMA_ON_##event)) != now.state }
#define MOVE(event)	d_step {							\
	c_code { next = nfsrdma_next_state(now.state, NFSRDMA_ON_##event); };		\
	take_move()									\
}
#define FAIL		d_step { has_cause = true; MOVE(FAILURE) }

#define MOST_LOOKS	2

mtype = { address, route, handshake, none, alive, stopped, gone };

typedef work_struct {
	bool pending;	/* queued, or waiting for its timer */
	bool running;
	bool cancelling
};

work_struct setup, watch, close;
bool watch_is_due;	/* rather than waiting for its timer */
byte looks;

byte state;
hidden byte next;
bool has_cause, was_established, announced, dismissed, released, freed;
byte users = 1;

bool locked;		/* conn->lock */
bool handling;		/* the completion handler runs */
bool marked;
mtype id = none, qp = none;
mtype asked = none;	/* what the connection manager has been asked for */
byte parked, posted;	/* work whose ->done has yet to run */

inline queue_work(work)
{
	assert(!freed);
	work.pending = work.pending || !work.cancelling
}

inline cancel_work_sync(work)
{
	d_step { work.pending = false; work.cancelling = true };
	d_step { !work.running -> work.cancelling = false }
}

inline begin(work)
{
	assert(!freed);
	work.pending = false;
	work.running = true
}

/* move_locked() */
inline take_move()
{
	if
	:: next != state ->
		assert(next > state);
		state = next;
		if
		:: IS(RESOLVING) || IS(ROUTING) || IS(CONNECTING) || IS(ACCEPTING) ->
			queue_work(setup)
		:: IS(ESTABLISHED) || IS(CLOSING) ->
			was_established = was_established || IS(ESTABLISHED);
			watch_is_due = true;
			queue_work(watch)
		:: else
		fi
	:: else
	fi
}

/* nfsrdma_submit(). The queue has one slot, so that work also gets parked. */
inline post_parked(more)
{
	d_step { !locked -> locked = true; parked = parked + more };
	if
	:: !FAILED && parked && !posted ->
		d_step {
			assert(qp != gone && !marked);
			parked--;
			posted++;
			locked = false
		}
	:: else ->
		d_step { assert(!released); locked = false }
	fi
}

inline create(resource)
{
	assert(resource == none && !released);
	resource = alive
}

proctype setup_work()
{
end:	do
	:: d_step { setup.pending -> begin(setup) };
accept:		if
		:: IS(RESOLVING) ->
			d_step { create(id); asked = address }
		:: IS(ROUTING) ->
			d_step { assert(id == alive); asked = route }
		:: IS(CONNECTING) || IS(ACCEPTING) ->
			d_step { create(qp) };
			d_step { assert(id == alive && qp == alive); asked = handshake }
		:: else
		fi;
		setup.running = false
	od
}

proctype watch_work()
{
end:	do
	:: d_step {
		watch.pending && (watch_is_due || looks < MOST_LOOKS) ->
		begin(watch);
		watch_is_due = false
	   };
accept:		if
		:: IS(ESTABLISHED) ->
			looks++;
			if
			:: !announced ->
				d_step { assert(!dismissed); announced = true }
			:: else ->
				post_parked(1)	/* a probe */
			fi;
			d_step { queue_work(watch) }
		:: FAILED ->
			if
			:: !dismissed ->
				dismissed = true;
				d_step { queue_work(close) }
			:: else
			fi
		:: else ->
			FAIL	/* the deadline */
		fi;
		watch.running = false
	od
}

proctype close_work()
{
end:	d_step { close.pending -> begin(close) };
	cancel_work_sync(watch);
	if
	:: MISTAKE(teardown_ignores_setup)
	:: else -> cancel_work_sync(setup)
	fi;

	/* nfsrdma_queues_stop(), whose wait for the flush has a deadline */
	if
	:: qp == alive ->
		!locked || MISTAKE(marker_races_with_posts);
		d_step { qp = stopped; marked = true }
	:: else
	fi;

	users--;
	!users || MISTAKE(teardown_ignores_users);

	/* nfsrdma_queues_destroy(), then release_memory() */
	qp = (qp == none -> none : gone);
	!handling;
	d_step { parked = 0; posted = 0; released = true };
	MOVE(RELEASED);
	id = (id == none -> none : gone);
	d_step { assert(!setup.running && !watch.running); freed = true }
}

/* It may run until its CQ is freed. After a failure, completions are flushes. */
proctype completion_handler()
{
end:	do
	:: d_step { posted && (qp == alive || qp == stopped) -> handling = true };
accept:		posted--;
		post_parked(0);
		handling = false
	od
}

/* An RPC task or an nfsd thread. A server's can come before it is established. */
proctype user()
{
end:	asked == handshake;
	if
	:: !FAILED ->
		if
		:: d_step { users -> users++ };
			post_parked(1);
			users--
		:: else
		fi
	:: else
	fi
}

/*
 * An answer can come at any time after its question, and more than once. One that has
 * no move changes nothing, and is left out so that it makes no endless run.
 */
proctype connection_manager()
{
end:	do
	:: atomic { id == alive && asked != none && MOVES(ADDRESS) -> MOVE(ADDRESS) }
	:: atomic {
		id == alive && (asked == route || asked == handshake) && MOVES(ROUTE) ->
		MOVE(ROUTE)
	   }
	:: atomic { id == alive && asked == handshake && MOVES(ESTABLISHED) -> MOVE(ESTABLISHED) }
	:: break
	od
}

/* The role, the device or the peer; perhaps from a hard interrupt, perhaps never. */
proctype failure()
{
	if
	:: atomic { !freed -> FAIL }
	:: true
	fi
}

proctype judge()
{
	timeout;
	assert(!setup.running && !watch.running && !handling);
	if
	:: has_cause ->
		assert(freed && dismissed && IS(CLOSED));
		assert(id != alive && qp != alive && qp != stopped && !parked && !posted);
		assert(!setup.pending && !watch.pending && !close.pending)
	:: else ->
		assert(IS(ESTABLISHED) && announced && watch.pending && !parked)
	fi
}

init {
	atomic {
		/* nfsrdma_conn_start() */
		if
		:: MOVE(CONNECT)
		:: id = alive; MOVE(REQUEST)
		fi;
		queue_work(watch);

		run setup_work();
		run watch_work();
		run close_work();
		run completion_handler();
		run user();
		run user();
		run connection_manager();
		run failure();
		run failure();
		run judge()
	}
}
