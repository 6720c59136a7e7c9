// SPDX-License-Identifier: GPL-2.0
/* Pinging unhealthy interfaces, in the order in which they fall due. */
#include "lnet/base/notice.h"
#include "lnet/monitor/health.h"
#include "lnet/monitor/identity.h"
#include "lnet/monitor/prober.h"

#define LEAST_PING_TIMEOUT_MS 2000ULL

/* A peer NI is referenced while it is recovering. A local one is forgotten before it goes. */
struct lnet_recoveries {
	struct lnet *lnet;
	struct delayed_work work;
	struct lnet_probe probe; /* for whichever is due first */

	spinlock_t lock; /* guards the rest; taken in any context but an interrupt's */
	struct rb_root_cached due; /* those that are recovering and have no ping under way */
	struct lnet_rota rota;
};

static struct lnet_recovery_limits limits_of(const struct lnet *lnet)
{
	return (struct lnet_recovery_limits){
		.max_interval_s = lnet_setting(lnet, max_recovery_ping_interval),
		.limit_s = lnet_setting(lnet, recovery_limit),
	};
}

/* One that is deleted counts as healthy. */
static struct lnet_recovery_facts facts_of(struct lnet_health *health)
{
	struct lnet_recovery_facts facts = {
		.last_heard = READ_ONCE(health->last_heard),
		.health = LNET_HEALTH_MAX,
		.local = health->local,
	};
	const struct lnet_peer_ni *pni;
	const struct lnet_peer *peer;

	facts.ever_heard = facts.last_heard;
	if (health->local) {
		if (!READ_ONCE(lnet_health_ni(health)->stopping))
			facts.health = lnet_health_value(health);
		return facts;
	}

	pni = lnet_health_peer_ni(health);
	rcu_read_lock();
	peer = lnet_peer_of(pni);
	if (peer) {
		facts.health = lnet_health_value(health);
		facts.last_used = READ_ONCE(peer->last_used);
		facts.down = READ_ONCE(pni->down) && lnet_peer_nis(peer)->count > 1;
	}
	rcu_read_unlock();
	return facts;
}

static struct lnet_health *health_at(const struct rb_node *node)
{
	return rb_entry_safe((struct rb_node *)node, struct lnet_health, node);
}

static bool is_due_sooner(struct rb_node *a, const struct rb_node *b)
{
	return health_at(a)->recovery.next_ping < health_at(b)->recovery.next_ping;
}

static void arm(struct lnet_recoveries *all)
{
	const struct lnet_health *first = health_at(rb_first_cached(&all->due));

	lockdep_assert_held(&all->lock);
	if (first)
		mod_delayed_work(lnet_wq, &all->work,
				 lnet_jiffies_until(first->recovery.next_ping, lnet_now_ms()));
}

static void enqueue(struct lnet_recoveries *all, struct lnet_health *health)
{
	if (health->recovering && !health->pinging &&
	    rb_add_cached(&health->node, &all->due, is_due_sooner))
		arm(all);
}

static void dequeue(struct lnet_recoveries *all, struct lnet_health *health)
{
	lockdep_assert_held(&all->lock);
	if (health->recovering && !health->pinging)
		rb_erase_cached(&health->node, &all->due);
}

/* It is not queued. RCU keeps a peer NI's memory until the lock is dropped. */
static void end(struct lnet_recoveries *all, struct lnet_health *health)
{
	if (!health->recovering)
		return;
	WRITE_ONCE(health->recovering, false);
	lnet_recovery_end(&health->recovery, &all->rota);
	if (!health->local)
		lnet_peer_ni_put(lnet_health_peer_ni(health));
}

