// SPDX-License-Identifier: GPL-2.0
#include "lnet/net/ni.h"
#include "lnet/peer/peer.h"

void lnet_stats_read(struct lnet *lnet, struct lnet_stats *total)
{
	u64 *value = total->value;
	int cpu;

	memset(total, 0, sizeof(*total));
	for_each_possible_cpu(cpu)
		for (int i = 0; i < LNET_STATS; i++)
			value[i] += READ_ONCE(per_cpu_ptr(lnet->stats, cpu)->value[i]);

	/* One CPU's release may be seen without another's allocation. */
	value[LNET_STAT_RST_ALLOC] = max_t(s64, value[LNET_STAT_RST_ALLOC], 0);
	value[LNET_STAT_MSGS_ALLOC] = percpu_counter_sum_positive(&lnet->msgs);
	value[LNET_STAT_MSGS_MAX] =
		max_t(u64, READ_ONCE(lnet->msgs_max), value[LNET_STAT_MSGS_ALLOC]);
}

static void reset_failures(struct lnet_health *health)
{
	for (int i = 0; i < LNET_FAILURES; i++)
		atomic64_set(&health->failures[i], 0);
}

static void reset_peer_ni(struct lnet_peer_ni *pni, void *unused)
{
	for (int fate = 0; fate < LNET_FATES; fate++)
		for (int type = 0; type < LNET_MSG_TYPES; type++)
			atomic64_set(&pni->messages[fate][type], 0);
	reset_failures(&pni->health);
}

void lnet_stats_reset(struct lnet *lnet)
{
	struct lnet_ni *ni;
	int cpu;

	lockdep_assert_held(&lnet->mutex);
	for_each_possible_cpu(cpu) {
		for (int i = 0; i < LNET_STATS; i++)
			if (i != LNET_STAT_RST_ALLOC)
				WRITE_ONCE(per_cpu_ptr(lnet->stats, cpu)->value[i], 0);
		lnet_for_each_ni(ni, lnet)
			memset(per_cpu_ptr(ni->stats, cpu), 0, sizeof(struct lnet_ni_stats));
	}
	lnet_for_each_ni(ni, lnet)
		reset_failures(&ni->health);
	lnet_peer_nis_walk(lnet, reset_peer_ni, NULL);
	WRITE_ONCE(lnet->msgs_max, 0);
}
