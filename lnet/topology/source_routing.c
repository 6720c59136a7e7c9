// SPDX-License-Identifier: GPL-2.0
/*
 * Whenever anything changes, the routes and rules that a namespace's NIs need are worked out afresh
 * from its main table, and compared with those that are there. So nothing has to be remembered but
 * the ARP settings that were changed.
 */
#include <linux/bsearch.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <linux/sort.h>
#include <net/sock.h>
#include <uapi/lnet/source_routing.h>

#include "lnet/topology/fib.h"
#include "lnet/topology/ni.h"
#include "lnet/topology/source_routing.h"

/* Changes come in bursts, and a large table is not read at every one. */
#define SETTLE_MS 4
#define ROUTES_PER_MS 16
#define RETRY_MS 1000
#define MARK_WANTED XA_MARK_0

struct lnet_source_routing {
	struct list_head node; /* under namespaces_lock */
	struct net *ns;
	struct delayed_work work;
	unsigned int pause_ms;

	struct mutex lock; /* guards the rest; nests inside namespaces_lock */
	struct list_head nis;
	bool due; /* whether or not the host has changed anything */
	struct lnet_fib fib;
	struct xarray arp_filters; /* the devices that we turned it on for, by index */
};

/* One address family's entries. */
struct survey {
	u8 family;
	struct lnet_fib_list host, routes, rules; /* that are there */
	struct lnet_fib_list wanted_routes, wanted_rules;
	u8 *steps;
	struct lnet_ip *addresses;
};

static DEFINE_MUTEX(namespaces_lock);
static LIST_HEAD(namespaces);

#define lnet_for_each_item(item, list)                                                         \
	for (item = (list)->items; item && item < (typeof(item))(list)->items + (list)->count; \
	     item++)

/* Referenced, or NULL. */
static struct in_device *get_inet(struct net *ns, int ifindex)
{
	struct in_device *inet = NULL;
	struct net_device *dev;

	rcu_read_lock();
	dev = dev_get_by_index_rcu(ns, ifindex);
	if (dev)
		inet = in_dev_get(dev);
	rcu_read_unlock();
	return inet;
}

/* Otherwise a device answers ARP for its siblings' addresses too, and gets their packets. */
static int want_arp_filter(struct lnet_source_routing *all, int ifindex)
{
	struct in_device *inet = get_inet(all->ns, ifindex);
	int error = 0;

	if (!inet)
		return 0;
	if (!IN_DEV_ARPFILTER(inet) && !IN_DEV_ARP_IGNORE(inet)) {
		error = xa_err(xa_store(&all->arp_filters, ifindex, xa_mk_value(0), GFP_KERNEL));
		if (!error)
			IN_DEV_CONF_SET(inet, ARPFILTER, 1);
	}
	xa_set_mark(&all->arp_filters, ifindex, MARK_WANTED);
	in_dev_put(inet);
	return error;
}

static void restore_arp_filters(struct lnet_source_routing *all)
{
	unsigned long ifindex;
	void *unused;

	xa_for_each(&all->arp_filters, ifindex, unused) {
		struct in_device *inet;

		if (xa_get_mark(&all->arp_filters, ifindex, MARK_WANTED)) {
			xa_clear_mark(&all->arp_filters, ifindex, MARK_WANTED);
			continue;
		}
		xa_erase(&all->arp_filters, ifindex);
		inet = get_inet(all->ns, ifindex);
		if (inet) {
			IN_DEV_CONF_SET(inet, ARPFILTER, 0);
			in_dev_put(inet);
		}
	}
}

static int want_table(struct survey *survey, int ifindex, u32 table, enum lnet_rail_step most)
{
	const struct lnet_host_route *host = survey->host.items;
	int error = 0;

	for (unsigned int i = 0; !error && i < survey->host.count; i++) {
		struct lnet_fib_route route;

		if (survey->steps[i] == LNET_RAIL_NOTHING)
			continue;
		memset(&route, 0, sizeof(route));
		route.table = table;
		if (survey->steps[i] >= LNET_RAIL_SAME_HOP && survey->steps[i] <= most) {
			memcpy(&route.is, &host[i], sizeof(route.is));
			route.is.metric = route.is.order = 0;
			route.is.device = ifindex;
		}
		route.is.prefix = host[i].prefix;
		route.is.bits = host[i].bits;
		error = lnet_fib_list_add(&survey->wanted_routes, &route, sizeof(route));
	}
	return error;
}

