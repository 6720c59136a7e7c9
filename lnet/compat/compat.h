/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module asks of the layer that exists for Lustre's sake. */
#ifndef LNET_COMPAT_COMPAT_H
#define LNET_COMPAT_COMPAT_H

#include <linux/types.h>

struct lnet;

/* The first, before anything asks about CPU partitions; the second, once the core can start. */
int lnet_partitions_init(void);
void lnet_partitions_exit(void);
int lnet_compat_init(void);
void lnet_compat_exit(void);

/* The first CPU partition that has CPUs of this NUMA node, or -1. */
int lnet_partition_of_node(int node);

/* @net has gained or lost an NI. Under lnet->mutex. */
void lnet_compat_net_changed(struct lnet *lnet, u32 net);

#endif
