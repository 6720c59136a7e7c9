/* SPDX-License-Identifier: GPL-2.0 */
/* The paths to a peer that is in use; see docs/paths.md. None of these calls sleeps. */
#ifndef LNET_PATH_PATH_H
#define LNET_PATH_PATH_H

#include <lnet/logic/path.h>

#include "lnet/monitor/prober.h"
#include "lnet/topology/peer.h"

/* Freed a grace period after its last reference. Tables, messages and probes hold them. */
struct lnet_path {
	struct lnet_path_status status; /* under set->lock; the selector reads it without */
	struct lnet_paths *set; /* referenced */
	struct list_head node; /* under set->lock */
	bool dropped; /* from its set; written under set->lock */
	u32 breaks; /* of a first hop's connections; likewise */
	bool wants_probe, wants_full_probe; /* as the judge last said; under set->lock */
	refcount_t ref;
	struct lnet_probe probe;
	struct rcu_head rcu;
};

/* It closes when its peer falls idle or goes. Until then it holds the peer and the instance. */
struct lnet_paths {
	struct lnet *lnet;
	struct lnet_peer *peer;
	refcount_t ref;
	struct delayed_work review;
	u64 carried_at; /* when a peer behind it was last in use; needs no lock */

	spinlock_t lock; /* guards the rest; another of its kind never nests inside */
	struct list_head paths;
	unsigned int count;
	struct lnet_load load;
	bool closed;
	bool listening; /* for the peer's next message; may be read without the lock */
	u64 review_at; /* 0 while the review is under way */
	u64 expected_at; /* the same, if its timer is short enough to be punctual; else 0 */
	u64 opened_at, answered_at;
	u64 wanted_at, used_at; /* for anything but a probe; for a consumer's message */
	struct rcu_head rcu;
};

/* Its first hop is referenced, if it is routed. */
static inline struct lnet_path *lnet_path_of(const struct lnet_path_status *status)
{
	return container_of((struct lnet_path_status *)status, struct lnet_path, status);
}

/* The path that it begins with, which is itself unless it is routed. */
static inline struct lnet_path *lnet_path_first(struct lnet_path *path)
{
	return path->status.first_hop ? lnet_path_of(path->status.first_hop) : path;
}

static inline struct lnet_path *lnet_path_get(struct lnet_path *path)
{
	refcount_inc(&path->ref);
	return path;
}

void lnet_path_put(struct lnet_path *path);

/* Under RCU. Referenced, and made if need be; NULL without memory, or past LNET_PATHS_MAX. */
struct lnet_path *lnet_path_obtain(const struct lnet_nid *source, struct lnet_peer_ni *hop,
				   struct lnet_peer_ni *destination);
/* Under RCU, which keeps them. Lists up to LNET_PATHS_MAX, and returns how many. */
unsigned int lnet_paths_list(struct lnet_peer *peer, const struct lnet_path_status **paths);

/* Has the judge look no later than @at. Under set->lock. */
void lnet_paths_review_by(struct lnet_paths *set, u64 at, u64 now);
void lnet_paths_review_now(struct lnet_paths *set);
/* The peer, or the instance, is going. */
void lnet_paths_hurry(struct lnet_peer *peer);

/* For the review alone. The first moves the path to @dropped, under set->lock. */
void lnet_paths_review(struct work_struct *work);
void lnet_paths_drop(struct lnet_path *path, struct list_head *dropped);
void lnet_paths_put_dropped(struct list_head *dropped);
void lnet_paths_close(struct lnet_paths *set);

/* Has the prober try it, unless that is no longer wanted by its turn. Under set->lock. */
void lnet_path_ask_probe(struct lnet_path *path, bool urgent);

#endif
