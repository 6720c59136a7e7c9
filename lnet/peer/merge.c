// SPDX-License-Identifier: GPL-2.0
/* Bringing a peer into line with what it says of itself. */
#include "lnet/peer/discovery.h"
#include "lnet/peer/members.h"
#include "lnet/routing/routing.h"

/* On average: all peers together may claim this many for each of max_peers. */
#define NIDS_PER_PEER 4

static const struct lnet_ping_entry *entry_for(const struct lnet_ping_info *info,
					       const struct lnet_nid *nid)
{
	for (unsigned int i = 0; i < info->count; i++)
		if (lnet_nid_equal(&info->entries[i].nid, nid))
			return &info->entries[i];
	return NULL;
}

static bool has_room_for_nid(struct lnet *lnet)
{
	u64 limit = (u64)lnet_setting(lnet, max_peers) * NIDS_PER_PEER;

	if (atomic_read(&lnet->peers.by_nid.nelems) < limit)
		return true;
	lnet_stat_inc(lnet, LNET_STAT_NID_REFUSALS);
	return false;
}

/* A peer gets neither a configured peer's NIDs nor ours by claiming them. */
static bool may_claim(const struct lnet_peer_ni *speaker, const struct lnet_nid *nid)
{
	struct lnet *lnet = speaker->lnet;
	const struct lnet_peer_ni *pni = lnet_peer_ni_find(lnet, nid);
	const struct lnet_peer *owner = pni ? lnet_peer_of(pni) : NULL;
	bool ours;

	rcu_read_lock();
	ours = lnet_ni_find(lnet, nid);
	rcu_read_unlock();
	if ((ours && !speaker->is_self) || (owner && lnet_peer_is(owner, LNET_PEER_CONFIGURED))) {
		lnet_stat_inc(lnet, LNET_STAT_CLAIMS_REFUSED);
		return false;
	}
	return pni || has_room_for_nid(lnet);
}

/* Of @peer and those that it is about to absorb, the one that was locked first; or NULL. */
static struct lnet_peer *oldest_lock(struct lnet_peer *peer, const struct lnet_ping_info *info)
{
	struct lnet_peer *oldest = lnet_peer_is(peer, LNET_PEER_LOCKED) ? peer : NULL;

	for (unsigned int i = 0; i < info->count; i++) {
		const struct lnet_peer_ni *pni =
			lnet_peer_ni_find(peer->lnet, &info->entries[i].nid);
		struct lnet_peer *other = pni ? lnet_peer_of(pni) : NULL;

		if (other && lnet_peer_is(other, LNET_PEER_LOCKED) &&
		    !lnet_peer_is(other, LNET_PEER_CONFIGURED) &&
		    (!oldest || other->lock_order < oldest->lock_order))
			oldest = other;
	}
	return oldest;
}

static unsigned int count_gateway_nis(const struct lnet_peer *peer)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);
	unsigned int count = 0;

	for (unsigned int i = 0; i < nis->count; i++)
		count += !!nis->ni[i]->routes;
	return count;
}

static void keep_gateway_nis(const struct lnet_peer *peer, struct lnet_peer_nis *nis)
{
	const struct lnet_peer_nis *old = lnet_peer_nis(peer);

	for (unsigned int i = 0; i < old->count; i++)
		if (old->ni[i]->routes)
			lnet_peer_nis_add(nis, old->ni[i]);
}

