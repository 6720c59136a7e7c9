// SPDX-License-Identifier: GPL-2.0
/* Telling Lustre's servers of new and deleted interfaces, which they pass on to the MGS. */
#include "lnet/compat/parts.h"
#include "lnet/net/ni.h"

struct watcher {
	struct list_head node;
	int (*update)(void *key, struct nid_update_info *info);
	void *key;
};

/* Guards the list, and is held across the calls. Nests inside lnet->mutex. */
static DEFINE_MUTEX(watchers_lock);
static LIST_HEAD(watchers);

static struct watcher *find_watcher(const void *key)
{
	struct watcher *watcher;

	lockdep_assert_held(&watchers_lock);
	list_for_each_entry(watcher, &watchers, node)
		if (watcher->key == key)
			return watcher;
	return NULL;
}

int LNetRegisterNIDUpdates(int (*update)(void *key, struct nid_update_info *info), void *key)
{
	struct watcher *watcher;

	mutex_lock(&watchers_lock);
	watcher = find_watcher(key);
	if (!watcher) {
		watcher = kmalloc(sizeof(*watcher), GFP_KERNEL);
		if (watcher)
			list_add_tail(&watcher->node, &watchers);
	}
	if (watcher) {
		watcher->update = update;
		watcher->key = key;
	}
	mutex_unlock(&watchers_lock);
	return watcher ? 0 : -ENOMEM;
}
EXPORT_SYMBOL(LNetRegisterNIDUpdates);

void LNetUnRegisterNIDUpdates(void *key)
{
	struct watcher *watcher;

	mutex_lock(&watchers_lock);
	watcher = find_watcher(key);
	if (watcher)
		list_del(&watcher->node);
	mutex_unlock(&watchers_lock);
	kfree(watcher);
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
	struct watcher *watcher;

	lockdep_assert_held(&lnet->mutex);
	if (lnet->ns || net == LNET_NET_LO)
		return;
	mutex_lock(&watchers_lock);
	if (list_empty(&watchers) || collect_nids(lnet, &info))
		list_for_each_entry(watcher, &watchers, node)
			watcher->update(watcher->key, &info);
	else
		pr_warn("LNet: no memory to tell Lustre that %s has changed\n", lnet_net_text(net));
	mutex_unlock(&watchers_lock);
	genradix_free(&info.nids);
}
