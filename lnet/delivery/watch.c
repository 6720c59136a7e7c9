// SPDX-License-Identifier: GPL-2.0
/* One timer for all the messages that await an answer by way of one neighbour. */
#include "lnet/delivery/delivery.h"
#include "lnet/msg/send.h"
#include "lnet/path/evidence.h"
#include "lnet/peer/identity.h"

#define TICK (HZ / 10)
#define LONGEST_SLEEP (HZ / 2)
#define FIRST_LOOK usecs_to_jiffies(LNET_LEAST_PATIENCE_US)
#define CHASE_INTERVAL_MAX HZ

/*
 * Asking after a backlog must not add to it. So only the oldest few messages are chased eagerly,
 * and those that this has not helped take turns, one a tick.
 */
#define EAGER_MESSAGES 16
#define EAGER_CHASES 5

struct allowance {
	int eager, patient, witnesses;
	struct list_head chased; /* these go to the back of the line */
};

void lnet_watch_review(struct lnet_peer_ni *hop)
{
	spin_lock(&hop->lock);
	if (hop->watch.armed)
		mod_delayed_work(lnet_wq, &hop->watch.tick, 0);
	spin_unlock(&hop->lock);
}

/* The ping has tried the path in the message's place. */
static unsigned int news_of_identity(const struct lnet_msg *msg)
{
	const struct lnet_peer_ni *obstacle = lnet_identity_obstacle(msg);

	if (!obstacle || lnet_choice_has_fallen(&msg->path) || lnet_peer_ni_is_disowned(obstacle) ||
	    !rcu_access_pointer(obstacle->peer))
		return LNET_NEWS_DUE;
	if (READ_ONCE(obstacle->identity.failed))
		return LNET_NEWS_LOST;
	return time_after_eq(jiffies, msg->due) ? LNET_NEWS_DUE : 0;
}

static bool may_chase(const struct lnet_msg *msg, struct allowance *allowance)
{
	bool due = time_after_eq(jiffies, msg->due);

	if (msg->chases < EAGER_CHASES)
		return allowance->eager-- > 0 && due;
	return due && allowance->patient-- > 0;
}

static unsigned long patience_for(const struct lnet_msg *msg)
{
	return msg->path.whole ? usecs_to_jiffies(lnet_choice_patience(&msg->path).overdue_us) :
				 TICK;
}

static bool is_to_be_chased(struct lnet_msg *msg, struct allowance *allowance)
{
	unsigned long patience, interval;

	/* One answer by another path shows the judge that the peer is there. */
	if (!msg->doubted && lnet_choice_is_in_doubt(&msg->path)) {
		WRITE_ONCE(msg->doubted, true);
		if (allowance->witnesses-- > 0) {
			WRITE_ONCE(msg->chases, 2);
			return true;
		}
	}
	if (!may_chase(msg, allowance))
		return false;
	patience = patience_for(msg);
	if (time_before(jiffies, msg->left_at + patience)) {
		msg->due = min(msg->left_at + patience, jiffies + CHASE_INTERVAL_MAX);
		return false;
	}

	interval =
		min_t(unsigned long, FIRST_LOOK << min_t(int, msg->chases, 5), CHASE_INTERVAL_MAX);
	WRITE_ONCE(msg->chases, msg->chases == U8_MAX ? U8_MAX - 1 : msg->chases + 1);
	/* A long wait most often means an overloaded node, which questions would only slow further. */
	msg->due = jiffies + max3(interval, patience / 2, (jiffies - msg->left_at) / 4);
	/* However many there are, each gets its turn before another has a second. */
	if (msg->chases >= EAGER_CHASES)
		list_move_tail(&msg->awaiting_node, &allowance->chased);
	return true;
}

/* A copy of a large message waits for proof. */
static bool is_stranded(const struct lnet_msg *msg)
{
	return lnet_choice_has_fallen(&msg->path) && msg->path.has_alternative && !msg->probe &&
	       READ_ONCE(msg->path.passage.began) && (msg->reliable || lnet_msg_is_own(msg)) &&
	       (lnet_msg_is_small(msg) ||
		lnet_worst_state(&msg->path.whole->status) == LNET_PATH_DEAD);
}

/* Its response would return the way it went, and no copy may take its place. */
static bool is_beyond_hope(const struct lnet_msg *msg)
{
	return lnet_choice_has_fallen(&msg->path) && lnet_msg_is_routed(msg) && !msg->reliable &&
	       READ_ONCE(msg->path.whole->status.state) == LNET_PATH_DEAD;
}

static unsigned int news_for(struct lnet_msg *msg, struct allowance *allowance)
{
	if (time_after_eq(jiffies, msg->response_deadline))
		return LNET_NEWS_EXPIRED;
	if (msg->incoming)
		return 0;
	if (READ_ONCE(msg->path.ni->stopping))
		return LNET_NEWS_LOST | LNET_NEWS_DUE;
	if (msg->step == LNET_STEP_PAUSE)
		return time_after_eq(jiffies, msg->due) ? LNET_NEWS_DUE : 0;
	if (msg->step == LNET_STEP_IDENTITY)
		return news_of_identity(msg);
	/* The word that this REPLY awaits may be stuck behind a request that needs its memory. */
	if (msg->inbox && lnet_reserve_is_spent(LNET_RESERVE_OWN) &&
	    time_after_eq(jiffies, msg->due))
		return LNET_NEWS_TAKEN;
	/* A driver's word that a path broke does not reach a neighbour that has been deleted. */
	if (lnet_choice_has_broken(&msg->path) || is_beyond_hope(msg) ||
	    (msg->reliable && !rcu_access_pointer(msg->path.hop->peer)))
		return LNET_NEWS_LOST;
	return (is_stranded(msg) ? LNET_NEWS_STRANDED : 0) |
	       (is_to_be_chased(msg, allowance) ? LNET_NEWS_DUE : 0);
}

