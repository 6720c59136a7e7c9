// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#include "lnet/router/state.h"

#define TICK msecs_to_jiffies(LNET_LEASE_MS / 2)
/* For this long after a neighbour has sent to two destinations, they may be in each other's way. */
#define MIXED_MS 60000

enum stage {
	OUTSIDE,
	AWAITS_CREDIT,
	HAS_TICKET
};

#define for_each_set(pools, lnet)                               \
	for (struct lnet_pools *pools = (lnet)->routing->pools; \
	     pools < (lnet)->routing->pools + (lnet)->routing->nr_sets; pools++)

static struct lnet_pool *pool_of(struct lnet_forward *forward)
{
	return &lnet_pools_of(forward)->pool[forward->pool].state;
}

static struct lnet_forward *holder_of(struct lnet_ticket *ticket)
{
	return container_of(ticket, struct lnet_forward, ticket);
}

static void settle(struct lnet_forward *forward, struct list_head *settled)
{
	list_add_tail(&lnet_forward_msg(forward)->queue, settled);
}

static int pool_credits(const struct lnet_pools *pools, enum lnet_pool_kind kind)
{
	const struct lnet_pool *pool = &pools->pool[kind].state;

	return pools->pool[kind].buffers - pool->held - pool->queued;
}

/* Stopping a connection is the cheapest way to wait, unless it carries others' messages too. */
static bool is_mixed(const struct lnet_sender *sender, u64 now)
{
	return sender->mixed_ms && now < sender->mixed_ms + MIXED_MS;
}

/* It has just been given a credit. False if it must now wait for a buffer. */
static bool seek_buffer(struct lnet_pools *pools, struct lnet_forward *forward, u64 now)
{
	int *min_credits = &pools->pool[forward->pool].min_credits;
	struct lnet_waiter *waiter = &forward->arrival.waiter;
	struct lnet_sender *sender = &forward->from->sender;
	struct lnet_ticket *ticket = &forward->ticket;

	lockdep_assert_held(&pools->lock);
	forward->arrival.stage = HAS_TICKET;
	ticket->urgent = waiter->credit >
			 (forward->pool == LNET_POOL_LARGE ? LNET_ORDINARY : LNET_SMALL);
	lnet_pool_enter(pool_of(forward), ticket, now);
	*min_credits = min(*min_credits, pool_credits(pools, forward->pool));
	if (ticket->admission == LNET_BUFFER_AWAITED) {
		queue_delayed_work(lnet_wq, &pools->tick, TICK);
		return false;
	}
	forward->queue_ms = lnet_share_delay(ticket->share, now);
	/* Behind a long queue it would only sit its lease out. */
	if (is_mixed(sender, now) || forward->queue_ms >= LNET_LEASE_MS)
		lnet_gate_end_lease(&sender->credits, waiter);
	return true;
}

static void serve_sender(struct lnet_pools *pools, struct lnet_sender *sender, u64 now,
			 struct list_head *settled)
{
	struct lnet_waiter *waiter;

	while ((waiter = lnet_gate_next(&sender->credits, now))) {
		struct lnet_forward *forward =
			container_of(waiter, struct lnet_forward, arrival.waiter);

		if (seek_buffer(pools, forward, now))
			settle(forward, settled);
	}
	if (!sender->credits.queued)
		list_del_init(&sender->stalled_node);
}

static void serve_pool(struct lnet_pool *pool, u64 now, struct list_head *settled)
{
	struct lnet_ticket *ticket;

	while (pool->queued && (ticket = lnet_pool_next(pool, now)))
		settle(holder_of(ticket), settled);
}

static int buffer_credits(const struct lnet_ni *ni)
{
	const struct lnet_tunables *tunables = &ni->iface.tunables;

	if (tunables->peer_buffer_credits > 0)
		return tunables->peer_buffer_credits;
	return min_t(u32, lnet_setting(ni->lnet, peer_buffer_credits), INT_MAX / 2) ?:
		       tunables->peer_credits;
}

