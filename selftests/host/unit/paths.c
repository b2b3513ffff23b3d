// SPDX-License-Identifier: GPL-2.0
/* The client's path states, its back-off and its scheduler, with simulated time. */
#include "fabric.h"
#include "pm/policy/policy.h"

#define MS	NSEC_PER_MSEC
#define MINUTE	60000
#define FOREVER	U32_MAX

/* One RPC of the usual size takes 8 ms on it, so that the steps of a millisecond hardly matter. */
static const struct rail good = { .kib_per_second = 32000 };

static struct scenario mount_over(u32 rails)
{
	struct scenario scenario = {
		.rail_count = rails,
		.transports = 1,
		.depth = 16,
		.rpc_kib = 256,
		.duration = MINUTE,
	};

	for (u32 i = 0; i < rails; i++)
		scenario.rails[i] = good;
	return scenario;
}

/* Of what the mounted rail alone would move. */
static u64 percent(const struct outcome *outcome, struct scenario scenario)
{
	scenario.rail_count = 1;
	return 100 * outcome->moved_kib / simulate(&scenario).moved_kib;
}

TEST(a_path_leaves_its_back_off_only_by_an_attempt_and_draining_only_when_enabled)
{
	for (enum pm_event event = 0; event < PM_EVENT_COUNT; event++) {
		enum pm_state after_failure = xprtrdma_path_next_state(PM_BACKING_OFF, event);

		CHECK(after_failure == (event == PM_ON_ATTEMPT ? PM_CONNECTING :
					event == PM_ON_DISABLED ? PM_DRAINING : PM_BACKING_OFF));
		CHECK((xprtrdma_path_next_state(PM_DRAINING, event) != PM_DRAINING) ==
		      (event == PM_ON_ENABLED));
	}
}

TEST(only_a_proven_path_becomes_active_and_a_repeated_event_does_nothing)
{
	for (enum pm_state state = PM_IDLE; state < PM_STATE_COUNT; state++) {
		for (enum pm_event event = 0; event < PM_EVENT_COUNT; event++) {
			enum pm_state next = xprtrdma_path_next_state(state, event);

			CHECK(next >= PM_IDLE && next < PM_STATE_COUNT);
			CHECK(next != PM_ACTIVE || state == PM_ACTIVE || event == PM_ON_PROVEN);
			CHECK(xprtrdma_path_next_state(next, event) == next);
		}
	}
}

static void check_pauses(struct pm_backoff backoff, enum pm_need need, bool refused, u64 longest)
{
	u64 now = 5000 * MS;

	for (u64 expected = 100 * MS, left = 40; left;
	     left--, expected = min(2 * expected, longest)) {
		u64 pause;

		xprtrdma_backoff_note_attempt(&backoff, now);
		xprtrdma_backoff_note_failure(&backoff, refused, now);
		pause = xprtrdma_backoff_due(&backoff, need) - now;
		CHECK(pause <= expected && pause >= expected * 3 / 4);
		now += pause;
	}
	xprtrdma_backoff_note_success(&backoff);
	CHECK(xprtrdma_backoff_due(&backoff, need) <= now);
}

TEST(the_back_off_doubles_up_to_the_limit_of_its_need_and_fabric)
{
	const struct pm_backoff ethernet = {}, infiniband = { .infiniband = true };

	check_pauses(ethernet, PM_NEED_FIRST, false, 500 * MS);
	check_pauses(ethernet, PM_NEED_URGENT, true, 1250 * MS);
	check_pauses(infiniband, PM_NEED_FIRST, false, 4000 * MS);
	check_pauses(ethernet, PM_NEED_LOAD, false, 4000 * MS);
	check_pauses(infiniband, PM_NEED_IDLE, false, 30000 * MS);
}

TEST(a_hold_down_grows_until_a_stable_minute_and_never_keeps_rpcs_waiting)
{
	static const u64 lengths[] = { 500, 4000, 32000, 256000, 256000 };
	struct pm_backoff backoff = {};
	u64 now = 1000000 * MS;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		xprtrdma_backoff_hold_down(&backoff, now);
		CHECK(xprtrdma_backoff_due(&backoff, PM_NEED_URGENT) <= now);
		CHECK(xprtrdma_backoff_due(&backoff, PM_NEED_LOAD) == now + lengths[i] * MS);
		now += (lengths[i] + 59000) * MS;
	}
	xprtrdma_backoff_hold_down(&backoff, now += 2000 * MS);
	CHECK(xprtrdma_backoff_due(&backoff, PM_NEED_LOAD) == now + 500 * MS);
}

