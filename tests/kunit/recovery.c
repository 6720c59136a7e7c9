// SPDX-License-Identifier: GPL-2.0
/* Recovery's schedule, on a clock of the test's own. */
#include <kunit/test.h>
#include <linux/rbtree.h>
#include <linux/vmalloc.h>
#include <lnet/kernel.h>
#include <lnet/logic/health.h>

#define SECOND 1000ULL
#define HOUR (3600 * SECOND)
#define START (5 * SECOND)

struct patient {
	struct lnet_recovery recovery;
	struct lnet_recovery_facts facts;
	struct lnet_recovery_limits limits;
	struct lnet_rota rota;
	struct lnet_pacer pacer;
	bool in_use;
	u64 now;
};

static struct patient dead_peer_ni(u32 limit_s)
{
	return (struct patient){
		.facts = { .last_heard = START, .health = 900, .ever_heard = true },
		.limits = { .max_interval_s = 900, .limit_s = limit_s },
		.now = START,
	};
}

static bool begin(struct patient *p)
{
	p->facts.last_used = p->in_use ? p->now : 0;
	return lnet_recovery_begin(&p->recovery, &p->facts, &p->limits, p->now);
}

/* Moves the clock on to the next ping, and returns by how much; 0 if recovery ends first. */
static u64 until_ping(struct patient *p)
{
	enum lnet_recovery_step step;
	u64 before = p->now;

	do {
		p->now = p->recovery.next_ping;
		p->facts.last_used = p->in_use ? p->now : 0;
		step = lnet_recovery_next(&p->recovery, &p->rota, &p->facts, &p->limits, p->now);
	} while (step == LNET_RECOVERY_WAIT);
	return step == LNET_RECOVERY_PING ? p->now - before : 0;
}

static void backoff_doubles_up_to_the_maximum(struct kunit *test)
{
	static const u64 series[] = { 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900, 900 };
	struct patient p = dead_peer_ni(0);

	KUNIT_ASSERT_TRUE(test, begin(&p));
	KUNIT_EXPECT_EQ(test, lnet_recovery_next(&p.recovery, &p.rota, &p.facts, &p.limits, p.now),
			LNET_RECOVERY_WAIT);
	for (int i = 0; i < ARRAY_SIZE(series); i++) {
		KUNIT_EXPECT_EQ(test, until_ping(&p), series[i] * SECOND);
		KUNIT_EXPECT_EQ(test, p.recovery.ping_count, i + 1);
	}
	p.facts.health = LNET_HEALTH_MAX;
	KUNIT_EXPECT_EQ(test, until_ping(&p), 0);
	KUNIT_EXPECT_EQ(test, p.rota.settled, 0);
}

static void only_a_known_good_peer_ni_is_recovered(struct kunit *test)
{
	struct patient p = dead_peer_ni(0);

	p.facts.ever_heard = false;
	p.in_use = true;
	KUNIT_EXPECT_FALSE(test, begin(&p));
	p.facts.local = true;
	KUNIT_EXPECT_TRUE(test, begin(&p));
}

static void a_peer_ni_ages_out_and_a_message_revives_it(struct kunit *test)
{
	struct patient p = dead_peer_ni(10);
	int pings = 0;

	KUNIT_ASSERT_TRUE(test, begin(&p));
	while (pings < 100 && until_ping(&p))
		pings++;
	KUNIT_EXPECT_EQ(test, pings, 3);
	KUNIT_EXPECT_EQ(test, p.now, START + 10 * SECOND);
	KUNIT_EXPECT_TRUE(test, p.recovery.aged_out);
	KUNIT_EXPECT_EQ(test, p.recovery.ping_count, 0);
	KUNIT_EXPECT_FALSE(test, begin(&p));

	p.facts.last_heard = p.now += HOUR;
	KUNIT_ASSERT_TRUE(test, begin(&p));
	KUNIT_EXPECT_EQ(test, until_ping(&p), SECOND);
	KUNIT_EXPECT_EQ(test, until_ping(&p), 2 * SECOND);
}

static void a_local_ni_never_ages_out(struct kunit *test)
{
	struct patient p = dead_peer_ni(10);

	p.facts.local = true;
	KUNIT_ASSERT_TRUE(test, begin(&p));
	while (p.now < 24 * HOUR)
		KUNIT_ASSERT_NE(test, until_ping(&p), 0);
}

static void a_peer_in_use_keeps_a_rare_probe(struct kunit *test)
{
	struct patient p = dead_peer_ni(60);

	p.in_use = true;
	KUNIT_ASSERT_TRUE(test, begin(&p));
	while (p.now < HOUR)
		KUNIT_ASSERT_NE(test, until_ping(&p), 0);
	KUNIT_EXPECT_TRUE(test, p.recovery.aged_out);
	KUNIT_EXPECT_EQ(test, until_ping(&p), 30 * SECOND);
	p.in_use = false;
	KUNIT_EXPECT_EQ(test, until_ping(&p), 0);
}

