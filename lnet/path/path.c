// SPDX-License-Identifier: GPL-2.0
/* Making paths as they are needed, and their lifetimes. */
#include "lnet/path/path.h"

#include <linux/slab.h>

#include "lnet/path/choice.h"

/* Paths are made under RCU, on the way that writes pages back. A sender can do without one. */
#define GFP_PATH (GFP_ATOMIC | __GFP_NOWARN)

/* The kernel's longer timers are coarse. */
#define PUNCTUAL_US (60 * USEC_PER_MSEC)

static void set_put(struct lnet_paths *set)
{
	if (refcount_dec_and_test(&set->ref))
		kfree_rcu(set, rcu);
}

void lnet_path_put(struct lnet_path *path)
{
	while (path && refcount_dec_and_test(&path->ref)) {
		struct lnet_path *first = lnet_path_first(path);

		set_put(path->set);
		if (first == path)
			first = NULL;
		kfree_rcu(path, rcu);
		path = first;
	}
}

void lnet_paths_review_by(struct lnet_paths *set, u64 at, u64 now)
{
	lockdep_assert_held(&set->lock);
	if (set->closed || (set->review_at && set->review_at <= at))
		return;
	set->review_at = at;
	set->expected_at = at > now + PUNCTUAL_US ? 0 : at > now ? at : lnet_now_us();
	mod_delayed_work(lnet_wq, &set->review, at > now ? usecs_to_jiffies(at - now) : 0);
}

void lnet_paths_review_now(struct lnet_paths *set)
{
	spin_lock(&set->lock);
	lnet_paths_review_by(set, 1, 1);
	spin_unlock(&set->lock);
}

void lnet_paths_hurry(struct lnet_peer *peer)
{
	struct lnet_paths *set;

	rcu_read_lock();
	set = rcu_dereference(peer->paths);
	if (set)
		lnet_paths_review_now(set);
	rcu_read_unlock();
}

static struct lnet_paths *set_open(struct lnet_peer *peer)
{
	struct lnet *lnet = peer->lnet;
	struct lnet_paths *set = lnet_alloc(lnet, GFP_PATH, kzalloc, sizeof(*set));

	if (!set)
		return NULL;
	set->lnet = lnet;
	set->peer = peer;
	set->opened_at = lnet_now_us();
	refcount_set(&set->ref, 1);
	INIT_DELAYED_WORK(&set->review, lnet_paths_review);
	spin_lock_init(&set->lock);
	INIT_LIST_HEAD(&set->paths);

	spin_lock(&peer->lock);
	if (!rcu_access_pointer(peer->paths) && !lnet_peer_is(peer, LNET_PEER_DEAD) &&
	    percpu_ref_tryget_live(&lnet->active)) {
		refcount_inc(&peer->ref);
		set->review_at = set->opened_at + USEC_PER_SEC;
		queue_delayed_work(lnet_wq, &set->review, HZ);
		rcu_assign_pointer(peer->paths, set);
		set = NULL;
	}
	spin_unlock(&peer->lock);
	kfree(set);
	return rcu_dereference(peer->paths);
}

/* It is marked as closed, and has no paths. */
void lnet_paths_close(struct lnet_paths *set)
{
	struct lnet_peer *peer = set->peer;
	struct lnet *lnet = set->lnet;

	cancel_delayed_work(&set->review);
	spin_lock(&peer->lock);
	RCU_INIT_POINTER(peer->paths, NULL);
	spin_unlock(&peer->lock);
	lnet_selector_forget(peer);
	lnet_peer_put(peer);
	set_put(set);
	percpu_ref_put(&lnet->active);
}

void lnet_paths_drop(struct lnet_path *path, struct list_head *dropped)
{
	lockdep_assert_held(&path->set->lock);
	list_move(&path->node, dropped);
	WRITE_ONCE(path->dropped, true);
	WRITE_ONCE(path->set->count, path->set->count - 1);
}

