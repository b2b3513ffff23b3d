// SPDX-License-Identifier: GPL-2.0
/*
 * The owner of the policy, in place of the kernel's. Time advances by a millisecond in each step.
 */
#include "fabric.h"
#include "pm/policy/policy.h"

#define MAX_TRANSPORTS	16
#define MAX_CONNS	256
#define MAX_MESSAGES	128

/* These are the kernel's defaults, and what a RoCE adapter does. */
#define PATH_TIMEOUT	1200
#define PEER_TIMEOUT	10000
#define CONNECT_TIMEOUT	4000
#define TICK		50
#define RETRY_TIME	800
#define TRAIN_CALLS	16
#define TRAIN_CALL_KIB	5
#define ATTEMPT_WINDOW	10

struct message {
	enum { GREETING, NULL_CALL, RPC } kind;
	u32 kib;
	u64 bytes_left;
	u32 sent, answered;
	u32 waiting_since;		/* of an RPC: since when it has had no rail that works */
};

struct conn {
	struct pm_conn policy;
	bool used, established;
	enum nfsrdma_reason ending;
	u32 rail, born, ready;
	u32 blocked_until, silent_since, acked;
	struct message messages[MAX_MESSAGES];
	u32 count, transmitted;
	struct pm_facts facts;
	u64 seeded;
};

static struct {
	const struct scenario *scenario;
	struct outcome outcome;
	struct pm_view view;
	struct pm_path paths[MAX_RAILS];
	struct pm_member members[MAX_TRANSPORTS];
	struct conn conns[MAX_CONNS];
	u32 conns_used;

	u32 now, last_reply, next_transport, good_since[MAX_RAILS];
	u32 unsent, unsent_since;
	u32 attempts_in[ATTEMPT_WINDOW];
	bool news;
} sim;

/* The clock never goes back, as the host-wide limit on attempts outlives a mount. */
static u64 epoch = 1000000 * NSEC_PER_MSEC;

static u64 nanoseconds(u32 time)
{
	return epoch + time * NSEC_PER_MSEC;
}

static struct conn *used_from(struct conn *conn)
{
	while (conn < sim.conns + sim.conns_used && !conn->used)
		conn++;
	return conn < sim.conns + sim.conns_used ? conn : NULL;
}

#define for_each_conn(conn) \
	for (struct conn *conn = used_from(sim.conns); conn; conn = used_from(conn + 1))

static struct conn *conn_of(struct pm_conn *policy)
{
	return container_of(policy, struct conn, policy);
}

static bool is_out(u32 rail)
{
	const struct outage *outages = sim.scenario->rails[rail].outages;

	for (u32 i = 0; i < MAX_OUTAGES; i++)
		if (sim.now >= outages[i].from && sim.now < outages[i].until)
			return true;
	return false;
}

static void end(struct conn *conn, enum nfsrdma_reason reason)
{
	conn->ending = conn->ending ?: reason;
	sim.news = true;
}

static struct message *send(struct conn *conn, int kind, u32 kib)
{
	struct message *message = &conn->messages[conn->count++];

	CHECK(conn->established && conn->count <= MAX_MESSAGES);
	*message = (struct message){ kind, kib, kib * 1024ULL + 100, sim.now, 0, sim.now };
	conn->facts.open_nulls += kind == NULL_CALL;
	return message;
}

struct pm_conn *xprtrdma_pm_open(struct pm_member *member, struct pm_path *path, bool brief)
{
	u32 rail = path - sim.paths, handshake = 1 + 2 * sim.scenario->rails[rail].round_trip;
	struct conn *conn = sim.conns;

	CHECK(member->open && !(brief && sim.scenario->rails[rail].infiniband));
	while (conn->used)
		CHECK(++conn < sim.conns + MAX_CONNS);
	sim.conns_used = max(sim.conns_used, (u32)(conn - sim.conns) + 1);
	*conn = (struct conn){ .used = true, .rail = rail, .born = sim.now };
	conn->ready = is_out(rail) ? U32_MAX : sim.now + handshake;
	sim.outcome.attempts[rail]++;
	sim.attempts_in[sim.now / 1000 % ATTEMPT_WINDOW] += is_out(rail);
	return &conn->policy;
}

void xprtrdma_pm_close(struct pm_conn *policy)
{
	CHECK(!conn_of(policy)->facts.rate.queued_kib);
	end(conn_of(policy), NFSRDMA_CLOSED);
}