static int adopt_nids(struct lnet_peer_ni *speaker, const struct lnet_ping_info *info)
{
	struct lnet_peer *peer = lnet_peer_of(speaker), *locked = oldest_lock(peer, info);
	unsigned int room = info->count + count_gateway_nis(peer) + !!locked;
	struct lnet_peer_nis *nis;
	int error = 0;

	if (room > LNET_PING_NIDS_MAX)
		return -E2BIG;
	nis = lnet_peer_nis_alloc(room);
	if (locked)
		lnet_peer_nis_add(nis, lnet_peer_nis(locked)->ni[0]);
	for (unsigned int i = 0; !error && i < info->count; i++)
		if (may_claim(speaker, &info->entries[i].nid))
			error = lnet_peer_nis_add_nid(peer->lnet, nis, &info->entries[i].nid);
	keep_gateway_nis(peer, nis);
	if (error || !nis->count) {
		lnet_peer_nis_abandon(nis);
		return error;
	}

	if (locked) {
		peer->lock_order = locked->lock_order;
		set_bit(LNET_PEER_LOCKED, &peer->flags);
	}
	set_bit(LNET_PEER_MULTI_RAIL, &peer->flags);
	lnet_peer_reshape(peer, nis, "discovery");
	return 0;
}

static void shrink_to_primary(struct lnet_peer *peer)
{
	struct lnet_peer_nis *nis = lnet_peer_nis_alloc(lnet_peer_nis(peer)->count);

	lnet_peer_nis_add(nis, lnet_peer_nis(peer)->ni[0]);
	keep_gateway_nis(peer, nis);
	clear_bit(LNET_PEER_MULTI_RAIL, &peer->flags);
	lnet_peer_reshape(peer, nis, "its discovery is off");
}

static int update_members(struct lnet_peer_ni *speaker, const struct lnet_ping_info *info)
{
	const u32 both = LNET_PING_MULTI_RAIL | LNET_PING_DISCOVERY;
	struct lnet_peer *peer = lnet_peer_of(speaker);

	if (lnet_peer_is(peer, LNET_PEER_CONFIGURED) ||
	    lnet_setting(peer->lnet, discovery_disabled))
		return 0;
	if ((info->features & both) == both)
		return adopt_nids(speaker, info);
	if (lnet_peer_is(peer, LNET_PEER_MULTI_RAIL))
		shrink_to_primary(peer);
	return 0;
}

static void update_status(struct lnet_peer_ni *pni, bool up)
{
	struct lnet *lnet = pni->lnet;
	bool was_up = !READ_ONCE(pni->down);

	WRITE_ONCE(pni->down, !up);
	if (was_up && !up)
		lnet_health_lower(lnet, &pni->health, "its peer says it is down");
	else if (up && !READ_ONCE(pni->health.last_heard))
		lnet_health_set(lnet, &pni->health, LNET_HEALTH_MAX, "its peer says it is up");
	else if (up && !was_up)
		lnet_recovery_urge(lnet, &pni->health);
}

static int absorb_locked(struct lnet_peer_ni *speaker, const struct lnet_ping_info *info,
			 const struct lnet_nid *local)
{
	struct lnet_peer *peer = lnet_peer_of(speaker);
	const struct lnet_peer_nis *nis;
	int error;

	if (!peer)
		return -ESTALE;
	if (!entry_for(info, &speaker->nid))
		return -EPROTO;
	error = update_members(speaker, info);
	if (error)
		return error;

	assign_bit(LNET_PEER_ROUTER, &peer->flags, !(info->features & LNET_PING_NOT_ROUTER));
	assign_bit(LNET_PEER_NO_DISCOVERY, &peer->flags, !(info->features & LNET_PING_DISCOVERY));

	/* A NID that is kept although the peer does not list it cannot work. */
	nis = lnet_peer_nis(peer);
	for (unsigned int i = 0; i < nis->count; i++) {
		const struct lnet_ping_entry *entry = entry_for(info, &nis->ni[i]->nid);

		update_status(nis->ni[i], entry && entry->up);
	}
	lnet_discovery_learnt(peer, info, local);
	return 0;
}

int lnet_peer_absorb_info(struct lnet_peer_ni *pni, const struct lnet_ping_info *info,
			  const struct lnet_nid *local)
{
	struct lnet *lnet = pni->lnet;
	int error;

	mutex_lock(&lnet->peers.lock);
	error = absorb_locked(pni, info, local);
	mutex_unlock(&lnet->peers.lock);
	if (!error)
		lnet_routing_peer_info(pni, info);
	return error;
}
