// SPDX-License-Identifier: GPL-2.0
/* What Lustre tells of its servers, and asks about them. */
#include "lnet/compat/calls.h"
#include "lnet/topology/ni.h"
#include "lnet/monitor/ping.h"

static bool discovers(const struct lnet *lnet)
{
	return !lnet_setting(lnet, discovery_disabled);
}

/* Of the peer that has @pni; all zeroes if it was deleted. */
static struct lnet_discovery discovery_of(const struct lnet_peer_ni *pni, bool *locked)
{
	struct lnet_peer *peer = lnet_peer_get_of(pni);
	struct lnet_discovery discovery = {};

	*locked = peer && lnet_peer_is(peer, LNET_PEER_LOCKED);
	if (peer) {
		spin_lock(&peer->lock);
		discovery = peer->discovery;
		spin_unlock(&peer->lock);
		lnet_peer_put(peer);
	}
	return discovery;
}

/* A peer that is already known keeps its primary NID: Lustre may have connections by that name. */
static void lock_primary(struct lnet *lnet, const struct lnet_peer_ni *pni)
{
	struct lnet_peer *peer;

	mutex_lock(&lnet->peers.lock);
	peer = lnet_peer_of(pni);
	if (peer && !test_and_set_bit(LNET_PEER_LOCKED, &peer->flags))
		peer->lock_order = ++lnet->peers.locks_taken;
	mutex_unlock(&lnet->peers.lock);
}

static bool on_local_net(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_nid local;

	return lnet_local_nid(lnet, lnet_nid_net(nid), true, 0, &local);
}

static bool add_nid(struct lnet *lnet, const struct lnet_nid *nid, bool first)
{
	struct lnet_peer_ni *pni;
	bool locked;

	if (!discovers(lnet) && !on_local_net(lnet, nid))
		return false;
	pni = lnet_peer_ni_learn(lnet, nid);
	if (IS_ERR(pni))
		return false;
	if (lnet_setting(lnet, lock_prim_nid) && (first || !discovers(lnet)))
		lock_primary(lnet, pni);
	if (discovers(lnet) && !READ_ONCE(pni->is_self) && !discovery_of(pni, &locked).known)
		lnet_discover_soon(pni, false);
	lnet_peer_ni_put(pni);
	return true;
}

/* Each NID begins as a peer of its own. Discovery through any one of them makes them one. */
bool lnet_host_add_nid(const struct lnet_nid *nid, bool first)
{
	struct lnet *lnet = lnet_host_enter();
	bool added = lnet && add_nid(lnet, nid, first);

	if (lnet)
		lnet_host_leave(lnet);
	return added;
}

/* False if @pni was deleted, or is about to be. */
static bool keep_peer_of(const struct lnet_peer_ni *pni)
{
	struct lnet_peer *peer;
	bool kept;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	kept = peer && lnet_peer_keep(peer);
	rcu_read_unlock();
	return kept;
}

/* Referenced, or an ERR_PTR(). */
static struct lnet_peer_ni *learn_for_good(struct lnet *lnet, const struct lnet_nid *nid)
{
	for (;;) {
		struct lnet_peer_ni *pni = lnet_peer_ni_learn(lnet, nid);

		if (IS_ERR(pni) || keep_peer_of(pni))
			return pni;
		lnet_peer_ni_put(pni);
		cond_resched();
	}
}

static void find_primary(struct lnet *lnet, struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = learn_for_good(lnet, nid);
	bool locked;

	if (IS_ERR(pni))
		return;
	if (discovers(lnet) && !READ_ONCE(pni->is_self) && !discovery_of(pni, &locked).known) {
		if (locked)
			lnet_discover_soon(pni, false);
		else
			lnet_discover(lnet, nid, false);
	}
	lnet_peer_ni_put(pni);
	lnet_peer_primary(lnet, nid, nid);
}

void lnet_host_find_primary(struct lnet_nid *nid)
{
	struct lnet *lnet = nid ? lnet_host_enter() : NULL;

	if (!lnet)
		return;
	find_primary(lnet, nid);
	lnet_host_leave(lnet);
}

struct discovery_job {
	struct work_struct work;
	struct lnet *lnet;
	struct lnet_nid nid;
};

static void discover_work(struct work_struct *work)
{
	struct discovery_job *job = container_of(work, struct discovery_job, work);
	struct lnet_peer_ni *pni = lnet_peer_ni_learn(job->lnet, &job->nid);

	if (!IS_ERR(pni)) {
		lnet_discover_soon(pni, false);
		lnet_peer_ni_put(pni);
	}
	lnet_host_leave(job->lnet);
	kfree(job);
}

/* Does not sleep. Without memory it does nothing, and Lustre asks again. */
static void discover_later(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct discovery_job *job = kmalloc(sizeof(*job), GFP_ATOMIC | __GFP_NOWARN);

	if (!job)
		return;
	percpu_ref_get(&lnet->active);
	job->lnet = lnet;
	job->nid = *nid;
	INIT_WORK(&job->work, discover_work);
	queue_work(lnet_wq, &job->work);
}

static int discovery_verdict(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_lookup(lnet, nid);
	struct lnet_discovery discovery = {};
	bool locked;

	if (pni) {
		discovery = discovery_of(pni, &locked);
		lnet_peer_ni_put(pni);
	}
	if (discovery.known && discovery.failed != LNET_DISCOVERY_PING)
		return 1;
	/* After a failure too: Lustre passes over this server until some ping succeeds. */
	if (!discovery.running)
		discover_later(lnet, nid);
	if (discovery.failed == LNET_DISCOVERY_PING)
		return -EHOSTUNREACH;
	return discovery.running ? -EALREADY : -EAGAIN;
}

/* Lustre holds a spinlock. */
int lnet_host_has_discovered(const struct lnet_nid *nid)
{
	struct lnet *lnet;
	int verdict;

	if (lnet_nid_is_lo(nid) || lnet_host_has_nid(nid))
		return 1;
	lnet = lnet_host_enter();
	if (!lnet)
		return -ENETRESET;
	verdict = discovery_verdict(lnet, nid);
	lnet_host_leave(lnet);
	return verdict;
}

int LNetGetPeerDiscoveryStatus(void)
{
	return !READ_ONCE(lnet_host_settings.discovery_disabled);
}
EXPORT_SYMBOL(LNetGetPeerDiscoveryStatus);

void LNetDebugPeer(struct lnet_processid *id)
{
	struct lnet *lnet = lnet_host_enter();
	struct lnet_peer_ni *pni;

	if (!lnet)
		return;
	pni = lnet_peer_ni_lookup(lnet, &id->nid);
	if (pni) {
		pr_debug("LNet: %s is %s, with health %d and %d credits\n", lnet_nid_text(&id->nid),
			 READ_ONCE(pni->down) ? "down" : "up", lnet_health_value(&pni->health),
			 READ_ONCE(pni->health.condition.credits));
		lnet_peer_ni_put(pni);
	}
	lnet_host_leave(lnet);
}
EXPORT_SYMBOL(LNetDebugPeer);
