// SPDX-License-Identifier: GPL-2.0
#include "lnet/peer/peer.h"
#include "lnet/routing/tenancy.h"

void lnet_tenancy_begin(struct lnet_pool *pool, struct lnet_share *share, struct lnet_peer_ni *pni)
{
	list_add(&share->tenant_node, &pool->tenants);
	spin_lock(&share->lock);
	share->tenant = lnet_peer_ni_get(pni);
	spin_unlock(&share->lock);
}

void lnet_tenancy_end(struct lnet_pool *pool, struct lnet_share *share)
{
	struct lnet_peer_ni *tenant = share->tenant;

	if (!tenant)
		return;
	list_del(&share->tenant_node);
	spin_lock(&share->lock);
	share->tenant = NULL;
	pool->held -= share->spare;
	share->spare = 0;
	spin_unlock(&share->lock);
	share->moved_at = lnet_now();
	pool->moved_at = share->moved_at;
	lnet_peer_ni_put(tenant);
}

void lnet_tenancies_end(struct lnet_pool *pool)
{
	while (!list_empty(&pool->tenants))
		lnet_tenancy_end(pool,
				 list_first_entry(&pool->tenants, struct lnet_share, tenant_node));
}

bool lnet_share_take_spare(struct lnet_share *share)
{
	bool taken;

	spin_lock(&share->lock);
	taken = share->spare;
	if (taken) {
		share->spare--;
		share->held++;
	}
	spin_unlock(&share->lock);
	return taken;
}

bool lnet_share_keep_spare(struct lnet_share *share)
{
	bool kept;

	spin_lock(&share->lock);
	kept = share->tenant;
	if (kept) {
		share->spare++;
		share->held--;
	}
	spin_unlock(&share->lock);
	return kept;
}
