/* SPDX-License-Identifier: GPL-2.0 */
/* Which instance serves which network namespace, and who keeps it running. */
#ifndef LNET_SETUP_REGISTRY_H
#define LNET_SETUP_REGISTRY_H

#include "lnet/base/instance.h"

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

struct lnet_configuration {
	bool private;
	bool from_parameters; /* bring up `networks`, `routes` and `forwarding` */
	bool large_nids;
};

int lnet_configure(struct net *ns, const struct lnet_configuration *how,
		   struct netlink_ext_ack *extack);
int lnet_unconfigure(struct net *ns, struct netlink_ext_ack *extack);
/* The instance that serves @ns, or NULL. It may stop: take lnet->mutex and check lnet->running. */
struct lnet *lnet_get(struct net *ns);

/* Nets, routes and forwarding from the module's parameters. The caller holds lnet->mutex. */
int lnet_apply_parameters(struct lnet *lnet, struct net *ns, struct netlink_ext_ack *extack);
/* Before that, with no lock held: a driver's start-up can wait for a dying namespace. */
void lnet_load_parameters_drivers(struct net *ns);
/* The config_on_load parameter. */
extern bool lnet_config_on_load;
/* Acts on a change of settings. The caller holds lnet->mutex. */
void lnet_settings_changed(struct lnet *lnet, bool tell_peers);

#endif