static void review(struct lnet_recoveries *all, struct lnet_health *health, bool urgent)
{
	struct lnet_recovery_limits limits = limits_of(all->lnet);
	struct lnet_recovery_facts facts = facts_of(health);
	u64 now = lnet_now_ms();

	dequeue(all, health);
	if (facts.health == LNET_HEALTH_MAX && !facts.down)
		end(all, health);
	else if (!health->recovering &&
		 lnet_recovery_begin(&health->recovery, &facts, &limits, now))
		WRITE_ONCE(health->recovering,
			   health->local || lnet_peer_ni_tryget(lnet_health_peer_ni(health)));
	if (health->recovering && urgent)
		lnet_recovery_hasten(&health->recovery, &all->rota, now);
	enqueue(all, health);
}

void lnet_recovery_review(struct lnet *lnet, struct lnet_health *health)
{
	spin_lock_bh(&lnet->recoveries->lock);
	review(lnet->recoveries, health, false);
	spin_unlock_bh(&lnet->recoveries->lock);
}

void lnet_recovery_urge(struct lnet *lnet, struct lnet_health *health)
{
	spin_lock_bh(&lnet->recoveries->lock);
	review(lnet->recoveries, health, true);
	spin_unlock_bh(&lnet->recoveries->lock);
}

/* Its NIs may have been given up while nobody wanted them. */
void lnet_recovery_note_use(struct lnet_peer *peer, u64 now)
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

static void urge_if_on_net(struct lnet_peer_ni *pni, void *net)
{
	if (lnet_nid_net(&pni->nid) == *(u32 *)net &&
	    lnet_health_value(&pni->health) < LNET_HEALTH_MAX)
		lnet_recovery_urge(pni->lnet, &pni->health);
}

void lnet_recovery_urge_net(struct lnet *lnet, u32 net)
{
	struct lnet_ni *ni;

	rcu_read_lock();
	lnet_for_each_ni(ni, lnet)
		if (lnet_ni_net(ni) == net)
			lnet_recovery_urge(lnet, &ni->health);
	rcu_read_unlock();
	lnet_peer_nis_walk(lnet, urge_if_on_net, &net);
}

void lnet_recovery_forget(struct lnet *lnet, struct lnet_health *health)
{
	spin_lock_bh(&lnet->recoveries->lock);
	dequeue(lnet->recoveries, health);
	end(lnet->recoveries, health);
	spin_unlock_bh(&lnet->recoveries->lock);
}

/* A reply raises health as any message does, but does not say whose it is. */
static void ping_done(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_health *health = context;
	struct lnet *lnet = health->local ? lnet_health_ni(health)->lnet :
					    lnet_health_peer_ni(health)->lnet;

	spin_lock_bh(&lnet->recoveries->lock);
	WRITE_ONCE(health->pinging, false);
	enqueue(lnet->recoveries, health);
	spin_unlock_bh(&lnet->recoveries->lock);

	if (health->local) {
		lnet_ni_put(lnet_health_ni(health));
		return;
	}
	if (!error && !lnet_identity_is_sure(lnet_health_peer_ni(health)))
		lnet_identity_check(lnet_health_peer_ni(health), NULL);
	lnet_peer_ni_put(lnet_health_peer_ni(health));
}

/* This node's NIDs on the NI's net take turns, so that one bad pair cannot keep it down. */
static struct lnet_nid own_nid_in_turn(const struct lnet_ni *ni)
{
	unsigned int count = 0, turn;
	const struct lnet_ni *each;

	lnet_for_each_ni(each, ni->lnet)
		count += lnet_ni_net(each) == lnet_ni_net(ni);
	turn = READ_ONCE(ni->health.recovery.ping_count) % max(count, 1U);
	lnet_for_each_ni(each, ni->lnet)
		if (lnet_ni_net(each) == lnet_ni_net(ni) && !turn--)
			return each->iface.nid;
	return ni->iface.nid;
}

/* A ping to itself never leaves the node, so an NI is tried on the peer that it failed to reach. */
static struct lnet_nid test_target(struct lnet_ni *ni)
{
	const struct lnet_peer_ni *witness;
	struct lnet_nid target;

