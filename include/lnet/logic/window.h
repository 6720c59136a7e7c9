/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Receiver-set concurrency: a receiver's budget, and a sender's window. docs/protocol.md has the
 * method and the bits. Times are microseconds. Both states start zeroed.
 */
#ifndef LNET_LOGIC_WINDOW_H
#define LNET_LOGIC_WINDOW_H

#include <lnet/logic/header.h>

#define LNET_BUDGET_MAX 8192
#define LNET_WINDOW_UNLIMITED 0x3fffffff
/* A window that has not been repeated for this long lapses. */
#define LNET_WINDOW_LIFETIME_US 2000000
/* The flags of a tag that hold its sender's report; all clear if it keeps no window. */
#define LNET_TAG_REPORT 0xf0
#define LNET_TAG_WAITED 0x10 /* one of those: it waited for its window */

/* What a receiver says in its answer to a request. */
struct lnet_grant {
	uint16_t window; /* 0: it has stopped setting any */
	uint16_t target_ms; /* 0: this is no grant */
	uint32_t held_us; /* from the request's arrival to this answer */
};

/* The least of the recent samples. */
struct lnet_floor {
	uint64_t since;
	uint32_t newer, older; /* each one more than a sample; 0 for none */
};

struct lnet_window_state {
	uint64_t told_at; /* 0 for never */
	struct lnet_grant grant;
	struct lnet_floor network, held;
	uint32_t network_delay_us; /* the latest */
	uint32_t round_trip_us, delay_us; /* smoothed, the time at the receiver included */
	uint32_t draws;
};
static_assert(sizeof(struct lnet_window_state) == 64, "one layout for C and C++");

/* How many of a sender's large messages to one peer may be on their way through routers. */
struct lnet_room {
	uint64_t used_at;
	uint64_t opens_at; /* until then @size is for want of measurements; 0 afterwards */
	uint32_t size; /* 0: no limit */
	uint32_t confirmed; /* since it last changed */
};

struct lnet_budget_bounds {
	uint32_t min, max; /* @max wins */
	uint32_t target_ms;
};

/* A request that its receiver is done with. */
struct lnet_served {
	uint32_t sender; /* a hash */
	uint32_t slot_us; /* since its sender's window let it in; 0 if no service held a slot */
	uint8_t report; /* its tag's flags */
	bool excess; /* it arrived beyond its sender's window */
};

/* What some requests say of the queue. */
struct lnet_samples {
	uint64_t delay_sum, capped_sum;
	uint32_t served, count, late, waited;
};

/* One CPU's requests that the budget has yet to hear of. */
struct lnet_budget_tally {
	struct lnet_samples samples;
	uint64_t folded_at;
	uint32_t draws;
};
static_assert(sizeof(struct lnet_budget_tally) == 48, "one layout for C and C++");

#define LNET_BUDGET_SEEN_WORDS 256

struct lnet_budget_state {
	/* The senders of this epoch and the last, a bit for each hash. */
	uint64_t seen[2][LNET_BUDGET_SEEN_WORDS];
	uint64_t epoch_began;
	struct lnet_floor service;
	uint64_t round_began;
	struct lnet_samples round;
	uint32_t active;
	uint32_t size; /* in 256ths of a request */
	uint32_t delay_us; /* the last round's */
	uint32_t draws;
};
static_assert(sizeof(struct lnet_budget_state) == 4176, "one layout for C and C++");

LNET_C_BEGIN

void lnet_grant_encode(const struct lnet_grant *grant, struct lnet_hdr *ack);
void lnet_grant_decode(struct lnet_grant *grant, const struct lnet_hdr *ack);

/* @fallback is for before the first grant, and the most that a lapsed one leaves. */
uint32_t lnet_window_size(const struct lnet_window_state *window, uint32_t fallback, uint64_t now);
/* The tag flags for a request that is leaving. */
uint8_t lnet_window_report(struct lnet_window_state *window, bool waited);
/* @round_trip_us is 0 if it is unknown. */
void lnet_window_answered(struct lnet_window_state *window, const struct lnet_grant *grant,
			  uint32_t round_trip_us, uint64_t now);

/* @in_flight is without the message that asks, or that was postponed. */
uint32_t lnet_room_size(struct lnet_room *room, uint32_t in_flight, uint64_t now);
void lnet_room_exceeded(struct lnet_room *room, uint32_t in_flight, uint64_t now);
void lnet_room_confirmed(struct lnet_room *room, uint64_t now);

void lnet_budget_note_sender(struct lnet_budget_state *budget, uint32_t sender, uint64_t now);
uint32_t lnet_budget_size(const struct lnet_budget_state *budget,
			  const struct lnet_budget_bounds *bounds);
/* The largest window that a sender may have now. @present senders have requests at the receiver. */
uint32_t lnet_budget_share(const struct lnet_budget_state *budget,
			   const struct lnet_budget_bounds *bounds, uint32_t present);
/* Steers the budget, and returns the window to tell the sender. */
uint32_t lnet_budget_served(struct lnet_budget_state *budget,
			    const struct lnet_budget_bounds *bounds,
			    const struct lnet_served *request, uint32_t present, uint64_t now);

/*
 * The same for a request that held no slot, but it only reads @budget, and so needs no lock. 0 if
 * that will not do: then call lnet_budget_fold() and lnet_budget_served().
 */
uint32_t lnet_budget_tally_served(const struct lnet_budget_state *budget,
				  struct lnet_budget_tally *tally,
				  const struct lnet_budget_bounds *bounds,
				  const struct lnet_served *request, uint32_t present,
				  uint64_t now);
void lnet_budget_fold(struct lnet_budget_state *budget, struct lnet_budget_tally *tally,
		      uint64_t now);

LNET_C_END

#endif
