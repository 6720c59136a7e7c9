/* SPDX-License-Identifier: GPL-2.0 */
/* How the rest of the core tells paths what it has seen. None of these calls sleeps. */
#ifndef LNET_PATH_EVIDENCE_H
#define LNET_PATH_EVIDENCE_H

#include <lnet/logic/ping.h>

#include "lnet/path/path.h"
#include "lnet/path/choice.h"

/* A peer counts as in use for this long after a message. */
#define LNET_IN_USE_US (60 * USEC_PER_SEC)
#define LNET_TIMED_EVERY_US (100 * USEC_PER_MSEC)

enum lnet_purpose {
	LNET_FOR_PROBING,
	LNET_FOR_DISCOVERY,
	LNET_FOR_CONSUMER,
	LNET_FOR_REPEATING, /* a consumer's, which a router may have sent on before */
};

/* With health frozen, an administrator has asked that failures change nothing. */
static inline bool lnet_fails_over(const struct lnet *lnet)
{
	return lnet_setting(lnet, fast_failover) && lnet_setting(lnet, health_sensitivity);
}

static inline bool lnet_peer_confirms(const struct lnet_peer *peer)
{
	return READ_ONCE(peer->capabilities) & LNET_CAN_CONFIRM &&
	       lnet_setting(peer->lnet, exactly_once);
}

/* With nothing to choose or to compare, one small message at a time measures a path well enough. */
static inline bool lnet_choice_needs_measuring(const struct lnet_choice *choice, u32 reply_size)
{
	return choice->has_alternative || (choice->size | reply_size) > LNET_LARGE_PAYLOAD ||
	       !READ_ONCE(choice->whole->status.gauge.awaited);
}

/* For one that has a whole path: is that being compared with others by figures that are getting old? */
static inline bool lnet_choice_lacks_timing(const struct lnet_choice *choice)
{
	const struct lnet_gauge *gauge = &choice->whole->status.gauge;

	return choice->has_alternative && !READ_ONCE(gauge->awaited) &&
	       lnet_now_ms() * USEC_PER_MSEC > READ_ONCE(gauge->sent_at) + LNET_TIMED_EVERY_US;
}

/* The next two are for a choice that has a whole path. Ending one that is not under way is harmless. */
void lnet_choice_depart(struct lnet_choice *choice, u32 reply_size, enum lnet_purpose purpose);
void lnet_choice_end(struct lnet_choice *choice, enum lnet_passage_end end);

/* So much of its time was not the path's. */
static inline void lnet_choice_excuse(struct lnet_choice *choice, u32 us)
{
	if (choice->passage.began)
		choice->passage.began = min(choice->passage.began + us, lnet_now_us());
}

/* For an ACK that a router passes to another: nothing confirms it, so its path must be probed. */
void lnet_choice_hand_on(const struct lnet_choice *choice);
/* Its driver has failed it, or if @beyond a router has. */
void lnet_choice_fail(struct lnet_choice *choice, bool beyond);

/* These three: for one that has a whole path. May it be repeated on suspicion? */
bool lnet_choice_affords_copy(const struct lnet_choice *choice);
void lnet_choice_spend_copy(const struct lnet_choice *choice);
/* Also gives the longest queue that its routers have lately reported. */
struct lnet_patience lnet_choice_patience(const struct lnet_choice *choice, u64 *backlog_us);

/* Whether a message would now do better to choose again. Any context. */
static inline bool lnet_choice_has_fallen(const struct lnet_choice *choice)
{
	const u8 state = choice->whole ? lnet_worst_state(&choice->whole->status) : LNET_PATH_GOOD;

	return unlikely(state >= LNET_PATH_SUSPECT) && state > choice->state;
}

/* The same, for one that has been waiting. A figure that is just changing only costs a choice. */
static inline bool lnet_choice_is_misjudged(const struct lnet_choice *choice)
{
	return choice->whole && choice->has_alternative &&
	       lnet_passage_is_misjudged(&choice->passage, &choice->whole->status.gauge);
}

static inline void lnet_choice_forget_breaks(struct lnet_choice *choice)
{
	if (choice->whole)
		choice->breaks = READ_ONCE(lnet_path_first(choice->whole)->breaks);
}

/* Whether its first hop has lost its connections since, with whatever they held. Any context. */
static inline bool lnet_choice_has_broken(const struct lnet_choice *choice)
{
	return choice->whole &&
	       unlikely(READ_ONCE(lnet_path_first(choice->whole)->breaks) != choice->breaks);
}

static inline bool lnet_path_is_in_doubt(struct lnet_path *path)
{
	return READ_ONCE(path->status.doubted_at) ||
	       READ_ONCE(lnet_path_first(path)->status.doubted_at);
}

/* These two: under RCU, and @peer may be NULL. The time since a path was overdue; 0 if all are dead. */
u64 lnet_paths_moving_us(const struct lnet_peer *peer);
/* Under RCU. As lnet_load_forecast(). */
u64 lnet_paths_forecast_us(const struct lnet_peer *peer, u32 size);
/* Has some path been used whose first hop is neither being dialled nor has failed? */
bool lnet_paths_are_connected(const struct lnet_peer *peer);

/*
 * Likewise. A router says that it may hold up a message to @dst for this long. @gateway is that
 * router, or NULL if it is no neighbour.
 */
void lnet_paths_held_up(const struct lnet_peer_ni *dst, const struct lnet_peer *gateway,
			u32 backlog_us);

/* A message has come from the peer that has @pni, by any way. */
void lnet_paths_heard(const struct lnet_peer_ni *pni);
/* The connections between @source and @hop have closed. */
void lnet_paths_broken(const struct lnet_peer_ni *hop, const struct lnet_nid *source);
/* The other end shows that it has given up what is stuck here. */
void lnet_path_given_up(struct lnet_path *path);

#endif
