// SPDX-License-Identifier: GPL-2.0
#include "lnet/path/evidence.h"

#include <lnet/logic/pool.h>

#include "lnet/topology/ni.h"

/* A router hears nothing of what it has handed on, but a copy shows that something was lost. */
static void hint_at_loss(struct lnet_paths *set, u64 now)
{
	struct lnet_path *path;

	list_for_each_entry(path, &set->paths, node) {
		if (path->status.gauge.unproven_at > path->status.gauge.heard_at) {
			path->status.hinted = true;
			lnet_paths_review_by(set, now, now);
		}
	}
}

void lnet_choice_depart(struct lnet_choice *choice, u32 reply_size, enum lnet_purpose purpose)
{
	struct lnet_path_status *status = &choice->whole->status;
	struct lnet_paths *set = choice->whole->set;
	u64 now;

	spin_lock(&set->lock);
	now = lnet_now_us();
	lnet_passage_begin(&choice->passage, &status->gauge, &set->load, choice->size, reply_size,
			   now);
	if (purpose >= LNET_FOR_CONSUMER) {
		if (unlikely(!set->used_at || now > set->used_at + LNET_IN_USE_US / 2))
			lnet_paths_review_by(set, now, now);
		set->used_at = now;
	}
	if (purpose != LNET_FOR_PROBING)
		set->wanted_at = now;
	if (status->first_hop && set->count > 1) {
		if (unlikely(purpose == LNET_FOR_REPEATING))
			hint_at_loss(set, now);
		if (status->gauge.awaited == 1)
			lnet_paths_review_by(set, now + LNET_LEAST_PATIENCE_US, now);
	}
	spin_unlock(&set->lock);
}

void lnet_choice_hand_on(const struct lnet_choice *choice)
{
	struct lnet_gauge *gauge = &choice->whole->status.gauge;
	struct lnet_paths *set = choice->whole->set;
	const u64 now = lnet_now_us();

	if (READ_ONCE(gauge->unproven_at) > READ_ONCE(gauge->heard_at) &&
	    now < READ_ONCE(gauge->unproven_at) + USEC_PER_SEC)
		return;
	spin_lock(&set->lock);
	gauge->unproven_at = set->wanted_at = set->used_at = now;
	lnet_paths_review_by(set, now, now);
	spin_unlock(&set->lock);
}

void lnet_choice_end(struct lnet_choice *choice, enum lnet_passage_end end)
{
	struct lnet_paths *set;
	u64 now;

	if (!choice->passage.began)
		return;
	set = choice->whole->set;
	spin_lock(&set->lock);
	now = lnet_now_us();
	if (lnet_path_passed(&choice->whole->status, &set->load, &choice->passage, end, now))
		lnet_paths_review_by(set, now, now);
	spin_unlock(&set->lock);
	choice->passage.began = 0;
}

void lnet_choice_fail(struct lnet_choice *choice, bool beyond)
{
	struct lnet_path *path;

	if (!choice->passage.began)
		return;
	path = beyond ? choice->whole : lnet_path_first(choice->whole);
	if (lnet_fails_over(path->set->lnet)) {
		spin_lock(&path->set->lock);
		if (lnet_path_failed(&path->status, choice->passage.began))
			lnet_paths_review_by(path->set, 1, 1);
		spin_unlock(&path->set->lock);
	}
	lnet_choice_end(choice, LNET_PASSAGE_LOST);
}

/* A copy of what is on a dead path is no guess, and costs nothing. */
bool lnet_choice_affords_copy(const struct lnet_choice *choice)
{
	return lnet_worst_state(&choice->whole->status) == LNET_PATH_DEAD ||
	       lnet_load_affords_copy(&choice->whole->set->load, &choice->passage);
}

void lnet_choice_spend_copy(const struct lnet_choice *choice)
{
	struct lnet_paths *set = choice->whole->set;

	if (lnet_worst_state(&choice->whole->status) == LNET_PATH_DEAD)
		return;
	spin_lock(&set->lock);
	lnet_load_spend_copy(&set->load);
	spin_unlock(&set->lock);
}

