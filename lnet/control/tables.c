// SPDX-License-Identifier: GPL-2.0
/* Monitoring parses these by column, so the widths are stock's. */
#include <linux/seq_file.h>
#include <linux/topology.h>

#include "lnet/compat/lustre.h"
#include "lnet/control/debugfs.h"
#include "lnet/control/peer_report.h"
#include "lnet/monitor/routes.h"
#include "lnet/router/router.h"

static const char *up_or_down(bool up)
{
	return up ? "up" : "down";
}

static void show_stats(struct seq_file *file, struct lnet *lnet)
{
	static const u8 columns[] = {
		LNET_STAT_MSGS_ALLOC,	LNET_STAT_MSGS_MAX,    LNET_STAT_ERRORS,
		LNET_STAT_SEND_COUNT,	LNET_STAT_RECV_COUNT,  LNET_STAT_ROUTE_COUNT,
		LNET_STAT_DROP_COUNT,	LNET_STAT_SEND_LENGTH, LNET_STAT_RECV_LENGTH,
		LNET_STAT_ROUTE_LENGTH, LNET_STAT_DROP_LENGTH,
	};
	struct lnet_stats total;
	unsigned int i;

	lnet_stats_read(lnet, &total);
	for (i = 0; i < ARRAY_SIZE(columns); i++)
		seq_printf(file, "%llu%c", total.value[columns[i]],
			   i + 1 < ARRAY_SIZE(columns) ? ' ' : '\n');
}

/* On a router, the seconds since a ping last arrived on it. */
static s64 alive_column(struct lnet_ni *ni)
{
	if (!lnet_forwards(ni->lnet))
		return -1;
	return div_u64(lnet_now_ms() - READ_ONCE(ni->last_pinged), MSEC_PER_SEC);
}

static void show_nis(struct seq_file *file, struct lnet *lnet)
{
	static const char row[] = "%-24s %6s %5lld %4d %4d %4d %5d %5d %5d\n";
	struct lnet_ni *ni;

	seq_puts(file, "nid                      status alive refs peer  rtr   max    tx   min\n");
	lnet_for_each_ni(ni, lnet) {
		const struct lnet_tunables *tunables = &ni->iface.tunables;
		const struct lnet_credit_sums credits = lnet_ni_sum_credits(ni);

		if (ni == lnet->lo)
			seq_printf(file, row, "0@lo", "up", 0LL, 1, 0, 0, 0, 0, 0);
		else
			seq_printf(file, row, lnet_nid_text(&ni->iface.nid),
				   up_or_down(lnet_ni_is_up(ni)), alive_column(ni),
				   1 + credits.held, tunables->peer_credits,
				   tunables->peer_buffer_credits, tunables->credits, credits.free,
				   credits.least);
	}
}

static void reset_nis(struct lnet *lnet)
{
	struct lnet_ni *ni;

	lnet_for_each_ni(ni, lnet) {
		for (unsigned int i = 0; i < ni->nr_credits; i++) {
			struct lnet_ni_credits *credits = &ni->credits[i];

			spin_lock(&credits->lock);
			credits->gate.min_credits = lnet_gate_credits(&credits->gate);
			spin_unlock(&credits->lock);
		}
	}
}

static void for_each_peer_ni(struct lnet *lnet, void (*visit)(struct lnet_peer_ni *, void *),
			     void *context)
{
	struct lnet_peer *peer;
	unsigned long id = 0;
	unsigned int i;

	/* The data path takes the lock too, so it is held for one peer at a time. */
	do {
		mutex_lock(&lnet->peers.lock);
		peer = xa_find(&lnet->peers.by_id, &id, ULONG_MAX, XA_PRESENT);
		for (i = 0; peer && i < lnet_peer_nis(peer)->count; i++)
			visit(lnet_peer_nis(peer)->ni[i], context);
		mutex_unlock(&lnet->peers.lock);
		cond_resched();
		id++;
	} while (peer);
}

static void show_peer_ni(struct lnet_peer_ni *pni, void *file)
{
	struct lnet_peer_ni_report report;

	lnet_peer_ni_report(lnet_peer_of(pni), pni, &report);
	seq_printf(file, "%-24s %4u %5s %5d %5d %5d %5d %5d %5d %lu\n", lnet_nid_text(&pni->nid),
		   refcount_read(&pni->ref), report.tracked ? up_or_down(report.up) : "NA", -1,
		   report.max_credits, report.buffer_credits, report.min_buffer_credits,
		   report.credits, report.min_credits, report.queued_bytes);
}

static void show_peers(struct seq_file *file, struct lnet *lnet)
{
	seq_puts(file,
		 "nid                      refs state  last   max   rtr   min    tx   min queue\n");
	for_each_peer_ni(lnet, show_peer_ni, file);
}

