/* SPDX-License-Identifier: GPL-2.0 */
/* The net device under an NI: finding it and its address, and following its link. */
#ifndef LNET_MONITOR_DEVICE_H
#define LNET_MONITOR_DEVICE_H

#include "lnet/topology/ni.h"

/* Fills in the NID, name, index and NUMA node of @iface. */
int lnet_device_resolve(const struct lnet_ni_spec *spec, bool prefer_large,
			struct lnet_iface *iface, struct netlink_ext_ack *extack);

/* Before its driver starts, and after that has been released. */
void lnet_device_attach(struct lnet_ni *ni);
void lnet_device_detach(struct lnet_ni *ni);
/* Whether any instance has an NI in @ns, even one that is being deleted. */
bool lnet_device_attached_in(const struct net *ns);

int lnet_devices_init(void);
void lnet_devices_exit(void);

#endif
