/* SPDX-License-Identifier: GPL-2.0 */
/* A container pays for its instance's memory, whichever thread allocates it. The host's is free. */
#ifndef LNET_CHARGE_H
#define LNET_CHARGE_H

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <lnet/kernel.h>

/* __GFP_HIGH would let the charge exceed the cgroup's limit. */
static inline gfp_t lnet_charged_gfp(const struct mem_cgroup *memcg, gfp_t gfp)
{
	return memcg ? (gfp & ~__GFP_HIGH) | __GFP_ACCOUNT : gfp;
}

/* Evaluates @allocation with @memcg, which may be NULL, paying for whatever is accounted. */
#define lnet_on_account(memcg, allocation)                           \
	({                                                           \
		struct mem_cgroup *outer_ = set_active_memcg(memcg); \
		__auto_type result_ = (allocation);                  \
                                                                     \
		set_active_memcg(outer_);                            \
		result_;                                             \
	})

/* Calls @allocator, such as kzalloc(), with its other arguments and then @gfp. */
#define lnet_charged(memcg, gfp, allocator, ...) \
	lnet_on_account(memcg, allocator(__VA_ARGS__, lnet_charged_gfp(memcg, gfp)))

#endif
