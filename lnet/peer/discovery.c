// SPDX-License-Identifier: GPL-2.0
#include "lnet/msg/send.h"
#include "lnet/peer/discovery.h"
#include "lnet/routing/routing.h"

struct waiter {
	struct list_head node; /* under peer->lock; empty once @error is set */
	struct completion done;
	int error;
};

/* What a change of state leaves to do once the peer's lock is dropped. */
struct sequel {
	enum lnet_discovery_step step;
	int error;
	struct list_head released;
	struct lnet_nid source;
};

static bool speaks_discovery(u32 features)
{
	return features & LNET_PING_MULTI_RAIL && features & LNET_PING_DISCOVERY;
}

static struct lnet_discovery_facts facts_of(const struct lnet_peer *peer)
{
	lockdep_assert_held(&peer->lock);
	return (struct lnet_discovery_facts){
		.sequence = atomic_read(&peer->lnet->ping_sequence),
		.accepts_push = speaks_discovery(peer->features) &&
				lnet_peer_is(peer, LNET_PEER_MULTI_RAIL),
		.enabled = !lnet_setting(peer->lnet, discovery_disabled),
	};
}

/* The messages that the caller must settle go to @released; without it, to a work item. */
static void release_waiting(struct lnet_peer *peer, int error, struct list_head *released)
{
	struct waiter *waiter, *next;
	struct lnet_msg *msg, *after;

	lockdep_assert_held(&peer->lock);
	list_for_each_entry_safe(msg, after, &peer->pending, awaiting_node) {
		list_del_init(&msg->awaiting_node);
		msg->discovery_error = error;
		if (!released)
			lnet_msg_notify(msg, LNET_NEWS_DUE);
		else if (lnet_msg_tell(msg, LNET_NEWS_DUE))
			list_add_tail(&msg->queue, released);
	}
	list_for_each_entry_safe(waiter, next, &peer->waiters, node) {
		list_del_init(&waiter->node);
		waiter->error = error;
		complete(&waiter->done);
	}
}

static void plan(struct lnet_peer *peer, enum lnet_discovery_step step, int error,
		 struct sequel *sequel)
{
	*sequel = (struct sequel){
		.step = step,
		.error = error,
		.released = LIST_HEAD_INIT(sequel->released),
		.source = peer->known_as,
	};
	if (step == LNET_DISCOVERY_DONE)
		set_bit(LNET_PEER_READY, &peer->flags);
	if (step == LNET_DISCOVERY_DONE || step == LNET_DISCOVERY_FAILED)
		release_waiting(peer, error, &sequel->released);
}

static void plan_request(struct lnet_peer *peer, bool ping, bool push, struct sequel *sequel)
{
	struct lnet_discovery_facts facts = facts_of(peer);

	plan(peer, lnet_discovery_request(&peer->discovery, ping, push, &facts), 0, sequel);
}

static void plan_after_step(struct lnet_peer *peer, int error, struct sequel *sequel)
{
	enum lnet_discovery_step step = LNET_DISCOVERY_NOTHING;
	struct lnet_discovery_facts facts;

	spin_lock(&peer->lock);
	facts = facts_of(peer);
	if (!lnet_peer_is(peer, LNET_PEER_DEAD))
		step = lnet_discovery_advance(&peer->discovery, !error, &facts);
	plan(peer, step, error, sequel);
	spin_unlock(&peer->lock);
}

static void step_done(void *context, int error, const struct lnet_ping_info *info);

static int start_step(struct lnet_peer *peer, const struct sequel *sequel)
{
	bool push = sequel->step == LNET_DISCOVERY_PUSH;
	/* Stock ignores a routed push from a NID that it has not seen. */
	struct lnet_ping_spec spec = { .push = push,
				       .learn = !push,
				       .source = push ? &sequel->source : NULL };
	int error;

	rcu_read_lock();
	spec.target = lnet_peer_nis(peer)->primary;
	rcu_read_unlock();

	refcount_inc(&peer->ref);
	error = lnet_ping_start(peer->lnet, &spec, step_done, peer);
	if (error)
		lnet_peer_put(peer);
	return error;
}

