/* SPDX-License-Identifier: GPL-2.0 */
/* Agreeing on a connection, in the private data of the connection manager's messages. */
#ifndef O2IB_LOGIC_HANDSHAKE_H
#define O2IB_LOGIC_HANDSHAKE_H

#include "klnds/o2iblnd/logic/wire.h"

#define O2IB_HELLO_SIZE 56U
#define O2IB_REJECT_SIZE 24U
/* At a depth of 1, stock sends NOOPs without end. */
#define O2IB_DEPTH_MIN 2
#define O2IB_DEPTH_MAX 255

enum o2ib_reject {
	O2IB_ACCEPT,
	O2IB_REJECT_RACE,
	O2IB_REJECT_NO_RESOURCES,
	O2IB_REJECT_FATAL,
	O2IB_REJECT_VERSION,
	O2IB_REJECT_STALE,
	O2IB_REJECT_FRAGMENTS,
	O2IB_REJECT_DEPTH,
	O2IB_REJECT_SERVICE,
	O2IB_REJECT_EARLY,
};

/* What one end offers, and then what both agreed. */
struct o2ib_terms {
	struct o2ib_ends ends;
	uint16_t depth, max_fragments;
	bool bundles; /* an IMMEDIATE may carry several LNet messages, one after another */
	bool reserved; /* for LNET_XFER_RESERVED transfers alone; the dialler decides */
	bool revokes; /* a DONE invalidates the key of its sink */
};
static_assert(sizeof(struct o2ib_terms) == 40, "one layout for C and C++");

enum o2ib_redial {
	O2IB_REDIAL_NEVER,
	O2IB_REDIAL_NOW,
	O2IB_REDIAL_LATER, /* the peer is dialling us, or is not ready */
};

LNET_C_BEGIN

/* Offers no deeper a queue than stock would, on a device whose queues hold @max_requests. */
void o2ib_limit_dial(struct o2ib_terms *terms, uint32_t max_requests);

/* @type is O2IB_CONNREQ or O2IB_CONNACK. */
void o2ib_encode_hello(const struct o2ib_terms *terms, enum o2ib_type type, void *wire);
void o2ib_encode_reject(const struct o2ib_terms *ours, enum o2ib_reject why, void *wire);
const char *o2ib_reject_text(enum o2ib_reject why);

/* These turn our offer in @terms into the agreement, and leave it alone if they refuse. */
enum o2ib_reject o2ib_judge_request(struct o2ib_terms *terms, const void *wire, uint32_t size);
bool o2ib_judge_answer(struct o2ib_terms *terms, const void *wire, uint32_t size);

/* Lowers the offer in @terms where that would help. */
enum o2ib_redial o2ib_judge_reject(struct o2ib_terms *terms, const void *wire, uint32_t size,
				   enum o2ib_reject *why);

LNET_C_END

#endif
