// SPDX-License-Identifier: GPL-2.0
#include "lnet/base/instance.h"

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