TEST(good_rails_add_their_speeds_with_any_number_of_transports)
{
	for (u32 rails = 2; rails <= 8; rails *= 2) {
		for (u32 transports = 1; transports <= 16; transports *= 4) {
			struct scenario scenario = mount_over(rails);
			struct outcome outcome;

			scenario.transports = transports;
			scenario.depth = 64;
			scenario.duration = 10000;
			outcome = simulate(&scenario);
			CHECK(percent(&outcome, scenario) >= 90 * rails);
			CHECK(outcome.final_connections == transports + max(transports, rails));
		}
	}
}

TEST(sixteen_transports_on_sixteen_paths_have_32_connections)
{
	struct scenario scenario = mount_over(16);
	struct outcome outcome;

	scenario.transports = 16;
	scenario.depth = 64;
	scenario.duration = 20000;
	outcome = simulate(&scenario);
	CHECK(outcome.most_connections == 32 && percent(&outcome, scenario) >= 1400);
}

TEST(a_rail_that_is_a_fifth_as_fast_adds_its_part)
{
	struct scenario scenario = mount_over(2);
	struct outcome outcome;

	scenario.rails[1].kib_per_second /= 5;
	outcome = simulate(&scenario);
	CHECK(percent(&outcome, scenario) >= 118);
}

TEST(a_rail_whose_probes_busy_hosts_have_spoiled_is_used_after_its_next_probe)
{
	struct scenario scenario = mount_over(2);
	const u32 speed = 256 * 1024;

	scenario.rails[0].kib_per_second = speed;
	scenario.rails[1].kib_per_second = speed;
	scenario.rpc_kib = 1024;
	scenario.busy_until = 25000;
	/* The probes suggest that one RPC would take 0.4 s there, which is too long for a trial. */
	scenario.duration = scenario.busy_until;
	CHECK(!simulate(&scenario).rpcs_sent_on[1]);

	scenario.duration = scenario.busy_until + 20000;
	CHECK(simulate(&scenario).moved_on[1] >= 10 * speed);
}

TEST(a_rail_that_drops_large_packets_gets_no_rpc_and_is_down)
{
	for (u32 bad = 0; bad < 2; bad++) {
		struct scenario scenario = mount_over(2);
		struct outcome outcome;

		scenario.rails[bad].drops_large = true;
		outcome = simulate(&scenario);
		CHECK(outcome.found_down[bad] && outcome.found_down[bad] < 2500 &&
		      outcome.ends_down[bad]);
		CHECK(outcome.moved_kib >= good.kib_per_second * 57);
		/* The mounted rail has had the first RPCs before any other is known. */
		CHECK(outcome.rpcs_sent_on[bad] == (bad ? 0 : scenario.depth));
	}
}

TEST(a_standby_carries_rpcs_only_while_no_other_rail_works)
{
	struct scenario scenario = mount_over(2);
	struct outcome outcome;

	scenario.rails[1].standby = true;
	outcome = simulate(&scenario);
	CHECK(!outcome.rpcs_sent_on[1] && outcome.attempts[1] == 2);

	scenario.rails[0].outages[0] = (struct outage){ 10000, 20000 };
	outcome = simulate(&scenario);
	CHECK(outcome.longest_pause <= 1500);
	CHECK(outcome.moved_on[1] / good.kib_per_second >= 8 &&
	      outcome.moved_on[1] / good.kib_per_second <= 14);
}

TEST(an_idle_mount_finds_a_dead_rail_within_a_minute_and_keeps_one_connection)
{
	struct scenario scenario = mount_over(3);
	struct outcome outcome;

	scenario.depth = 0;
	scenario.duration = 10 * MINUTE;
	scenario.rails[2].outages[0] = (struct outage){ 1000, FOREVER };
	outcome = simulate(&scenario);
	CHECK(outcome.found_down[2] > 1000 && outcome.found_down[2] < MINUTE &&
	      !outcome.found_down[1]);
	CHECK(outcome.attempts[0] == 2 && outcome.attempts[1] <= 20 && outcome.attempts[2] <= 35);
	CHECK(outcome.final_connections <= 2);
}

TEST(a_pause_of_the_whole_server_and_a_lost_packet_cost_no_connection)
{
	struct scenario scenario = mount_over(4);

	for (u32 i = 0; i < scenario.rail_count; i++) {
		scenario.rails[i].outages[0] = (struct outage){ 10000, 12400 };
		scenario.rails[i].outages[1] = (struct outage){ 20000 + i * 5000,
								21070 + i * 5000 };
	}
	CHECK(!simulate(&scenario).failovers);
}

