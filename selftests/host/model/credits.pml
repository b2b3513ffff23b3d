/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Two ends trade Calls and callbacks for ever, in every order. The arithmetic is
 * common/credits.c itself. Each call into it is one step, as its caller holds a lock.
 *
 * Posting Receives is a process of its own, which may lag by any amount. That covers
 * both a refill that races with a Send and one that fails for want of memory.
 *
 * A Send that finds no Receive fails an assertion. A requester that waits for ever is
 * an invalid end state.
 *
 * spin takes a function call in a c_expr for a side effect, unless it is in parentheses.
 */

c_decl {
	\#include "credit_ends.h"
}
c_track "ends" "sizeof(ends)"

#define MOST_MESSAGES	6

#define PEER		(1 - me)
#define C_CREDITS(proc)	(&ends[proc->me])

mtype = { call, reply, refusal };

/* A message takes its Receive the moment that it is sent, which is the worst case. */
chan inbox[2] = [MOST_MESSAGES] of { mtype, byte };

byte empty_receives[2];
byte working[2];	/* Calls taken */
byte answering[2];	/* Replies that wait for the send queue */
bool refusing[2];	/* an RDMA_ERROR waits for its Receive */
byte unanswered[2];	/* as the requester sees it */
byte last_grant[2] = 1;
bool dropped[2];	/* the peer dropped a Call of this end */
bool closed;

inline post_send(kind, credits)
{
	assert(empty_receives[PEER] > 0);
	empty_receives[PEER]--;
	inbox[PEER] ! kind, credits
}

proctype refiller(bit me)
{
end:	do
	:: d_step {
		!closed && c_expr { (nfsrdma_credits_shortfall(C_CREDITS(Prefiller))) } ->
		empty_receives[me]++;
		c_code { C_CREDITS(Prefiller)->posted++; };
		assert(c_expr { C_CREDITS(Prefiller)->posted <= recv_depth })
	}
	:: d_step {
		!closed && c_expr { (nfsrdma_credits_shortfall(C_CREDITS(Prefiller))) } ->
		c_code {
			u32 batch = nfsrdma_credits_batch(C_CREDITS(Prefiller));

			now.empty_receives[Prefiller->me] += batch;
			C_CREDITS(Prefiller)->posted += batch;
		};
		assert(c_expr { C_CREDITS(Prefiller)->posted <= recv_depth })
	}
	od
}

proctype requester(bit me)
{
	byte ask;

	do
	:: true ->
		if
		:: d_step {
			!closed && c_expr { (may_call(C_CREDITS(Prequester))) } ->
			c_code {
				nfsrdma_credits_begin_call(C_CREDITS(Prequester));
				Prequester->ask = C_CREDITS(Prequester)->ask;
			};
			unanswered[me]++;
			assert(unanswered[me] <= last_grant[me]);
			post_send(call, ask);
			ask = 0
		}
		:: dropped[me] || closed ->
			/* Only a new connection frees the credit of a dropped Call. */
			closed = true;
			break
		fi
	:: break
	od
}

proctype receiver(bit me)
{
	byte value;
	bool taken;

end:	do
	:: d_step {
		!closed && inbox[me] ? [call, value] ->
		inbox[me] ? call, value;
		c_code {
			C_CREDITS(Preceiver)->posted--;
			Preceiver->taken =
				nfsrdma_credits_take_call(C_CREDITS(Preceiver), Preceiver->value);
		};
		assert(taken);
		working[me]++;
		value = 0;
		taken = false
	}
	:: d_step {
		!closed && inbox[me] ? [reply, value] ->
		inbox[me] ? reply, value;
		c_code {
			C_CREDITS(Preceiver)->posted--;
			nfsrdma_credits_take_reply(C_CREDITS(Preceiver), Preceiver->value);
		};
		unanswered[me]--;
		last_grant[me] = value;
		value = 0
	}
	:: d_step {
		!closed && inbox[me] ? [refusal, 0] ->
		inbox[me] ? refusal, 0;
		c_code {
			C_CREDITS(Preceiver)->posted--;
			nfsrdma_credits_take_reply(C_CREDITS(Preceiver),
						   C_CREDITS(Preceiver)->window);
		};
		unanswered[me]--
	}
	od
}

proctype responder(bit me)
{
	byte grant;

end:	do
	:: d_step {
		!closed && working[me] ->
		working[me]--;
		answering[me]++;
		c_code { nfsrdma_credits_begin_reply(C_CREDITS(Presponder)); }
	}
	:: d_step {
		!closed && working[me] && !dropped[0] && !dropped[1] ->
		working[me]--;
		dropped[PEER] = true;
		c_code { nfsrdma_credits_drop_call(C_CREDITS(Presponder)); }
	}
	:: d_step {
		!closed && working[me] && !refusing[me] ->
		working[me]--;
		refusing[me] = true;
		c_code { nfsrdma_credits_refuse_call(C_CREDITS(Presponder)); }
	}
	:: d_step {
		!closed && refusing[me] &&
		c_expr { (nfsrdma_credits_covered(C_CREDITS(Presponder))) } ->
		refusing[me] = false;
		post_send(refusal, 0)
	}
	:: d_step {
		!closed && answering[me] ->
		answering[me]--;
		c_code { Presponder->grant = nfsrdma_credits_grant(C_CREDITS(Presponder)); };
		if
		:: grant ->
			post_send(reply, grant)
		:: else ->
			/* No grant is excused only where no Receive is left for one. */
			assert(empty_receives[me] + len(inbox[me]) <= unanswered[me]);
			closed = true
		fi;
		grant = 0
	}
	od
}

init {
	byte me;

	atomic {
		for (me : 0 .. 1) {
			c_code { now.empty_receives[Pinit->me] = open_end(Pinit->me); };
			run refiller(me);
			run receiver(me);
			run responder(me);
			run requester(me)
		}
	}
}