/* One that is due already is waiting for its turn, or for news of another kind. */
static unsigned long time_until_news(const struct lnet_msg *msg)
{
	const unsigned long now = jiffies;
	const unsigned long next =
		time_before(msg->response_deadline, msg->due) ? msg->response_deadline : msg->due;

	return time_after(next, now) && msg->step != LNET_STEP_IDENTITY ? next - now : TICK;
}

static void tick(struct work_struct *work)
{
	struct lnet_peer_ni *hop = container_of(work, struct lnet_peer_ni, watch.tick.work);
	struct lnet_watch *watch = &hop->watch;
	struct allowance allowance = { EAGER_MESSAGES, 1, 2, LIST_HEAD_INIT(allowance.chased) };
	struct lnet *lnet = hop->lnet;
	struct lnet_msg *msg, *next;
	unsigned long wait = LONGEST_SLEEP;
	unsigned int count = 0;
	LIST_HEAD(claimed);
	bool idle;

	spin_lock(&hop->lock);
	idle = list_empty(&watch->awaiting) && !delayed_work_pending(&watch->tick);
	watch->armed = !idle;
	list_for_each_entry_safe(msg, next, &watch->awaiting, awaiting_node) {
		unsigned int news = news_for(msg, &allowance);

		count++;
		wait = min(wait, time_until_news(msg));
		if (news && lnet_msg_tell(msg, news))
			list_add_tail(&msg->queue, &claimed);
	}
	/* A long line is costly to walk, and its messages expect to wait. */
	watch->crowded = count > EAGER_MESSAGES;
	watch->next_tick = jiffies + (watch->crowded ? TICK : wait);
	if (!idle)
		queue_delayed_work(lnet_wq, &watch->tick, watch->crowded ? TICK : wait);
	list_splice_tail(&allowance.chased, &watch->awaiting);
	spin_unlock(&hop->lock);

	list_for_each_entry_safe(msg, next, &claimed, queue)
		lnet_msg_settle(msg);
	if (idle) {
		lnet_peer_ni_put(hop);
		percpu_ref_put(&lnet->active);
	}
}

void lnet_watch_init(struct lnet_watch *watch)
{
	INIT_LIST_HEAD(&watch->awaiting);
	INIT_DELAYED_WORK(&watch->tick, tick);
}

void lnet_watch_add(struct lnet_msg *msg, unsigned long pause)
{
	struct lnet_peer_ni *hop = msg->path.hop;
	struct lnet_watch *watch = &hop->watch;

	msg->watched = true;
	msg->chases = 0;
	msg->doubted = false;
	msg->left_at = jiffies;
	msg->due = msg->left_at + (pause ?: FIRST_LOOK);

	spin_lock(&hop->lock);
	list_add_tail(&msg->awaiting_node, &watch->awaiting);
	if (!watch->armed) {
		watch->armed = true;
		lnet_peer_ni_get(hop);
		percpu_ref_get(&msg->lnet->active);
		watch->crowded = false;
		watch->next_tick = msg->left_at + FIRST_LOOK;
		queue_delayed_work(lnet_wq, &watch->tick, FIRST_LOOK);
	} else if (unlikely(time_before(msg->due, watch->next_tick)) && !watch->crowded) {
		watch->next_tick = msg->due;
		if (timer_pending(&watch->tick.timer))
			mod_delayed_work(lnet_wq, &watch->tick, msg->due - msg->left_at);
	}
	spin_unlock(&hop->lock);
}

void lnet_watch_remove(struct lnet_msg *msg)
{
	struct lnet_peer_ni *hop = msg->path.hop;

	if (!msg->watched)
		return;
	msg->watched = false;
	spin_lock(&hop->lock);
	list_del(&msg->awaiting_node);
	spin_unlock(&hop->lock);
}

static void query(const struct lnet_msg *msg, bool elsewhere)
{
	struct lnet_hdr hdr = {
		.handle = msg->xfer.hdr.handle,
		.match_bits = msg->xfer.hdr.match_bits,
	};
	struct lnet_msg *query = lnet_signal_alloc(msg->lnet, &hdr, &msg->path.dst->nid);

	if (!query)
		return;
	lnet_send_as_signal(query,
			    lnet_msg_is_request(msg) ? LNET_SIGNAL_QUERY : LNET_SIGNAL_REPLY_QUERY);
	query->route.portal = msg->route.portal;
	query->route.avoiding = elsewhere;
	query->route.avoid_source = msg->path.ni->iface.nid;
	query->route.avoid_hop = msg->path.hop->nid;
	query->route.trouble_since = elsewhere ? msg->path.passage.began : 0;
	query->probe = true;
	lnet_send_soon(query);
}

/* One hop is first left to its transport. Queries go by another path, and later by the best in turn. */
void lnet_watch_chase(struct lnet_msg *msg)
{
	unsigned int chases = READ_ONCE(msg->chases);
	struct lnet_ni *ni = msg->path.ni;

	if (READ_ONCE(msg->path.hop->is_self))
		return;
	ni->driver->probe(&ni->iface, &msg->path.hop->nid);
	if (msg->reliable && (chases > 1 || lnet_msg_is_routed(msg)))
		query(msg, chases < 3 || chases % 2 == 0);
}
