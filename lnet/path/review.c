// SPDX-License-Identifier: GPL-2.0
/* Putting a peer's paths before the judge, and carrying out its verdicts. */
#include "lnet/base/notice.h"
#include "lnet/monitor/health.h"
#include "lnet/path/evidence.h"
#include "lnet/topology/route.h"

#define STEPS_OF_A_ROUND_TRIP 16
#define WITHOUT_MEMORY_RETRY_US (100 * USEC_PER_MSEC)

struct verdict {
	struct lnet_path *path; /* referenced */
	u8 was, state, cause;
	u8 blame; /* enum lnet_path_blame */
	bool changed, condemned;
};

struct review {
	struct lnet_paths *set;
	struct lnet_judge_facts facts;
	unsigned int count;
	u64 now;
	struct lnet_path_status **status; /* follows the verdicts */
	struct verdict verdict[];
};

static bool is_recent(u64 time, u64 now)
{
	return time && now < time + LNET_IN_USE_US;
}

/* Under RCU. The gateway's checks, which back off further than probes, will find if it comes. */
static bool leads_by_absent_gateway(const struct lnet_path *path)
{
	const struct lnet_path_status *status = &path->status;
	const struct lnet_peer_ni *gateway;
	const struct lnet_route *route;

	if (!status->first_hop || !status->doubted_at || status->gauge.heard_at ||
	    READ_ONCE(status->first_hop->gauge.heard_at))
		return false;
	gateway = lnet_peer_ni_find(path->set->lnet, &status->hop);
	route = gateway ? lnet_route_through(gateway, lnet_nid_net(&status->destination)) : NULL;
	return route && READ_ONCE(route->state) == LNET_ROUTE_NO_ANSWER;
}

/* Under RCU. A detour to a gateway serves only the message that asked for it. */
static bool is_obsolete(const struct lnet_path *path)
{
	const struct lnet_paths *set = path->set;
	const struct lnet_peer_ni *end = lnet_peer_ni_find(set->lnet, &path->status.destination);

	if (path->status.first_hop && lnet_peer_is(set->peer, LNET_PEER_GATEWAY))
		return true;
	return !end || lnet_peer_of(end) != set->peer ||
	       !lnet_ni_find(set->lnet, &path->status.source) || leads_by_absent_gateway(path) ||
	       (path->status.first_hop && READ_ONCE(lnet_path_of(path->status.first_hop)->dropped));
}

static bool is_idle(const struct lnet_paths *set, u64 now)
{
	const struct lnet_path *path;

	if (now <
	    max3(set->opened_at, set->wanted_at, READ_ONCE(set->carried_at)) + LNET_PATHS_KEPT_US)
		return false;
	list_for_each_entry(path, &set->paths, node)
		if (path->status.gauge.awaited ||
		    path->status.silence.reported_at + USEC_PER_SEC > now)
			return false;
	return true;
}

static void prune(struct lnet_paths *set, u64 now, struct list_head *dropped)
{
	struct lnet_path *path, *next;

	set->closed = lnet_peer_is(set->peer, LNET_PEER_DEAD) ||
		      percpu_ref_is_dying(&set->lnet->active) || is_idle(set, now);
	rcu_read_lock();
	list_for_each_entry_safe(path, next, &set->paths, node)
		if (set->closed || is_obsolete(path))
			lnet_paths_drop(path, dropped);
	rcu_read_unlock();
}

/* A connection may be found to have died with the link only once that is back. */
static bool is_unplugged(const struct lnet_path *path)
{
	const struct lnet_ni *ni;
	bool unplugged = false;

	rcu_read_lock();
	ni = lnet_ni_find(path->set->lnet, &path->status.source);
	if (ni && READ_ONCE(ni->link_changed_at))
		unplugged = READ_ONCE(ni->health.condition.link_failed) ||
			    lnet_now_ms() < READ_ONCE(ni->link_changed_at) + MSEC_PER_SEC;
	rcu_read_unlock();
	return unplugged;
}