/* A partner takes the mounted address over, and the other rails never return. */
TEST(the_mounted_path_of_a_dead_server_is_tried_as_often_as_with_one_path)
{
	for (u32 infiniband = 0; infiniband < 2; infiniband++) {
		for (u32 back = 30000; back < 34000; back += 370) {
			struct scenario scenario = mount_over(8);

			for (u32 i = 0; i < scenario.rail_count; i++) {
				scenario.rails[i].infiniband = infiniband;
				scenario.rails[i].outages[0] = (struct outage){
					2000, i ? FOREVER : back
				};
			}
			scenario.duration = 40000;
			CHECK(simulate(&scenario).longest_wait <= (infiniband ? 4100 : 600));
		}
	}
}

static void add_outages(struct rail *rail, u32 duration)
{
	for (u32 i = between(0, MAX_OUTAGES); i; i--) {
		u32 from = between(1000, duration);

		rail->outages[i - 1] = (struct outage){ from, from + edgy(1, 30000) };
	}
}

static struct scenario random_scenario(void)
{
	struct scenario scenario = mount_over(between(1, 8));

	scenario.transports = one_in(2) ? 1 : between(2, 16);
	scenario.depth = edgy(1, 64);
	scenario.rpc_kib = 64 << between(0, 4);
	for (u32 i = 1; i < scenario.rail_count; i++) {
		struct rail *rail = &scenario.rails[i];

		rail->kib_per_second = 2 * good.kib_per_second >> between(0, 7);
		rail->round_trip = one_in(2) ? 0 : between(1, 100);
		rail->loses_one_in = one_in(4) ? between(20, 2000) : 0;
		rail->drops_large = one_in(6);
		if (one_in(3))
			add_outages(rail, scenario.duration);
	}
	return scenario;
}

/* Each 10 s, the first path gets 27 attempts at the most, and the host 100 more. */
static void check_attempts(const struct outcome *outcome, const struct scenario *scenario)
{
	CHECK(outcome->most_attempts <= 127 + scenario->transports * scenario->rail_count);
}

TEST(further_rails_of_any_kind_leave_95_percent_of_the_mounted_rails_throughput)
{
	for (u32 round = 0; round < 40; round++) {
		struct scenario scenario = random_scenario();
		struct outcome outcome = simulate(&scenario);

		CHECK(percent(&outcome, scenario) >= 95);
		CHECK(!outcome.ends_down[0] && !outcome.found_down[0]);
		for (u32 i = 0; i < scenario.rail_count; i++)
			CHECK(!scenario.rails[i].drops_large || !outcome.rpcs_sent_on[i]);
		check_attempts(&outcome, &scenario);
	}
}

/* Sends @count RPCs at once over two equal rails, and returns how many take the second. */
static u32 sent_further(u32 first_handicap, u32 second_handicap, u32 count)
{
	struct xprtrdma_rate rates[2] = { { .probe = { 1000, 100 } }, { .probe = { 1000, 100 } } };
	struct xprtrdma_candidate candidates[] = { { rates, first_handicap },
						   { rates + 1, second_handicap } };
	struct xprtrdma_choice choice = { .count = 2, .candidates = candidates };

	for (u32 i = 0; i < count; i++)
		xprtrdma_rate_note_call(&rates[xprtrdma_rate_choose(&choice, 1024, 0) - rates], 1024,
					0);
	return rates[1].queued_kib / 1024;
}

TEST(data_takes_the_near_rail_until_that_is_full)
{
	CHECK(sent_further(10, 10, 32) == 16);
	/* These are the handicaps within a NUMA node, and for another. */
	CHECK(sent_further(80, 91, 1) == 0 && sent_further(91, 80, 1) == 1);
	CHECK(sent_further(80, 91, 2) == 1);
	/* A rail with twice the handicap waits until the other has twice the queue. */
	CHECK(sent_further(10, 21, 2) == 0 && sent_further(21, 10, 2) == 2);
	CHECK(sent_further(10, 21, 31) == 10);
	/* These are a GPU's. */
	CHECK(sent_further(1, 64, 64) == 0 && sent_further(1, 64, 128) == 1);
}

TEST(no_rpc_waits_for_long_while_a_good_path_exists)
{
	for (u32 round = 0; round < 40; round++) {
		struct scenario scenario = random_scenario();
		struct outcome outcome;

		for (u32 i = 0; i < scenario.rail_count; i++)
			add_outages(&scenario.rails[i], scenario.duration);
		outcome = simulate(&scenario);
		CHECK(outcome.longest_wait <= 3000);
		check_attempts(&outcome, &scenario);
	}
}
