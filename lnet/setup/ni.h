/* SPDX-License-Identifier: GPL-2.0 */
/* Adding and deleting local interfaces. */
#ifndef LNET_SETUP_NI_H
#define LNET_SETUP_NI_H

#include "lnet/topology/ni.h"

/* The caller holds lnet->mutex. The NI takes its own reference to the driver. */
struct lnet_ni *lnet_ni_add(struct lnet *lnet, const struct lnet_ni_spec *spec,
			    struct netlink_ext_ack *extack);
void lnet_ni_del(struct lnet_ni *ni);

#endif
