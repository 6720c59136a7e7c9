// SPDX-License-Identifier: GPL-2.0
#include <linux/inetdevice.h>
#include <linux/netdevice.h>
#include <net/addrconf.h>
#include <net/if_inet6.h>

#include "lnet/base/notice.h"
#include "lnet/monitor/device.h"
#include "lnet/monitor/health.h"

#define IPV6_NID_SIZE (sizeof(struct in6_addr) - 4)

/* Guards the list. Address events come in any context. */
static DEFINE_SPINLOCK(attached_lock);
static LIST_HEAD(attached);

/* One search among a device's addresses. */
struct search {
	const char *label; /* NULL: any */
	const struct lnet_nid *wanted; /* NULL: any */
	struct lnet_nid found;
	const char *found_label;
};

static bool search_accepts(struct search *search, const void *address, size_t size)
{
	memset(&search->found, 0, sizeof(search->found));
	search->found.size = size - 4;
	memcpy(search->found.addr, address, size);
	return !search->wanted || (search->wanted->size == search->found.size &&
				   !memcmp(search->wanted->addr, address, size));
}

static bool find_ipv4(struct net_device *dev, struct search *search)
{
	struct in_device *inet = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;

	if (!inet)
		return false;
	in_dev_for_each_ifa_rcu(ifa, inet) {
		search->found_label = ifa->ifa_label;
		if ((!search->label || !strcmp(search->label, ifa->ifa_label)) &&
		    search_accepts(search, &ifa->ifa_local, sizeof(ifa->ifa_local)))
			return true;
	}
	return false;
}

static bool find_ipv6(struct net_device *dev, struct search *search)
{
	bool found = false;
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *inet = __in6_dev_get(dev);
	const struct inet6_ifaddr *ifa;

	if (!inet || (search->label && strcmp(search->label, dev->name)))
		return false;
	search->found_label = dev->name;
	read_lock_bh(&inet->lock);
	list_for_each_entry(ifa, &inet->addr_list, if_list) {
		found = ifa->scope != IFA_LINK &&
			!(ifa->flags & (IFA_F_TEMPORARY | IFA_F_DADFAILED)) &&
			search_accepts(search, &ifa->addr, sizeof(ifa->addr));
		if (found)
			break;
	}
	read_unlock_bh(&inet->lock);
#endif
	return found;
}

static bool find_address(struct net_device *dev, struct search *search, bool large,
			 bool large_first)
{
	return (large && large_first && find_ipv6(dev, search)) || find_ipv4(dev, search) ||
	       (large && find_ipv6(dev, search));
}

/* Under RCU. The name may be an address's label, such as eth0:1. */
static struct net_device *device_by_label(struct net *ns, const char *label)
{
	char name[IFNAMSIZ];

	strscpy(name, label, sizeof(name));
	*strchrnul(name, ':') = '\0';
	return dev_get_by_name_rcu(ns, name);
}

static struct net_device *find_device(const struct lnet_ni_spec *spec, struct search *search,
				      bool prefer_large, struct netlink_ext_ack *extack)
{
	bool large = spec->driver->large_nids;
	struct net_device *dev;

	prefer_large &= !spec->driver->small_nids_first;
	if (!search->label) {
		for_each_netdev_rcu(spec->ns, dev)
			if (dev->flags & IFF_UP &&
			    (search->wanted || !(dev->flags & IFF_LOOPBACK)) &&
			    find_address(dev, search, large, prefer_large))
				return dev;
		if (search->wanted)
			NL_SET_ERR_MSG(extack, "no interface that is up has this NID's address");
		else
			NL_SET_ERR_MSG(extack, "no interface is up and has an address");
		return NULL;
	}

	dev = device_by_label(spec->ns, search->label);
	/* Addresses are labelled with the device's name, and not with its alternative names. */
	if (dev && !strchr(search->label, ':'))
		search->label = dev->name;
	if (!dev)
		NL_SET_ERR_MSG(extack, "there is no such interface");
	else if (!(dev->flags & IFF_UP))
		NL_SET_ERR_MSG(extack, "the interface is down");
	else if (!find_address(dev, search, large, prefer_large))
		NL_SET_ERR_MSG(extack, "the interface has no address that this net can use");
	else
		return dev;
	return NULL;
}

/* Under RCU. A VLAN or a bond is where the devices below it are, if they agree. */
static int node_of(struct net_device *dev)
{
	struct list_head *place = &dev->adj_list.lower;
	int node = dev_to_node(&dev->dev);
	struct net_device *lower;

	while ((lower = netdev_next_lower_dev_rcu(dev, &place))) {
		const int below = node_of(lower);

		if (node == NUMA_NO_NODE)
			node = below;
		else if (below != NUMA_NO_NODE && below != node)
			return NUMA_NO_NODE;
	}
	return node;
}

int lnet_device_resolve(const struct lnet_ni_spec *spec, bool prefer_large,
			struct lnet_iface *iface, struct netlink_ext_ack *extack)
{
	struct search search = {
		.label = spec->name[0] ? spec->name : NULL,
		.wanted = lnet_nid_is_any(&spec->nid) ? NULL : &spec->nid,
	};
	struct net_device *dev;

	rcu_read_lock();
	dev = find_device(spec, &search, prefer_large, extack);
	if (dev) {
		iface->nid = search.found;
		lnet_nid_set_net(&iface->nid, spec->net);
		strscpy(iface->name, spec->name[0] ? spec->name : search.found_label,
			sizeof(iface->name));
		iface->ifindex = dev->ifindex;
		lnet_iface_place(iface, node_of(dev));
	}
	rcu_read_unlock();
	return dev ? 0 : -ENETDOWN;
}

