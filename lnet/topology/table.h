/* SPDX-License-Identifier: GPL-2.0 */
/* The shape of peers.by_nid. rhashtable inlines its lookups only if it can see this. */
#ifndef LNET_TOPOLOGY_TABLE_H
#define LNET_TOPOLOGY_TABLE_H

#include <linux/rhashtable.h>
#include <lnet/driver.h>

#include "lnet/topology/peer.h"

static inline int lnet_peer_ni_differs(struct rhashtable_compare_arg *arg, const void *object)
{
	return !lnet_nid_equal(&((const struct lnet_peer_ni *)object)->nid, arg->key);
}

static inline u32 lnet_peer_ni_hash(const void *key, u32 length, u32 seed)
{
	return lnet_nid_hash(key, seed);
}

static const struct rhashtable_params lnet_peer_ni_table = {
	.head_offset = offsetof(struct lnet_peer_ni, hash),
	.key_offset = offsetof(struct lnet_peer_ni, nid),
	.key_len = sizeof(struct lnet_nid),
	.hashfn = lnet_peer_ni_hash,
	.obj_cmpfn = lnet_peer_ni_differs,
	.automatic_shrinking = true,
};

#endif