struct lnet_patience lnet_choice_patience(const struct lnet_choice *choice, u64 *backlog_us)
{
	struct lnet_paths *set = choice->whole->set;
	const u64 now = lnet_now_us();
	struct lnet_patience patience;

	spin_lock(&set->lock);
	patience = lnet_passage_patience(&choice->whole->status.gauge, &choice->passage,
					 lnet_passage_queue(&choice->whole->status.gauge,
							    &choice->passage, &set->load, now),
					 lnet_choice_has_fallen(choice));
	*backlog_us = lnet_gauge_backlog(&choice->whole->status.gauge, now);
	spin_unlock(&set->lock);
	return patience;
}

void lnet_paths_heard(const struct lnet_peer_ni *pni)
{
	const struct lnet_peer *peer;
	struct lnet_paths *set;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	set = peer ? rcu_dereference(peer->paths) : NULL;
	if (set && unlikely(READ_ONCE(set->listening))) {
		spin_lock(&set->lock);
		WRITE_ONCE(set->listening, false);
		set->answered_at = lnet_now_us();
		lnet_paths_review_by(set, 1, 1);
		spin_unlock(&set->lock);
	}
	rcu_read_unlock();
}

static bool passes(const struct lnet_path *path, const struct lnet_peer *gateway)
{
	const struct lnet_peer_ni *hop = lnet_peer_ni_find(path->set->lnet, &path->status.hop);

	return hop && lnet_peer_of(hop) == gateway;
}

void lnet_paths_held_up(const struct lnet_peer_ni *dst, const struct lnet_peer *gateway,
			u32 backlog_us)
{
	const struct lnet_peer *peer = lnet_peer_of(dst);
	struct lnet_paths *set = peer ? rcu_dereference(peer->paths) : NULL;
	const u64 now = lnet_now_us();
	struct lnet_path *path;

	if (!set)
		return;
	spin_lock(&set->lock);
	list_for_each_entry(path, &set->paths, node) {
		if (gateway && !passes(path, gateway))
			continue;
		lnet_gauge_may_queue(&path->status.gauge, backlog_us, now);
		if (gateway && lnet_nid_equal(&path->status.destination, &dst->nid))
			lnet_gauge_held_up(&path->status.gauge, backlog_us, now);
	}
	spin_unlock(&set->lock);
}

u64 lnet_paths_moving_us(const struct lnet_peer *peer)
{
	struct lnet_paths *set = peer ? rcu_dereference(peer->paths) : NULL;
	bool alive = false, on_trial = false;
	struct lnet_path *path;
	u64 since = 0;

	if (!set)
		return 0;
	spin_lock(&set->lock);
	list_for_each_entry(path, &set->paths, node) {
		since = max(since, path->status.acquitted_at);
		if (lnet_worst_state(&path->status) < LNET_PATH_DEAD) {
			alive = true;
			on_trial |= lnet_path_is_in_doubt(path);
		}
	}
	spin_unlock(&set->lock);
	return alive && !on_trial ? lnet_now_us() - since : 0;
}

u64 lnet_paths_forecast_us(const struct lnet_peer *peer, u32 size)
{
	const struct lnet_paths *set = peer ? rcu_dereference(peer->paths) : NULL;

	return set ? data_race(lnet_load_forecast(&set->load, size)) : 0;
}

static bool is_connected(struct lnet_path *path)
{
	const struct lnet_path_status *first = &lnet_path_first(path)->status;

	return READ_ONCE(path->status.gauge.sent_at) && !READ_ONCE(first->failures) &&
	       READ_ONCE(first->state) < LNET_PATH_DEAD &&
	       (READ_ONCE(first->silence.cause) != LNET_CAUSE_DIALLING ||
		!READ_ONCE(first->doubted_at));
}

bool lnet_paths_are_connected(const struct lnet_peer *peer)
{
	struct lnet_paths *set = peer ? rcu_dereference(peer->paths) : NULL;
	struct lnet_path *path;
	bool found = false;

	if (!set)
		return false;
	spin_lock(&set->lock);
	list_for_each_entry(path, &set->paths, node)
		found |= is_connected(path);
	spin_unlock(&set->lock);
	return found;
}

