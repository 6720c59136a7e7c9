// SPDX-License-Identifier: GPL-2.0
/* Lustre 2.17, and its development branch. */
#include <linux/module.h>

#include "lnet/compat/calls.h"

MODULE_INFO(lustre, "2.17");

LNET_FOR_LUSTRE(int, LNetPeerDiscovered, struct lnet_nid *nid)
{
	return lnet_host_has_discovered(nid);
}

LNET_FOR_LUSTRE(int, cfs_parse_nidlist, char *text, int length, struct list_head *list)
{
	return lnet_nidlist_parse(text, length, list);
}
