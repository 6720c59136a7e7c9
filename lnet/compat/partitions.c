// SPDX-License-Identifier: GPL-2.0
/* CPU partitions, by which Lustre sizes and places its threads. */
#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/topology.h>
#include <lnet/driver.h>
#include <lnet/logic/nid_partition.h>

#include "lnet/base/instance.h"
#include "lnet/compat/numbers.h"
#include "lnet/compat/parts.h"

struct partition {
	cpumask_var_t cpus;
	nodemask_t nodes;
	atomic_t rotor;
};

/* Unchanged once it is in use, but for the rotors. */
struct cfs_cpt_table {
	int count;
	int *of_cpu; /* -1 for a CPU in none */
	struct partition whole;
	struct partition part[];
};

struct blocks {
	int count;
	void *block[];
};

static unsigned int cpu_npartitions;
module_param(cpu_npartitions, uint, 0444);
MODULE_PARM_DESC(cpu_npartitions, "How many CPU partitions Lustre has");
static char *cpu_pattern;
module_param(cpu_pattern, charp, 0444);
MODULE_PARM_DESC(cpu_pattern, "The CPUs of each partition; by default one for each NUMA node");

struct cfs_cpt_table *cfs_cpt_tab;
EXPORT_SYMBOL(cfs_cpt_tab);
struct lnet_globals the_lnet;
EXPORT_SYMBOL(the_lnet);

static struct partition *partition_of(struct cfs_cpt_table *table, int cpt)
{
	return cpt >= 0 && cpt < table->count ? &table->part[cpt] : &table->whole;
}

void cfs_cpt_table_free(struct cfs_cpt_table *table)
{
	for (int cpt = -1; cpt < table->count; cpt++)
		free_cpumask_var(partition_of(table, cpt)->cpus);
	kfree(table->of_cpu);
	kvfree(table);
}
EXPORT_SYMBOL(cfs_cpt_table_free);

struct cfs_cpt_table *cfs_cpt_table_alloc(int count)
{
	struct cfs_cpt_table *table;
	bool whole;

	table = count > 0 ? kvzalloc(struct_size(table, part, count), GFP_KERNEL) : NULL;
	if (!table)
		return NULL;
	table->count = count;
	table->of_cpu = kmalloc_array(nr_cpu_ids, sizeof(*table->of_cpu), GFP_KERNEL);
	whole = table->of_cpu;
	for (int cpt = -1; whole && cpt < count; cpt++)
		whole = zalloc_cpumask_var(&partition_of(table, cpt)->cpus, GFP_KERNEL);
	if (!whole) {
		cfs_cpt_table_free(table);
		return NULL;
	}
	memset(table->of_cpu, -1, nr_cpu_ids * sizeof(*table->of_cpu));
	return table;
}
EXPORT_SYMBOL(cfs_cpt_table_alloc);

static void take_node(struct cfs_cpt_table *table, int cpt, int node)
{
	node_set(node, table->part[cpt].nodes);
	node_set(node, table->whole.nodes);
}

static void take_cpu(struct cfs_cpt_table *table, int cpt, int cpu)
{
	table->of_cpu[cpu] = cpt;
	cpumask_set_cpu(cpu, table->part[cpt].cpus);
	cpumask_set_cpu(cpu, table->whole.cpus);
	take_node(table, cpt, cpu_to_node(cpu));
}

int cfs_cpt_set_node(struct cfs_cpt_table *table, int cpt, int node)
{
	int cpu;

	if (cpt < 0 || cpt >= table->count || node < 0 || node >= nr_node_ids)
		return 0;
	for_each_cpu(cpu, cpumask_of_node(node))
		take_cpu(table, cpt, cpu);
	take_node(table, cpt, node);
	return 1;
}
EXPORT_SYMBOL(cfs_cpt_set_node);

int cfs_cpt_number(struct cfs_cpt_table *table)
{
	return table->count;
}
EXPORT_SYMBOL(cfs_cpt_number);

int cfs_cpt_weight(struct cfs_cpt_table *table, int cpt)
{
	return cpumask_weight(partition_of(table, cpt)->cpus);
}
EXPORT_SYMBOL(cfs_cpt_weight);

int cfs_cpt_current(struct cfs_cpt_table *table, int remap)
{
	int cpu = raw_smp_processor_id();

	return table->of_cpu[cpu] < 0 && remap ? cpu % table->count : table->of_cpu[cpu];
}
EXPORT_SYMBOL(cfs_cpt_current);

cpumask_var_t *cfs_cpt_cpumask(struct cfs_cpt_table *table, int cpt)
{
	return &partition_of(table, cpt)->cpus;
}
EXPORT_SYMBOL(cfs_cpt_cpumask);

nodemask_t *cfs_cpt_nodemask(struct cfs_cpt_table *table, int cpt)
{
	return &partition_of(table, cpt)->nodes;
}
EXPORT_SYMBOL(cfs_cpt_nodemask);

/* Memory follows, since the kernel allocates on the node where a thread runs. */
int cfs_cpt_bind(struct cfs_cpt_table *table, int cpt)
{
	const struct cpumask *cpus = partition_of(table, cpt)->cpus;

	if (!cpumask_intersects(cpus, cpu_online_mask))
		return -ENODEV;
	return cpumask_subset(cpu_online_mask, cpus) ? 0 : set_cpus_allowed_ptr(current, cpus);
}
EXPORT_SYMBOL(cfs_cpt_bind);

