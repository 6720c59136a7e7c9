// SPDX-License-Identifier: GPL-2.0
#include "lnet/transfer/timing.h"

static unsigned int bucket_of(u64 ns)
{
	unsigned int bucket = 0;

	while (bucket < LNET_LATENCY_BUCKETS - 1 && ns > LNET_LATENCY_BOUND_NS(bucket))
		bucket++;
	return bucket;
}

/* Most peers are idle, and have no room for samples. If none can be had, a later sample will do. */
static void add_sample(struct lnet_peer_ni *hop, enum lnet_latency_kind kind,
		       struct lnet_latency sample)
{
	spin_lock(&hop->lock);
	if (unlikely(!hop->latency))
		hop->latency = lnet_alloc(hop->lnet, GFP_NOWAIT | __GFP_NOWARN, kcalloc,
					  LNET_LATENCY_KINDS, sizeof(sample));
	if (hop->latency)
		lnet_latency_add(&hop->latency[kind], sample);
	spin_unlock(&hop->lock);
}

void lnet_timing_end(const struct lnet_request_msg *request)
{
	const enum lnet_latency_kind kind = lnet_latency_kind_of(request);
	const struct lnet_choice *choice = &request->send.choice;
	const struct lnet_msg *msg = &request->send.msg;
	const u64 ns = max(lnet_now_ns() - request->timed_ns, 1ULL);
	const struct lnet_latency sample = { 1, ns, ns, ns };

	if (!choice->ni || (request->wants_response && !lnet_msg_has(msg, LNET_NEWS_ACKED) &&
			    !lnet_msg_has(msg, LNET_NEWS_REPLIED)))
		return;
	add_sample(choice->hop, kind, sample);
	lnet_latency_add(&get_cpu_ptr(choice->ni->stats)->latency[kind], sample);
	put_cpu_ptr(choice->ni->stats);
	this_cpu_inc(choice->ni->stats->latencies[bucket_of(ns)]);
}