void xprtrdma_pm_fail_over(struct pm_conn *policy, enum nfsrdma_reason reason)
{
	sim.outcome.failovers += !conn_of(policy)->ending && conn_of(policy)->facts.rate.queued_kib;
	end(conn_of(policy), reason);
}

/* The first question sends a keepalive, whose acknowledgement takes a round trip. */
bool xprtrdma_pm_acked_since(struct pm_conn *policy, u64 since)
{
	struct conn *conn = conn_of(policy);

	if (is_out(conn->rail)) {
		conn->silent_since = conn->silent_since ?: sim.now;
		return false;
	}
	if (nanoseconds(conn->acked) <= since)
		conn->acked = sim.now + 1 + sim.scenario->rails[conn->rail].round_trip;
	return sim.now >= conn->acked;
}

bool xprtrdma_pm_send_null(struct pm_conn *policy)
{
	return send(conn_of(policy), NULL_CALL, 0);
}

u32 xprtrdma_pm_send_train(struct pm_conn *policy)
{
	CHECK(policy->role != XPRTRDMA_MAIN);
	for (u32 i = 0; i < TRAIN_CALLS; i++)
		send(conn_of(policy), NULL_CALL, TRAIN_CALL_KIB);
	return TRAIN_CALLS * TRAIN_CALL_KIB;
}

void xprtrdma_pm_trace_move(struct pm_path *path, enum pm_state from, enum pm_event event)
{
	CHECK(path->state == xprtrdma_path_next_state(from, event));
}

/* An RPC's wait counts only for as long as some rail has been good without a break. */
static void note_wait(u32 since)
{
	for (u32 rail = 0; rail < sim.scenario->rail_count; rail++)
		if (!sim.scenario->rails[rail].drops_large)
			sim.outcome.longest_wait = max(sim.outcome.longest_wait,
						       sim.now - max(since, sim.good_since[rail]));
}

static struct xprtrdma_candidate candidate(struct pm_conn *conn)
{
	return (struct xprtrdma_candidate){ &conn_of(conn)->facts.rate, 1 };
}

static bool send_rpc(struct pm_member *member)
{
	struct xprtrdma_candidate candidates[MAX_RAILS + 1];
	struct xprtrdma_choice choice = { member->spare_main, 0, candidates };
	const struct xprtrdma_rate *best;
	u32 kib = sim.scenario->rpc_kib;
	struct pm_conn *each;
	struct conn *conn;

	if (!member->main || conn_of(member->main)->ending)
		return false;
	candidates[choice.count++] = candidate(member->main);
	pm_for_each_conn(each, member)
		if (each->role == XPRTRDMA_DATA && !conn_of(each)->ending)
			candidates[choice.count++] = candidate(each);
	best = xprtrdma_rate_choose(&choice, kib, nanoseconds(sim.now));
	conn = container_of(best, struct conn, facts.rate);
	send(conn, RPC, kib)->waiting_since = sim.unsent_since;
	xprtrdma_rate_note_call(&conn->facts.rate, kib, nanoseconds(sim.now));
	sim.outcome.rpcs_sent_on[conn->rail]++;
	return true;
}

static void queue_rpc(u32 waiting_since)
{
	sim.unsent_since = sim.unsent++ ? min(sim.unsent_since, waiting_since) : waiting_since;
}

/* As with sunrpc, the transports take turns, and RPCs wait for the one whose turn it is. */
static void send_rpcs(void)
{
	while (sim.unsent && send_rpc(&sim.members[sim.next_transport])) {
		sim.unsent--;
		sim.next_transport = (sim.next_transport + 1) % sim.scenario->transports;
	}
	if (sim.unsent)
		note_wait(sim.unsent_since);
}

static bool can_transmit(const struct conn *conn)
{
	return conn->transmitted < conn->count && sim.now >= conn->blocked_until &&
	       !(sim.scenario->rails[conn->rail].drops_large &&
		 conn->messages[conn->transmitted].kib);
}

