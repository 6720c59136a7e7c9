// SPDX-License-Identifier: GPL-2.0
#include "lnet/monitor/discovery.h"
#include "lnet/monitor/gateway.h"

struct waiter {
	struct list_head node; /* under peer->lock; empty once @error is set */
	struct completion done;
	int error;
};

/* What a change of state leaves to do once the peer's lock is dropped. */
struct next_step {
	enum lnet_discovery_step step;
	int error;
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

static void release_waiters(struct lnet_peer *peer, int error)
{
	struct waiter *waiter, *next;

	lockdep_assert_held(&peer->lock);
	list_for_each_entry_safe(waiter, next, &peer->waiters, node) {
		list_del_init(&waiter->node);
		waiter->error = error;
		complete(&waiter->done);
	}
}

static void plan(struct lnet_peer *peer, enum lnet_discovery_step step, int error,
		 struct next_step *next)
{
	*next = (struct next_step){
		.step = step,
		.error = error,
		.source = peer->known_as,
	};
	if (step == LNET_DISCOVERY_DONE)
		set_bit(LNET_PEER_READY, &peer->flags);
	if (step == LNET_DISCOVERY_DONE || step == LNET_DISCOVERY_FAILED)
		release_waiters(peer, error);
}

static void plan_request(struct lnet_peer *peer, bool ping, bool push, struct next_step *next)
{
	struct lnet_discovery_facts facts = facts_of(peer);

	plan(peer, lnet_discovery_request(&peer->discovery, ping, push, &facts), 0, next);
}

static void plan_after_step(struct lnet_peer *peer, int error, struct next_step *next)
{
	enum lnet_discovery_step step = LNET_DISCOVERY_NOTHING;
	struct lnet_discovery_facts facts;

	spin_lock(&peer->lock);
	facts = facts_of(peer);
	if (!lnet_peer_is(peer, LNET_PEER_DEAD))
		step = lnet_discovery_advance(&peer->discovery, !error, &facts);
	plan(peer, step, error, next);
	spin_unlock(&peer->lock);
}

static void step_done(void *context, int error, const struct lnet_ping_info *info);

static int start_step(struct lnet_peer *peer, const struct next_step *next)
{
	bool push = next->step == LNET_DISCOVERY_PUSH;
	/* Stock ignores a routed push from a NID that it has not seen. */
	struct lnet_ping_spec spec = { .push = push,
				       .learn = !push,
				       .source = push ? &next->source : NULL };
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

static void report_failure(struct lnet_peer *peer, struct next_step *next)
{
	struct lnet_peer_ni *pni;

	rcu_read_lock();
	pni = lnet_peer_nis(peer)->ni[0];
	if (next->error == -ESHUTDOWN || next->error == -ENOMEM || !lnet_peer_ni_tryget(pni))
		pni = NULL;
	rcu_read_unlock();
	if (pni) {
		lnet_gateway_described(pni, NULL);
		lnet_peer_ni_put(pni);
	}
}

static void carry_out(struct lnet_peer *peer, struct next_step *next)
{
	if (next->step == LNET_DISCOVERY_PING || next->step == LNET_DISCOVERY_PUSH) {
		int error = start_step(peer, next);

		if (error)
			plan_after_step(peer, error, next);
	}
	if (next->step == LNET_DISCOVERY_DONE || next->step == LNET_DISCOVERY_FAILED)
		lnet_hooks.discovery_ended(peer, next->error);
	if (next->step == LNET_DISCOVERY_FAILED)
		report_failure(peer, next);
}

static void step_done(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_peer *peer = context;
	struct next_step next;

	plan_after_step(peer, error, &next);
	carry_out(peer, &next);
	lnet_peer_put(peer);
}

/* @waiter, if there is one, is released at the end. False if the peer is dead. */
static bool request(struct lnet_peer *peer, bool ping, bool push, struct waiter *waiter)
{
	struct next_step next;

	spin_lock(&peer->lock);
	if (lnet_peer_is(peer, LNET_PEER_DEAD)) {
		spin_unlock(&peer->lock);
		return false;
	}
	if (waiter)
		list_add_tail(&waiter->node, &peer->waiters);
	plan_request(peer, ping, push, &next);
	spin_unlock(&peer->lock);

	carry_out(peer, &next);
	return true;
}

bool lnet_discovery_start(struct lnet_peer *peer)
{
	return request(peer, false, false, NULL);
}

static void request_of(struct lnet_peer_ni *pni, bool ping, bool push)
{
	struct lnet_peer *peer = lnet_peer_get_of(pni);

	if (!peer)
		return;
	request(peer, ping, push, NULL);
	lnet_peer_put(peer);
}

void lnet_discovery_push_if_due(struct lnet_peer_ni *pni)
{
	request_of(pni, false, false);
}

void lnet_discover_soon(struct lnet_peer_ni *pni, bool force)
{
	request_of(pni, true, force);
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
	if (request(peer, true, force, &waiter)) {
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
	release_waiters(peer, -EAGAIN);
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
		request(peer, false, !facts.enabled, NULL);
}

void lnet_discovery_announce_work(struct work_struct *work)
{
	struct lnet *lnet = container_of(work, struct lnet, announce_work);

	if (!percpu_ref_is_dying(&lnet->active))
		lnet_peers_walk(lnet, announce_to, NULL);
	percpu_ref_put(&lnet->active);
}
