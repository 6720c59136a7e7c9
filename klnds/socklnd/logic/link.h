/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which connections a path should have: when to dial, and whom to admit.
 * Times are milliseconds on a clock that does not start at 0. A zeroed link is a new one.
 */
#ifndef SOCKLND_LOGIC_LINK_H
#define SOCKLND_LOGIC_LINK_H

#include "wire.h"

#define SOCKLND_CONNS_PER_TYPE_MAX 255

struct socklnd_link {
	uint64_t peer_incarnation; /* with @version, valid while anything is open */
	uint64_t attempt_ms; /* since when the control connection has been sought, or 0 */
	uint64_t up_ms; /* when it opened */
	uint64_t redial_ms; /* no dial before this, though messages may wait for one */
	uint64_t there_ms; /* until then, the peer of the closed connections is taken to be there */
	uint64_t dialled_ms[SOCKLND_TYPES]; /* when a dial last succeeded */
	uint32_t version;
	uint16_t open[SOCKLND_TYPES];
	uint8_t refusals[SOCKLND_TYPES];
	uint8_t restarts[SOCKLND_TYPES]; /* of dials, since one last succeeded */
	bool settled[SOCKLND_TYPES]; /* ask for no more of this type */
	uint8_t short_lives;
	bool wants_reserved; /* a message has asked for that connection */
	bool leading; /* we dialled the control connection, so the others are ours to dial */
};
static_assert(sizeof(struct socklnd_link) == 112, "one layout for C and C++");

struct socklnd_demand {
	uint16_t dialling[SOCKLND_TYPES];
	uint16_t conns_per_peer;
	bool waiting; /* a message has no connection */
	bool to_itself; /* both ends of each connection are this path's */
	bool unanswered; /* the path has been quiet for longer than a round trip */
};

/* A peer's hello, and what competes with it. */
struct socklnd_arrival {
	uint64_t incarnation;
	uint64_t rival_ms; /* when we sent a hello of this type that is still unanswered, or 0 */
	uint32_t version;
	uint32_t quiet_ms; /* how long the open connections have owed a sign of life */
	enum socklnd_type type; /* as we see it */
	bool outranked; /* its NID is lower than ours */
};

enum socklnd_admission {
	SOCKLND_ADMIT,
	SOCKLND_ADMIT_AFRESH, /* the peer has lost the open connections: close them first */
	SOCKLND_REFUSE,
	SOCKLND_REFUSE_AND_ASK, /* it may have lost them: a NOOP will tell */
};

LNET_C_BEGIN

/* Sets how many connections of each type to dial now. */
void socklnd_link_plan(struct socklnd_link *link, const struct socklnd_demand *demand,
		       uint64_t now_ms, uint16_t dials[SOCKLND_TYPES]);
enum socklnd_admission socklnd_link_admit(const struct socklnd_link *link,
					  const struct socklnd_arrival *arrival, uint64_t now_ms);
/* Whether a hello comes from another life of the peer than the open connections do. */
bool socklnd_link_is_stale(const struct socklnd_link *link, uint64_t incarnation, uint32_t version);
/* Whether large messages should wait for a bulk connection rather than use the control one. */
bool socklnd_link_expects_bulk(const struct socklnd_link *link, uint64_t now_ms);

void socklnd_link_opened(struct socklnd_link *link, enum socklnd_type type,
			 const struct socklnd_hello *hello, bool dialled, uint64_t now_ms);
void socklnd_link_refused(struct socklnd_link *link, enum socklnd_type type, uint64_t now_ms);
/* True if the path cannot do without the connection. */
bool socklnd_link_dial_failed(struct socklnd_link *link, enum socklnd_type type);
/* Whether to give up a dial whose SYN is unanswered, for one from another port. */
bool socklnd_link_starts_over(struct socklnd_link *link, enum socklnd_type type, uint64_t began_ms,
			      uint32_t rtt_ms, uint64_t now_ms);
void socklnd_link_closed(struct socklnd_link *link, bool peer_is_there, uint64_t now_ms);

/* The default for a link of this speed; 0 is unknown. */
unsigned int socklnd_conns_for_speed(uint32_t mbit_per_s);

LNET_C_END

#endif
