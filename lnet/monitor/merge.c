// SPDX-License-Identifier: GPL-2.0
/* Bringing a peer into line with what it says of itself. */
#include <lnet/logic/identity.h>

#include "lnet/monitor/discovery.h"
#include "lnet/monitor/gateway.h"
#include "lnet/monitor/health.h"
#include "lnet/monitor/identity.h"
#include "lnet/topology/members.h"

/* On average: all peers together may claim this many for each of max_peers. */
#define NIDS_PER_PEER 4
/* The most pings that one description can cause. */
#define DISPUTES_MAX 4

/* Referenced NIDs that are to be asked about what a description says. */
struct disputes {
	unsigned int count;
	struct lnet_peer_ni *pni[DISPUTES_MAX];
};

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

/* Whether @info, which lists @pni, is about the peer that has @pni. */
static enum lnet_likeness_verdict compare(const struct lnet_ping_info *info,
					  const struct lnet_peer_ni *pni)
{
	const struct lnet_peer_ni *first = lnet_peer_ni_find(pni->lnet, &info->entries[0].nid);
	const struct lnet_peer *peer = lnet_peer_of(pni);
	const struct lnet_peer_ni *primary = lnet_peer_nis(peer)->ni[0];
	const struct lnet_ping_entry *listed = entry_for(info, &primary->nid);

	return lnet_likeness_judge(&(struct lnet_likeness){
		.same_incarnation = info->capabilities && READ_ONCE(peer->capabilities) &&
				    info->incarnation == READ_ONCE(peer->incarnation),
		.lists_primary = listed,
		.primary_up = listed && listed->up,
		.begins_with_member = first && lnet_peer_of(first) == peer,
		.disowned = lnet_peer_ni_is_disowned(pni),
		.primary_unreachable =
			READ_ONCE(primary->down) || READ_ONCE(primary->is_self) ||
			(pni->awaits_primary && READ_ONCE(primary->identity.failed_at)),
		.primary_answered = pni->awaits_primary && lnet_identity_is_sure(primary),
	});
}

static enum lnet_claim_verdict judge_claim(const struct lnet_peer_ni *speaker,
					   const struct lnet_ping_entry *entry,
					   const struct lnet_peer_ni *pni)
{
	const struct lnet_peer *owner = pni ? lnet_peer_of(pni) : NULL;
	struct lnet *lnet = speaker->lnet;
	struct lnet_claim claim = {
		.up = entry->up,
		.trusted = speaker->is_self || !lnet_setting(lnet, verify_peers),
	};

	rcu_read_lock();
	claim.ours = !speaker->is_self && lnet_ni_find(lnet, &entry->nid);
	rcu_read_unlock();
	if (owner && owner != lnet_peer_of(speaker)) {
		claim.owner_configured = lnet_peer_is(owner, LNET_PEER_CONFIGURED);
		claim.owner_described = READ_ONCE(owner->discovery.known);
		claim.mutual = speaker->claimant == owner->id;
	}
	return lnet_claim_judge(&claim);
}

/* Those that have been heard are the likeliest to answer. */
static void dispute(struct lnet_peer_ni *pni, const struct lnet_peer *claimant,
		    struct disputes *disputes)
{
	pni->claimant = claimant->id;
	if (disputes->count == DISPUTES_MAX) {
		if (!READ_ONCE(pni->health.last_heard))
			return;
		lnet_peer_ni_put(disputes->pni[--disputes->count]);
	}
	disputes->pni[disputes->count++] = lnet_peer_ni_get(pni);
}

static bool may_claim(const struct lnet_peer_ni *speaker, const struct lnet_ping_entry *entry,
		      struct disputes *disputes)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_find(speaker->lnet, &entry->nid);

	switch (judge_claim(speaker, entry, pni)) {
	case LNET_CLAIM_GRANT:
		return pni || has_room_for_nid(speaker->lnet);
	case LNET_CLAIM_ASK:
		dispute(pni, lnet_peer_of(speaker), disputes);
		fallthrough;
	case LNET_CLAIM_REFUSE:
		lnet_stat_inc(speaker->lnet, LNET_STAT_CLAIMS_REFUSED);
		fallthrough;
	default:
		return false;
	}
}

