// SPDX-License-Identifier: GPL-2.0
/* Lustre 2.16. */
#include <linux/module.h>

#include "lnet/compat/calls.h"

MODULE_INFO(lustre, "2.16");

LNET_FOR_LUSTRE(bool, LNetPeerDiscovered, struct lnet_nid *nid)
{
	return lnet_host_has_discovered(nid) > 0;
}

LNET_FOR_LUSTRE(int, cfs_parse_nidlist, char *text, struct list_head *list)
{
	return lnet_nidlist_parse(text, INT_MAX, list);
}
