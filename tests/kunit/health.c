// SPDX-License-Identifier: GPL-2.0
/* The health of a real peer NI. */
#include <lnet/api.h>

#include "lnet/control/family.h"
#include "lnet/monitor/health.h"
#include "tests/kunit/instance.h"

static struct lnet_peer_ni *stranger(struct kunit *test)
{
	struct lnet_peer_ni *pni;
	struct lnet_nid nid;

	KUNIT_ASSERT_EQ(test, libcfs_strnid(&nid, "192.0.2.1@tcp"), 0);
	pni = lnet_peer_ni_learn(test->priv, &nid);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pni);
	return pni;
}

static void helpers_report_only_real_changes(struct kunit *test)
{
	struct lnet_peer_ni *pni = stranger(test);
	struct lnet_health *health = &pni->health;
	struct lnet *lnet = test->priv;

	KUNIT_EXPECT_FALSE(test, lnet_health_raise(lnet, health, "test"));
	KUNIT_EXPECT_TRUE(test, lnet_health_lower(lnet, health, "test"));
	KUNIT_EXPECT_EQ(test, lnet_health_value(health), 900);
	KUNIT_EXPECT_FALSE(test, lnet_health_set(lnet, health, 900, "test"));
	KUNIT_EXPECT_TRUE(test, lnet_health_set(lnet, health, 30, "test"));
	KUNIT_EXPECT_TRUE(test, lnet_health_lower(lnet, health, "test"));
	KUNIT_EXPECT_EQ(test, lnet_health_value(health), 0);
	KUNIT_EXPECT_FALSE(test, lnet_health_lower(lnet, health, "test"));

	lnet->settings->health_sensitivity = 0;
	KUNIT_EXPECT_FALSE(test, lnet_health_raise(lnet, health, "test"));
	lnet_peer_ni_put(pni);
}

static void recovery_follows_health_once_it_was_heard(struct kunit *test)
{
	struct lnet_peer_ni *pni = stranger(test);
	struct lnet_health *health = &pni->health;

	lnet_health_lower(test->priv, health, "test");
	KUNIT_EXPECT_FALSE(test, health->recovering);
	health->last_heard = lnet_now_ms();
	lnet_health_lower(test->priv, health, "test");
	KUNIT_EXPECT_TRUE(test, health->recovering);
	lnet_health_set(test->priv, health, LNET_HEALTH_MAX, "test");
	KUNIT_EXPECT_FALSE(test, health->recovering);
	lnet_peer_ni_put(pni);
}

static void failures_are_counted_and_shown_past_32_bits(struct kunit *test)
{
	struct lnet_peer_ni *pni = stranger(test);
	struct sk_buff *skb = alloc_skb(SZ_4K, GFP_KERNEL);
	struct lnet *lnet = test->priv;
	u64 shown[LNET_FAILURES] = {};

	KUNIT_ASSERT_NOT_NULL(test, skb);
	KUNIT_EXPECT_EQ(test, sizeof(pni->messages[0][0]), sizeof(u64));
	pni->health.failures[LNET_FAIL_REMOTE_ERROR].counter = U32_MAX;
	lnet_health_charge(lnet->lo, pni, LNET_FAIL_REMOTE_ERROR, false);

	KUNIT_EXPECT_EQ(test, lnet_nla_put_health(skb, 1, &pni->health), 0);
	nla_memcpy(shown, nla_find_nested((struct nlattr *)skb->data, LNET_A_HEALTH_FAILURES),
		   sizeof(shown));
	KUNIT_EXPECT_EQ(test, shown[LNET_FAIL_REMOTE_ERROR], 1ULL << 32);
	kfree_skb(skb);
	lnet_peer_ni_put(pni);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(failures_are_counted_and_shown_past_32_bits),
	KUNIT_CASE(helpers_report_only_real_changes),
	KUNIT_CASE(recovery_follows_health_once_it_was_heard),
	{},
};

static struct kunit_suite suite = {
	.name = "lnet_health",
	.init = instance_init,
	.exit = instance_exit,
	.test_cases = cases,
};
kunit_test_suite(suite);
