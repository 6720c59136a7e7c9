// SPDX-License-Identifier: GPL-2.0
#include "lnet/topology/identity.h"

void lnet_identity_raise_doubt(struct lnet_peer_ni *pni, enum lnet_identity_state state)
{
	spin_lock_bh(&pni->identity.lock);
	pni->identity.doubt = atomic_inc_return(&pni->lnet->peers.doubts);
	WRITE_ONCE(pni->identity.failed, false);
	WRITE_ONCE(pni->identity.failed_at, 0);
	if (pni->identity.state < state)
		WRITE_ONCE(pni->identity.state, state);
	spin_unlock_bh(&pni->identity.lock);
}

/* A peer's only NID is its name: whoever has it is that peer. */
void lnet_identity_doubt(struct lnet_peer_ni *pni)
{
	if (!READ_ONCE(pni->is_self) && lnet_peer_ni_has_sibling(pni))
		lnet_identity_raise_doubt(pni, LNET_IDENTITY_DOUBTED);
}

void lnet_identity_confirm(struct lnet_peer_ni *pni, u32 doubts)
{
	struct lnet_identity *identity = &pni->identity;
	bool answered;

	spin_lock_bh(&identity->lock);
	answered = identity->state == LNET_IDENTITY_SURE || (s32)(doubts - identity->doubt) >= 0;
	if (identity->state != LNET_IDENTITY_SURE)
		WRITE_ONCE(identity->confirmed,
			   atomic64_inc_return(&pni->lnet->peers.confirmations));
	smp_wmb(); /* pairs with lnet_send_check_path() */
	WRITE_ONCE(identity->state, answered ? LNET_IDENTITY_SURE : LNET_IDENTITY_DOUBTED);
	identity->timeouts = 0;
	spin_unlock_bh(&identity->lock);
}

void lnet_identity_disown(struct lnet_peer_ni *pni)
{
	lnet_identity_raise_doubt(pni, LNET_IDENTITY_DISOWNED);
}

void lnet_identity_reclaim(struct lnet_peer_ni *pni)
{
	spin_lock_bh(&pni->identity.lock);
	if (pni->identity.state == LNET_IDENTITY_DISOWNED)
		WRITE_ONCE(pni->identity.state, LNET_IDENTITY_DOUBTED);
	spin_unlock_bh(&pni->identity.lock);
}