/* Returns what is left of @bytes. */
static u64 transmit(struct conn *conn, u64 bytes)
{
	const struct rail *rail = &sim.scenario->rails[conn->rail];

	while (bytes && can_transmit(conn)) {
		struct message *message = &conn->messages[conn->transmitted];
		u64 part = min(bytes, message->bytes_left);

		bytes -= part;
		message->bytes_left -= part;
		if (message->bytes_left)
			break;
		if (rail->loses_one_in && one_in(rail->loses_one_in))
			conn->blocked_until = sim.now + RETRY_TIME;
		message->answered = max(sim.now, conn->blocked_until) + rail->round_trip;
		if (message->kind == NULL_CALL && sim.now < sim.scenario->busy_until)
			message->answered += 2 * (conn->transmitted + 1);
		conn->transmitted++;
	}
	return bytes;
}

/* A port takes turns between the connections that have something to send. */
static void run_rail(u32 rail)
{
	u64 bytes = sim.scenario->rails[rail].kib_per_second * 1024ULL / 1000;

	if (is_out(rail)) {
		sim.good_since[rail] = sim.now;
		return;
	}
	for (u32 round = 0; bytes && round < 3; round++) {
		u32 senders = 0;

		for_each_conn(conn)
			senders += conn->rail == rail && can_transmit(conn);
		for_each_conn(conn) {
			if (senders && conn->rail == rail && can_transmit(conn)) {
				u64 share = DIV_ROUND_UP(bytes, senders);

				senders--;
				bytes -= share - transmit(conn, share);
			}
		}
	}
}

static void take_reply(struct conn *conn, const struct message *message)
{
	struct pm_facts *facts = &conn->facts;

	sim.news |= !facts->granted;
	facts->granted = true;
	facts->last_reply = nanoseconds(sim.now);
	if (message->kind == NULL_CALL) {
		sim.news |= !--facts->open_nulls;
		facts->null_answered = facts->last_reply;
	} else if (message->kind == RPC) {
		xprtrdma_rate_note_reply(&facts->rate, message->kib, nanoseconds(message->sent),
					 facts->last_reply);
		sim.outcome.moved_kib += message->kib;
		sim.outcome.moved_on[conn->rail] += message->kib;
		sim.outcome.longest_pause = max(sim.outcome.longest_pause,
						sim.now - sim.last_reply);
		sim.last_reply = sim.now;
		queue_rpc(sim.now);
	}
}

static void run_connection(struct conn *conn)
{
	bool out = is_out(conn->rail), blocked = out || sim.now < conn->blocked_until;
	bool carries = !out && !sim.scenario->rails[conn->rail].drops_large;

	while (!out && conn->transmitted && sim.now >= conn->messages[0].answered) {
		take_reply(conn, conn->messages);
		conn->transmitted--;
		memmove(conn->messages, conn->messages + 1,
			--conn->count * sizeof(*conn->messages));
	}
	for (struct message *each = conn->messages; each < conn->messages + conn->count; each++) {
		if (carries)
			each->waiting_since = sim.now;
		else if (each->kind == RPC)
			note_wait(each->waiting_since);
	}
	/* An idle connection sends a keepalive every two seconds. */
	if (!blocked)
		conn->silent_since = 0;
	else if (!conn->silent_since && (conn->count || sim.now % 2000 == 0))
		conn->silent_since = sim.now;
	if (conn->silent_since && sim.now - conn->silent_since >= PEER_TIMEOUT)
		end(conn, NFSRDMA_PEER_SILENT);
	if (sim.now % TICK == 0)
		sim.news |= conn->silent_since || conn->policy.suspected ||
			    (conn->facts.rate.queued_kib && sim.scenario->rail_count > 1 &&
			     nanoseconds(sim.now - min(sim.now, PATH_TIMEOUT / 2U)) >=
				     conn->facts.rate.progress);
}

static void run_attempt(struct conn *conn)
{
	if (sim.now - conn->born >= CONNECT_TIMEOUT)
		end(conn, NFSRDMA_NO_ANSWER);
	sim.news |= sim.now >= conn->ready;
}

static void reap(void)
{
	for_each_conn(conn) {
		if (!conn->ending)
			continue;
		for (u32 i = 0; i < conn->count; i++)
			if (conn->messages[i].kind == RPC)
				queue_rpc(conn->messages[i].waiting_since);
		xprtrdma_policy_ended(&sim.view, &conn->policy, conn->ending, false,
				      conn->facts.rate.answered);
		conn->used = false;
	}
}