static bool has_rule(const struct lnet_fib_list *rules, const struct lnet_fib_rule *rule)
{
	const struct lnet_fib_rule *each;

	lnet_for_each_item(each, rules)
		if (!memcmp(each, rule, sizeof(*rule)))
			return true;
	return false;
}

static int want_rule(struct survey *survey, const struct lnet_ip *source, u32 table,
		     u16 source_port, u16 port)
{
	const struct lnet_fib_rule rule = { *source, table, source_port, port };

	if (has_rule(&survey->wanted_rules, &rule))
		return 0;
	return lnet_fib_list_add(&survey->wanted_rules, &rule, sizeof(rule));
}

static int want_own_rules(struct survey *survey, const struct lnet_ip *source, u32 table)
{
	struct lnet_accept_params accept;

	lnet_accept_params(&accept);
	return want_rule(survey, source, table, accept.port, 0)		     ?:
		       want_rule(survey, source, table, 0, accept.port)	     ?:
		       want_rule(survey, source, table, accept.bulk_port, 0) ?:
		       want_rule(survey, source, table, 0, accept.bulk_port);
}

static int want_for_device(struct lnet_source_routing *all, struct survey *survey, int ifindex,
			   unsigned int nr_addresses)
{
	const struct lnet_rail_plan plan = lnet_plan_rail(survey->host.items, survey->host.count,
							  ifindex, survey->addresses, nr_addresses,
							  survey->steps);
	const u32 table = LNET_TABLE_OF(ifindex);
	int error = want_table(survey, ifindex, table, LNET_RAIL_SAME_HOP);

	if (!error && plan.has_other_hops)
		error = want_table(survey, ifindex, table + 1, LNET_RAIL_OTHER_HOP);
	for (unsigned int i = 0; !error && i < nr_addresses; i++) {
		if (plan.has_other_hops)
			error = want_own_rules(survey, &survey->addresses[i], table + 1);
		if (!error && plan.nr_siblings)
			error = want_rule(survey, &survey->addresses[i], table, 0, 0);
	}
	for (unsigned int i = 0; !error && survey->family == AF_INET && i < plan.nr_siblings; i++)
		error = want_arp_filter(all, ifindex) ?: want_arp_filter(all, plan.sibling[i]);
	return error;
}

/* Its device, or 0 if it is of another family. */
static int device_of(const struct lnet_ni *ni, u8 family)
{
	bool ipv6 = lnet_nid_is_large(&ni->iface.nid);

	return ipv6 == (family == AF_INET6) ? READ_ONCE(ni->iface.ifindex) : 0;
}

/* How many NIs are on @first's device; 0 unless it is the first of them. */
static unsigned int gather_addresses(struct lnet_source_routing *all, struct survey *survey,
				     const struct lnet_ni *first, int ifindex)
{
	const struct lnet_ni *ni;
	unsigned int count = 0;

	list_for_each_entry(ni, &all->nis, source_routing_node) {
		if (device_of(ni, survey->family) != ifindex)
			continue;
		if (!count && ni != first)
			break;
		memcpy(&survey->addresses[count++], ni->iface.nid.addr, sizeof(struct lnet_ip));
	}
	return count;
}

static int compare_routes(const void *a, const void *b)
{
	const struct lnet_fib_route *x = a, *y = b;

	if (x->table != y->table)
		return x->table < y->table ? -1 : 1;
	return memcmp(&x->is.prefix, &y->is.prefix, sizeof(x->is.prefix)) ?:
									    x->is.bits - y->is.bits;
}

