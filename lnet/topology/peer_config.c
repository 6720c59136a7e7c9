// SPDX-License-Identifier: GPL-2.0
/* Peers as an administrator, or a route, asks for them. */
#include "lnet/topology/members.h"
#include "lnet/topology/route.h"

#define refuse(extack, error, why)           \
	({                                   \
		NL_SET_ERR_MSG(extack, why); \
		(error);                     \
	})

static struct lnet_peer *owner_of(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_find(lnet, nid);

	return pni ? lnet_peer_of(pni) : NULL;
}

static bool is_primary(const struct lnet_peer *peer, const struct lnet_nid *nid)
{
	return lnet_nid_equal(&lnet_peer_nis(peer)->primary, nid);
}

/* @peer is the one that is to have it, if that exists yet. */
static int check_available(struct lnet *lnet, const struct lnet_peer *peer,
			   const struct lnet_nid *nid, struct netlink_ext_ack *extack)
{
	const struct lnet_peer *owner = owner_of(lnet, nid);

	if (!lnet_nid_is_valid(nid) || lnet_nid_is_lo(nid))
		return refuse(extack, -EINVAL, "a peer cannot have this NID");
	if (!owner || owner == peer)
		return 0;
	if (lnet_peer_is(owner, LNET_PEER_CONFIGURED))
		return refuse(extack, -EEXIST, "a NID belongs to another configured peer");
	if (lnet_peer_is(owner, LNET_PEER_LOCKED) && is_primary(owner, nid))
		return refuse(extack, -EEXIST, "a NID is another peer's locked primary");
	return 0;
}

static bool repeats_a_net(const struct lnet_peer_nis *nis)
{
	for (unsigned int i = 0; i < nis->count; i++)
		for (unsigned int j = 0; j < i; j++)
			if (lnet_nid_net(&nis->ni[i]->nid) == lnet_nid_net(&nis->ni[j]->nid))
				return true;
	return false;
}

static int check_addition(struct lnet *lnet, const struct lnet_peer *peer,
			  const struct lnet_peer_spec *spec, struct netlink_ext_ack *extack)
{
	int error = check_available(lnet, peer, &spec->primary, extack);

	for (unsigned int i = 0; !error && i < spec->count; i++)
		error = check_available(lnet, peer, &spec->nids[i], extack);
	if (!error && peer && lnet_peer_is(peer, LNET_PEER_CONFIGURED) &&
	    lnet_peer_is(peer, LNET_PEER_MULTI_RAIL) == spec->non_multi_rail)
		return refuse(extack, -EPERM,
			      "the peer is configured with the other Multi-Rail setting");
	return error;
}

/* What was learnt gives way to what is configured, but a route keeps its gateway. */
static int list_members(struct lnet *lnet, const struct lnet_peer *peer,
			const struct lnet_peer_spec *spec, struct lnet_peer_nis *nis,
			unsigned int room, struct netlink_ext_ack *extack)
{
	const struct lnet_peer_nis *old = peer ? lnet_peer_nis(peer) : NULL;
	int error = lnet_peer_nis_add_nid(lnet, nis, &spec->primary);

	for (unsigned int i = 0; !error && old && i < old->count; i++)
		if (lnet_peer_is(peer, LNET_PEER_CONFIGURED) || old->ni[i]->routes)
			lnet_peer_nis_add(nis, old->ni[i]);

	for (unsigned int i = 0; !error && i < spec->count; i++) {
		if (nis->count == room &&
		    !lnet_peer_nis_has(nis, lnet_peer_ni_find(lnet, &spec->nids[i])))
			return refuse(extack, -E2BIG, "a peer has at most 1000 NIDs");
		error = lnet_peer_nis_add_nid(lnet, nis, &spec->nids[i]);
	}
	if (!error && spec->non_multi_rail && !spec->learnt && repeats_a_net(nis))
		return refuse(extack, -ENOTUNIQ,
			      "a peer that is not Multi-Rail has one NID on a net");
	return error;
}

static bool any_is_known(struct lnet *lnet, const struct lnet_peer_spec *spec)
{
	for (unsigned int i = 0; i < spec->count; i++)
		if (owner_of(lnet, &spec->nids[i]))
			return true;
	return owner_of(lnet, &spec->primary);
}

static int peer_add(struct lnet *lnet, const struct lnet_peer_spec *spec,
		    struct netlink_ext_ack *extack)
{
	struct lnet_peer *peer = owner_of(lnet, &spec->primary);
	struct lnet_peer_nis *nis;
	unsigned int room;
	int error;

	/* What the node knows now is newer than what it once learnt. */
	if (spec->learnt && any_is_known(lnet, spec))
		return 0;
	if (peer && !is_primary(peer, &spec->primary))
		peer = NULL;
	error = check_addition(lnet, peer, spec, extack);
	if (error)
		return error;

