// SPDX-License-Identifier: GPL-2.0
#include "lnet/topology/ni.h"
#include "lnet/topology/peer.h"

struct lnet_ni *lnet_ni_find(struct lnet *lnet, const struct lnet_nid *nid)
{
	struct lnet_ni *ni;

	lnet_for_each_ni(ni, lnet)
		if (lnet_nid_equal(&ni->iface.nid, nid))
			return ni;
	return NULL;
}

struct lnet_ni *lnet_ni_first_on_net(struct lnet *lnet, u32 net)
{
	struct lnet_ni *ni;

	lnet_for_each_ni(ni, lnet)
		if (lnet_ni_net(ni) == net)
			return ni;
	return NULL;
}

struct lnet_credit_sums lnet_ni_sum_credits(const struct lnet_ni *ni)
{
	struct lnet_credit_sums sums = {};

	for (unsigned int i = 0; i < ni->nr_credits; i++) {
		const struct lnet_gate *gate = &ni->credits[i].gate;

		sums.held += READ_ONCE(gate->held);
		sums.free += lnet_gate_credits(gate);
		sums.least += READ_ONCE(gate->min_credits);
	}
	return sums;
}

void lnet_ni_read_stats(const struct lnet_ni *ni, struct lnet_ni_stats *total)
{
	int cpu;

	memset(total, 0, sizeof(*total));
	for_each_possible_cpu(cpu) {
		struct lnet_ni_stats *part = per_cpu_ptr(ni->stats, cpu);

		for (int fate = 0; fate < LNET_FATES; fate++) {
			total->bytes[fate] += READ_ONCE(part->bytes[fate]);
			for (int type = 0; type < LNET_MSG_TYPES; type++)
				total->messages[fate][type] +=
					READ_ONCE(part->messages[fate][type]);
		}
		for (int kind = 0; kind < LNET_LATENCY_KINDS; kind++)
			lnet_latency_add(&total->latency[kind], data_race(part->latency[kind]));
		for (int bucket = 0; bucket < LNET_LATENCY_BUCKETS; bucket++)
			total->latencies[bucket] += READ_ONCE(part->latencies[bucket]);
	}
}

unsigned int lnet_iface_default_timeout(const struct lnet_iface *iface)
{
	return lnet_settings_lnd_timeout(lnet_ni_of(iface)->lnet->settings);
}
EXPORT_SYMBOL(lnet_iface_default_timeout);

unsigned int lnet_ni_timeout(const struct lnet_ni *ni)
{
	unsigned int timeout = ni->driver->timeout ? ni->driver->timeout(&ni->iface) : 0;

	return timeout ?: lnet_iface_default_timeout(&ni->iface);
}

void lnet_ni_spec_init(struct lnet_ni_spec *spec, const struct lnet_driver *driver, struct net *ns,
		       u32 net)
{
	*spec = (struct lnet_ni_spec){
		.driver = driver,
		.ns = ns,
		.net = net,
		.tunables = { LNET_UNSET, LNET_UNSET, LNET_UNSET, LNET_UNSET },
	};
	lnet_nid_set_any(&spec->nid);
	for (int i = 0; i < LNET_DRIVER_OPTIONS_MAX; i++)
		spec->options[i] = LNET_UNSET;
}

bool lnet_net_is_local(struct lnet *lnet, u32 net)
{
	bool local;

	rcu_read_lock();
	local = lnet_ni_first_on_net(lnet, net);
	rcu_read_unlock();
	return local;
}

static void reset_failures(struct lnet_health *health)
{
	for (int i = 0; i < LNET_FAILURES; i++)
		atomic64_set(&health->failures[i], 0);
}

static void reset_peer_ni(struct lnet_peer_ni *pni, void *unused)
{
	for (int fate = 0; fate < LNET_FATES; fate++)
		for (int type = 0; type < LNET_MSG_TYPES; type++)
			atomic64_set(&pni->messages[fate][type], 0);
	reset_failures(&pni->health);
	spin_lock(&pni->lock);
	kfree(pni->latency);
	pni->latency = NULL;
	spin_unlock(&pni->lock);
}

void lnet_stats_reset(struct lnet *lnet)
{
	struct lnet_ni *ni;
	int cpu;

	lockdep_assert_held(&lnet->mutex);
	for_each_possible_cpu(cpu) {
		for (int i = 0; i < LNET_STATS; i++)
			if (i != LNET_STAT_RST_ALLOC)
				WRITE_ONCE(per_cpu_ptr(lnet->stats, cpu)->value[i], 0);
		lnet_for_each_ni(ni, lnet)
			memset(per_cpu_ptr(ni->stats, cpu), 0, sizeof(struct lnet_ni_stats));
	}
	lnet_for_each_ni(ni, lnet)
		reset_failures(&ni->health);
	lnet_peer_nis_walk(lnet, reset_peer_ni, NULL);
	WRITE_ONCE(lnet->msgs_max, 0);
}
