/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a silent path from a slow one, from samples. A zeroed clock is stopped. */
#ifndef SOCKLND_LOGIC_SILENCE_H
#define SOCKLND_LOGIC_SILENCE_H

#include <lnet/types.h>

struct socklnd_silence {
	uint64_t since_ms; /* when the path was first seen to owe a sign, or 0 */
	uint64_t sampled_ms;
	uint64_t next_ms; /* when to sample again */
	uint32_t quiet_ms; /* the part of that time for which we were watching */
	uint32_t rtt_us; /* the last one measured */
};
static_assert(sizeof(struct socklnd_silence) == 32, "one layout for C and C++");

struct socklnd_sample {
	uint64_t sign_ms; /* the latest sign of life, or 0 */
	uint32_t rtt_us; /* 0 if unknown */
	uint32_t limit_ms, tick_ms; /* the driver interface's */
	bool outstanding;
};

enum socklnd_liveness {
	SOCKLND_IDLE,
	SOCKLND_ALIVE, /* or too soon after the last sample to tell */
	SOCKLND_QUIET, /* ask for a sign */
	SOCKLND_SILENT, /* ask, and tell the core */
};

LNET_C_BEGIN

enum socklnd_liveness socklnd_silence_step(struct socklnd_silence *silence,
					   const struct socklnd_sample *sample, uint64_t now_ms);

LNET_C_END

#endif
