// SPDX-License-Identifier: GPL-2.0
/*
 * A message takes a credit of its sender's, then a buffer. While it waits for either, its whole
 * connection is paused, so neither wait may last long on account of one slow destination.
 */
#include <linux/mm.h>

#include "lnet/routing/forward.h"
#include "lnet/routing/state.h"
#include "lnet/routing/tenancy.h"

#define WATCH_MS 50
/* A message that has been here this long counts only against its destination. */
#define CREDIT_LEASE_MS 100
/* What would wait for a destination that has taken nothing for this long is dropped. */
#define STUCK_MS 5000

static struct lnet_pools *pools_of(const struct lnet_msg *msg)
{
	return &msg->lnet->routing->pools;
}

static struct lnet_share *share_of(const struct lnet_forward *forward)
{
	return &forward->to->share[forward->pool];
}

static void watch(struct lnet_pools *pools)
{
	queue_delayed_work(lnet_wq, &pools->watch_work, msecs_to_jiffies(WATCH_MS));
}

static int pool_credits(const struct lnet_pool *pool)
{
	return pool->buffers - pool->held - pool->queued;
}

static bool is_calm(const struct lnet_pool *pool)
{
	return !pool->queued && pool->held < pool->limit / 2;
}

static bool has_room(const struct lnet_pool *pool, const struct lnet_msg *msg)
{
	if (msg->class == LNET_EXPEDITED &&
	    lnet_pool_admits_expedited(pool->limit, pool->held, share_of(msg->forward)->held))
		return true;
	return lnet_pool_admits(pool->limit, pool->held, share_of(msg->forward)->held,
				msg->forward->transit);
}

static bool is_stuck(const struct lnet_pool *pool, const struct lnet_share *share, u64 now)
{
	return now > (share->held ? share->moved_at : pool->moved_at) + STUCK_MS;
}

static void admit(struct lnet_pool *pool, struct lnet_forward *forward, u64 now)
{
	struct lnet_share *share = share_of(forward);

	pool->held++;
	pool->moved_at = now;
	if (!share->held++)
		share->moved_at = now;
	forward->stage = LNET_FORWARD_ADMITTED;
}

static void hold_credit(struct lnet_msg *msg, u64 now)
{
	struct lnet_forward *forward = msg->forward;

	lockdep_assert_held(&forward->from->sender.lock);
	forward->since = now;
	forward->credit_class = msg->waiter.class;
	list_add_tail(&forward->credit_node, &forward->from->sender.holders);
}

/* @msg has just been given a credit. False if it must now wait for a buffer. */
static bool seek_buffer(struct lnet_pools *pools, struct lnet_msg *msg)
{
	struct lnet_forward *forward = msg->forward;
	struct lnet_pool *pool = &pools->pool[forward->pool];
	struct lnet_share *share = share_of(forward);
	bool expedited = msg->class == LNET_EXPEDITED;
	u64 now = lnet_now();

	hold_credit(msg, now);
	lnet_tenancy_end(pool, share);
	if (!is_calm(pool) || !has_room(pool, msg))
		lnet_tenancies_end(pool);

	if (!pools->stopped && (expedited || list_empty(&share->waiting)) && has_room(pool, msg)) {
		admit(pool, forward, now);
		if (is_calm(pool))
			lnet_tenancy_begin(pool, share, forward->to->pni);
	} else if (pools->stopped || is_stuck(pool, share, now)) {
		forward->stage = LNET_FORWARD_REFUSED;
	} else {
		if (list_empty(&share->waiting))
			list_add_tail(&share->blocked_node, &pool->blocked);
		list_add(&msg->queue, expedited ? share->last_expedited : share->waiting.prev);
		if (expedited)
			share->last_expedited = &msg->queue;
		pool->queued++;
		forward->stage = LNET_FORWARD_AWAITS_BUFFER;
		watch(pools);
	}
	pool->min_credits = min(pool->min_credits, pool_credits(pool));
	return forward->stage != LNET_FORWARD_AWAITS_BUFFER;
}