bool lnet_pools_enter(struct lnet_forward *forward, struct list_head *settled)
{
	const struct lnet_peer *to = rcu_access_pointer(forward->to->pni->peer);
	const int limit = buffer_credits(forward->arrival.ni);
	struct lnet_waiter *waiter = &forward->arrival.waiter;
	const struct lnet_msg *msg = lnet_forward_msg(forward);
	struct lnet_sender *sender = &forward->from->sender;
	struct lnet_pools *pools = lnet_pools_of(forward);
	const u64 now = lnet_now_ms();
	bool decided = true;

	lnet_msg_ask(msg, waiter, lnet_msg_class(msg));
	waiter->leased = false;
	spin_lock(&pools->lock);
	if (unlikely(sender->credits.limit != limit)) {
		lnet_gate_open(&sender->credits, limit);
		serve_sender(pools, sender, now, settled);
	}
	if (sender->last_to && sender->last_to != to)
		sender->mixed_ms = now;
	sender->last_to = to;
	if (!is_mixed(sender, now))
		forward->ticket.postponable = false;
	if (pools->stopped) {
		forward->ticket.admission = LNET_BUFFER_DENIED;
	} else if (lnet_gate_enter(&sender->credits, waiter, &msg->xfer.hdr.src.nid, now)) {
		decided = seek_buffer(pools, forward, now);
	} else {
		decided = false;
		forward->arrival.stage = AWAITS_CREDIT;
		if (list_empty(&sender->stalled_node))
			list_add_tail(&sender->stalled_node, &pools->stalled);
		queue_delayed_work(lnet_wq, &pools->tick, TICK);
	}
	spin_unlock(&pools->lock);
	return decided;
}

static void withdraw(struct lnet_forward *forward, struct list_head *settled)
{
	struct lnet_sender *sender;

	if (forward->arrival.stage == AWAITS_CREDIT) {
		sender = &forward->from->sender;
		lnet_gate_withdraw(&sender->credits, &forward->arrival.waiter);
		if (!sender->credits.queued)
			list_del_init(&sender->stalled_node);
	} else if (forward->arrival.stage != HAS_TICKET ||
		   forward->ticket.admission != LNET_BUFFER_AWAITED) {
		return;
	}
	forward->arrival.stage = OUTSIDE;
	lnet_pool_leave(pool_of(forward), &forward->ticket, lnet_now_ms());
	settle(forward, settled);
}

void lnet_pools_withdraw(struct lnet_forward *forward, struct list_head *settled)
{
	struct lnet_pools *pools = lnet_pools_of(forward);

	spin_lock(&pools->lock);
	withdraw(forward, settled);
	spin_unlock(&pools->lock);
}

static void return_credit(struct lnet_forward *forward, u64 now, struct list_head *settled)
{
	lnet_gate_end_lease(&forward->from->sender.credits, &forward->arrival.waiter);
	if (!list_empty(&forward->from->sender.stalled_node))
		serve_sender(lnet_pools_of(forward), &forward->from->sender, now, settled);
}

void lnet_pools_return_credit(struct lnet_forward *forward, struct list_head *settled)
{
	struct lnet_pools *pools = lnet_pools_of(forward);
	const u64 now = lnet_now_ms();

	spin_lock(&pools->lock);
	return_credit(forward, now, settled);
	spin_unlock(&pools->lock);
}

void lnet_pools_leave(struct lnet_forward *forward, struct list_head *settled)
{
	struct lnet_pools *pools = lnet_pools_of(forward);
	const u64 now = lnet_now_ms();

	spin_lock(&pools->lock);
	forward->arrival.stage = OUTSIDE;
	lnet_pool_leave(pool_of(forward), &forward->ticket, now);
	serve_pool(pool_of(forward), now, settled);
	return_credit(forward, now, settled);
	spin_unlock(&pools->lock);
}

u64 lnet_pools_delay_ms(const struct lnet_peer *peer)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);
	const u64 now = lnet_now_ms();
	unsigned int set = 0;
	u64 longest = 0;

	for_each_set(pools, peer->lnet) {
		spin_lock(&pools->lock);
		for (unsigned int i = 0; i < nis->count; i++) {
			/* Pairs with lnet_peer_routing(). */
			const struct lnet_peer_routing *to = smp_load_acquire(&nis->ni[i]->routing);

			for (int kind = 0; to && kind < LNET_POOLS; kind++)
				longest = max(longest,
					      lnet_share_backlog(&to->share[set][kind], now));
		}
		spin_unlock(&pools->lock);
		set++;
	}
	return longest;
}

/* Nearly all are taken, or a destination waits for ones whose senders have stopped half-way. */
static bool is_scarce(const struct lnet_pool *pool)
{
	const struct lnet_share *share = pool->blocked;

	if (!share || pool->held >= pool->limit - pool->limit / 16)
		return share;
	do {
		if (share->holders && READ_ONCE(share->holders->arriving))
			return true;
		share = share->link.next;
	} while (share != pool->blocked);
	return false;
}