static bool was_ever_heard(const struct lnet_peer *peer)
{
	const struct lnet_peer_nis *nis;
	bool heard = false;

	rcu_read_lock();
	nis = lnet_peer_nis(peer);
	for (unsigned int i = 0; i < nis->count; i++)
		heard |= !!READ_ONCE(nis->ni[i]->health.last_heard);
	rcu_read_unlock();
	return heard;
}

static void gather(struct review *review)
{
	struct lnet_paths *set = review->set;
	const bool carries = is_recent(READ_ONCE(set->carried_at), review->now);
	struct lnet_path *path;

	review->facts = (struct lnet_judge_facts){
		.answered_at = set->answered_at,
		.queue_us = lnet_load_queue(&set->load, review->now),
		.longest_wait_us = lnet_load_longest_wait(&set->load, review->now),
		.wanted = carries || is_recent(set->wanted_at, review->now),
		.in_use = is_recent(set->used_at, review->now),
		.carries = carries && was_ever_heard(set->peer),
		.confirms = lnet_peer_confirms(set->peer),
		.fails_over = lnet_fails_over(set->lnet),
	};
	list_for_each_entry(path, &set->paths, node) {
		if (path->status.doubted_at && is_unplugged(path))
			path->status.unplugged = true;
		review->verdict[review->count] =
			(struct verdict){ .path = lnet_path_get(path), .was = path->status.state };
		review->status[review->count++] = &path->status;
	}
}

/* Returns when the judge is next needed. */
static u64 judge(struct review *review)
{
	const struct lnet_judgement judgement =
		lnet_judge(review->status, review->count, &review->facts, review->now);

	WRITE_ONCE(review->set->listening, judgement.listens);
	for (unsigned int i = 0; i < review->count; i++) {
		struct lnet_path_status *status = review->status[i];
		struct verdict *verdict = &review->verdict[i];

		verdict->state = status->state;
		verdict->cause = status->cause;
		verdict->changed = judgement.changed >> i & 1;
		verdict->condemned = judgement.condemned >> i & 1;
		if (verdict->condemned && verdict->was != LNET_PATH_DEAD)
			verdict->blame = lnet_judge_blame(review->status, review->count, status);
		verdict->path->wants_probe = judgement.probe >> i & 1;
		verdict->path->wants_full_probe = judgement.full >> i & 1;
		if (verdict->path->wants_probe)
			lnet_path_ask_probe(verdict->path, judgement.urgent >> i & 1);
	}
	return judgement.next_at;
}

static void announce(struct lnet *lnet, const struct verdict *verdict)
{
	const struct lnet_path_status *status = &verdict->path->status;

	lnet_notify(lnet, &(struct lnet_notice){
				  .kind = LNET_NOTICE_PATH,
				  .nid = &status->destination,
				  .source = &status->source,
				  .gateway = status->first_hop ? &status->hop : NULL,
				  .value = verdict->state,
				  .cause = lnet_path_cause_text(verdict->cause),
				  .unlogged = verdict->state == LNET_PATH_SUSPECT ||
					      (verdict->state == LNET_PATH_GOOD &&
					       verdict->was == LNET_PATH_SUSPECT),
			  });
}

static void condemn_first_hop(struct lnet_path *first)
{
	spin_lock(&first->set->lock);
	first->status.silence.proven_at = lnet_now_us();
	lnet_paths_review_by(first->set, 1, 1);
	spin_unlock(&first->set->lock);
}

/* Its messages go elsewhere, or their receiver is asked after them. */
static void act(struct lnet *lnet, const struct verdict *verdict)
{
	const struct lnet_path_status *status = &verdict->path->status;
	struct lnet_peer_ni *hop = lnet_peer_ni_lookup(lnet, &status->hop);
	struct lnet_ni *ni;

	if (!hop)
		return;
	rcu_read_lock();
	ni = lnet_ni_find(lnet, &status->source);
	if (ni && !lnet_ni_tryget(ni))
		ni = NULL;
	rcu_read_unlock();

	/* A first hop is blamed once, as its gateway's path. */
	if (verdict->condemned && status->first_hop && lnet_cause_is_about_hop(verdict->cause))
		condemn_first_hop(lnet_path_first(verdict->path));
	else if (verdict->blame && ni)
		lnet_health_blame(ni, hop, &status->destination, verdict->blame);
	lnet_hooks.hop_changed(
		hop,
		verdict->state >= LNET_PATH_SUSPECT && verdict->state > verdict->was ? ni : NULL);
	if (ni)
		lnet_ni_put(ni);
	lnet_peer_ni_put(hop);
}