/* Of the speaker's peer and those that it is about to absorb, the first to be locked; or NULL. */
static struct lnet_peer *oldest_lock(const struct lnet_peer_ni *speaker,
				     const struct lnet_ping_info *info)
{
	struct lnet_peer *peer = lnet_peer_of(speaker);
	struct lnet_peer *oldest = lnet_peer_is(peer, LNET_PEER_LOCKED) ? peer : NULL;

	for (unsigned int i = 0; i < info->count; i++) {
		const struct lnet_peer_ni *pni =
			lnet_peer_ni_find(peer->lnet, &info->entries[i].nid);
		struct lnet_peer *other = pni ? lnet_peer_of(pni) : NULL;

		if (other && lnet_peer_is(other, LNET_PEER_LOCKED) &&
		    (!oldest || other->lock_order < oldest->lock_order) &&
		    judge_claim(speaker, &info->entries[i], pni) == LNET_CLAIM_GRANT &&
		    compare(info, pni) == LNET_SAME_NODE)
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

static int adopt_nids(struct lnet_peer_ni *speaker, const struct lnet_ping_info *info,
		      struct disputes *disputes)
{
	struct lnet_peer *peer = lnet_peer_of(speaker), *locked = oldest_lock(speaker, info);
	struct lnet_peer_ni *primary = lnet_peer_nis(peer)->ni[0];
	/* A consumer goes on sending to the NID that it knows the peer by. */
	const bool named = !locked && READ_ONCE(peer->last_used) &&
			   READ_ONCE(peer->discovery.known);
	unsigned int room = info->count + count_gateway_nis(peer) + (locked || named);
	struct lnet_peer_nis *nis;
	int error = 0;

	if (room > LNET_PING_NIDS_MAX)
		return -E2BIG;
	nis = lnet_peer_nis_alloc(peer->lnet, room);
	if (named)
		lnet_peer_nis_add(nis, primary);
	if (locked) {
		lnet_peer_nis_add(nis, lnet_peer_nis(locked)->ni[0]);
		nis->primary_joined = locked != peer || lnet_peer_nis(peer)->primary_joined;
	}
	for (unsigned int i = 0; !error && i < info->count; i++)
		if (may_claim(speaker, &info->entries[i], disputes))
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
	struct lnet_peer_nis *nis = lnet_peer_nis_alloc(peer->lnet, lnet_peer_nis(peer)->count);

	lnet_peer_nis_add(nis, lnet_peer_nis(peer)->ni[0]);
	keep_gateway_nis(peer, nis);
	clear_bit(LNET_PEER_MULTI_RAIL, &peer->flags);
	lnet_peer_reshape(peer, nis, "its discovery is off");
}

static int update_members(struct lnet_peer_ni *speaker, const struct lnet_ping_info *info,
			  struct disputes *disputes)
{
	const u32 both = LNET_PING_MULTI_RAIL | LNET_PING_DISCOVERY;
	struct lnet_peer *peer = lnet_peer_of(speaker);

	if (lnet_peer_is(peer, LNET_PEER_CONFIGURED) ||
	    lnet_setting(peer->lnet, discovery_disabled))
		return 0;
	if ((info->features & both) == both)
		return adopt_nids(speaker, info, disputes);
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

/* A NID that is kept although the peer does not list it cannot work. */
static void update_statuses(const struct lnet_peer_ni *speaker, const struct lnet_ping_info *info)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(lnet_peer_of(speaker));
	bool has_primary = entry_for(info, &nis->primary);

	for (unsigned int i = 0; i < nis->count; i++) {
		const struct lnet_ping_entry *entry = entry_for(info, &nis->ni[i]->nid);

		if (entry && entry->up)
			lnet_identity_reclaim(nis->ni[i]);
		else if (!entry && has_primary && !nis->ni[i]->routes)
			lnet_identity_disown(nis->ni[i]);
		else if (nis->ni[i] != speaker && lnet_identity_is_sure(nis->ni[i]))
			lnet_identity_doubt(nis->ni[i]);
		update_status(nis->ni[i], entry && entry->up);
	}
}

/* Another node has @pni now. False if it must stay in its peer's list all the same. */
static bool leave_peer(struct lnet_peer_ni *pni)
{
	if (!lnet_peer_is(lnet_peer_of(pni), LNET_PEER_CONFIGURED)) {
		struct lnet_peer_nis *nis = lnet_peer_nis_alloc(pni->lnet, 1);

		lnet_peer_nis_add(nis, pni);
		if (!IS_ERR(lnet_peer_create(pni->lnet, nis, 0, "an address has moved to it")))
			return true;
	}
	lnet_identity_disown(pni);
	update_status(pni, false);
	return false;
}

/* -EREMCHG unless @info is about the peer that has @speaker on return. */
static int place_speaker(struct lnet_peer_ni *speaker, const struct lnet_ping_info *info,
			 struct disputes *disputes)
{
	struct lnet_peer_ni *primary = lnet_peer_nis(lnet_peer_of(speaker))->ni[0];
	enum lnet_likeness_verdict verdict = compare(info, speaker);

	if (verdict == LNET_ASK_PRIMARY && !speaker->awaits_primary) {
		lnet_identity_doubt(speaker);
		lnet_identity_doubt(primary);
		disputes->pni[disputes->count++] = lnet_peer_ni_get(primary);
	}
	WRITE_ONCE(speaker->awaits_primary, verdict == LNET_ASK_PRIMARY);
	return verdict == LNET_SAME_NODE || (verdict == LNET_OTHER_NODE && leave_peer(speaker)) ?
		       0 :
		       -EREMCHG;
}

/* True in *@restarted if the peer has forgotten us. */
static int absorb_locked(struct lnet_peer_ni *speaker, const struct lnet_description *description,
			 struct disputes *disputes, bool *restarted)
{
	const struct lnet_ping_info *info = description->info;
	struct lnet_peer *peer = lnet_peer_of(speaker);
	int error;

	if (!peer)
		return -ESTALE;
	if (!entry_for(info, &speaker->nid))
		return -EPROTO;
	error = place_speaker(speaker, info, disputes) ?: update_members(speaker, info, disputes);
	if (error)
		return error;

	peer = lnet_peer_of(speaker);
	if (!peer)
		return -ESTALE;
	assign_bit(LNET_PEER_ROUTER, &peer->flags, !(info->features & LNET_PING_NOT_ROUTER));
	assign_bit(LNET_PEER_NO_DISCOVERY, &peer->flags, !(info->features & LNET_PING_DISCOVERY));
	update_statuses(speaker, info);
	*restarted = lnet_discovery_learnt(peer, info, &description->local);
	return 0;
}

int lnet_peer_absorb(struct lnet_peer_ni *pni, const struct lnet_description *description)
{
	struct lnet *lnet = pni->lnet;
	struct disputes disputes = {};
	bool restarted = false;
	int error;

	mutex_lock(&lnet->peers.lock);
	error = absorb_locked(pni, description, &disputes, &restarted);
	if (!error && lnet_nid_equal(&description->remote, &pni->nid))
		lnet_identity_confirm(pni, description->doubts);
	mutex_unlock(&lnet->peers.lock);

	if (!error)
		lnet_gateway_described(pni, description->info);
	if (restarted)
		lnet_discovery_push_if_due(pni);
	while (disputes.count) {
		struct lnet_peer_ni *disputed = disputes.pni[--disputes.count];

		lnet_identity_check(disputed, NULL);
		lnet_peer_ni_put(disputed);
	}
	return error;
}