static int plan(struct lnet_source_routing *all, struct survey *survey, unsigned int nr_nis)
{
	const struct lnet_ni *ni;
	int error = 0;

	survey->steps = kvmalloc(survey->host.count + 1, GFP_KERNEL);
	survey->addresses = kvmalloc_array(nr_nis + 1, sizeof(*survey->addresses), GFP_KERNEL);
	if (!survey->steps || !survey->addresses)
		return -ENOMEM;
	sort(survey->host.items, survey->host.count, sizeof(struct lnet_host_route),
	     lnet_host_route_compare, NULL);
	list_for_each_entry(ni, &all->nis, source_routing_node) {
		int ifindex = device_of(ni, survey->family);
		unsigned int count = ifindex ? gather_addresses(all, survey, ni, ifindex) : 0;

		if (count && !error)
			error = want_for_device(all, survey, ifindex, count);
		cond_resched();
	}
	return error;
}

static const struct lnet_fib_route *find_route(const struct lnet_fib_list *routes,
					       const struct lnet_fib_route *like)
{
	return bsearch(like, routes->items, routes->count, sizeof(*like), compare_routes);
}

/* In an order that misleads no packet meanwhile: an exception is there whenever its prefix is. */
static int carry_out(struct lnet_fib *fib, struct survey *survey)
{
	const struct lnet_fib_route *wanted = survey->wanted_routes.items, *route;
	const struct lnet_fib_rule *rule;
	int error = 0;

	sort(survey->routes.items, survey->routes.count, sizeof(*route), compare_routes, NULL);
	sort(survey->wanted_routes.items, survey->wanted_routes.count, sizeof(*route),
	     compare_routes, NULL);

	lnet_for_each_item(rule, &survey->rules)
		if (!has_rule(&survey->wanted_rules, rule))
			error = lnet_fib_change_rule(fib, survey->family, rule, false) ?: error;
	for (unsigned int i = survey->wanted_routes.count; i--;) {
		route = find_route(&survey->routes, &wanted[i]);
		if (!route || memcmp(route, &wanted[i], sizeof(*route)))
			error = lnet_fib_change_route(fib, survey->family, &wanted[i], true) ?:
											       error;
	}
	lnet_for_each_item(route, &survey->routes)
		if (!find_route(&survey->wanted_routes, route))
			error = lnet_fib_change_route(fib, survey->family, route, false) ?: error;
	lnet_for_each_item(rule, &survey->wanted_rules)
		if (!has_rule(&survey->rules, rule))
			error = lnet_fib_change_rule(fib, survey->family, rule, true) ?: error;
	return error;
}

/* Unless @wanted, it only takes away what is there. */
static int align_family(struct lnet_source_routing *all, u8 family, bool wanted)
{
	struct survey survey = { .family = family };
	const struct lnet_ni *ni;
	unsigned int nr_nis = 0;
	int error;

	list_for_each_entry(ni, &all->nis, source_routing_node)
		nr_nis++;
	wanted = wanted && nr_nis;
	error = lnet_fib_read_routes(&all->fib, family, wanted ? &survey.host : NULL, &survey.routes) ?:
			lnet_fib_read_rules(&all->fib, family, &survey.rules);
	if (!error && wanted)
		error = plan(all, &survey, nr_nis);
	if (!error)
		error = carry_out(&all->fib, &survey);
	WRITE_ONCE(all->pause_ms, all->pause_ms + survey.host.count / ROUTES_PER_MS);

	kvfree(survey.host.items);
	kvfree(survey.routes.items);
	kvfree(survey.rules.items);
	kvfree(survey.wanted_routes.items);
	kvfree(survey.wanted_rules.items);
	kvfree(survey.steps);
	kvfree(survey.addresses);
	return error;
}

/* Stale copies would be worse than none. */
static int align_or_withdraw(struct lnet_source_routing *all, u8 family)
{
	int error = align_family(all, family, true);

	if (error == -E2BIG || error == -ENOMEM)
		align_family(all, family, false);
	return error;
}

static int align(struct lnet_source_routing *all)
{
	struct lnet_ni *ni;
	int error = 0;

	lockdep_assert_held(&all->lock);
	/* News of a link is sent before its routes have changed, and its NIs may have followed it. */
	rtnl_lock();
	rtnl_unlock();
	list_for_each_entry(ni, &all->nis, source_routing_node)
		flush_work(&ni->link_work);

	WRITE_ONCE(all->pause_ms, SETTLE_MS);
	/* A kernel with only the main table would put every route there. */
	if (IS_ENABLED(CONFIG_IP_MULTIPLE_TABLES))
		error = align_or_withdraw(all, AF_INET);
	if (IS_ENABLED(CONFIG_IPV6_MULTIPLE_TABLES))
		error = align_or_withdraw(all, AF_INET6) ?: error;
	restore_arp_filters(all);
	return error;
}

