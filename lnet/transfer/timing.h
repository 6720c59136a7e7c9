/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Timing requests for the statistics. A fine clock is dear, so of each kind only the first to a
 * neighbour in a tick of the coarse one is timed.
 */
#ifndef LNET_TRANSFER_TIMING_H
#define LNET_TRANSFER_TIMING_H

#include "lnet/transfer/request.h"

static inline enum lnet_latency_kind lnet_latency_kind_of(const struct lnet_request_msg *request)
{
	if (request->send.msg.xfer.hdr.type == LNET_MSG_GET)
		return LNET_LATENCY_GET;
	return request->wants_response ? LNET_LATENCY_ACKED_PUT : LNET_LATENCY_PUT;
}

/* It has its first path. */
static inline void lnet_timing_begin(struct lnet_request_msg *request)
{
	u32 *last = &request->send.choice.hop->timed_ms[lnet_latency_kind_of(request)];
	const u32 now_ms = request->send.born_ms;

	if (likely(READ_ONCE(*last) == now_ms) || request->send.msg.signal)
		return;
	WRITE_ONCE(*last, now_ms);
	request->timed_ns = lnet_now_ns();
}

/* For one that was timed, and has ended well. */
void lnet_timing_end(const struct lnet_request_msg *request);

#endif
