// SPDX-License-Identifier: GPL-2.0
#include "path.h"

#include <linux/rhashtable.h>

#include "work.h"

static struct workqueue_struct *workqueue;

static u32 hash_nid(const void *nid, u32 length, u32 seed)
{
	return lnet_nid_hash(nid, seed);
}

static int compare_nid(struct rhashtable_compare_arg *arg, const void *path)
{
	return !lnet_nid_equal(arg->key, &((const struct o2ib_path *)path)->hop.nid);
}

static const struct rhashtable_params table_params = {
	.head_offset = offsetof(struct o2ib_path, hash),
	.key_offset = offsetof(struct o2ib_path, hop.nid),
	.key_len = sizeof(struct lnet_nid),
	.hashfn = hash_nid,
	.obj_cmpfn = compare_nid,
	.automatic_shrinking = true,
};

int o2ib_paths_init(void)
{
	workqueue = alloc_workqueue("o2iblnd", WQ_MEM_RECLAIM | WQ_PERCPU, 0);
	return workqueue ? 0 : -ENOMEM;
}

void o2ib_paths_exit(void)
{
	destroy_workqueue(workqueue);
}

int o2ib_path_table_init(struct rhashtable *table)
{
	return rhashtable_init(table, &table_params);
}

void o2ib_path_kick(struct o2ib_path *path)
{
	const struct lnet_iface *iface = path->port->iface;

	queue_work_on(lnet_iface_cpu_or(iface, lnet_iface_cpu_after(iface, raw_smp_processor_id())),
		      workqueue, &path->work);
}

void o2ib_conn_kick(struct o2ib_conn *conn)
{
	queue_work_on(READ_ONCE(conn->spread) ?
			      conn->cpu :
			      lnet_iface_cpu_or(conn->path->port->iface, conn->cpu),
		      workqueue, &conn->work);
}

void o2ib_path_kick_if_live(struct o2ib_path *path)
{
	lockdep_assert_held(&path->port->lock);
	if (!refcount_inc_not_zero(&path->ref))
		return;
	o2ib_path_kick(path);
	o2ib_path_put(path);
}

static void on_timer(struct timer_list *timer)
{
	o2ib_path_ask(container_of(timer, struct o2ib_path, timer), O2IB_ASK_TICK);
}

/* Nobody is left to wake it, and the work of a dead path does nothing. */
static void free_path(struct work_struct *work)
{
	struct o2ib_path *path = container_of(work, struct o2ib_path, free_work);
	struct o2ib_port *port = path->port;

	timer_delete_sync(&path->timer);
	cancel_work_sync(&path->work);
	spin_lock(&port->lock);
	list_del(&path->node);
	if (list_empty(&port->paths))
		wake_up(&port->emptied);
	spin_unlock(&port->lock);
	kfree_rcu(path, rcu);
}

void o2ib_path_put(struct o2ib_path *path)
{
	if (refcount_dec_and_test(&path->ref))
		queue_work(workqueue, &path->free_work);
}

struct o2ib_path *o2ib_path_find(struct o2ib_port *port, const struct lnet_nid *nid)
{
	struct o2ib_path *path;

	rcu_read_lock();
	path = rhashtable_lookup(&port->table, nid, table_params);
	if (path && !refcount_inc_not_zero(&path->ref))
		path = NULL;
	rcu_read_unlock();
	return path;
}

static struct o2ib_path *alloc_path(struct o2ib_port *port, const struct lnet_nid *nid)
{
	struct o2ib_path *path =
		lnet_charged(port->iface->memcg, GFP_NOIO | __GFP_NOWARN, kzalloc, sizeof(*path));

	if (!path)
		return NULL;
	path->port = port;
	path->hop.nid = *nid;
	path->hop.pid = LNET_PID_LUSTRE;
	refcount_set(&path->ref, 2);
	INIT_WORK(&path->work, o2ib_path_work);
	INIT_WORK(&path->free_work, free_path);
	timer_setup(&path->timer, on_timer, 0);
	spin_lock_init(&path->inbox_lock);
	INIT_LIST_HEAD(&path->inbox);
	INIT_LIST_HEAD(&path->turns);
	INIT_LIST_HEAD(&path->callers);
	mutex_init(&path->lock);
	INIT_LIST_HEAD(&path->opening);
	INIT_LIST_HEAD(&path->conns);
	INIT_LIST_HEAD(&path->closed);
	INIT_LIST_HEAD(&path->queue);
	INIT_LIST_HEAD(&path->finished);
	INIT_LIST_HEAD(&path->orphans);
	o2ib_echoes_init(&path->echoes);
	return path;
}

struct o2ib_path *o2ib_path_find_or_make(struct o2ib_port *port, const struct lnet_nid *nid)
{
	struct o2ib_path *path;
	int err;

	do {
		path = o2ib_path_find(port, nid);
		if (likely(path))
			return path;
		path = alloc_path(port, nid);
		if (!path)
			return ERR_PTR(-ENOMEM);
		spin_lock(&port->lock);
		err = port->open ? rhashtable_lookup_insert_fast(&port->table, &path->hash,
								 table_params) :
				   -ENETDOWN;
		if (!err)
			list_add(&path->node, &port->paths);
		spin_unlock(&port->lock);
		if (!err)
			return path;
		kfree(path);
	} while (err == -EEXIST);
	return ERR_PTR(err);
}

bool o2ib_path_retire(struct o2ib_path *path)
{
	lockdep_assert_held(&path->lock);
	spin_lock(&path->inbox_lock);
	if (list_empty(&path->inbox) && list_empty(&path->callers)) {
		path->dead = true;
		rhashtable_remove_fast(&path->port->table, &path->hash, table_params);
	}
	spin_unlock(&path->inbox_lock);
	if (!path->dead)
		return false;
	o2ib_echoes_cancel(&path->echoes);
	o2ib_path_put(path);
	return true;
}

static void visit_path(struct o2ib_path *path, lnet_connection_visitor_t visit, void *context)
{
	const struct o2ib_conn *conn;

	mutex_lock(&path->lock);
	list_for_each_entry(conn, &path->conns, node) {
		const struct sa_path_rec *record = conn->id->route.path_rec;
		const struct lnet_connection connection = {
			.neighbour = path->hop,
			.address = path->hop.nid,
			.mtu = record ? ib_mtu_enum_to_int(record->mtu) : 0,
		};

		visit(context, &connection);
	}
	mutex_unlock(&path->lock);
}

void o2ib_paths_visit(struct lnet_iface *iface, lnet_connection_visitor_t visit, void *context)
{
	struct o2ib_port *port = iface->priv;
	struct o2ib_path *path;

	spin_lock(&port->lock);
	list_for_each_entry(path, &port->paths, node) {
		if (!refcount_inc_not_zero(&path->ref))
			continue;
		spin_unlock(&port->lock);
		visit_path(path, visit, context);
		spin_lock(&port->lock);
		o2ib_path_put(path);
	}
	spin_unlock(&port->lock);
}
