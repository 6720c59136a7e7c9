/* SPDX-License-Identifier: GPL-2.0 */
/* How long requests took, as an NI or a peer NI shows it. */
#ifndef LNET_TOPOLOGY_LATENCY_H
#define LNET_TOPOLOGY_LATENCY_H

#include <linux/kernel.h>

/* In the order of LNET_A_TRAFFIC_LATENCY. */
enum lnet_latency_kind {
	LNET_LATENCY_PUT,
	LNET_LATENCY_GET,
	LNET_LATENCY_ACKED_PUT,
	LNET_LATENCY_KINDS
};

struct lnet_latency {
	u64 samples, min_ns, max_ns, sum_ns;
};

static inline void lnet_latency_add(struct lnet_latency *total, struct lnet_latency part)
{
	if (!part.samples)
		return;
	total->min_ns = total->samples ? min(total->min_ns, part.min_ns) : part.min_ns;
	total->max_ns = max(total->max_ns, part.max_ns);
	total->sum_ns += part.sum_ns;
	total->samples += part.samples;
}

#endif