	room = min(spec->count + (peer ? lnet_peer_nis(peer)->count : 1), (u32)LNET_PING_NIDS_MAX);
	nis = lnet_peer_nis_alloc(lnet, room);
	error = list_members(lnet, peer, spec, nis, room, extack);
	if (error) {
		lnet_peer_nis_abandon(nis);
		return error;
	}

	if (peer)
		lnet_peer_reshape(peer, nis, "configured");
	else
		peer = lnet_peer_create(lnet, nis, 0, "configured");
	if (peer == ERR_PTR(-ENOSPC))
		return refuse(extack, -ENOSPC, "this node has as many peers as max_peers allows");
	if (IS_ERR(peer))
		return PTR_ERR(peer);

	assign_bit(LNET_PEER_CONFIGURED, &peer->flags, !spec->learnt);
	assign_bit(LNET_PEER_MULTI_RAIL, &peer->flags, !spec->non_multi_rail);
	if (spec->lock_primary && !test_and_set_bit(LNET_PEER_LOCKED, &peer->flags))
		peer->lock_order = ++lnet->peers.locks_taken;
	if (lnet_peer_is(peer, LNET_PEER_GATEWAY))
		lnet_gateways_changed(lnet);
	return 0;
}

int lnet_peer_add(struct lnet *lnet, const struct lnet_peer_spec *spec,
		  struct netlink_ext_ack *extack)
{
	int error;

	lockdep_assert_held(&lnet->mutex);
	mutex_lock(&lnet->peers.lock);
	error = peer_add(lnet, spec, extack);
	mutex_unlock(&lnet->peers.lock);
	return error;
}

static bool spec_names(const struct lnet_peer_spec *spec, const struct lnet_nid *nid)
{
	for (unsigned int i = 0; i < spec->count; i++)
		if (lnet_nid_equal(&spec->nids[i], nid))
			return true;
	return false;
}

static int peer_del(struct lnet *lnet, const struct lnet_peer_spec *spec,
		    struct netlink_ext_ack *extack)
{
	struct lnet_peer *peer = owner_of(lnet, &spec->primary);
	bool whole = !spec->count || spec_names(spec, &spec->primary);
	const struct lnet_peer_nis *old;
	struct lnet_peer_nis *rest;

	if (!peer)
		return refuse(extack, -ENOENT, "there is no such peer");
	if (!is_primary(peer, &spec->primary))
		return refuse(extack, -ENODEV, "this is not the peer's primary NID");
	for (unsigned int i = 0; i < spec->count; i++)
		if (owner_of(lnet, &spec->nids[i]) != peer)
			return refuse(extack, -ENOENT, "a NID is not this peer's");

	old = lnet_peer_nis(peer);
	for (unsigned int i = 0; i < old->count; i++)
		if (old->ni[i]->routes && (whole || spec_names(spec, &old->ni[i]->nid)))
			return refuse(extack, -EBUSY, "it is a gateway: delete its routes first");

	if (whole && (spec->force || !lnet_peer_is(peer, LNET_PEER_LOCKED))) {
		lnet_peer_delete(peer, "deleted by the administrator");
		return 0;
	}
	rest = lnet_peer_nis_alloc(lnet, old->count);
	for (unsigned int i = 0; i < old->count; i++)
		if (!i || (!whole && !spec_names(spec, &old->ni[i]->nid)))
			lnet_peer_nis_add(rest, old->ni[i]);
	lnet_peer_reshape(peer, rest, "NIDs deleted by the administrator");
	return 0;
}

int lnet_peer_del(struct lnet *lnet, const struct lnet_peer_spec *spec,
		  struct netlink_ext_ack *extack)
{
	int error;

	lockdep_assert_held(&lnet->mutex);
	mutex_lock(&lnet->peers.lock);
	error = peer_del(lnet, spec, extack);
	mutex_unlock(&lnet->peers.lock);
	return error;
}

struct lnet_peer_ni *lnet_gateway_claim(struct lnet *lnet, const struct lnet_nid *nid)
{
	for (;;) {
		struct lnet_peer_ni *pni = lnet_peer_ni_learn(lnet, nid);
		struct lnet_peer *peer;

		if (IS_ERR(pni))
			return pni;
		mutex_lock(&lnet->peers.lock);
		peer = lnet_peer_of(pni);
		if (peer) {
			pni->routes++;
			set_bit(LNET_PEER_GATEWAY, &peer->flags);
		}
		mutex_unlock(&lnet->peers.lock);
		if (peer)
			return pni;
		lnet_peer_ni_put(pni);
	}
}

void lnet_gateway_release(struct lnet_peer_ni *pni)
{
	struct lnet *lnet = pni->lnet;
	struct lnet_peer *peer;

	mutex_lock(&lnet->peers.lock);
	pni->routes--;
	peer = lnet_peer_of(pni);
	assign_bit(LNET_PEER_GATEWAY, &peer->flags,
		   lnet_peer_nis_name_gateway(lnet_peer_nis(peer)));
	mutex_unlock(&lnet->peers.lock);
	lnet_peer_ni_put(pni);
}
