/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The life of a message that this node sends: every state, every event, and what follows from each.
 * docs/architecture.md draws it.
 */
#ifndef LNET_LOGIC_LIFE_H
#define LNET_LOGIC_LIFE_H

#include <lnet/logic/path.h>

/* A receiver remembers a sender for twice as long as that sender may send a copy. */
#define LNET_RESEND_WINDOW_MS 300000
/* A needless copy of no more than this costs little. */
#define LNET_CHEAP_PAYLOAD 65536

enum lnet_life_state {
	LNET_CHOOSING,
	LNET_QUEUED, /* it has a path, and waits for a window or a credit */
	LNET_SENDING, /* a driver or a fault rule has it */
	/* In the next five it rests, and news moves it. */
	LNET_DISCOVERING,
	LNET_IDENTIFYING, /* until a NID on its path has said whose it is */
	LNET_AWAITING, /* an answer */
	LNET_PAUSED, /* before a resend */
	LNET_LISTENING, /* for a response that its caller will take however late */
	LNET_ENDED,
	LNET_LIFE_STATES
};

enum lnet_life_event {
	/* News, which other threads bring. The earlier counts first. */
	LNET_ON_ARRIVED,
	LNET_ON_CANCELLED,
	LNET_ON_MISDIRECTED, /* another incarnation has refused its only copy */
	LNET_ON_REBOOTED, /* another incarnation knows nothing of it */
	LNET_ON_EXPIRED,
	LNET_ON_POSTPONED, /* a router had no room for it */
	LNET_ON_LOST, /* this attempt may never arrive */
	LNET_ON_SEEN, /* its receiver is busy with it */
	LNET_ON_UNSEEN, /* its receiver has not got it yet */
	LNET_ON_STRANDED, /* its path has fallen */
	LNET_ON_DUE, /* what it waited for is over; if that was an answer, it is overdue */

	/* What its owner finds. */
	LNET_ON_UNSENDABLE,
	LNET_ON_UNDISCOVERED,
	LNET_ON_CHOSEN,
	LNET_ON_OUTDATED, /* the choice of its path */
	LNET_ON_DOUBTED, /* a NID on that path */
	LNET_ON_DISOWNED, /* likewise */
	LNET_ON_TURN, /* it has its credits, and nothing speaks against its path */
	LNET_ON_SENT,
	LNET_ON_FAILED,
	LNET_LIFE_EVENTS
};

enum lnet_life_action {
	LNET_DO_WAIT, /* for news */
	LNET_DO_CHOOSE,
	LNET_DO_QUEUE,
	LNET_DO_TRANSMIT,
	LNET_DO_AWAIT,
	LNET_DO_REPORT_AND_AWAIT, /* its caller gets the SEND event first */
	LNET_DO_STOP_TIMING, /* and wait */
	LNET_DO_QUERY, /* and wait */
	LNET_DO_LISTEN,
	LNET_DO_IDENTIFY,
	LNET_DO_AVOID_DOUBTED, /* and choose */
	LNET_DO_REDIRECT, /* learn who has that NID now, and choose */
	LNET_DO_HOLD_BACK, /* narrow the window, and choose */
	LNET_DO_RESEND,
	LNET_DO_PAUSE,
	LNET_DO_END,
};

enum lnet_life_end {
	LNET_END_WELL,
	LNET_END_IN_ERROR, /* the one that came with the event */
	LNET_END_CANCELLED,
	LNET_END_TIMED_OUT,
	LNET_END_LOST,
	LNET_END_STALE,
	LNET_END_UNREACHABLE,
	LNET_LIFE_ENDS
};

/* What comes back for it. */
enum lnet_delivery {
	LNET_DELIVERY_UNANSWERED,
	LNET_DELIVERY_CHECKED, /* an ACK that its caller did not ask for */
	LNET_DELIVERY_ANSWERED, /* stock's ACK or REPLY */
	LNET_DELIVERY_PING, /* the same, for what may be sent twice */
	LNET_DELIVERY_RELIABLE, /* a confirmation, until which it is held */
};