static bool has_address(struct net_device *dev, const struct lnet_nid *nid)
{
	struct search search = { .wanted = nid };

	return dev && find_address(dev, &search, true, nid->size == IPV6_NID_SIZE);
}

/*
 * Under RCU. An interface follows its address: its device may have been renamed, or made anew, or
 * the address moved to a bridge or a bond. If none has it, this gives the last that did, or NULL.
 */
static struct net_device *device_of(const struct lnet_iface *iface)
{
	struct net_device *last = dev_get_by_index_rcu(iface->ns, iface->ifindex);
	struct net_device *dev = device_by_label(iface->ns, iface->name);

	if (has_address(last, &iface->nid))
		return last;
	if (has_address(dev, &iface->nid))
		return dev;
	last = last ?: dev;
	for_each_netdev_rcu(iface->ns, dev)
		if (has_address(dev, &iface->nid))
			return dev;
	return last;
}

/* NULL if the device works. */
static const char *device_trouble(struct lnet_iface *iface)
{
	const char *trouble = NULL;
	struct net_device *dev;

	rcu_read_lock();
	dev = device_of(iface);
	if (!dev)
		trouble = "the device is gone";
	else if (!netif_running(dev))
		trouble = "the device is down";
	else if (!netif_carrier_ok(dev))
		trouble = "no carrier";
	else if (!has_address(dev, &iface->nid))
		trouble = "the address is gone";
	if (dev)
		WRITE_ONCE(iface->ifindex, dev->ifindex);
	rcu_read_unlock();
	return trouble;
}

static const char *trouble_of(struct lnet_ni *ni)
{
	const char *trouble = device_trouble(&ni->iface);

	if (READ_ONCE(ni->drained))
		return "it is drained";
	return trouble ?: READ_ONCE(ni->driver_failed) ? "the port has failed" : NULL;
}

static void check_link(struct work_struct *work)
{
	struct lnet_ni *ni = container_of(work, struct lnet_ni, link_work);
	const char *trouble = trouble_of(ni);
	struct lnet *lnet = ni->lnet;

	if (READ_ONCE(ni->stopping) || !!trouble == ni->health.condition.link_failed)
		return;

	WRITE_ONCE(ni->link_changed_at, lnet_now_ms());
	WRITE_ONCE(ni->health.condition.link_failed, !!trouble);
	lnet_notify(lnet, &(struct lnet_notice){ .kind = LNET_NOTICE_LINK,
						 .nid = &ni->iface.nid,
						 .value = !trouble,
						 .cause = trouble ?: "the link is back" });
	if (!trouble)
		lnet_recovery_urge_net(lnet, lnet_ni_net(ni));
	lnet_announce(lnet);
}

void lnet_iface_set_fault(struct lnet_iface *iface, bool failed)
{
	struct lnet_ni *ni = lnet_ni_of(iface);

	WRITE_ONCE(ni->driver_failed, failed);
	queue_work(lnet_wq, &ni->link_work);
}
EXPORT_SYMBOL(lnet_iface_set_fault);

void lnet_device_attach(struct lnet_ni *ni)
{
	INIT_WORK(&ni->link_work, check_link);
	ni->health.condition.link_failed = !!trouble_of(ni);

	spin_lock_bh(&attached_lock);
	list_add(&ni->device_node, &attached);
	spin_unlock_bh(&attached_lock);
	queue_work(lnet_wq, &ni->link_work);
}

void lnet_device_detach(struct lnet_ni *ni)
{
	spin_lock_bh(&attached_lock);
	list_del(&ni->device_node);
	spin_unlock_bh(&attached_lock);
	cancel_work_sync(&ni->link_work);
}

bool lnet_device_attached_in(const struct net *ns)
{
	const struct lnet_ni *ni;
	bool found = false;

	spin_lock_bh(&attached_lock);
	list_for_each_entry(ni, &attached, device_node)
		found |= net_eq(ni->iface.ns, ns);
	spin_unlock_bh(&attached_lock);
	return found;
}

static int device_changed(const struct net_device *dev)
{
	struct lnet_ni *ni;

	spin_lock_bh(&attached_lock);
	list_for_each_entry(ni, &attached, device_node)
		if (net_eq(ni->iface.ns, dev_net(dev)))
			queue_work(lnet_wq, &ni->link_work);
	spin_unlock_bh(&attached_lock);
	return NOTIFY_DONE;
}

static int on_device_event(struct notifier_block *block, unsigned long event, void *info)
{
	return device_changed(netdev_notifier_info_to_dev(info));
}

static int on_ipv4_event(struct notifier_block *block, unsigned long event, void *address)
{
	return device_changed(((struct in_ifaddr *)address)->ifa_dev->dev);
}

static int on_ipv6_event(struct notifier_block *block, unsigned long event, void *address)
{
	return device_changed(((struct inet6_ifaddr *)address)->idev->dev);
}

static struct notifier_block device_notifier = { .notifier_call = on_device_event };
static struct notifier_block ipv4_notifier = { .notifier_call = on_ipv4_event };
static struct notifier_block ipv6_notifier = { .notifier_call = on_ipv6_event };

int lnet_devices_init(void)
{
	int error = register_netdevice_notifier(&device_notifier);

	if (error)
		return error;
	register_inetaddr_notifier(&ipv4_notifier);
	if (IS_ENABLED(CONFIG_IPV6))
		register_inet6addr_notifier(&ipv6_notifier);
	return 0;
}

void lnet_devices_exit(void)
{
	if (IS_ENABLED(CONFIG_IPV6))
		unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&device_notifier);
}