static void end_buffer_wait(struct lnet_pool *pool, struct lnet_msg *msg, struct list_head *settled)
{
	struct lnet_share *share = share_of(msg->forward);

	if (share->last_expedited == &msg->queue)
		share->last_expedited = msg->queue.prev;
	list_move_tail(&msg->queue, settled);
	pool->queued--;
	msg->forward->stage = LNET_FORWARD_REFUSED;
	if (list_empty(&share->waiting))
		list_del(&share->blocked_node);
}

/* Gives free buffers to the destinations in turn. */
static void serve(struct lnet_pool *pool, struct list_head *settled)
{
	LIST_HEAD(passed_over);

	while (!list_empty(&pool->blocked) && pool->held < pool->limit) {
		struct lnet_share *share =
			list_first_entry(&pool->blocked, struct lnet_share, blocked_node);
		struct lnet_msg *msg = list_first_entry(&share->waiting, struct lnet_msg, queue);

		if (!has_room(pool, msg)) {
			list_move_tail(&share->blocked_node, &passed_over);
			continue;
		}
		list_move_tail(&share->blocked_node, &pool->blocked);
		end_buffer_wait(pool, msg, settled);
		admit(pool, msg->forward, lnet_now());
	}
	list_splice(&passed_over, &pool->blocked);
}

static void give_up_credit(struct lnet_forward *forward, struct list_head *granted)
{
	struct lnet_sender *sender = &forward->from->sender;

	lockdep_assert_held(&sender->lock);
	if (list_empty(&forward->credit_node))
		return;
	lnet_gate_leave(&sender->credits, forward->credit_class, granted);
	/* Last, since its message may be freed as soon as its owner sees this. */
	list_del_init_careful(&forward->credit_node);
}

/* The messages on @granted have stopped waiting for @sender's credits. */
static void seek_buffers(struct lnet_pools *pools, struct lnet_sender *sender,
			 struct list_head *granted, struct list_head *settled)
{
	struct lnet_msg *msg, *next;

	lockdep_assert_held(&pools->lock);
	if (!sender->credits.queued)
		list_del_init(&sender->stalled_node);
	list_for_each_entry_safe(msg, next, granted, queue) {
		list_del(&msg->queue);
		if (seek_buffer(pools, msg))
			list_add_tail(&msg->queue, settled);
	}
}

static void return_credit(struct lnet_pools *pools, struct lnet_forward *forward,
			  struct list_head *settled)
{
	struct lnet_sender *sender = &forward->from->sender;
	LIST_HEAD(granted);

	give_up_credit(forward, &granted);
	seek_buffers(pools, sender, &granted, settled);
}

static void set_credits(struct lnet_pools *pools, struct lnet_sender *sender, int limit,
			struct list_head *settled)
{
	LIST_HEAD(granted);

	lockdep_assert_held(&sender->lock);
	lnet_gate_set_limit(&sender->credits, limit, &granted);
	WRITE_ONCE(sender->credits.min_credits, lnet_gate_credits(&sender->credits));
	seek_buffers(pools, sender, &granted, settled);
}

static int buffer_credits(const struct lnet_ni *ni)
{
	const struct lnet_tunables *tunables = &ni->iface.tunables;

	if (tunables->peer_buffer_credits > 0)
		return tunables->peer_buffer_credits;
	return min_t(u32, lnet_setting(ni->lnet, peer_buffer_credits), INT_MAX / 2) ?:
		       tunables->peer_credits;
}

