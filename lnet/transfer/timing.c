// SPDX-License-Identifier: GPL-2.0
#include "lnet/transfer/timing.h"

static unsigned int bucket_of(u64 ns)
{
	unsigned int bucket = 0;

	while (bucket < LNET_LATENCY_BUCKETS - 1 && ns > LNET_LATENCY_BOUND_NS(bucket))
		bucket++;
	return bucket;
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
	spin_lock(&choice->hop->lock);
	lnet_latency_add(&choice->hop->latency[kind], sample);
	spin_unlock(&choice->hop->lock);
	lnet_latency_add(&get_cpu_ptr(choice->ni->stats)->latency[kind], sample);
	put_cpu_ptr(choice->ni->stats);
	this_cpu_inc(choice->ni->stats->latencies[bucket_of(ns)]);
}