static void count(const struct review *review, const struct verdict *verdict)
{
	const struct lnet_path_status *status = &verdict->path->status;
	struct lnet *lnet = review->set->lnet;

	if (verdict->state == LNET_PATH_SUSPECT && verdict->cause == LNET_CAUSE_UNANSWERED)
		lnet_stat_inc(lnet, LNET_STAT_MISSING_ACK_INQUIRIES);
	if (verdict->condemned && review->facts.wanted &&
	    !(status->first_hop && lnet_cause_is_about_hop(verdict->cause)))
		lnet_stat_inc(lnet, LNET_STAT_FAILOVERS);
}

/* A gateway's paths stay, and are mended, for as long as a peer behind it is in use. */
static void keep_first_hop(struct lnet_path *path, u64 used_at, u64 now)
{
	struct lnet_paths *gateway = lnet_path_first(path)->set;
	const u64 carried_at = READ_ONCE(gateway->carried_at);

	if (!path->status.first_hop || used_at <= carried_at)
		return;
	WRITE_ONCE(gateway->carried_at, used_at);
	if (!is_recent(carried_at, now))
		lnet_paths_review_now(gateway);
}

/* The queue that one peer's messages make delays all that share their first hop. */
static void share_load(struct lnet_path *path, u64 calm_at)
{
	struct lnet_hop_silence *silence = &lnet_path_first(path)->status.silence;

	if (path->status.first_hop && calm_at > READ_ONCE(silence->calm_at))
		WRITE_ONCE(silence->calm_at, calm_at);
}

static void carry_out(struct review *review, u64 wanted_at)
{
	for (unsigned int i = 0; i < review->count; i++) {
		const struct verdict *verdict = &review->verdict[i];

		keep_first_hop(verdict->path, wanted_at, review->now);
		share_load(verdict->path, review->now + review->facts.queue_us);
		if (verdict->state != verdict->was) {
			announce(review->set->lnet, verdict);
			count(review, verdict);
		}
		if (verdict->changed || verdict->condemned)
			act(review->set->lnet, verdict);
		lnet_path_put(verdict->path);
	}
}

/* On a node that is short of CPU, every step of a round trip waits as long as this work did. */
static void note_own_lateness(struct lnet_paths *set, u64 now)
{
	const u64 excused_at = set->expected_at + jiffies_to_usecs(2);

	if (set->expected_at && now > excused_at)
		lnet_load_waited(&set->load, STEPS_OF_A_ROUND_TRIP * (now - excused_at), now);
	set->expected_at = 0;
}

void lnet_paths_review(struct work_struct *work)
{
	struct lnet_paths *set = container_of(work, struct lnet_paths, review.work);
	const unsigned int room = READ_ONCE(set->count);
	struct review *review =
		kmalloc(struct_size(review, verdict, room) + room * sizeof(*review->status),
			LNET_GFP_WRITEBACK | __GFP_NOWARN);
	bool judged;
	u64 now, wanted_at, next_at;
	LIST_HEAD(dropped);
	bool closed;

	spin_lock(&set->lock);
	now = lnet_now_us();
	next_at = review ? now : now + WITHOUT_MEMORY_RETRY_US;
	note_own_lateness(set, now);
	set->review_at = 0;
	prune(set, now, &dropped);
	closed = set->closed;
	wanted_at = set->wanted_at;
	judged = review && set->count <= room;
	if (judged) {
		review->status = (struct lnet_path_status **)(review->verdict + room);
		review->set = set;
		review->now = now;
		review->count = 0;
		gather(review);
		next_at = judge(review);
	}
	lnet_paths_review_by(set, next_at, now);
	spin_unlock(&set->lock);

	if (!list_empty(&dropped))
		lnet_selector_forget(set->peer);
	lnet_paths_put_dropped(&dropped);
	if (judged)
		carry_out(review, wanted_at);
	kfree(review);
	if (closed)
		lnet_paths_close(set);
}
