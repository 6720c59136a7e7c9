/* SPDX-License-Identifier: GPL-2.0 */
/* A router's decisions. Times are milliseconds on any one clock. */
#ifndef LNET_LOGIC_FORWARD_H
#define LNET_LOGIC_FORWARD_H

#include <lnet/logic/header.h>

/* The numbers are those that `routing show` prints. */
enum lnet_router_state {
	LNET_ROUTER_OFF,
	LNET_ROUTER_ON,
	LNET_ROUTER_DRAINING
};

enum lnet_pool_kind {
	LNET_POOL_TINY,
	LNET_POOL_SMALL,
	LNET_POOL_LARGE,
	LNET_POOLS
};

#define LNET_SMALL_BUFFER 4096U
#define LNET_POOL_BUFFERS_MAX (1U << 24)

static inline enum lnet_pool_kind lnet_pool_for(uint32_t length)
{
	if (!length)
		return LNET_POOL_TINY;
	return length <= LNET_SMALL_BUFFER ? LNET_POOL_SMALL : LNET_POOL_LARGE;
}

static inline uint32_t lnet_pool_buffer_size(enum lnet_pool_kind kind)
{
	if (kind == LNET_POOL_TINY)
		return 0;
	return kind == LNET_POOL_SMALL ? LNET_SMALL_BUFFER : LNET_MTU;
}

static inline uint32_t lnet_pool_default(enum lnet_pool_kind kind)
{
	if (kind == LNET_POOL_TINY)
		return 2048;
	return kind == LNET_POOL_SMALL ? 16384 : 1024;
}

enum lnet_mr_forwarding {
	LNET_MR_OFF,
	LNET_MR_PARTIAL,
	LNET_MR_FULL
};

enum lnet_rails {
	LNET_RAILS_UNKNOWN,
	LNET_RAILS_ASKING, /* its discovery is under way, and there is time to wait for it */
	LNET_RAILS_SINGLE, /* not Multi-Rail, or its discovery is off */
	LNET_RAILS_MULTI,
};

struct lnet_steering_facts {
	uint8_t mode; /* enum lnet_mr_forwarding */
	uint8_t origin, destination; /* enum lnet_rails */
	bool healthy; /* the NI that the sender chose */
};

enum lnet_steering {
	LNET_STEER_KEEP,
	LNET_STEER_IF_UNHEALTHY,
	LNET_STEER_FREELY,
	LNET_STEER_HOLD,
};

/* In the first spare byte of a GET: it tests this very NID, so no router may replace it. */
#define LNET_GET_EXACT 0x01

static inline bool lnet_hdr_is_exact(const struct lnet_hdr *hdr)
{
	return hdr->type == LNET_MSG_GET && (hdr->spare[0] & LNET_GET_EXACT);
}

/* Headers have no hop count, so a loop shows only as the same header coming round again. */
#define LNET_LOOP_ENTRIES 512
#define LNET_LOOP_LAPS 16

struct lnet_loop_table {
	struct lnet_loop_entry {
		uint64_t signature, seen;
		uint32_t laps;
	} entry[LNET_LOOP_ENTRIES];
};

LNET_C_BEGIN

/* What the last router does with the sender's choice of NI. */
enum lnet_steering lnet_forward_steering(const struct lnet_steering_facts *facts);
/* Counts a lap of a message that came from an unlikely neighbour. True if it is looping. */
bool lnet_loop_lap(struct lnet_loop_table *table, const struct lnet_hdr *hdr, uint64_t now);
/* @grace is how long the slowest node may take to notice that routing is off. */
bool lnet_router_drained(uint64_t draining_for, uint64_t grace, bool idle);

LNET_C_END

#endif