static void report_failure(struct lnet_peer *peer, struct sequel *sequel)
{
	struct lnet_peer_ni *pni;

	rcu_read_lock();
	pni = lnet_peer_nis(peer)->ni[0];
	if (sequel->error == -ESHUTDOWN || sequel->error == -ENOMEM || !lnet_peer_ni_tryget(pni))
		pni = NULL;
	rcu_read_unlock();
	if (pni) {
		lnet_routing_peer_info(pni, NULL);
		lnet_peer_ni_put(pni);
	}
}

static void carry_out(struct lnet_peer *peer, struct sequel *sequel)
{
	struct lnet_msg *msg, *next;

	if (sequel->step == LNET_DISCOVERY_PING || sequel->step == LNET_DISCOVERY_PUSH) {
		int error = start_step(peer, sequel);

		if (error)
			plan_after_step(peer, error, sequel);
	}
	list_for_each_entry_safe(msg, next, &sequel->released, queue)
		lnet_msg_settle(msg);
	if (sequel->step == LNET_DISCOVERY_FAILED)
		report_failure(peer, sequel);
}

static void step_done(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_peer *peer = context;
	struct sequel sequel;

	plan_after_step(peer, error, &sequel);
	carry_out(peer, &sequel);
	lnet_peer_put(peer);
}

/* Whichever of @msg and @waiter is not NULL is released at the end. False if the peer is dead. */
static bool request(struct lnet_peer *peer, bool ping, bool push, struct lnet_msg *msg,
		    struct waiter *waiter)
{
	struct sequel sequel;

	spin_lock(&peer->lock);
	if (lnet_peer_is(peer, LNET_PEER_DEAD)) {
		spin_unlock(&peer->lock);
		return false;
	}
	if (msg) {
		refcount_inc(&peer->ref);
		msg->discovering = peer;
		msg->step = LNET_STEP_DISCOVERY;
		list_add_tail(&msg->awaiting_node, &peer->pending);
	}
	if (waiter)
		list_add_tail(&waiter->node, &peer->waiters);
	plan_request(peer, ping, push, &sequel);
	spin_unlock(&peer->lock);

	carry_out(peer, &sequel);
	return true;
}

static bool request_of(struct lnet_peer_ni *pni, bool ping, bool push, struct lnet_msg *msg)
{
	struct lnet_peer *peer = lnet_peer_get_of(pni);
	bool alive = peer && request(peer, ping, push, msg, NULL);

	if (peer)
		lnet_peer_put(peer);
	return alive;
}

/* Once a second at most. Its NIs may have been given up while nobody wanted them. */
static void note_use(struct lnet_peer *peer, u64 now)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);

	WRITE_ONCE(peer->last_used, now);
	for (unsigned int i = 0; i < nis->count; i++) {
		struct lnet_peer_ni *pni = nis->ni[i];

		if (!READ_ONCE(pni->health.recovering) &&
		    (READ_ONCE(pni->down) || lnet_health_value(&pni->health) < LNET_HEALTH_MAX))
			lnet_recovery_review(peer->lnet, &pni->health);
	}
}

/* A caller's request, or the answer to one that a descriptor took. */
static bool serves_consumer(const struct lnet_msg *msg)
{
	u8 portal = msg->route.portal;

	return msg->needs_discovery ||
	       (!msg->forwarded && portal != LNET_RESERVED_PORTAL && portal < LNET_PORTALS);
}

int lnet_discovery_admit(struct lnet_peer_ni *target, struct lnet_msg *msg)
{
	struct lnet_peer *peer;
	u64 now = lnet_now();
	bool waits;

	rcu_read_lock();
	peer = lnet_peer_of(target);
	if (peer && now >= READ_ONCE(peer->last_used) + MSEC_PER_SEC && !msg->signal &&
	    msg->route.portal != LNET_RESERVED_PORTAL)
		note_use(peer, now);
	if (peer && serves_consumer(msg))
		lnet_peer_keep(peer);
	waits = msg->needs_discovery && !READ_ONCE(target->is_self) &&
		!(peer && lnet_peer_is(peer, LNET_PEER_READY));
	rcu_read_unlock();

	if (likely(!waits))
		return 0;
	return request_of(target, false, false, msg) ? -EINPROGRESS : -ESTALE;
}

int lnet_discovery_leave(struct lnet_msg *msg)
{
	struct lnet_peer *peer = msg->discovering;

	spin_lock(&peer->lock);
	list_del(&msg->awaiting_node);
	spin_unlock(&peer->lock);
	lnet_peer_put(peer);
	/* Its peer was merged or deleted, and it starts again. */
	return msg->discovery_error == -EAGAIN ? 0 : msg->discovery_error;
}

