// SPDX-License-Identifier: GPL-2.0
#include "lnet/path/evidence.h"
#include "lnet/transfer/overdue.h"
#include "lnet/transfer/peers.h"
#include "lnet/transfer/signal.h"

#define TICK_MS 100U
#define LONGEST_SLEEP_MS 500
#define FIRST_LOOK_MS (LNET_LEAST_PATIENCE_US / 1000)

/* One look at a neighbour's messages. */
struct look {
	u64 now;
	struct lnet_query_allowance allowance;
	struct list_head asked; /* these go to the back of the line */
};

void lnet_overdue_review(struct lnet_peer_ni *hop)
{
	spin_lock(&hop->lock);
	hop->awaited.thorough = hop->awaited.armed;
	if (hop->awaited.armed)
		mod_delayed_work(lnet_wq, &hop->awaited.tick, 0);
	spin_unlock(&hop->lock);
}

/* The ping has tried the path in the message's place. */
static unsigned int news_of_identity(const struct lnet_send *send, u64 now)
{
	const struct lnet_peer_ni *obstacle = lnet_send_obstacle(send);

	if (!obstacle || lnet_choice_has_fallen(&send->choice) ||
	    lnet_peer_ni_is_disowned(obstacle) || !rcu_access_pointer(obstacle->peer))
		return LNET_NEWS(DUE);
	if (READ_ONCE(obstacle->identity.failed))
		return LNET_NEWS(LOST);
	return now >= send->wait.due ? LNET_NEWS(DUE) : 0;
}

static bool is_to_be_asked_after(struct lnet_send *send, struct look *look)
{
	const struct lnet_choice *choice = &send->choice;
	const struct lnet_wait_facts facts = {
		.path = choice->whole ? &choice->whole->status : NULL,
		.load = choice->whole ? &choice->whole->set->load : NULL,
		.passage = &choice->passage,
		.payload = send->msg.xfer.hdr.payload_length,
		.routed = lnet_send_is_routed(send),
		.path_has_fallen = lnet_choice_has_fallen(choice),
	};

	if (!lnet_wait_is_over(&send->wait, &facts, &look->allowance, look->now))
		return false;
	/* However many there are, each gets its turn before another has a second. */
	if (send->wait.queries >= LNET_EAGER_QUERIES)
		list_move_tail(&send->node, &look->asked);
	return true;
}

static unsigned int news_of_fallen_path(const struct lnet_send *send)
{
	const struct lnet_choice *choice = &send->choice;
	const bool reliable = lnet_send_is_reliable(send);

	/* Its response would return the way it went, and no copy may take its place. */
	if (!reliable && lnet_send_is_routed(send) &&
	    READ_ONCE(choice->whole->status.state) == LNET_PATH_DEAD)
		return LNET_NEWS(LOST);
	/* A copy of a large message waits for proof. */
	if (choice->has_alternative && READ_ONCE(choice->passage.began) &&
	    (send->msg.xfer.hdr.payload_length <= LNET_CHEAP_PAYLOAD ||
	     lnet_worst_state(&choice->whole->status) == LNET_PATH_DEAD))
		return LNET_NEWS(STRANDED);
	return 0;
}

/* The answer to a query may have come just too early to show that a router has lost it. */
static bool is_still_unseen(const struct lnet_send *send, u64 now)
{
	return lnet_send_is_routed(send) &&
	       lnet_wait_is_unseen(&send->wait, READ_ONCE(send->unseen_ms), now);
}

static unsigned int news_for(struct lnet_send *send, struct look *look)
{
	const u8 state = READ_ONCE(send->life.state);
	const struct lnet_choice *choice = &send->choice;
	const bool reliable = lnet_send_is_reliable(send);

	if (look->now >= send->expires_ms)
		return LNET_NEWS(EXPIRED);
	if (READ_ONCE(choice->ni->stopping))
		return state == LNET_AWAITING ? LNET_NEWS(LOST) : LNET_NEWS(DUE);
	if (state == LNET_IDENTIFYING)
		return news_of_identity(send, look->now);
	if (state != LNET_AWAITING)
		return look->now >= send->wait.due ? LNET_NEWS(DUE) : 0;
	/* The word that this REPLY awaits may be stuck behind a request that needs its memory. */
	if (send->msg.kind == LNET_KIND_ARRIVAL && lnet_reserve_is_spent(LNET_RESERVE_OWN) &&
	    look->now >= send->wait.due)
		return LNET_NEWS(ARRIVED);
	/* A driver's word that a path broke does not reach a neighbour that has been deleted. */
	if (lnet_choice_has_broken(choice) || (reliable && !rcu_access_pointer(choice->hop->peer)))
		return LNET_NEWS(LOST);
	return (lnet_choice_has_fallen(choice) ? news_of_fallen_path(send) : 0) |
	       (is_still_unseen(send, look->now) ? LNET_NEWS(UNSEEN) : 0) |
	       (is_to_be_asked_after(send, look) ? LNET_NEWS(DUE) : 0);
}

/* One that is due already is waiting for its turn, or for news of another kind. */
static u64 time_until_news(const struct lnet_send *send, u64 now)
{
	u64 next = min(send->expires_ms, send->wait.due);

	if (is_still_unseen(send, now))
		next = min(next, now + FIRST_LOOK_MS);
	return next > now && READ_ONCE(send->life.state) != LNET_IDENTIFYING ? next - now : TICK_MS;
}

