// SPDX-License-Identifier: GPL-2.0
/* The calls that have taken a struct lnet_nid since Lustre 2.16. */
#include "lnet/compat/calls.h"

int LNetPut(struct lnet_nid *self, struct lnet_handle_md handle, enum lnet_ack_req ack,
	    struct lnet_processid *target, unsigned int portal, u64 match_bits, unsigned int offset,
	    u64 hdr_data)
{
	return lnet_host_put(self, handle, ack, target, portal, match_bits, offset, hdr_data);
}
EXPORT_SYMBOL(LNetPut);

int LNetGet(struct lnet_nid *self, struct lnet_handle_md handle, struct lnet_processid *target,
	    unsigned int portal, u64 match_bits, unsigned int offset, bool recovery)
{
	return lnet_host_get(self, handle, target, portal, match_bits, offset, recovery);
}
EXPORT_SYMBOL(LNetGet);

LNET_FOR_LUSTRE(int, LNetGetId, unsigned int index, struct lnet_processid *id, bool large)
{
	return lnet_host_id(index, id, large);
}

LNET_FOR_LUSTRE(bool, LNetIsPeerLocal, struct lnet_nid *nid)
{
	return lnet_host_has_nid(nid);
}

LNET_FOR_LUSTRE(int, LNetDist, struct lnet_nid *target, struct lnet_nid *source, u32 *order)
{
	return lnet_host_distance(target, source, order);
}

/* 2.16 logs the result, and later releases expect none. */
LNET_FOR_LUSTRE(int, LNetAddPeer, struct lnet_nid *nids, int count)
{
	bool added = false;

	for (int i = 0; i < count; i++)
		added |= lnet_host_add_nid(&nids[i], !added);
	return 0;
}

LNET_FOR_LUSTRE(void, LNetPrimaryNID, struct lnet_nid *nid)
{
	lnet_host_find_primary(nid);
}

LNET_FOR_LUSTRE(int, cfs_match_nid, const struct lnet_nid *nid, struct list_head *list)
{
	return lnet_nidlist_has(list, nid);
}