int cfs_cpt_spread_node(struct cfs_cpt_table *table, int cpt)
{
	struct partition *part = partition_of(table, cpt);
	unsigned int turn = 0, count = nodes_weight(part->nodes);
	int node;

	if (count > 1)
		turn = (unsigned int)atomic_inc_return(&part->rotor) % count;
	for_each_node_mask(node, part->nodes) if (!turn--) return node;
	return numa_node_id();
}
EXPORT_SYMBOL(cfs_cpt_spread_node);

int lnet_partition_of_node(int node)
{
	for (int cpt = 0; node >= 0 && cpt < cfs_cpt_tab->count; cpt++)
		if (node_isset(node, cfs_cpt_tab->part[cpt].nodes))
			return cpt;
	return -1;
}

int lnet_cpt_of_nid(u64 nid4, struct lnet_ni *ni)
{
	return lnet_nid_partition(nid4, cfs_cpt_tab->count);
}
EXPORT_SYMBOL(lnet_cpt_of_nid);

int lnet_nid2cpt(struct lnet_nid *nid, struct lnet_ni *ni)
{
	return lnet_cpt_of_nid(
		lnet_nid_is_large(nid) ? lnet_nid_hash(nid, 0) : lnet_nid_to_nid4(nid), ni);
}
EXPORT_SYMBOL(lnet_nid2cpt);

static struct blocks *blocks_of(void *first)
{
	return first - offsetof(struct blocks, block);
}

void cfs_percpt_free(void *first)
{
	struct blocks *blocks = blocks_of(first);

	for (int cpt = 0; cpt < blocks->count; cpt++)
		kvfree(blocks->block[cpt]);
	kfree(blocks);
}
EXPORT_SYMBOL(cfs_percpt_free);

void *cfs_percpt_alloc(struct cfs_cpt_table *table, unsigned int size)
{
	struct blocks *blocks = kzalloc(struct_size(blocks, block, table->count), GFP_KERNEL);

	if (!blocks)
		return NULL;
	blocks->count = table->count;
	for (int cpt = 0; cpt < table->count; cpt++) {
		blocks->block[cpt] = kvzalloc_node(L1_CACHE_ALIGN(size), GFP_KERNEL,
						   cfs_cpt_spread_node(table, cpt));
		if (!blocks->block[cpt]) {
			cfs_percpt_free(blocks->block);
			return NULL;
		}
	}
	return blocks->block;
}
EXPORT_SYMBOL(cfs_percpt_alloc);

int cfs_percpt_number(void *first)
{
	return blocks_of(first)->count;
}
EXPORT_SYMBOL(cfs_percpt_number);

/* Sites set the two parameters on either module. A pattern of libcfs's is left in @page. */
static int plan(struct lnet_cpu *cpus, char *page)
{
	unsigned int wanted = cpu_npartitions;
	const char *pattern = cpu_pattern;
	struct lnet_text_error error;
	int count;

	if (!wanted && lnet_libcfs_parameter("cpu_npartitions", page) &&
	    kstrtouint(page, 0, &wanted))
		return -EINVAL;
	if (!pattern)
		pattern = lnet_libcfs_parameter("cpu_pattern", page) ? strim(page) : "N";

	cpus_read_lock();
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		cpus[cpu].node = cpu_online(cpu) ? cpu_to_node(cpu) : -1;
		if (cpu_online(cpu))
			cpus[cpu].core = cpumask_first(topology_sibling_cpumask(cpu));
	}
	cpus_read_unlock();

	count = lnet_partitions_plan(cpus, nr_cpu_ids, wanted, pattern, strlen(pattern), &error);
	if (count > 0)
		return count;
	pr_err("LNet: cpu_pattern: %s, at character %u\n", error.reason, error.offset + 1);
	return -EINVAL;
}

int lnet_partitions_init(void)
{
	struct lnet_cpu *cpus = kcalloc(nr_cpu_ids, sizeof(*cpus), GFP_KERNEL);
	char *page = kmalloc(PAGE_SIZE, GFP_KERNEL);
	int count = cpus && page ? plan(cpus, page) : -ENOMEM, each;

	cfs_cpt_tab = cfs_cpt_table_alloc(count);
	for (unsigned int cpu = 0; cfs_cpt_tab && cpu < nr_cpu_ids; cpu++)
		if (cpus[cpu].partition >= 0)
			take_cpu(cfs_cpt_tab, cpus[cpu].partition, cpu);
	the_lnet.partitions = cfs_cpt_tab;
	kfree(page);
	kfree(cpus);
	if (count < 0)
		return count;
	if (!cfs_cpt_tab)
		return -ENOMEM;

	lnet_nr_partitions = count;
	cpumask_copy(&lnet_cpus, cfs_cpt_tab->whole.cpus);
	for_each_possible_cpu(each)
		per_cpu(lnet_partition, each) =
			cfs_cpt_tab->of_cpu[each] < 0 ? each % count : cfs_cpt_tab->of_cpu[each];
	return 0;
}

void lnet_partitions_exit(void)
{
	cfs_cpt_table_free(cfs_cpt_tab);
}
