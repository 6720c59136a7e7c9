// SPDX-License-Identifier: GPL-2.0
/* Configuration from module parameters: `networks`, `ip2nets`, `routes` and `forwarding`. */
#include <linux/inetdevice.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>

#include "lnet/monitor/routes.h"
#include "lnet/router/router.h"
#include "lnet/setup/ni.h"
#include "lnet/setup/registry.h"
#include "lnet/setup/syntax.h"

#define TEXT_MAX SZ_64K
#define ADDRESSES_MAX 4096

/* As charp, whose limit of 1 KiB is less than a site's `routes` needs. */
static int set_text(const char *text, const struct kernel_param *parameter)
{
	char **stored = parameter->arg;
	char *copy;

	if (strlen(text) > TEXT_MAX)
		return -ENOSPC;
	copy = kstrdup(text, GFP_KERNEL);
	if (!copy)
		return -ENOMEM;
	kfree(*stored);
	*stored = copy;
	return 0;
}

static int get_text(char *text, const struct kernel_param *parameter)
{
	return scnprintf(text, PAGE_SIZE, "%s\n", *(char **)parameter->arg ?: "");
}

static void free_text(void *stored)
{
	kfree(*(char **)stored);
}

static const struct kernel_param_ops text_ops = {
	.set = set_text,
	.get = get_text,
	.free = free_text,
};

static char *networks, *ip2nets, *routes, *forwarding;
bool lnet_config_on_load;

module_param_cb(networks, &text_ops, &networks, 0444);
MODULE_PARM_DESC(networks, "Local nets and their interfaces, as tcp(eth0,eth1),o2ib(ib0)");
module_param_cb(ip2nets, &text_ops, &ip2nets, 0444);
MODULE_PARM_DESC(ip2nets, "Local nets by address, as tcp(eth0) 10.0.0.*; o2ib 10.1.*.*");
module_param_cb(routes, &text_ops, &routes, 0444);
MODULE_PARM_DESC(routes, "Routes, as o2ib1 [hops] 10.0.0.[1-4]@tcp[:priority]; ...");
module_param_cb(forwarding, &text_ops, &forwarding, 0444);
MODULE_PARM_DESC(forwarding, "enabled or disabled; by default, on if `routes` names this node");
module_param_named(config_on_load, lnet_config_on_load, bool, 0444);
MODULE_PARM_DESC(config_on_load, "Start LNet from these parameters when the module loads");

static int enable_sysctl_setup;
module_param(enable_sysctl_setup, int, 0644);
MODULE_PARM_DESC(enable_sysctl_setup, "Let `lnetctl setup-sysctl` apply /etc/lnet-sysctl.conf");

static int set_unused(const char *text, const struct kernel_param *parameter)
{
	pr_notice("lnet: the parameter %s has no effect\n", parameter->name);
	return set_text(text, parameter);
}

static const struct kernel_param_ops unused_ops = {
	.set = set_unused,
	.get = get_text,
	.free = free_text,
};