static void on_news(struct sock *sk)
{
	struct lnet_source_routing *all = sk->sk_user_data;

	queue_delayed_work(system_dfl_wq, &all->work, msecs_to_jiffies(READ_ONCE(all->pause_ms)));
}

/* A worker has the privileges that whoever starts LNet may lack. */
static void work(struct work_struct *work)
{
	struct lnet_source_routing *all = container_of(work, struct lnet_source_routing, work.work);
	int error = 0;

	mutex_lock(&all->lock);
	/* A namespace that is ending takes its tables with it. */
	if (!check_net(all->ns))
		goto unlock;
	if (!all->fib.news && !list_empty(&all->nis))
		error = lnet_fib_open(&all->fib, all->ns, on_news, all);
	if (all->fib.news && (lnet_fib_take_news(&all->fib) || all->due))
		error = align(all);

	if (error)
		pr_warn_ratelimited(
			"lnet: cannot keep each interface's packets on its device: %pe\n",
			ERR_PTR(error));
	/* Any other error lasts until something changes. */
	all->due = error == -ENOMEM && !list_empty(&all->nis);
	if (all->due)
		queue_delayed_work(system_dfl_wq, &all->work, msecs_to_jiffies(RETRY_MS));
unlock:
	mutex_unlock(&all->lock);
}

static struct lnet_source_routing *find_or_create(struct net *ns)
{
	struct lnet_source_routing *all;

	lockdep_assert_held(&namespaces_lock);
	list_for_each_entry(all, &namespaces, node)
		if (net_eq(all->ns, ns))
			return all;
	all = kzalloc(sizeof(*all), GFP_KERNEL);
	if (!all)
		return NULL;
	all->ns = ns;
	INIT_DELAYED_WORK(&all->work, work);
	mutex_init(&all->lock);
	INIT_LIST_HEAD(&all->nis);
	xa_init(&all->arp_filters);
	list_add(&all->node, &namespaces);
	return all;
}

static void destroy(struct lnet_source_routing *all)
{
	mutex_lock(&all->lock);
	lnet_fib_close(&all->fib);
	mutex_unlock(&all->lock);
	cancel_delayed_work_sync(&all->work);
	list_del(&all->node);
	xa_destroy(&all->arp_filters);
	kfree(all);
}

static void set_member(struct lnet_source_routing *all, struct lnet_ni *ni, bool member)
{
	lockdep_assert_held(&namespaces_lock);
	mutex_lock(&all->lock);
	if (member)
		list_add_tail(&ni->source_routing_node, &all->nis);
	else
		list_del(&ni->source_routing_node);
	ni->source_routing = member ? all : NULL;
	all->due = true;
	mutex_unlock(&all->lock);

	mod_delayed_work(system_dfl_wq, &all->work, 0);
	flush_delayed_work(&all->work);
	if (list_empty(&all->nis))
		destroy(all);
}

int lnet_source_routing_update(struct lnet_ni *ni)
{
	struct lnet_source_routing *all;

	lockdep_assert_held(&ni->lnet->mutex);
	if (ni->driver->leaves_routing_alone(&ni->iface)) {
		lnet_source_routing_leave(ni);
		return 0;
	}
	if (ni->source_routing)
		return 0;
	mutex_lock(&namespaces_lock);
	all = find_or_create(ni->iface.ns);
	if (all)
		set_member(all, ni, true);
	mutex_unlock(&namespaces_lock);
	return all ? 0 : -ENOMEM;
}

void lnet_source_routing_leave(struct lnet_ni *ni)
{
	lockdep_assert_held(&ni->lnet->mutex);
	if (!ni->source_routing)
		return;
	mutex_lock(&namespaces_lock);
	set_member(ni->source_routing, ni, false);
	mutex_unlock(&namespaces_lock);
}
