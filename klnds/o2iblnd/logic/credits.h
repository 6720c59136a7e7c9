/* SPDX-License-Identifier: GPL-2.0 */
/* Flow control on one connection: no message is sent unless the peer has a buffer for it. */
#ifndef O2IB_LOGIC_CREDITS_H
#define O2IB_LOGIC_CREDITS_H

#include "klnds/o2iblnd/logic/wire.h"

/* NOOPs cost no credit, so each end keeps this many buffers for them. */
#define O2IB_NOOPS_MAX 2

struct o2ib_credits {
	uint16_t depth;
	uint16_t high_water; /* return this many even with nothing else to send */
	uint16_t send; /* the peer's buffers for our messages */
	uint16_t reserved; /* our buffers for the answers to our requests */
	uint16_t granted; /* our buffers that the peer may fill */
	uint16_t owed; /* free again, unknown to the peer */
	uint16_t noops; /* not yet acknowledged */
};
static_assert(sizeof(struct o2ib_credits) == 14, "one layout for C and C++");

static inline uint32_t o2ib_receive_buffers(uint16_t depth)
{
	return 2U * depth + O2IB_NOOPS_MAX;
}

LNET_C_BEGIN

/* @high_water was chosen for a depth of @offered. */
void o2ib_credits_init(struct o2ib_credits *credits, uint16_t depth, uint16_t offered,
		       uint16_t high_water);

bool o2ib_credits_allow(const struct o2ib_credits *credits, enum o2ib_type type);
/* Pays for a message that is allowed, and returns the credits that ride on it. */
uint8_t o2ib_credits_spend(struct o2ib_credits *credits, enum o2ib_type type);
/* Whether to return credits even with nothing else to send. */
bool o2ib_credits_are_due(const struct o2ib_credits *credits);

/* NULL, or how the peer broke the rules. */
const char *o2ib_credits_receive(struct o2ib_credits *credits, const struct o2ib_message *message);
/* The buffer that held a message of this type is posted again. */
void o2ib_credits_repost(struct o2ib_credits *credits, enum o2ib_type type);

LNET_C_END

static inline void o2ib_credits_noop_done(struct o2ib_credits *credits)
{
	credits->noops--;
}

#endif
