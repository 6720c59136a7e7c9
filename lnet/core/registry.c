// SPDX-License-Identifier: GPL-2.0
#include <lnet/api.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "lnet/core/registry.h"
#include "lnet/net/device.h"

/* The place of one instance: the host's, or a namespace's own. */
struct slot {
	struct mutex lock; /* guards @lnet, and its users and configured; nests outside its mutex */
	struct lnet __rcu *lnet;
};

static struct slot host = { .lock = __MUTEX_INITIALIZER(host.lock) };
static unsigned int slot_id __read_mostly;

static struct slot *private_slot(const struct net *ns)
{
	return net_generic(ns, slot_id);
}

static struct lnet *occupant(struct slot *slot)
{
	return rcu_dereference_protected(slot->lnet, lockdep_is_held(&slot->lock));
}

/* The slot that serves @ns, locked. */
static struct slot *lock_slot_of(const struct net *ns)
{
	struct slot *slot = private_slot(ns);

	mutex_lock(&slot->lock);
	if (occupant(slot))
		return slot;
	mutex_unlock(&slot->lock);
	mutex_lock(&host.lock);
	return &host;
}

static struct lnet *slot_get(struct slot *slot)
{
	struct lnet *lnet;

	rcu_read_lock();
	lnet = rcu_dereference(slot->lnet);
	if (lnet && !kref_get_unless_zero(&lnet->kref))
		lnet = NULL;
	rcu_read_unlock();
	return lnet;
}

struct lnet *lnet_get(struct net *ns)
{
	return slot_get(private_slot(ns)) ?: slot_get(&host);
}

struct lnet *lnet_host(void)
{
	return rcu_dereference_protected(host.lnet, true);
}

static int slot_start(struct slot *slot, struct net *ns, const struct lnet_configuration *how,
		      struct netlink_ext_ack *extack)
{
	struct lnet *lnet;
	int error = 0;

	if (occupant(slot))
		return 0;
	lnet = lnet_instance_start(slot == &host ? NULL : ns, how->large_nids);
	if (IS_ERR(lnet))
		return PTR_ERR(lnet);
	if (how->from_parameters) {
		mutex_lock(&lnet->mutex);
		error = lnet_apply_parameters(lnet, ns, extack);
		mutex_unlock(&lnet->mutex);
	}
	if (error)
		lnet_instance_stop(lnet);
	else
		rcu_assign_pointer(slot->lnet, lnet);
	return error;
}

static void slot_stop(struct slot *slot)
{
	struct lnet *lnet = occupant(slot);

	if (!lnet)
		return;
	RCU_INIT_POINTER(slot->lnet, NULL);
	lnet_instance_stop(lnet);
}

int lnet_configure(struct net *ns, const struct lnet_configuration *how,
		   struct netlink_ext_ack *extack)
{
	struct slot *slot = private_slot(ns);
	int error;

	if (how->private && !rcu_access_pointer(slot->lnet) && lnet_device_watched_in(ns)) {
		NL_SET_ERR_MSG(extack, "the host's LNet has interfaces in this namespace");
		return -EBUSY;
	}
	if (how->from_parameters)
		lnet_load_parameters_drivers(ns);
	if (how->private)
		mutex_lock(&slot->lock);
	else
		slot = lock_slot_of(ns);

	error = slot_start(slot, ns, how, extack);
	if (!error) {
		occupant(slot)->configured = true;
		if (how->large_nids)
			WRITE_ONCE(occupant(slot)->large_nids, true);
	}
	mutex_unlock(&slot->lock);
	return error;
}

int lnet_unconfigure(struct net *ns, struct netlink_ext_ack *extack)
{
	struct slot *slot = lock_slot_of(ns);
	int error = 0;

	if (occupant(slot) && occupant(slot)->users) {
		NL_SET_ERR_MSG(extack, "LNet is in use, by Lustre or by lnetctl traffic");
		error = -EBUSY;
	} else {
		slot_stop(slot);
	}
	mutex_unlock(&slot->lock);
	return error;
}

struct lnet *lnet_open(struct net *ns)
{
	struct slot *slot = lock_slot_of(ns);
	struct lnet *lnet = occupant(slot);

	if (lnet)
		lnet->users++;
	mutex_unlock(&slot->lock);
	return lnet ?: ERR_PTR(-ENETDOWN);
}
EXPORT_SYMBOL(lnet_open);

struct lnet *lnet_open_host(struct net *ns)
{
	struct netlink_ext_ack extack = {};
	struct lnet *lnet;
	int error;

	if (!rcu_access_pointer(host.lnet))
		lnet_load_parameters_drivers(ns);
	mutex_lock(&host.lock);
	error = slot_start(&host, ns, &(struct lnet_configuration){ .from_parameters = true },
			   &extack);
	lnet = occupant(&host);
	if (!error)
		lnet->users++;
	mutex_unlock(&host.lock);
	if (error)
		pr_err("lnet: cannot start: %s (%d)\n", extack._msg ?: "error", error);
	return error ? ERR_PTR(error) : lnet;
}

void lnet_close(struct lnet *lnet)
{
	struct slot *slot = lnet->ns ? private_slot(lnet->ns) : &host;

	mutex_lock(&slot->lock);
	if (!WARN_ON(!lnet->users) && !--lnet->users && !lnet->configured)
		slot_stop(slot);
	mutex_unlock(&slot->lock);
}
EXPORT_SYMBOL(lnet_close);

static int __net_init namespace_init(struct net *ns)
{
	mutex_init(&private_slot(ns)->lock);
	return 0;
}

/* Before the namespace's devices and sockets go. One that LNet never entered waits for no lock. */
static void __net_exit namespace_pre_exit(struct net *ns)
{
	struct slot *slot = private_slot(ns);
	struct lnet *lnet;

	mutex_lock(&slot->lock);
	slot_stop(slot);
	mutex_unlock(&slot->lock);

	if (!lnet_device_watched_in(ns))
		return;
	mutex_lock(&host.lock);
	lnet = occupant(&host);
	if (lnet) {
		mutex_lock(&lnet->mutex);
		lnet_instance_leave_namespace(lnet, ns);
		mutex_unlock(&lnet->mutex);
	}
	mutex_unlock(&host.lock);
}

static struct pernet_operations namespace_ops = {
	.init = namespace_init,
	.pre_exit = namespace_pre_exit,
	.id = &slot_id,
	.size = sizeof(struct slot),
};

int lnet_registry_init(void)
{
	return register_pernet_subsys(&namespace_ops);
}

void lnet_registry_exit(void)
{
	unregister_pernet_subsys(&namespace_ops);
}