void lnet_discovery_push_if_due(struct lnet_peer_ni *pni)
{
	request_of(pni, false, false, NULL);
}

void lnet_discover_soon(struct lnet_peer_ni *pni, bool force)
{
	request_of(pni, true, force, NULL);
}

static int discover_once(struct lnet *lnet, const struct lnet_nid *nid, bool force)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_learn(lnet, nid);
	struct waiter waiter = { .error = -EAGAIN };
	struct lnet_peer *peer;

	if (IS_ERR(pni))
		return PTR_ERR(pni);
	peer = lnet_peer_get_of(pni);
	lnet_peer_ni_put(pni);
	if (!peer)
		return -EAGAIN;

	init_completion(&waiter.done);
	if (request(peer, true, force, NULL, &waiter)) {
		wait_for_completion_interruptible(&waiter.done);
		spin_lock(&peer->lock);
		if (!list_empty(&waiter.node)) {
			list_del(&waiter.node);
			waiter.error = -EINTR;
		}
		spin_unlock(&peer->lock);
	}
	lnet_peer_put(peer);
	return waiter.error;
}

int lnet_discover(struct lnet *lnet, const struct lnet_nid *nid, bool force)
{
	int error = -EAGAIN;

	if (!percpu_ref_tryget_live(&lnet->active))
		return -ESHUTDOWN;
	/* Its peer may be merged into another meanwhile. */
	for (int tries = 0; error == -EAGAIN && tries < 8; tries++)
		error = discover_once(lnet, nid, force);
	percpu_ref_put(&lnet->active);
	return error;
}

void lnet_discovery_cancel(struct lnet_peer *peer)
{
	spin_lock(&peer->lock);
	release_waiting(peer, -EAGAIN, NULL);
	spin_unlock(&peer->lock);
}

bool lnet_discovery_learnt(struct lnet_peer *peer, const struct lnet_ping_info *info,
			   const struct lnet_nid *local)
{
	bool restarted = false;

	spin_lock(&peer->lock);
	peer->features = info->features;
	peer->known_as = *local;
	WRITE_ONCE(peer->discovery.known, true);
	/* A new incarnation knows nothing of us. */
	if (peer->incarnation != info->incarnation) {
		restarted = peer->discovery.pushed;
		peer->discovery.pushed = 0;
	}
	WRITE_ONCE(peer->incarnation, info->incarnation);
	WRITE_ONCE(peer->capabilities, info->capabilities);
	spin_unlock(&peer->lock);
	return restarted;
}

static void hold(struct lnet_peer *peer, void *unused)
{
	spin_lock(&peer->lock);
	if (facts_of(peer).accepts_push)
		clear_bit(LNET_PEER_READY, &peer->flags);
	spin_unlock(&peer->lock);
}

void lnet_discovery_hold_all(struct lnet *lnet)
{
	atomic_inc(&lnet->ping_sequence);
	lnet_peers_walk(lnet, hold, NULL);
}

static void announce_to(struct lnet_peer *peer, void *unused)
{
	struct lnet_discovery_facts facts;

	spin_lock(&peer->lock);
	facts = facts_of(peer);
	/* It was met while our discovery was off. */
	if (facts.enabled && speaks_discovery(peer->features) && !facts.accepts_push &&
	    !lnet_peer_is(peer, LNET_PEER_CONFIGURED)) {
		peer->discovery.known = false;
		clear_bit(LNET_PEER_READY, &peer->flags);
	}
	spin_unlock(&peer->lock);

	if (facts.accepts_push)
		request(peer, false, !facts.enabled, NULL, NULL);
}

void lnet_discovery_announce_work(struct work_struct *work)
{
	struct lnet *lnet = container_of(work, struct lnet, announce_work);

	if (!percpu_ref_is_dying(&lnet->active))
		lnet_peers_walk(lnet, announce_to, NULL);
	percpu_ref_put(&lnet->active);
}

void lnet_announce(struct lnet *lnet)
{
	atomic_inc(&lnet->ping_sequence);
	if (percpu_ref_tryget_live(&lnet->active) && !queue_work(lnet_wq, &lnet->announce_work))
		percpu_ref_put(&lnet->active);
}