/* With a free credit and a spare buffer, it needs nothing that other flows have. */
static bool enter_alone(struct lnet_sender *sender, int limit, struct lnet_msg *msg)
{
	struct lnet_forward *forward = msg->forward;
	bool admitted;

	spin_lock(&sender->lock);
	admitted = sender->credits.limit == limit && lnet_gate_credits(&sender->credits) > 0 &&
		   !sender->credits.queued && lnet_share_take_spare(share_of(forward));
	if (admitted) {
		lnet_gate_enter(&sender->credits, msg, &msg->xfer.hdr.src.nid);
		hold_credit(msg, lnet_now());
		forward->stage = LNET_FORWARD_ADMITTED;
	}
	spin_unlock(&sender->lock);
	return admitted;
}

bool lnet_pools_enter(struct lnet_msg *msg, struct list_head *settled)
{
	struct lnet_sender *sender = &msg->forward->from->sender;
	struct lnet_pools *pools = pools_of(msg);
	int limit = buffer_credits(msg->path.ni);
	bool decided = false;

	msg->class = lnet_setting(msg->lnet, overtaking) ? lnet_msg_class(msg) : LNET_ORDINARY;
	if (enter_alone(sender, limit, msg))
		return true;

	spin_lock(&pools->lock);
	spin_lock(&sender->lock);
	if (sender->credits.limit != limit)
		set_credits(pools, sender, limit, settled);
	if (pools->stopped) {
		msg->forward->stage = LNET_FORWARD_REFUSED;
		decided = true;
	} else if (lnet_gate_enter(&sender->credits, msg, &msg->xfer.hdr.src.nid)) {
		decided = seek_buffer(pools, msg);
	} else {
		msg->forward->stage = LNET_FORWARD_AWAITS_CREDIT;
		if (list_empty(&sender->stalled_node))
			list_add_tail(&sender->stalled_node, &pools->stalled);
		watch(pools);
	}
	spin_unlock(&sender->lock);
	spin_unlock(&pools->lock);
	return decided;
}

void lnet_pools_withdraw(struct lnet_msg *msg, struct list_head *settled)
{
	struct lnet_pools *pools = pools_of(msg);
	struct lnet_forward *forward;

	spin_lock(&pools->lock);
	forward = READ_ONCE(msg->forward);
	if (forward && forward->stage == LNET_FORWARD_AWAITS_BUFFER) {
		end_buffer_wait(&pools->pool[forward->pool], msg, settled);
	} else if (forward && forward->stage == LNET_FORWARD_AWAITS_CREDIT) {
		struct lnet_sender *sender = &forward->from->sender;

		spin_lock(&sender->lock);
		lnet_gate_withdraw(&sender->credits, msg);
		if (!sender->credits.queued)
			list_del_init(&sender->stalled_node);
		spin_unlock(&sender->lock);
		forward->stage = LNET_FORWARD_REFUSED;
		list_add_tail(&msg->queue, settled);
	}
	spin_unlock(&pools->lock);
}

void lnet_pools_return_credit(struct lnet_msg *msg, struct list_head *settled)
{
	struct lnet_forward *forward = msg->forward;
	struct lnet_sender *sender = &forward->from->sender;
	struct lnet_pools *pools = pools_of(msg);
	bool awaited;

	spin_lock(&sender->lock);
	awaited = sender->credits.queued && !list_empty(&forward->credit_node);
	if (!awaited)
		give_up_credit(forward, NULL);
	spin_unlock(&sender->lock);
	if (!awaited)
		return;

	spin_lock(&pools->lock);
	spin_lock(&sender->lock);
	return_credit(pools, forward, settled);
	spin_unlock(&sender->lock);
	spin_unlock(&pools->lock);
}

static void return_buffer(struct lnet_pools *pools, struct lnet_forward *forward,
			  struct list_head *settled)
{
	struct lnet_pool *pool = &pools->pool[forward->pool];
	struct lnet_share *share = share_of(forward);

	spin_lock(&pools->lock);
	lnet_tenancy_end(pool, share);
	pool->held--;
	share->held--;
	share->moved_at = lnet_now();
	pool->moved_at = share->moved_at;
	serve(pool, settled);
	spin_unlock(&pools->lock);
}