static void reset_peer_ni(struct lnet_peer_ni *pni, void *unused)
{
	spin_lock(&pni->lock);
	pni->gate.min_credits = lnet_gate_credits(&pni->gate);
	spin_unlock(&pni->lock);
}

static void reset_peers(struct lnet *lnet)
{
	for_each_peer_ni(lnet, reset_peer_ni, NULL);
}

static void show_routes(struct seq_file *file, struct lnet *lnet)
{
	static const char *const states[] = {
		[LNET_ROUTER_OFF] = "disabled",
		[LNET_ROUTER_ON] = "enabled",
		[LNET_ROUTER_DRAINING] = "stopping",
	};
	struct lnet_router_info router;
	struct lnet_route_info route;
	unsigned long cursor;

	lnet_router_read(lnet, &router);
	seq_printf(file, "Routing %s\nnet      hops priority   state router\n",
		   states[router.state]);
	for (cursor = 0; lnet_route_next(lnet, &cursor, &route); cursor++)
		seq_printf(file, "%-8s %4d %8u %7s %s\n", lnet_net_text(route.spec.net),
			   route.spec.hops, route.spec.priority,
			   up_or_down(route.state == LNET_ROUTE_UP),
			   lnet_nid_text(&route.spec.gateway));
}

static void show_gateway(struct lnet_peer_ni *pni, void *file)
{
	if (pni->routes)
		seq_printf(file, "%-4u %7u %5s %s\n", refcount_read(&pni->ref), pni->routes,
			   up_or_down(!READ_ONCE(pni->down)), lnet_nid_text(&pni->nid));
}

static void show_routers(struct seq_file *file, struct lnet *lnet)
{
	seq_puts(file, "ref  rtr_ref alive router\n");
	for_each_peer_ni(lnet, show_gateway, file);
}

static void show_buffers(struct seq_file *file, struct lnet *lnet)
{
	struct lnet_router_info router;
	unsigned int kind;

	lnet_router_read(lnet, &router);
	seq_puts(file, "pages count credits     min\n");
	for (kind = 0; router.state != LNET_ROUTER_OFF && kind < LNET_POOLS; kind++)
		seq_printf(file, "%5lu %5u %7d %7d\n",
			   DIV_ROUND_UP(lnet_pool_buffer_size(kind), PAGE_SIZE),
			   router.pool[kind].buffers, router.pool[kind].credits,
			   router.pool[kind].min_credits);
}

static void show_lnd_timeout(struct seq_file *file, struct lnet *lnet)
{
	seq_printf(file, "%u\n",
		   lnet_settings_lnd_timeout(lnet ? lnet->settings : &lnet_host_settings));
}

static void show_partitions(struct seq_file *file, struct lnet *lnet)
{
	int cpu;

	for (int cpt = 0; cpt < cfs_cpt_number(cfs_cpt_tab); cpt++) {
		seq_printf(file, "%d\t:", cpt);
		for_each_cpu(cpu, *cfs_cpt_cpumask(cfs_cpt_tab, cpt))
			seq_printf(file, " %d", cpu);
		seq_putc(file, '\n');
	}
}

/* Between their farthest NUMA nodes. */
static int partition_distance(int from, int to)
{
	int distance = 0, a, b;

	for_each_node_mask(a, *cfs_cpt_nodemask(cfs_cpt_tab, from))
		for_each_node_mask(b, *cfs_cpt_nodemask(cfs_cpt_tab, to))
			distance = max(distance, node_distance(a, b));
	return distance;
}

static void show_distances(struct seq_file *file, struct lnet *lnet)
{
	for (int from = 0; from < cfs_cpt_number(cfs_cpt_tab); from++) {
		seq_printf(file, "%d\t:", from);
		for (int to = 0; to < cfs_cpt_number(cfs_cpt_tab); to++)
			seq_printf(file, " %d:%d", to, partition_distance(from, to));
		seq_putc(file, '\n');
	}
}

static void show_rotor(struct seq_file *file, struct lnet *lnet)
{
	seq_puts(file, "{\n\tportals: all\n\trotor: OFF\n"
		       "\tdescription: requests are not spread over partitions by a rotor\n}\n");
}

static void ignore_rotor(struct lnet *lnet)
{
	pr_notice_once("lnet: portal_rotor has no effect\n");
}

const struct lnet_table lnet_tables[] = {
	{ "stats", show_stats, lnet_stats_reset },
	{ "nis", show_nis, reset_nis },
	{ "peers", show_peers, reset_peers },
	{ "routes", show_routes },
	{ "routers", show_routers },
	{ "buffers", show_buffers },
	{ "portal_rotor", show_rotor, ignore_rotor },
	{ "lnet_lnd_timeout", show_lnd_timeout, .any_time = true },
	{ "cpu_partition_table", show_partitions, .any_time = true },
	{ "cpu_partition_distance", show_distances, .any_time = true },
	{},
};
