// SPDX-License-Identifier: GPL-2.0
#include "lnet/topology/cache.h"

#include <linux/slab.h>

#include "lnet/topology/peer.h"

static struct kmem_cache *cache;

int lnet_peer_cache_init(void)
{
	cache = KMEM_CACHE(lnet_peer_ni, SLAB_HWCACHE_ALIGN);
	return cache ? 0 : -ENOMEM;
}

void lnet_peer_cache_exit(void)
{
	/* The module's own barrier may have run callbacks that dropped the last references. */
	rcu_barrier();
	kmem_cache_destroy(cache);
}

struct lnet_peer_ni *lnet_peer_ni_zalloc(const struct lnet *lnet)
{
	return lnet_alloc(lnet, GFP_NOIO, kmem_cache_zalloc, cache);
}

void lnet_peer_ni_free(struct lnet_peer_ni *pni)
{
	if (!pni)
		return;
	kfree(pni->latency);
	kmem_cache_free(cache, pni);
}

static void free_after_grace(struct rcu_head *head)
{
	lnet_peer_ni_free(container_of(head, struct lnet_peer_ni, rcu));
}

/* Not kfree_rcu(): older kernels cannot wait for that before a cache is destroyed. */
void lnet_peer_ni_free_rcu(struct lnet_peer_ni *pni)
{
	call_rcu(&pni->rcu, free_after_grace);
}
