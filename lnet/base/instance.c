// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <net/net_namespace.h>

#include "lnet/base/instance.h"

struct workqueue_struct *lnet_wq;
unsigned int lnet_nr_partitions __read_mostly;
LNET_EXPORT_FOR_TESTS(lnet_nr_partitions);
DEFINE_PER_CPU(unsigned int, lnet_partition);
LNET_EXPORT_FOR_TESTS(lnet_partition);
struct cpumask lnet_cpus;

static void instance_drained(struct percpu_ref *ref)
{
	complete(&container_of(ref, struct lnet, active)->drained);
}

static void instance_free(struct kref *kref)
{
	struct lnet *lnet = container_of(kref, struct lnet, kref);

	percpu_ref_exit(&lnet->active);
	percpu_counter_destroy(&lnet->msgs);
	free_percpu(lnet->stats);
	mem_cgroup_put(lnet->memcg);
	kfree_rcu(lnet, rcu);
}

void lnet_put(struct lnet *lnet)
{
	kref_put(&lnet->kref, instance_free);
}

struct lnet *lnet_instance_alloc(struct net *private_ns)
{
	struct lnet *lnet = kzalloc(sizeof(*lnet), GFP_KERNEL);

	if (!lnet)
		return NULL;
	kref_init(&lnet->kref);
	init_completion(&lnet->drained);
	mutex_init(&lnet->mutex);
	INIT_LIST_HEAD(&lnet->nis);
	lnet->ns = private_ns;
	if (private_ns && private_ns->user_ns != &init_user_ns)
		lnet->memcg = get_mem_cgroup_from_mm(current->mm);
	lnet->incarnation = get_random_u32();
	lnet->private_settings = lnet_host_settings;
	lnet->settings = private_ns ? &lnet->private_settings : &lnet_host_settings;

	lnet->stats = lnet_alloc(lnet, GFP_KERNEL, alloc_percpu_gfp, struct lnet_stats);
	if (!lnet->stats || percpu_counter_init(&lnet->msgs, 0, GFP_KERNEL) ||
	    percpu_ref_init(&lnet->active, instance_drained, 0, GFP_KERNEL)) {
		lnet_put(lnet);
		return NULL;
	}
	return lnet;
}

void lnet_announce(struct lnet *lnet)
{
	atomic_inc(&lnet->ping_sequence);
	if (percpu_ref_tryget_live(&lnet->active) && !queue_work(lnet_wq, &lnet->announce_work))
		percpu_ref_put(&lnet->active);
}