void lnet_paths_put_dropped(struct list_head *dropped)
{
	struct lnet_path *path, *next;

	list_for_each_entry_safe(path, next, dropped, node)
		lnet_path_put(path);
}

/* One whose gateway has become another peer no longer shares that peer's first hop. */
static struct lnet_path *find(struct lnet_paths *set, const struct lnet_path_status *wanted,
			      struct list_head *dropped)
{
	struct lnet_path *path;

	list_for_each_entry(path, &set->paths, node) {
		if (!lnet_nid_equal(&path->status.destination, &wanted->destination) ||
		    !lnet_nid_equal(&path->status.hop, &wanted->hop) ||
		    !lnet_nid_equal(&path->status.source, &wanted->source))
			continue;
		if (path->status.first_hop == wanted->first_hop)
			return path;
		lnet_paths_drop(path, dropped);
		break;
	}
	return NULL;
}

/* Of those that nothing refers to, the soundest goes: what is known against the others stays. */
static bool make_room(struct lnet_paths *set, struct list_head *dropped)
{
	struct lnet_path *path, *spare = NULL;

	if (set->count < LNET_PATHS_MAX)
		return true;
	list_for_each_entry(path, &set->paths, node)
		if (refcount_read(&path->ref) == 1 &&
		    (!spare || path->status.state < spare->status.state))
			spare = path;
	if (spare)
		lnet_paths_drop(spare, dropped);
	return spare;
}

static struct lnet_path *add(struct lnet_paths *set, const struct lnet_path_status *wanted)
{
	struct lnet_path *path = lnet_alloc(set->lnet, GFP_PATH, kzalloc, sizeof(*path));

	if (!path)
		return NULL;
	path->status = *wanted;
	path->status.since = lnet_now_us();
	if (wanted->first_hop)
		lnet_path_get(lnet_path_first(path));
	path->set = set;
	refcount_inc(&set->ref);
	refcount_set(&path->ref, 1);
	list_add_tail(&path->node, &set->paths);
	WRITE_ONCE(set->count, set->count + 1);
	return path;
}

static struct lnet_path *obtain(const struct lnet_nid *source, const struct lnet_nid *hop,
				struct lnet_peer_ni *destination, struct lnet_path *first)
{
	const struct lnet_path_status wanted = {
		.source = *source,
		.hop = *hop,
		.destination = destination->nid,
		.first_hop = first ? &first->status : NULL,
	};
	struct lnet_peer *peer = lnet_peer_of(destination);
	struct lnet_paths *set = peer ? rcu_dereference(peer->paths) ?: set_open(peer) : NULL;
	struct lnet_path *path;
	LIST_HEAD(dropped);

	if (!set)
		return NULL;
	spin_lock(&set->lock);
	path = find(set, &wanted, &dropped);
	if (!path && !set->closed && make_room(set, &dropped))
		path = add(set, &wanted);
	if (path)
		lnet_path_get(path);
	spin_unlock(&set->lock);
	lnet_paths_put_dropped(&dropped);
	return path;
}

struct lnet_path *lnet_path_obtain(const struct lnet_nid *source, struct lnet_peer_ni *hop,
				   struct lnet_peer_ni *destination)
{
	struct lnet_path *first = obtain(source, &hop->nid, hop, NULL), *whole;

	if (!first || hop == destination)
		return first;
	whole = obtain(source, &hop->nid, destination, first);
	lnet_path_put(first);
	return whole;
}

unsigned int lnet_paths_list(struct lnet_peer *peer, const struct lnet_path_status **paths)
{
	struct lnet_paths *set = rcu_dereference(peer->paths);
	const struct lnet_path *path;
	unsigned int count = 0;

	if (!set)
		return 0;
	spin_lock(&set->lock);
	list_for_each_entry(path, &set->paths, node)
		paths[count++] = &path->status;
	spin_unlock(&set->lock);
	return count;
}