static void a_sign_of_life_brings_the_next_ping_forward(struct kunit *test)
{
	struct patient p = dead_peer_ni(0);

	KUNIT_ASSERT_TRUE(test, begin(&p));
	while (p.now < HOUR)
		until_ping(&p);
	lnet_recovery_hasten(&p.recovery, &p.rota, p.now);
	KUNIT_EXPECT_LT(test, until_ping(&p), SECOND);
	KUNIT_EXPECT_EQ(test, until_ping(&p), 2 * SECOND);
}

#define CROWD 10000
#define RUN_S (2 * 3600)

struct member {
	struct rb_node node;
	struct lnet_recovery recovery;
};

static struct member *member_at(const struct rb_node *node)
{
	return rb_entry_safe((struct rb_node *)node, struct member, node);
}

static bool is_due_sooner(struct rb_node *a, const struct rb_node *b)
{
	return member_at(a)->recovery.next_ping < member_at(b)->recovery.next_ping;
}

/* They all die at once. Returns the pings of each second since. */
static u16 *run_crowd(struct kunit *test, u32 limit_s)
{
	u16 *pings = kunit_kcalloc(test, RUN_S, sizeof(*pings), GFP_KERNEL);
	struct member *crowd = vzalloc(CROWD * sizeof(*crowd)), *next;
	struct rb_root_cached due = RB_ROOT_CACHED;
	struct patient p = dead_peer_ni(limit_s);

	KUNIT_ASSERT_TRUE(test, pings && crowd);
	for (int i = 0; i < CROWD; i++)
		if (lnet_recovery_begin(&crowd[i].recovery, &p.facts, &p.limits, p.now))
			rb_add_cached(&crowd[i].node, &due, is_due_sooner);

	while ((next = member_at(rb_first_cached(&due)))) {
		enum lnet_recovery_step step;

		p.now = max(next->recovery.next_ping, p.now + lnet_pacer_delay(&p.pacer, p.now));
		if (p.now >= START + RUN_S * SECOND)
			break;
		rb_erase_cached(&next->node, &due);
		step = lnet_recovery_next(&next->recovery, &p.rota, &p.facts, &p.limits, p.now);
		if (step == LNET_RECOVERY_PING) {
			lnet_pacer_count(&p.pacer, p.now);
			pings[(p.now - START) / SECOND]++;
		}
		if (step != LNET_RECOVERY_END)
			rb_add_cached(&next->node, &due, is_due_sooner);
		cond_resched();
	}
	vfree(crowd);
	return pings;
}

static unsigned int busiest(const u16 *pings, unsigned int from_s)
{
	unsigned int most = 0;

	for (unsigned int second = from_s; second < RUN_S; second++)
		most = max_t(unsigned int, most, pings[second]);
	return most;
}

static void ten_thousand_dead_nis_cost_twelve_pings_a_second(struct kunit *test)
{
	u16 *pings = run_crowd(test, 0);
	unsigned int last_interval = 0;

	KUNIT_EXPECT_LE(test, busiest(pings, 0), LNET_PROBES_PER_S + LNET_PROBE_BURST);
	KUNIT_EXPECT_LE(test, busiest(pings, 3600), 12);
	for (unsigned int second = RUN_S - 900; second < RUN_S; second++)
		last_interval += pings[second];
	KUNIT_EXPECT_GE(test, last_interval, CROWD);
}

static void and_none_past_the_limit(struct kunit *test)
{
	u16 *pings = run_crowd(test, 120);

	KUNIT_EXPECT_GT(test, busiest(pings, 0), 0);
	KUNIT_EXPECT_EQ(test, busiest(pings, 120), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(backoff_doubles_up_to_the_maximum),
	KUNIT_CASE(only_a_known_good_peer_ni_is_recovered),
	KUNIT_CASE(a_peer_ni_ages_out_and_a_message_revives_it),
	KUNIT_CASE(a_local_ni_never_ages_out),
	KUNIT_CASE(a_peer_in_use_keeps_a_rare_probe),
	KUNIT_CASE(a_sign_of_life_brings_the_next_ping_forward),
	KUNIT_CASE_SLOW(ten_thousand_dead_nis_cost_twelve_pings_a_second),
	KUNIT_CASE_SLOW(and_none_past_the_limit),
	{},
};

static struct kunit_suite suite = {
	.name = "lnet_recovery",
	.test_cases = cases,
};
kunit_test_suite(suite);