void lnet_pools_leave(struct lnet_msg *msg, struct list_head *settled)
{
	struct lnet_forward *forward = msg->forward;

	if (forward->stage == LNET_FORWARD_ADMITTED && !lnet_share_keep_spare(share_of(forward)))
		return_buffer(pools_of(msg), forward, settled);
	/* Others only ever empty it. */
	if (!list_empty_careful(&forward->credit_node))
		lnet_pools_return_credit(msg, settled);
	WRITE_ONCE(msg->forward, NULL);
}

static void end_leases(struct lnet_pools *pools, struct lnet_sender *sender, u64 now,
		       struct list_head *settled)
{
	spin_lock(&sender->lock);
	while (sender->credits.queued && !list_empty(&sender->holders)) {
		struct lnet_forward *oldest =
			list_first_entry(&sender->holders, struct lnet_forward, credit_node);

		if (!pools->stopped && now < oldest->since + CREDIT_LEASE_MS)
			break;
		return_credit(pools, oldest, settled);
	}
	spin_unlock(&sender->lock);
}

static void refuse_stuck(struct lnet_pools *pools, struct lnet_pool *pool, u64 now,
			 struct list_head *settled)
{
	struct lnet_share *share, *next_share;
	struct lnet_msg *msg, *next;

	list_for_each_entry_safe(share, next_share, &pool->blocked, blocked_node)
		if (pools->stopped || is_stuck(pool, share, now))
			list_for_each_entry_safe(msg, next, &share->waiting, queue)
				end_buffer_wait(pool, msg, settled);
}

static void watch_waiters(struct work_struct *work)
{
	struct lnet_routing *routing =
		container_of(work, struct lnet_routing, pools.watch_work.work);
	struct lnet_pools *pools = &routing->pools;
	struct lnet_sender *sender, *next;
	u64 now = lnet_now();
	LIST_HEAD(settled);
	bool waiting;
	int kind;

	spin_lock(&pools->lock);
	list_for_each_entry_safe(sender, next, &pools->stalled, stalled_node)
		end_leases(pools, sender, now, &settled);
	waiting = !list_empty(&pools->stalled);
	for (kind = 0; kind < LNET_POOLS; kind++) {
		refuse_stuck(pools, &pools->pool[kind], now, &settled);
		waiting |= pools->pool[kind].queued != 0;
	}
	if (waiting)
		watch(pools);
	spin_unlock(&pools->lock);
	lnet_forward_settle(routing->lnet, &settled);
}

static void resize(struct lnet_pool *pool, enum lnet_pool_kind kind, u32 count)
{
	/* A header costs a message's memory, which is less than a small buffer. */
	u32 size = max(lnet_pool_buffer_size(kind), LNET_SMALL_BUFFER);
	u64 affordable = div_u64((u64)totalram_pages() * (PAGE_SIZE / 4), size);

	lnet_tenancies_end(pool);
	pool->buffers = min(count, LNET_POOL_BUFFERS_MAX) ?: lnet_pool_default(kind);
	pool->limit = clamp_t(u64, affordable, 1, pool->buffers);
	pool->min_credits = pool_credits(pool);
}

void lnet_router_set_buffers(struct lnet *lnet, enum lnet_pool_kind kind, u32 count)
{
	struct lnet_pools *pools = &lnet->routing->pools;
	LIST_HEAD(settled);

	spin_lock(&pools->lock);
	resize(&pools->pool[kind], kind, count);
	serve(&pools->pool[kind], &settled);
	spin_unlock(&pools->lock);
	lnet_forward_settle(lnet, &settled);
}