void lnet_paths_broken(const struct lnet_peer_ni *hop, const struct lnet_nid *source)
{
	const struct lnet_peer *peer;
	struct lnet_paths *set;
	struct lnet_path *path;

	rcu_read_lock();
	peer = lnet_peer_of(hop);
	set = peer ? rcu_dereference(peer->paths) : NULL;
	if (set) {
		spin_lock(&set->lock);
		list_for_each_entry(path, &set->paths, node)
			if (lnet_nid_equal(&path->status.hop, &hop->nid) &&
			    lnet_nid_equal(&path->status.source, source))
				WRITE_ONCE(path->breaks, path->breaks + 1);
		spin_unlock(&set->lock);
	}
	rcu_read_unlock();
}

void lnet_path_given_up(struct lnet_path *path)
{
	spin_lock(&path->set->lock);
	path->status.silence.given_up_at = lnet_now_us();
	lnet_paths_review_by(path->set, 1, 1);
	spin_unlock(&path->set->lock);
}

/* A silence is nothing to the judge without a witness, for which it listens by itself. */
static bool is_news(const struct lnet_path *path)
{
	const struct lnet_path_status *status = &path->status;

	return !status->doubted_at ||
	       (status->state == LNET_PATH_DEAD && status->doubted_at < status->silence.since) ||
	       status->witnessed_at ||
	       max(status->silence.given_up_at, status->silence.proven_at) >= status->silence.since;
}

/* A neighbour's only path gets the driver's whole timeout, unless a router needs what it holds. */
static bool holds_up_router(const struct lnet *lnet, u64 silent_us)
{
	const u64 wanted_ms = READ_ONCE(lnet->buffers_wanted_ms);

	return wanted_ms && silent_us > LNET_STUCK_MS * USEC_PER_MSEC &&
	       lnet_now_ms() < wanted_ms + MSEC_PER_SEC;
}

bool lnet_iface_fails_over(const struct lnet_iface *iface)
{
	return lnet_fails_over(lnet_ni_of(iface)->lnet);
}
EXPORT_SYMBOL(lnet_iface_fails_over);

bool lnet_neighbour_confirms(const struct lnet_iface *iface, const struct lnet_nid *hop)
{
	const struct lnet_peer_ni *pni;
	const struct lnet_peer *peer;
	bool confirms;

	rcu_read_lock();
	pni = lnet_peer_ni_find(lnet_ni_of(iface)->lnet, hop);
	peer = pni ? lnet_peer_of(pni) : NULL;
	confirms = peer && lnet_peer_confirms(peer);
	rcu_read_unlock();
	return confirms;
}
EXPORT_SYMBOL(lnet_neighbour_confirms);

bool lnet_path_silent(struct lnet_iface *iface, const struct lnet_nid *nid,
		      enum lnet_path_cause cause, u64 silent_us)
{
	struct lnet_ni *ni = lnet_ni_of(iface);
	struct lnet_path *path = NULL;
	struct lnet_peer_ni *hop;
	bool condemned;
	u64 now;

	if (!lnet_fails_over(ni->lnet) || READ_ONCE(ni->stopping))
		return false;
	rcu_read_lock();
	hop = lnet_peer_ni_find(ni->lnet, nid);
	if (hop)
		path = lnet_path_obtain(&iface->nid, hop, hop);
	rcu_read_unlock();
	if (!path)
		return false;

	spin_lock(&path->set->lock);
	now = lnet_now_us();
	condemned = lnet_path_reported(&path->status, cause, now - min(silent_us, now - 1), now);
	if (is_news(path))
		lnet_paths_review_by(path->set, now, now);
	spin_unlock(&path->set->lock);
	lnet_path_put(path);
	return condemned || holds_up_router(ni->lnet, silent_us);
}
EXPORT_SYMBOL(lnet_path_silent);
