// SPDX-License-Identifier: GPL-2.0
#include "lnet/monitor/claims.h"
#include "lnet/monitor/identity.h"
#include "lnet/topology/ni.h"

static bool verdict(struct lnet *lnet, bool holds)
{
	if (!holds)
		lnet_stat_inc(lnet, LNET_STAT_CLAIMS_REFUSED);
	return holds;
}

/* Under RCU. The peer that has @nid, if it is configured and such peers are to be protected. */
static const struct lnet_peer *protected_owner(struct lnet *lnet, const struct lnet_nid *nid)
{
	const struct lnet_peer_ni *pni = lnet_peer_ni_find(lnet, nid);
	const struct lnet_peer *peer = pni ? lnet_peer_of(pni) : NULL;

	if (!peer || !lnet_peer_is(peer, LNET_PEER_CONFIGURED) || !lnet_setting(lnet, verify_peers))
		return NULL;
	return peer;
}

static bool has_address(const struct lnet_peer *peer, const struct lnet_nid *address)
{
	const struct lnet_peer_nis *nis = lnet_peer_nis(peer);

	for (unsigned int i = 0; i < nis->count; i++)
		if (lnet_nid_same_address(&nis->ni[i]->nid, address))
			return true;
	return false;
}

/* A node behind NAT has never been at its own address, and so is believed from any. */
bool lnet_neighbour_may_claim(const struct lnet_iface *iface, const struct lnet_nid *address,
			      const struct lnet_nid *nid)
{
	struct lnet *lnet = lnet_ni_of(iface)->lnet;
	const struct lnet_peer *owner = NULL;
	const struct lnet_peer_ni *pni;
	bool holds;

	rcu_read_lock();
	pni = lnet_peer_ni_find(lnet, nid);
	if (pni && lnet_setting(lnet, verify_peers))
		owner = READ_ONCE(pni->has_own_address) ? lnet_peer_of(pni) :
							  protected_owner(lnet, nid);
	holds = lnet_ni_find(lnet, nid) ? lnet_nid_same_address(nid, address) :
					  !owner || has_address(owner, address);
	rcu_read_unlock();
	return verdict(lnet, holds);
}
EXPORT_SYMBOL(lnet_neighbour_may_claim);

void lnet_neighbour_met(const struct lnet_iface *iface, const struct lnet_nid *nid)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_learn(lnet_ni_of(iface)->lnet, nid);

	if (IS_ERR(pni))
		return;
	WRITE_ONCE(pni->has_own_address, true);
	lnet_peer_ni_put(pni);
}
EXPORT_SYMBOL(lnet_neighbour_met);

bool lnet_claim_of_source_holds(const struct lnet_peer_ni *hop, const struct lnet_nid *source)
{
	const struct lnet_peer *neighbour, *owner = NULL;
	bool holds;

	rcu_read_lock();
	neighbour = lnet_peer_of(hop);
	if (!neighbour || !lnet_peer_is(neighbour, LNET_PEER_GATEWAY))
		owner = protected_owner(hop->lnet, source);
	/* From a remote net it may have come by an asymmetrical route, which sites do use. */
	holds = !owner || owner == neighbour ||
		!lnet_ni_first_on_net(hop->lnet, lnet_nid_net(source));
	rcu_read_unlock();
	return verdict(hop->lnet, holds);
}

/* What cannot be believed from a third party is asked of the node itself. */
bool lnet_claim_of_description_holds(struct lnet_peer_ni *source, const struct lnet_nid *via)
{
	const struct lnet_peer *neighbour, *owner;
	struct lnet *lnet = source->lnet;
	const struct lnet_peer_ni *hop;
	bool holds;

	rcu_read_lock();
	hop = lnet_peer_ni_find(lnet, via);
	neighbour = hop ? lnet_peer_of(hop) : NULL;
	owner = lnet_peer_of(source);
	holds = !owner || owner == neighbour || !lnet_setting(lnet, verify_peers) ||
		(neighbour && lnet_peer_is(neighbour, LNET_PEER_GATEWAY)) ||
		!(lnet_peer_is(owner, LNET_PEER_CONFIGURED) || READ_ONCE(owner->discovery.known) ||
		  READ_ONCE(source->has_own_address));
	rcu_read_unlock();
	if (!holds)
		lnet_identity_check(source, NULL);
	return verdict(lnet, holds);
}

bool lnet_claim_of_push_holds(struct lnet_peer_ni *source, u32 pid, const struct lnet_nid *via,
			      bool looped)
{
	/* Neither another node nor a user's process speaks for a kernel. */
	if (READ_ONCE(source->is_self) || pid & LNET_PID_USER_FLAG)
		return verdict(source->lnet, looped);
	return lnet_claim_of_description_holds(source, via);
}