	rcu_read_lock();
	spin_lock(&ni->lock);
	witness = lnet_peer_ni_find(ni->lnet, &ni->witness);
	spin_unlock(&ni->lock);
	if (witness && !READ_ONCE(witness->down) &&
	    lnet_health_value(&witness->health) == LNET_HEALTH_MAX)
		target = witness->nid;
	else
		target = own_nid_in_turn(ni);
	rcu_read_unlock();
	return target;
}

static void describe_ping(struct lnet *lnet, struct lnet_health *health, u64 interval,
			  struct lnet_probe_ping *ping)
{
	u64 longest = lnet_setting(lnet, transaction_timeout) * (u64)MSEC_PER_SEC;

	ping->spec = (struct lnet_ping_spec){
		.timeout_ms = interval < longest ? max(interval, LEAST_PING_TIMEOUT_MS) : 0,
		.strict_target = true,
		.probe = true,
		.brief = true,
	};
	if (health->local) {
		ping->spec.source = &lnet_health_ni(health)->iface.nid;
		ping->spec.target = test_target(lnet_health_ni(health));
	} else {
		ping->spec.target = lnet_health_peer_ni(health)->nid;
	}
	ping->done = ping_done;
	ping->context = health;
	lnet_stat_inc(lnet, LNET_STAT_RECOVERY_PINGS);
}

/* True if it is now referenced, to be pinged. */
static bool take_turn(struct lnet_recoveries *all, struct lnet_health *health, u64 now)
{
	struct lnet_recovery_limits limits = limits_of(all->lnet);
	struct lnet_recovery_facts facts = facts_of(health);
	bool was_aged_out = health->recovery.aged_out;
	enum lnet_recovery_step step;

	dequeue(all, health);
	step = lnet_recovery_next(&health->recovery, &all->rota, &facts, &limits, now);
	if (health->recovery.aged_out && !was_aged_out)
		lnet_notify(all->lnet,
			    &(struct lnet_notice){ .kind = LNET_NOTICE_PEER_NI_AGED_OUT,
						   .nid = &lnet_health_peer_ni(health)->nid,
						   .cause = "silent for recovery_limit" });
	if (step == LNET_RECOVERY_END) {
		end(all, health);
		return false;
	}
	if (step == LNET_RECOVERY_WAIT ||
	    (health->local && !lnet_ni_tryget(lnet_health_ni(health)))) {
		enqueue(all, health);
		return false;
	}
	if (!health->local)
		lnet_peer_ni_get(lnet_health_peer_ni(health));
	WRITE_ONCE(health->pinging, true);
	return true;
}

static bool begin_probe(struct lnet_probe *probe, struct lnet_probe_ping *ping)
{
	struct lnet_recoveries *all = container_of(probe, struct lnet_recoveries, probe);
	struct lnet_health *health;
	u64 now = lnet_now_ms(), interval = 0;

	spin_lock_bh(&all->lock);
	health = health_at(rb_first_cached(&all->due));
	if (health && health->recovery.next_ping <= now && take_turn(all, health, now))
		interval = health->recovery.next_ping - now;
	else
		health = NULL;
	arm(all);
	spin_unlock_bh(&all->lock);

	if (health)
		describe_ping(all->lnet, health, interval, ping);
	return health;
}

static void fall_due(struct work_struct *work)
{
	struct lnet_recoveries *all = container_of(work, struct lnet_recoveries, work.work);

	lnet_probe_ask(all->lnet, &all->probe, LNET_PROBE_RECOVERY);
}

int lnet_recoveries_create(struct lnet *lnet)
{
	struct lnet_recoveries *all = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*all));

	if (!all)
		return -ENOMEM;
	all->lnet = lnet;
	spin_lock_init(&all->lock);
	INIT_DELAYED_WORK(&all->work, fall_due);
	all->probe.begin = begin_probe;
	lnet->recoveries = all;
	return 0;
}

void lnet_recoveries_destroy(struct lnet *lnet)
{
	if (!lnet->recoveries)
		return;
	cancel_delayed_work_sync(&lnet->recoveries->work);
	WARN_ON(rb_first_cached(&lnet->recoveries->due));
	kfree(lnet->recoveries);
}
