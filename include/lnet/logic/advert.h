/* SPDX-License-Identifier: GPL-2.0 */
/* What routers tell of the interfaces behind them. Times are milliseconds on any one clock. */
#ifndef LNET_LOGIC_ADVERT_H
#define LNET_LOGIC_ADVERT_H

#include <lnet/logic/tag.h>

enum lnet_routing_signal {
	LNET_SIGNAL_NACK = LNET_SIGNAL_ROUTING,
	LNET_SIGNAL_ADVERT,
	/* From an NI's owner to its gateways: one of them cannot reach it, so try it yourself. */
	LNET_SIGNAL_SUSPECT,
	LNET_SIGNAL_BACKLOG,
};

#define LNET_ADVERT_LIFE_S 120
#define LNET_ADVERTS_MAX 4096
/* A router gathers changes for this long, then tells this many neighbours each tick. */
#define LNET_ADVERT_GATHER_MS 20
#define LNET_ADVERT_TICK_MS 10
#define LNET_ADVERT_BURST 200
#define LNET_ADVERT_VISITS 2000 /* those that it passes over included */
/* The least time between two signals to one neighbour, and between two calls for suspicion. */
#define LNET_ADVERT_GAP_MS 200
#define LNET_SUSPECT_GAP_MS 5000

/*
 * Its version is the time at which the change was seen. That travels as an age, so routers need
 * no common clock or counter for the latest word to win.
 */
struct lnet_advert {
	struct lnet_nid nid;
	uint32_t age_ms;
	uint8_t life_s; /* left */
	bool down;
	bool more; /* a ping would fetch others */
};

/* The latest word on one NI. */
struct lnet_advert_record {
	int64_t since;
	uint64_t expires; /* 0: there is none */
	bool down;
};

enum lnet_advert_verdict {
	LNET_ADVERT_STALE,
	LNET_ADVERT_REPEAT,
	LNET_ADVERT_NEWS, /* act on it, and pass it on */
};

/* Which destinations a neighbour has used in the last minute or two; errs towards yes. */
#define LNET_INTEREST_PERIOD_MS 60000
#define LNET_INTEREST_BITS 1024

struct lnet_interest {
	uint64_t period;
	uint64_t bits[2][LNET_INTEREST_BITS / 64];
};

struct lnet_nack {
	struct lnet_nid nid; /* where the message was going */
	struct lnet_wire_handle handle; /* none if it may have arrived */
	uint8_t type;
	bool blames_nid; /* else the router had no way onward */
	bool postponed; /* or no room */
};

/* For how long a router may hold up a message to the peer that has this NID. */
struct lnet_backlog {
	struct lnet_nid nid;
	uint32_t us;
};

/* Then noting it again would change nothing. */
static inline bool lnet_interest_is_fresh(const struct lnet_interest *interest, uint32_t key,
					  uint64_t now)
{
	return now < (interest->period + 1) * LNET_INTEREST_PERIOD_MS &&
	       interest->bits[interest->period % 2][key / 64] >> key % 64 & 1;
}

LNET_C_BEGIN

/* The last router's own observation. True if it is news. */
bool lnet_advert_observe(struct lnet_advert_record *record, bool down, uint64_t now);
/* @healthy is what the receiver itself now thinks of the NI. */
enum lnet_advert_verdict lnet_advert_accept(struct lnet_advert_record *record,
					    const struct lnet_advert *advert, bool healthy,
					    uint64_t now);
/* False if the record has expired. */
bool lnet_advert_from_record(struct lnet_advert *advert, const struct lnet_advert_record *record,
			     const struct lnet_nid *nid, uint64_t now);
/*
 * In how many milliseconds the receiver of @advert should ping its sender for the rest; -1 for not
 * at all. *@fetch_at is the time of the last such ping to any gateway, done or planned.
 */
int32_t lnet_advert_fetch_delay(const struct lnet_advert *advert, enum lnet_advert_verdict verdict,
				uint64_t *fetch_at, uint64_t now);

uint32_t lnet_interest_key(const struct lnet_nid *primary);
void lnet_interest_note(struct lnet_interest *interest, uint32_t key, uint64_t now);
bool lnet_interest_has(const struct lnet_interest *interest, uint32_t key, uint64_t now);

/* As the body of an ACK. Decoding fails for anything malformed. */
void lnet_advert_encode(const struct lnet_advert *advert, enum lnet_routing_signal signal,
			struct lnet_hdr *hdr);
bool lnet_advert_decode(struct lnet_advert *advert, const struct lnet_hdr *hdr);
void lnet_nack_encode(const struct lnet_nack *nack, struct lnet_hdr *hdr);
bool lnet_nack_decode(struct lnet_nack *nack, const struct lnet_hdr *hdr);
void lnet_backlog_encode(const struct lnet_backlog *backlog, struct lnet_hdr *hdr);
bool lnet_backlog_decode(struct lnet_backlog *backlog, const struct lnet_hdr *hdr);

/* As an entry of a ping's trailer. Each returns the entry's size, or 0 if there is none to be had. */
size_t lnet_advert_write(const struct lnet_advert *advert, uint8_t *wire, size_t room);
size_t lnet_advert_read(struct lnet_advert *advert, const uint8_t *wire, size_t length);

LNET_C_END

#endif
