// SPDX-License-Identifier: GPL-2.0
#include <lnet/api.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "lnet/setup/registry.h"
#include "lnet/monitor/device.h"

/* The home of one instance: the host's, or a namespace's own. */
struct home {
	struct mutex lock; /* guards @lnet, and its users and configured; nests outside its mutex */
	struct lnet __rcu *lnet;
};

static struct home host = { .lock = __MUTEX_INITIALIZER(host.lock) };
static unsigned int home_id __read_mostly;

static struct home *private_home(const struct net *ns)
{
	return net_generic(ns, home_id);
}

static struct lnet *occupant(struct home *home)
{
	return rcu_dereference_protected(home->lnet, lockdep_is_held(&home->lock));
}

/* The home that serves @ns, locked. */
static struct home *lock_home_of(const struct net *ns)
{
	struct home *home = private_home(ns);

	mutex_lock(&home->lock);
	if (occupant(home))
		return home;
	mutex_unlock(&home->lock);
	mutex_lock(&host.lock);
	return &host;
}

static struct lnet *home_get(struct home *home)
{
	struct lnet *lnet;

	rcu_read_lock();
	lnet = rcu_dereference(home->lnet);
	if (lnet && !kref_get_unless_zero(&lnet->kref))
		lnet = NULL;
	rcu_read_unlock();
	return lnet;
}

struct lnet *lnet_get(struct net *ns)
{
	return home_get(private_home(ns)) ?: home_get(&host);
}

struct lnet *lnet_host(void)
{
	return rcu_dereference_protected(host.lnet, true);
}

static int home_start(struct home *home, struct net *ns, const struct lnet_configuration *how,
		      struct netlink_ext_ack *extack)
{
	struct lnet *lnet;
	int error = 0;

	if (occupant(home))
		return 0;
	lnet = lnet_instance_start(home == &host ? NULL : ns, how->large_nids);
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
		rcu_assign_pointer(home->lnet, lnet);
	return error;
}

static void home_stop(struct home *home)
{
	struct lnet *lnet = occupant(home);

	if (!lnet)
		return;
	RCU_INIT_POINTER(home->lnet, NULL);
	lnet_instance_stop(lnet);
}

int lnet_configure(struct net *ns, const struct lnet_configuration *how,
		   struct netlink_ext_ack *extack)
{
	struct home *home = private_home(ns);
	int error;

	if (how->private && !rcu_access_pointer(home->lnet) && lnet_device_attached_in(ns)) {
		NL_SET_ERR_MSG(extack, "the host's LNet has interfaces in this namespace");
		return -EBUSY;
	}
	if (how->from_parameters)
		lnet_load_parameters_drivers(ns);
	if (how->private)
		mutex_lock(&home->lock);
	else
		home = lock_home_of(ns);

	error = home_start(home, ns, how, extack);
	if (!error) {
		occupant(home)->configured = true;
		if (how->large_nids)
			WRITE_ONCE(occupant(home)->large_nids, true);
	}
	mutex_unlock(&home->lock);
	return error;
}

int lnet_unconfigure(struct net *ns, struct netlink_ext_ack *extack)
{
	struct home *home = lock_home_of(ns);
	int error = 0;

	if (occupant(home) && occupant(home)->users) {
		NL_SET_ERR_MSG(extack, "LNet is in use, by Lustre or by lnetctl traffic");
		error = -EBUSY;
	} else {
		home_stop(home);
	}
	mutex_unlock(&home->lock);
	return error;
}

struct lnet *lnet_open(struct net *ns)
{
	struct home *home = lock_home_of(ns);
	struct lnet *lnet = occupant(home);

	if (lnet)
		lnet->users++;
	mutex_unlock(&home->lock);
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
	error = home_start(&host, ns, &(struct lnet_configuration){ .from_parameters = true },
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
	struct home *home = lnet->ns ? private_home(lnet->ns) : &host;

	mutex_lock(&home->lock);
	if (!WARN_ON(!lnet->users) && !--lnet->users && !lnet->configured)
		home_stop(home);
	mutex_unlock(&home->lock);
}
EXPORT_SYMBOL(lnet_close);

static int __net_init namespace_init(struct net *ns)
{
	mutex_init(&private_home(ns)->lock);
	return 0;
}

/* Before the namespace's devices and sockets go. One that LNet never entered waits for no lock. */
static void __net_exit namespace_pre_exit(struct net *ns)
{
	struct home *home = private_home(ns);
	struct lnet *lnet;

	mutex_lock(&home->lock);
	home_stop(home);
	mutex_unlock(&home->lock);

	if (!lnet_device_attached_in(ns))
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
	.id = &home_id,
	.size = sizeof(struct home),
};

int lnet_registry_init(void)
{
	return register_pernet_subsys(&namespace_ops);
}

void lnet_registry_exit(void)
{
	unregister_pernet_subsys(&namespace_ops);
}