static void tick(struct work_struct *work)
{
	struct lnet_peer_ni *hop = container_of(work, struct lnet_peer_ni, awaited.tick.work);
	struct look look = { 0, { LNET_EAGER_MESSAGES, 1, 2 }, LIST_HEAD_INIT(look.asked) };
	struct lnet_awaited *awaited = &hop->awaited;
	u64 wait_ms = LONGEST_SLEEP_MS;
	struct lnet *lnet = hop->lnet;
	struct lnet_send *send, *next;
	unsigned int count = 0;
	LIST_HEAD(claimed);
	bool idle;

	spin_lock(&hop->lock);
	look.now = lnet_now_ms();
	idle = list_empty(&awaited->sends) && !delayed_work_pending(&awaited->tick);
	awaited->armed = !idle;
	list_for_each_entry_safe(send, next, &awaited->sends, node) {
		unsigned int news;

		/* Unless something has happened, those that have only just left need no look. */
		if (!awaited->thorough && look.now < send->wait.left_at + FIRST_LOOK_MS) {
			wait_ms = min(wait_ms, send->wait.left_at + FIRST_LOOK_MS - look.now);
			break;
		}
		news = news_for(send, &look);
		count++;
		wait_ms = min(wait_ms, time_until_news(send, look.now));
		if (news && lnet_msg_tell(&send->msg, news))
			list_add_tail(&send->msg.queue, &claimed);
	}
	awaited->thorough = false;
	/* A long line is costly to walk, and its messages expect to wait. */
	awaited->crowded = count > LNET_EAGER_MESSAGES;
	awaited->next_tick_ms = look.now + (awaited->crowded ? TICK_MS : wait_ms);
	if (!idle)
		queue_delayed_work(lnet_wq, &awaited->tick,
				   lnet_jiffies_until(awaited->next_tick_ms, look.now));
	list_splice_tail(&look.asked, &awaited->sends);
	spin_unlock(&hop->lock);

	list_for_each_entry_safe(send, next, &claimed, msg.queue)
		lnet_msg_settle(&send->msg);
	if (idle) {
		lnet_peer_ni_put(hop);
		percpu_ref_put(&lnet->active);
	}
}

static noinline void arm(struct lnet_peer_ni *hop, u64 now)
{
	struct lnet_awaited *awaited = &hop->awaited;

	lockdep_assert_held(&hop->lock);
	if (!awaited->tick.work.func)
		INIT_DELAYED_WORK(&awaited->tick, tick);
	awaited->armed = true;
	lnet_peer_ni_get(hop);
	percpu_ref_get(&hop->lnet->active);
	awaited->crowded = false;
	awaited->next_tick_ms = now + FIRST_LOOK_MS;
	queue_delayed_work(lnet_wq, &awaited->tick, msecs_to_jiffies(FIRST_LOOK_MS));
}

void lnet_overdue_add(struct lnet_send *send, unsigned int pause_ms)
{
	struct lnet_peer_ni *hop = send->choice.hop;
	struct lnet_awaited *awaited = &hop->awaited;
	const u64 now = lnet_now_ms(), due = now + (pause_ms ?: FIRST_LOOK_MS);

	send->awaited = true;
	send->wait = (struct lnet_wait){ .left_at = now, .due = due };
	spin_lock(&hop->lock);
	list_add_tail(&send->node, &awaited->sends);
	if (!awaited->armed) {
		arm(hop, now);
	} else if (unlikely(due < awaited->next_tick_ms) && !awaited->crowded) {
		awaited->next_tick_ms = due;
		if (timer_pending(&awaited->tick.timer))
			mod_delayed_work(lnet_wq, &awaited->tick, lnet_jiffies_until(due, now));
	}
	spin_unlock(&hop->lock);
}

void lnet_overdue_remove(struct lnet_send *send)
{
	struct lnet_peer_ni *hop = send->choice.hop;

	if (!send->awaited)
		return;
	send->awaited = false;
	spin_lock(&hop->lock);
	list_del(&send->node);
	spin_unlock(&hop->lock);
}

static void ask(const struct lnet_send *send, enum lnet_query_way way)
{
	const struct lnet_choice *choice = &send->choice;
	const struct lnet_msg *msg = &send->msg;
	struct lnet_hdr hdr = { .match_bits = msg->xfer.hdr.match_bits };
	struct lnet_tag tag = msg->tag;
	struct lnet_path_spec *spec;
	struct lnet_send *query;

	tag.flags |= LNET_TAG_RESENT;
	lnet_tag_encode(&tag, &hdr.handle);
	lnet_hdr_set_signal(
		&hdr, lnet_msg_is_put_or_get(msg) ? LNET_SIGNAL_QUERY : LNET_SIGNAL_REPLY_QUERY,
		msg->lnet->incarnation);
	query = lnet_signal_alloc(msg->lnet, &hdr, &choice->dst->nid);
	if (!query)
		return;
	query->is_probe = true;
	spec = &query->spec;
	spec->portal = send->spec.portal;
	if (way == LNET_ASK_ELSEWHERE) {
		spec->avoiding = true;
		spec->avoid_source = choice->ni->iface.nid;
		spec->avoid_hop = choice->hop->nid;
		spec->avoid_destination = choice->dst->nid;
		spec->trouble_since = choice->passage.began;
	} else if (way == LNET_ASK_BY_OWN) {
		spec->source_binding = spec->target_binding = UDSP_STRICT;
		spec->retraces = spec->has_via = spec->insists = true;
		spec->source = choice->ni->iface.nid;
		spec->via = choice->hop->nid;
	}
	lnet_signal_send_soon(query);
}

void lnet_overdue_query(struct lnet_send *send)
{
	struct lnet_ni *ni = send->choice.ni;

	if (READ_ONCE(send->choice.hop->is_self))
		return;
	ni->driver->probe(&ni->iface, &send->choice.hop->nid);
	for (u8 ways = lnet_send_is_reliable(send) ? READ_ONCE(send->wait.ways) : 0; ways;
	     ways &= ways - 1)
		ask(send, ways & -ways);
}