/* Zeroed, it is new. */
struct lnet_life {
	uint8_t state;
	uint8_t delivery; /* its owner sets this before its turn */
	uint8_t failures, guesses; /* resends: after a known loss, and on suspicion */
	uint8_t refusals; /* by nodes that it was not meant for */
	bool in_doubt; /* some attempt may have arrived */
	bool reported; /* its caller has the buffer back */
	bool forces_dial; /* the next attempt dials despite any backoff */
};

/* A message gets so many times as long as a router says that its queue is. */
#define LNET_QUEUE_MARGIN 3

/* Needed only with the events that lnet_life_needs_facts() names. */
struct lnet_life_facts {
	uint64_t age_ms, timeout_ms;
	uint64_t waited_us; /* since this attempt left */
	uint64_t queued_us; /* what routers have lately said of their queues on its path */
	struct lnet_patience patience;
	uint32_t retry_count, payload;
	enum lnet_failure failure;
	uint8_t queries;
	bool in_doubt, injected; /* that failure */
	bool settled; /* it has arrived, or was cancelled, meanwhile */
	bool past_deadline;
	bool is_probe; /* it tests one path, and is never resent */
	bool is_ping, is_tagged; /* a copy does no harm; or is known for one, for a while */
	bool is_copy;
	bool is_unheard; /* its caller has been told that it was sent, and would hear of no failure */
	bool is_patient; /* its caller declined to have its response timed */
	bool routed, has_alternative, path_has_fallen, path_is_gone;
	bool ni_is_stopping, has_other_ni, hop_has_sibling;
	bool can_afford_copy, met_no_queue;
};

struct lnet_step {
	uint8_t action;
	uint8_t end;
	bool spends_copy;
	bool exhausted; /* only retry_count has kept it from another attempt */
	uint32_t pause_ms;
};

/* When to ask after a message that awaits an answer. Times are milliseconds. */
struct lnet_wait {
	uint64_t left_at, due;
	uint8_t queries;
	uint8_t ways; /* of the query that is due */
	bool doubted; /* its path fell into doubt while it waited */
};

enum lnet_query_way {
	LNET_ASK_BY_BEST = 1,
	LNET_ASK_ELSEWHERE = 2,
	LNET_ASK_BY_OWN = 4, /* so that it meets the queues that the message is in */
};

/* Asking after a backlog must not add to it: this is for one look at one neighbour's messages. */
struct lnet_query_allowance {
	int32_t eager, patient, witnesses;
};

#define LNET_EAGER_MESSAGES 16
#define LNET_EAGER_QUERIES 5

struct lnet_wait_facts {
	const struct lnet_path_status *path; /* may be NULL; read without its lock, as is the next */
	const struct lnet_load *load;
	const struct lnet_passage *passage;
	uint32_t payload;
	bool routed, path_has_fallen;
};

LNET_C_BEGIN

/* An event that means nothing in this state changes nothing, and gives LNET_DO_WAIT. */
struct lnet_step lnet_life_next(struct lnet_life *life, enum lnet_life_event event,
				const struct lnet_life_facts *facts);

/* Whether to ask now. Sets @wait's next time, and its ways; with none, only the driver is asked. */
bool lnet_wait_is_over(struct lnet_wait *wait, const struct lnet_wait_facts *facts,
		       struct lnet_query_allowance *allowance, uint64_t now);

/* Whether it still counts that its receiver had not got it at @unseen_at. */
bool lnet_wait_is_unseen(const struct lnet_wait *wait, uint64_t unseen_at, uint64_t now);

LNET_C_END

/* The first two steps of every message, which are not worth a call. False for any other. */
static inline bool lnet_life_sets_out(struct lnet_life *life, enum lnet_life_event event)
{
	if (event == LNET_ON_CHOSEN && life->state == LNET_CHOOSING)
		life->state = LNET_QUEUED;
	else if (event == LNET_ON_TURN && life->state == LNET_QUEUED)
		life->state = LNET_SENDING;
	else
		return false;
	return true;
}

static inline bool lnet_life_needs_facts(enum lnet_life_event event)
{
	return (event > LNET_ON_CANCELLED && event < LNET_ON_DUE) || event == LNET_ON_FAILED;
}

static inline uint32_t lnet_life_resends(const struct lnet_life *life)
{
	return life->failures + life->guesses;
}

#endif
