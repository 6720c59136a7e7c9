/* SPDX-License-Identifier: GPL-2.0 */
/* What a message of a run carries: its match bits, its header data and its payload. */
#ifndef LNET_TRAFFIC_PATTERN_H
#define LNET_TRAFFIC_PATTERN_H

#include <lnet/types.h>

/* Match bits are a kind (2 bits), a run (30) and the low half of a sequence number (32). */
enum traffic_kind {
	TRAFFIC_SMALL_PUT,
	TRAFFIC_LARGE_PUT,
	TRAFFIC_GET,
	TRAFFIC_REPORT
};

#define TRAFFIC_RUN_MASK ((1U << 30) - 1)
#define TRAFFIC_ALL_BUT_KIND (~0ULL >> 2)
#define TRAFFIC_SMALL_SIZE 4096U

/* A PUT's header data is its size, and this if its payload means nothing. */
#define TRAFFIC_UNCHECKED (1ULL << 32)

/* The seed of the pattern that GETs read. A PUT's seed is its match bits. */
#define TRAFFIC_GET_SEED (~0ULL)

static inline uint64_t traffic_match_bits(enum traffic_kind kind, uint32_t run, uint64_t sequence)
{
	return (uint64_t)kind << 62 | (uint64_t)run << 32 | (uint32_t)sequence;
}

static inline uint32_t traffic_run_of(uint64_t match_bits)
{
	return (match_bits >> 32) & TRAFFIC_RUN_MASK;
}

LNET_C_BEGIN

/* A seed names an endless stream of bytes, of which @data is the part that starts at @position. */
void traffic_fill(void *data, uint32_t length, uint64_t seed, uint32_t position);
bool traffic_matches(const void *data, uint32_t length, uint64_t seed, uint32_t position);

/* Where in the server's pattern a GET reads. */
uint32_t traffic_get_offset(uint64_t match_bits, uint32_t size);

LNET_C_END

#endif
