/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a silent path from a slow one, from samples. A zeroed clock is stopped. */
#ifndef LNET_LOGIC_SILENCE_H
#define LNET_LOGIC_SILENCE_H

#include <lnet/types.h>

struct lnet_silence {
	uint64_t since_ms; /* when the path was first seen to owe a sign, or 0 */
	uint64_t sampled_ms;
	uint64_t next_ms; /* when to sample again */
	uint32_t quiet_ms; /* the part of that time for which we were watching */
	uint32_t rtt_us; /* the last one measured */
	uint32_t late_ms; /* how late its samples have lately been */
};
static_assert(sizeof(struct lnet_silence) == 40, "one layout for C and C++");

struct lnet_silence_sample {
	uint64_t sign_ms; /* the latest sign of life, or 0 */
	uint32_t rtt_us; /* 0 if unknown */
	uint32_t queued_rtt_us; /* a longer one that may hold for now */
	uint32_t limit_ms, tick_ms; /* the driver interface's */
	bool outstanding;
	bool dialling; /* its end needs no sampling to be noticed */
};

enum lnet_liveness {
	LNET_HOP_IDLE,
	LNET_HOP_ALIVE, /* or too soon after the last sample to tell */
	LNET_HOP_QUIET, /* ask for a sign */
	LNET_HOP_SILENT, /* ask, and tell the core */
};

LNET_C_BEGIN

enum lnet_liveness lnet_silence_step(struct lnet_silence *silence,
				     const struct lnet_silence_sample *sample, uint64_t now_ms);

LNET_C_END

#endif