static void review(void)
{
	sim.news = false;
	sim.view.now = nanoseconds(sim.now);
	for_each_conn(conn) {
		u32 silence = conn->silent_since ? sim.now - conn->silent_since : 0;

		conn->facts.silence = silence * NSEC_PER_MSEC;
		conn->facts.busy = conn->facts.rate.queued_kib;
		conn->policy.facts = conn->facts;
	}
	reap();
	for_each_conn(conn) {
		if (conn->established || conn->ending || sim.now < conn->ready)
			continue;
		conn->established = true;
		xprtrdma_policy_established(&sim.view, &conn->policy);
		send(conn, GREETING, 0);
	}
	reap();
	for (u32 i = 0; i < sim.scenario->transports; i++) {
		sim.members[i].waiting = !sim.members[i].main &&
					 (sim.scenario->depth || !sim.members[i].has_connected);
		/* The further paths are known only from the first connection's membership Call. */
		sim.members[i].trunked = sim.members[i].has_connected;
	}

	xprtrdma_policy_review(&sim.view);
	for_each_conn(conn) {
		if (conn->policy.role == XPRTRDMA_DATA &&
		    conn->seeded != conn->policy.path->probed) {
			xprtrdma_rate_seed(&conn->facts.rate, conn->policy.path->measure,
					   sim.view.now);
			conn->seeded = conn->policy.path->probed;
		}
	}
}

static void observe(void)
{
	struct outcome *outcome = &sim.outcome;
	u32 attempts = 0;

	outcome->final_connections = 0;
	for_each_conn(conn)
		outcome->final_connections += conn->established && !conn->ending;
	outcome->most_connections = max(outcome->most_connections, outcome->final_connections);
	for (u32 i = 0; i < ATTEMPT_WINDOW; i++)
		attempts += sim.attempts_in[i];
	outcome->most_attempts = max(outcome->most_attempts, attempts);
	for (u32 rail = 0; rail < sim.scenario->rail_count; rail++) {
		outcome->ends_down[rail] = pm_is_down(&sim.paths[rail]);
		if (outcome->ends_down[rail] && !outcome->found_down[rail])
			outcome->found_down[rail] = sim.now;
	}
}

static void set_up(const struct scenario *scenario)
{
	memset(&sim, 0, sizeof(sim));
	sim.scenario = scenario;
	INIT_LIST_HEAD(&sim.view.paths);
	INIT_LIST_HEAD(&sim.view.members);
	sim.view.path_timeout = PATH_TIMEOUT * NSEC_PER_MSEC;
	sim.view.half_open_after = PEER_TIMEOUT / 4 * NSEC_PER_MSEC;
	sim.view.loaded = scenario->depth > 1 || (scenario->depth && scenario->transports > 1);
	for (u32 i = 0; i < scenario->rail_count; i++) {
		sim.paths[i] = (struct pm_path){
			.mounted = !i, .vouched = !i, .enabled = true,
			.standby = scenario->rails[i].standby,
			.may_overlap = !scenario->rails[i].infiniband,
			.backoff.infiniband = scenario->rails[i].infiniband,
			.state = PM_IDLE, .verdict = PM_UNTESTED,
		};
		INIT_LIST_HEAD(&sim.paths[i].conns);
		list_add_tail(&sim.paths[i].node, &sim.view.paths);
	}
	for (u32 i = 0; i < scenario->transports; i++) {
		sim.members[i] = (struct pm_member){ .open = true, .may_stripe = true };
		INIT_LIST_HEAD(&sim.members[i].conns);
		list_add_tail(&sim.members[i].node, &sim.view.members);
	}
	sim.unsent = scenario->depth;
	sim.news = true;
}

struct outcome simulate(const struct scenario *scenario)
{
	set_up(scenario);
	for (sim.now = 1; sim.now < scenario->duration; sim.now++) {
		if (sim.now % 1000 == 0)
			sim.attempts_in[sim.now / 1000 % ATTEMPT_WINDOW] = 0;
		for (u32 rail = 0; rail < scenario->rail_count; rail++)
			run_rail(rail);
		for_each_conn(conn) {
			if (conn->established)
				run_connection(conn);
			else
				run_attempt(conn);
		}
		/*
		 * A policy that always had news for itself would never let the kernel's work rest.
		 */
		for (u32 reviews = 0; sim.news || nanoseconds(sim.now) >= sim.view.next_review;
		     reviews++) {
			CHECK(reviews < 8);
			review();
			observe();
		}
		send_rpcs();
	}
	sim.outcome.longest_pause = max(sim.outcome.longest_pause, sim.now - sim.last_reply);
	epoch = nanoseconds(sim.now + 1000);
	return sim.outcome;
}
