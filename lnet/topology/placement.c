// SPDX-License-Identifier: GPL-2.0
/* The CPUs on which an NI's work runs. */
#include <linux/topology.h>

#include "lnet/topology/ni.h"

static bool belongs(const struct lnet_ni *ni, int cpu)
{
	const unsigned int partition = per_cpu(lnet_partition, cpu);
	const int node = ni->iface.numa_node;

	/* Stock's files list every partition for an NI that was given none. */
	if (ni->cpts && hweight64(ni->cpts) < lnet_nr_partitions)
		return partition < BITS_PER_TYPE(ni->cpts) && ni->cpts & BIT_ULL(partition);
	return node == NUMA_NO_NODE || cpu_to_node(cpu) == node ||
	       node_distance(node, cpu_to_node(cpu)) <= lnet_setting(ni->lnet, numa_range);
}

void lnet_iface_place(struct lnet_iface *iface, int node)
{
	int cpu;

	iface->numa_node = node;
	cpumask_clear(&iface->cpus);
	for_each_cpu(cpu, &lnet_cpus)
		if (belongs(lnet_ni_of(iface), cpu))
			cpumask_set_cpu(cpu, &iface->cpus);
	if (cpumask_empty(&iface->cpus))
		cpumask_copy(&iface->cpus, &lnet_cpus);
}
EXPORT_SYMBOL(lnet_iface_place);

int lnet_iface_next_cpu(struct lnet_iface *iface)
{
	const int cpu = lnet_iface_cpu_after(iface, READ_ONCE(iface->last_cpu));

	WRITE_ONCE(iface->last_cpu, cpu);
	return cpu;
}
EXPORT_SYMBOL(lnet_iface_next_cpu);