/* Stock has these, so a site's options may. */
#define UNUSED_PARAMETER(name)                                    \
	static char *unused_##name;                               \
	module_param_cb(name, &unused_ops, &unused_##name, 0444); \
	MODULE_PARM_DESC(name, "No effect")

UNUSED_PARAMETER(live_router_check_interval);
UNUSED_PARAMETER(dead_router_check_interval);
UNUSED_PARAMETER(use_tcp_bonding);
UNUSED_PARAMETER(rnet_htable_size);
UNUSED_PARAMETER(portal_rotor);

static bool given(const char *text)
{
	return text && *text;
}

/* The log has room for what a fixed netlink message has not. */
static int refuse_text(const char *name, const struct lnet_text_error *error,
		       struct netlink_ext_ack *extack)
{
	if (extack)
		pr_err("lnet: %s: %s, at character %u\n", name, error->reason, error->offset + 1);
	NL_SET_ERR_MSG(extack, "a module parameter is malformed; the kernel log says where");
	return -EINVAL;
}

static int add_interface(struct lnet *lnet, struct net *ns, const struct lnet_networks_item *item,
			 struct netlink_ext_ack *extack)
{
	const struct lnet_driver *driver = lnet_driver_get(item->net >> 16);
	struct lnet_ni_spec spec;
	int error = -EINVAL;

	if (driver) {
		lnet_ni_spec_init(&spec, driver, ns, item->net);
		strscpy(spec.name, item->name, sizeof(spec.name));
		spec.cpts = item->cpts;
		error = PTR_ERR_OR_ZERO(lnet_ni_add(lnet, &spec, extack));
		lnet_driver_put(driver);
	} else {
		NL_SET_ERR_MSG(extack, "a module parameter names a net type that has no driver");
	}
	if (error)
		pr_err("lnet: cannot bring up %s(%s): error %d\n", lnet_net_text(item->net),
		       item->name, error);
	return error;
}

struct interfaces {
	long count;
	struct lnet_networks_item item[];
};

static struct interfaces *parse_networks(const char *text, struct netlink_ext_ack *extack)
{
	struct lnet_text_error why;
	struct interfaces *list;
	long count = lnet_networks_parse(text, strlen(text), NULL, &why);

	if (count < 0)
		return ERR_PTR(refuse_text("networks", &why, extack));
	list = kvmalloc(struct_size(list, item, count), GFP_KERNEL);
	if (!list)
		return ERR_PTR(-ENOMEM);
	list->count = lnet_networks_parse(text, strlen(text), list->item, &why);
	return list;
}

/* The IPv4 addresses of the interfaces that are up, as NIDs on tcp. */
static size_t list_addresses(struct net *ns, struct lnet_nid *addresses)
{
	u64 tcp = (u64)lnet_net_parse("tcp", 3) << 32;
	const struct in_ifaddr *address;
	struct net_device *device;
	size_t count = 0;

	rcu_read_lock();
	for_each_netdev_rcu(ns, device) {
		struct in_device *inet = __in_dev_get_rcu(device);

		if (!inet || (device->flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
			continue;
		in_dev_for_each_ifa_rcu(address, inet)
			if (count < ADDRESSES_MAX)
				lnet_nid_from_nid4(&addresses[count++],
						   tcp | ntohl(address->ifa_local));
	}
	rcu_read_unlock();
	return count;
}

static struct interfaces *match_ip2nets(struct net *ns, struct netlink_ext_ack *extack)
{
	struct {
		struct lnet_ip2nets result;
		struct lnet_nid addresses[ADDRESSES_MAX];
	} *work = kvmalloc(sizeof(*work), GFP_KERNEL);
	struct lnet_text_error why;
	struct interfaces *list;

	if (!work)
		return ERR_PTR(-ENOMEM);
	if (!lnet_ip2nets_select(&work->result, ip2nets, strlen(ip2nets), work->addresses,
				 list_addresses(ns, work->addresses), &why)) {
		list = ERR_PTR(refuse_text("ip2nets", &why, extack));
	} else if (!work->result.networks[0]) {
		NL_SET_ERR_MSG(extack, "no entry of ip2nets matches an address of this node");
		list = ERR_PTR(-ENOENT);
	} else {
		list = parse_networks(work->result.networks, extack);
	}
	kvfree(work);
	return list;
}

/* kvfree() the result, or an ERR_PTR(). */
static struct interfaces *list_interfaces(struct net *ns, struct netlink_ext_ack *extack)
{
	if (given(ip2nets))
		return match_ip2nets(ns, extack);
	return parse_networks(given(networks) ? networks : "tcp", extack);
}

void lnet_load_parameters_drivers(struct net *ns)
{
	struct interfaces *list = list_interfaces(ns, NULL);

	if (IS_ERR(list))
		return;
	for (long i = 0; i < list->count; i++)
		lnet_driver_preload(list->item[i].net);
	kvfree(list);
}

static int apply_networks(struct lnet *lnet, struct net *ns, struct netlink_ext_ack *extack)
{
	struct interfaces *list = list_interfaces(ns, extack);
	int error = 0;

	if (IS_ERR(list))
		return PTR_ERR(list);
	for (long i = 0; i < list->count && !error; i++)
		error = add_interface(lnet, ns, &list->item[i], extack);
	kvfree(list);
	return error;
}

/* One string serves a whole site, so what does not concern this node is passed over. */
static int apply_routes(struct lnet *lnet, bool *is_gateway, struct netlink_ext_ack *extack)
{
	struct lnet_routes_item *items;
	struct lnet_text_error why;
	long count, i;
	int error = 0;

	count = lnet_routes_parse(routes, strlen(routes), NULL, LNET_ROUTES_MAX, &why);
	if (count < 0)
		return refuse_text("routes", &why, extack);
	items = kvcalloc(count, sizeof(*items), GFP_KERNEL);
	if (!items)
		return -ENOMEM;
	lnet_routes_parse(routes, strlen(routes), items, count, &why);
	for (i = 0; i < count && !error; i++) {
		struct lnet_route_spec spec = {
			.net = items[i].net,
			.gateway = items[i].gateway,
			.hops = items[i].hops < 0 ? LNET_HOPS_UNSET : items[i].hops,
			.priority = items[i].priority,
		};

		if (lnet_ni_find(lnet, &spec.gateway)) {
			*is_gateway = true;
			continue;
		}
		error = lnet_route_add(lnet, &spec, NULL);
		if (error == -EEXIST || error == -EHOSTUNREACH)
			error = 0;
	}
	if (error)
		NL_SET_ERR_MSG(extack, "a route of the `routes` parameter cannot be added");
	kvfree(items);
	return error;
}

int lnet_apply_parameters(struct lnet *lnet, struct net *ns, struct netlink_ext_ack *extack)
{
	bool enabled = given(forwarding) && !strcmp(forwarding, "enabled");
	bool is_gateway = false;
	int error;

	lockdep_assert_held(&lnet->mutex);
	if (given(networks) && given(ip2nets)) {
		NL_SET_ERR_MSG(extack,
			       "the parameters `networks` and `ip2nets` exclude each other");
		return -EINVAL;
	}
	if (given(forwarding) && !enabled && strcmp(forwarding, "disabled")) {
		NL_SET_ERR_MSG(extack, "the parameter `forwarding` must be enabled or disabled");
		return -EINVAL;
	}

	error = apply_networks(lnet, ns, extack);
	if (!error && given(routes))
		error = apply_routes(lnet, &is_gateway, extack);
	if (error)
		return error;

	if (given(forwarding) ? enabled : is_gateway)
		lnet_router_enable(lnet, true);
	lnet_routes_await_checks(lnet);
	return 0;
}
