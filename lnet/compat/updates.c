// SPDX-License-Identifier: GPL-2.0
/* Telling Lustre's servers of new and deleted interfaces, which they pass on to the MGS. */
#include "lnet/compat/parts.h"
#include "lnet/topology/ni.h"

struct subscriber {
	struct list_head node;
	int (*update)(void *key, struct nid_update_info *info);
	void *key;
};

/* Guards the list, and is held across the calls. Nests inside lnet->mutex. */
static DEFINE_MUTEX(subscribers_lock);
static LIST_HEAD(subscribers);

static struct subscriber *find_subscriber(const void *key)
{
	struct subscriber *subscriber;

	lockdep_assert_held(&subscribers_lock);
	list_for_each_entry(subscriber, &subscribers, node)
		if (subscriber->key == key)
			return subscriber;
	return NULL;
}

int LNetRegisterNIDUpdates(int (*update)(void *key, struct nid_update_info *info), void *key)
{
	struct subscriber *subscriber;

	mutex_lock(&subscribers_lock);
	subscriber = find_subscriber(key);
	if (!subscriber) {
		subscriber = kmalloc(sizeof(*subscriber), GFP_KERNEL);
		if (subscriber)
			list_add_tail(&subscriber->node, &subscribers);
	}
	if (subscriber) {
		subscriber->update = update;
		subscriber->key = key;
	}
	mutex_unlock(&subscribers_lock);
	return subscriber ? 0 : -ENOMEM;
}
EXPORT_SYMBOL(LNetRegisterNIDUpdates);

void LNetUnRegisterNIDUpdates(void *key)
{
	struct subscriber *subscriber;

	mutex_lock(&subscribers_lock);
	subscriber = find_subscriber(key);
	if (subscriber)
		list_del(&subscriber->node);
	mutex_unlock(&subscribers_lock);
	kfree(subscriber);
}
EXPORT_SYMBOL(LNetUnRegisterNIDUpdates);

static bool collect_nids(struct lnet *lnet, struct nid_update_info *info)
{
	const struct lnet_ni *ni;
	struct lnet_nid *nid;

	lnet_for_each_ni(ni, lnet) {
		if (lnet_ni_net(ni) != info->net)
			continue;
		nid = genradix_ptr_alloc(&info->nids, info->count, GFP_KERNEL);
		if (!nid)
			return false;
		*nid = ni->iface.nid;
		info->count++;
	}
	return true;
}

void lnet_compat_net_changed(struct lnet *lnet, u32 net)
{
	struct nid_update_info info = { .net = net };
	struct subscriber *subscriber;

	lockdep_assert_held(&lnet->mutex);
	if (lnet->ns || net == LNET_NET_LO)
		return;
	mutex_lock(&subscribers_lock);
	if (list_empty(&subscribers) || collect_nids(lnet, &info))
		list_for_each_entry(subscriber, &subscribers, node)
			subscriber->update(subscriber->key, &info);
	else
		pr_warn("LNet: no memory to tell Lustre that %s has changed\n", lnet_net_text(net));
	mutex_unlock(&subscribers_lock);
	genradix_free(&info.nids);
}
