/* SPDX-License-Identifier: GPL-2.0 */
/* Which instance serves which network namespace, and who keeps it running. */
#ifndef LNET_CORE_REGISTRY_H
#define LNET_CORE_REGISTRY_H

#include "lnet/core/instance.h"

/* Running, with only 0@lo; or an ERR_PTR(). The host's has no @private_ns. */
struct lnet *lnet_instance_start(struct net *private_ns, bool large_nids);
/* Deletes the NIs that live in @ns, or all but 0@lo for NULL. Under lnet->mutex. */
void lnet_instance_leave_namespace(struct lnet *lnet, const struct net *ns);
/* Also puts it. */
void lnet_instance_stop(struct lnet *lnet);

/* As lnet_open() on the host's instance, which it starts from the parameters if need be. */
struct lnet *lnet_open_host(struct net *ns);
/* For a caller that has it open. */
struct lnet *lnet_host(void);

int lnet_registry_init(void);
void lnet_registry_exit(void);

#endif
