/* SPDX-License-Identifier: GPL-2.0 */
/* Discovery of one peer: a ping to learn its NIDs, then a push to tell it ours. */
#ifndef LNET_LOGIC_DISCOVERY_H
#define LNET_LOGIC_DISCOVERY_H

#include <lnet/types.h>

enum lnet_discovery_step {
	LNET_DISCOVERY_NOTHING,
	LNET_DISCOVERY_PING,
	LNET_DISCOVERY_PUSH,
	LNET_DISCOVERY_DONE, /* release whoever waits */
	LNET_DISCOVERY_FAILED,
};

struct lnet_discovery {
	uint32_t pushed; /* our sequence number that it last acknowledged; 0 for none */
	uint32_t pushing;
	uint8_t running; /* the step under way: NOTHING, PING or PUSH */
	uint8_t failed; /* the step that the last round failed at, or NOTHING */
	bool want_ping, want_push;
	bool known; /* its NIDs have come, by reply or push */
};

struct lnet_discovery_facts {
	uint32_t sequence; /* ours */
	bool accepts_push; /* it is Multi-Rail, and its discovery is on */
	bool enabled; /* ours is; otherwise only a push that is asked for goes out */
};

LNET_C_BEGIN

/* Each returns what the caller must now do. */
enum lnet_discovery_step lnet_discovery_request(struct lnet_discovery *state, bool ping, bool push,
						const struct lnet_discovery_facts *facts);
enum lnet_discovery_step lnet_discovery_advance(struct lnet_discovery *state, bool succeeded,
						const struct lnet_discovery_facts *facts);

LNET_C_END

#endif