void lnet_router_read(struct lnet *lnet, struct lnet_router_info *info)
{
	struct lnet_routing *routing = lnet->routing;
	int kind;

	info->state = READ_ONCE(routing->router.state);
	info->turned_off = READ_ONCE(routing->router.turned_off);
	spin_lock(&routing->pools.lock);
	for (kind = 0; kind < LNET_POOLS; kind++) {
		struct lnet_pool *pool = &routing->pools.pool[kind];

		lnet_tenancies_end(pool);
		info->pool[kind].buffers = pool->buffers;
		info->pool[kind].credits = pool_credits(pool);
		info->pool[kind].min_credits = pool->min_credits;
		info->pool[kind].bytes = (u64)pool->held * lnet_pool_buffer_size(kind);
	}
	spin_unlock(&routing->pools.lock);
	info->pool[LNET_POOL_LARGE].bytes = atomic_long_read(&routing->buffers.large_bytes);
}

void lnet_router_credits(struct lnet_peer_ni *pni, int *credits, int *min_credits)
{
	/* Pairs with the cmpxchg() in lnet_peer_routing(). */
	const struct lnet_peer_routing *state = smp_load_acquire(&pni->routing);
	const struct lnet_gate *gate = state ? &state->sender.credits : NULL;
	const struct lnet_ni *ni;
	int limit;

	rcu_read_lock();
	ni = lnet_ni_first_on_net(pni->lnet, lnet_nid_net(&pni->nid));
	limit = ni ? buffer_credits(ni) : 0;
	rcu_read_unlock();

	/* The gate learns of a new limit only from its next message. */
	*credits = limit - (gate ? READ_ONCE(gate->held) + READ_ONCE(gate->queued) : 0);
	*min_credits = *credits;
	if (gate && READ_ONCE(gate->limit) == limit)
		*min_credits = READ_ONCE(gate->min_credits);
}

bool lnet_pools_idle(struct lnet_pools *pools)
{
	bool idle = true;
	int kind;

	spin_lock(&pools->lock);
	for (kind = 0; kind < LNET_POOLS; kind++) {
		lnet_tenancies_end(&pools->pool[kind]);
		idle &= !pools->pool[kind].held;
	}
	spin_unlock(&pools->lock);
	return idle;
}

void lnet_pools_init_peer(struct lnet_peer_routing *state)
{
	int kind;

	spin_lock_init(&state->sender.lock);
	lnet_gate_init(&state->sender.credits, 0);
	INIT_LIST_HEAD(&state->sender.holders);
	INIT_LIST_HEAD(&state->sender.stalled_node);
	for (kind = 0; kind < LNET_POOLS; kind++) {
		spin_lock_init(&state->share[kind].lock);
		INIT_LIST_HEAD(&state->share[kind].waiting);
		state->share[kind].last_expedited = &state->share[kind].waiting;
	}
}

void lnet_pools_init(struct lnet *lnet)
{
	const u32 counts[LNET_POOLS] = {
		lnet_setting(lnet, tiny_router_buffers),
		lnet_setting(lnet, small_router_buffers),
		lnet_setting(lnet, large_router_buffers),
	};
	struct lnet_pools *pools = &lnet->routing->pools;
	int kind;

	spin_lock_init(&pools->lock);
	INIT_LIST_HEAD(&pools->stalled);
	INIT_DELAYED_WORK(&pools->watch_work, watch_waiters);
	for (kind = 0; kind < LNET_POOLS; kind++) {
		INIT_LIST_HEAD(&pools->pool[kind].blocked);
		INIT_LIST_HEAD(&pools->pool[kind].tenants);
		resize(&pools->pool[kind], kind, counts[kind]);
	}
}

void lnet_pools_stop(struct lnet *lnet)
{
	struct lnet_pools *pools = &lnet->routing->pools;

	spin_lock(&pools->lock);
	pools->stopped = true;
	for (int kind = 0; kind < LNET_POOLS; kind++)
		lnet_tenancies_end(&pools->pool[kind]);
	spin_unlock(&pools->lock);
	cancel_delayed_work_sync(&pools->watch_work);
	watch_waiters(&pools->watch_work.work);
}
