/* SPDX-License-Identifier: GPL-2.0 */
/* The one clock: the time since boot, which is never 0 here. Jiffies only set timers. */
#ifndef LNET_CLOCK_H
#define LNET_CLOCK_H

#include <linux/jiffies.h>
#include <linux/ktime.h>

/* These two are for measuring. */
static inline u64 lnet_now_ns(void)
{
	return ktime_get_boottime_ns();
}

static inline u64 lnet_now_us(void)
{
	return div_u64(lnet_now_ns(), NSEC_PER_USEC);
}

/* For all else: cheaper, and up to a tick behind. */
static inline u64 lnet_now_ms(void)
{
	return div_u64(ktime_get_coarse_boottime_ns(), NSEC_PER_MSEC) + 1;
}

static inline unsigned long lnet_jiffies_until(u64 at_ms, u64 now_ms)
{
	return at_ms > now_ms ? msecs_to_jiffies(min_t(u64, at_ms - now_ms, INT_MAX)) : 0;
}

#endif