static void tick(struct work_struct *work)
{
	struct lnet_pools *pools = container_of(work, struct lnet_pools, tick.work);
	struct lnet_sender *sender, *next;
	const u64 now = lnet_now_ms();
	LIST_HEAD(settled);
	bool waiting;

	spin_lock(&pools->lock);
	list_for_each_entry_safe(sender, next, &pools->stalled, stalled_node) {
		while (pools->stopped && sender->credits.waiting)
			withdraw(container_of(sender->credits.waiting, struct lnet_forward,
					      arrival.waiter),
				 &settled);
		serve_sender(pools, sender, now, &settled);
	}
	waiting = !list_empty(&pools->stalled);
	for (int kind = 0; kind < LNET_POOLS; kind++) {
		struct lnet_pool *pool = &pools->pool[kind].state;

		if (is_scarce(pool))
			WRITE_ONCE(pools->lnet->buffers_wanted_ms, now);
		for (struct lnet_ticket *ticket = lnet_pool_turn_away(pool, now); ticket;
		     ticket = ticket->link.next)
			settle(holder_of(ticket), &settled);
		waiting |= pool->queued != 0;
	}
	if (waiting)
		queue_delayed_work(lnet_wq, &pools->tick, TICK);
	spin_unlock(&pools->lock);
	lnet_forward_settle(&settled);
}

static void resize(struct lnet_pools *pools, enum lnet_pool_kind kind, u32 count)
{
	const struct lnet_routing *routing = pools->lnet->routing;
	/* A header costs a message's memory, which is less than a small buffer. */
	const u32 size = max(lnet_pool_buffer_size(kind), LNET_SMALL_BUFFER);
	const u64 affordable =
		div_u64((u64)totalram_pages() * (PAGE_SIZE / 4), size * routing->nr_sets);
	const u32 all = min(count, LNET_POOL_BUFFERS_MAX) ?: lnet_pool_default(kind);
	const u32 own = (all + (u32)(pools - routing->pools)) / routing->nr_sets;

	pools->pool[kind].buffers = own;
	pools->pool[kind].state.limit = min_t(u64, affordable, own) ?: 1;
	pools->pool[kind].min_credits = pool_credits(pools, kind);
}

void lnet_router_set_buffers(struct lnet *lnet, enum lnet_pool_kind kind, u32 count)
{
	LIST_HEAD(settled);

	for_each_set(pools, lnet) {
		spin_lock(&pools->lock);
		resize(pools, kind, count);
		serve_pool(&pools->pool[kind].state, lnet_now_ms(), &settled);
		spin_unlock(&pools->lock);
	}
	lnet_forward_settle(&settled);
}

void lnet_router_read(struct lnet *lnet, struct lnet_router_info *info)
{
	*info = (struct lnet_router_info){
		.state = READ_ONCE(lnet->router_state),
		.turned_off = READ_ONCE(lnet->routing->router.turned_off),
	};
	for_each_set(pools, lnet) {
		spin_lock(&pools->lock);
		for (int kind = 0; kind < LNET_POOLS; kind++) {
			info->pool[kind].buffers += pools->pool[kind].buffers;
			info->pool[kind].credits += pool_credits(pools, kind);
			info->pool[kind].min_credits += pools->pool[kind].min_credits;
			info->pool[kind].bytes +=
				kind == LNET_POOL_LARGE ?
					atomic_long_read(&pools->memory.large_bytes) :
					(u64)pools->pool[kind].state.held *
						lnet_pool_buffer_size(kind);
		}
		spin_unlock(&pools->lock);
	}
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

bool lnet_pools_idle(struct lnet *lnet)
{
	bool idle = true;

	for_each_set(pools, lnet) {
		spin_lock(&pools->lock);
		for (int kind = 0; kind < LNET_POOLS; kind++)
			idle &= !pools->pool[kind].state.held;
		spin_unlock(&pools->lock);
	}
	return idle;
}

void lnet_pools_trim(struct lnet *lnet, unsigned int idle_ms)
{
	for_each_set(pools, lnet)
		lnet_buffers_trim(&pools->memory, idle_ms);
}

void lnet_pools_init(struct lnet *lnet)
{
	lnet->routing->nr_sets = min(lnet_nr_partitions, LNET_POOL_SETS_MAX);
	for_each_set(pools, lnet) {
		pools->lnet = lnet;
		lnet_buffers_init(&pools->memory);
		spin_lock_init(&pools->lock);
		INIT_LIST_HEAD(&pools->stalled);
		INIT_DELAYED_WORK(&pools->tick, tick);
		resize(pools, LNET_POOL_TINY, lnet_setting(lnet, tiny_router_buffers));
		resize(pools, LNET_POOL_SMALL, lnet_setting(lnet, small_router_buffers));
		resize(pools, LNET_POOL_LARGE, lnet_setting(lnet, large_router_buffers));
	}
}

void lnet_pools_stop(struct lnet *lnet)
{
	for_each_set(pools, lnet) {
		spin_lock(&pools->lock);
		pools->stopped = true;
		for (int kind = 0; kind < LNET_POOLS; kind++)
			pools->pool[kind].state.closed = true;
		spin_unlock(&pools->lock);
		cancel_delayed_work_sync(&pools->tick);
		tick(&pools->tick.work);
	}
}
