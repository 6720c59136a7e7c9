// SPDX-License-Identifier: GPL-2.0
#include <linux/rhashtable.h>
#include <linux/wait_bit.h>

#include "conn.h"
#include "table.h"

static __always_inline int compare(struct rhashtable_compare_arg *arg, const void *object)
{
	const struct socklnd_path *path = object;
	const struct lnet_processid *id = arg->key;

	return !lnet_nid_equal(&path->id.nid, &id->nid) || path->id.pid != id->pid;
}

static __always_inline u32 hash(const void *key, u32 length, u32 seed)
{
	const struct lnet_processid *id = key;

	return lnet_nid_hash(&id->nid, seed + id->pid);
}

static const struct rhashtable_params params = {
	.head_offset = offsetof(struct socklnd_path, hash),
	.key_offset = offsetof(struct socklnd_path, id),
	.key_len = sizeof(struct lnet_processid),
	.hashfn = hash,
	.obj_cmpfn = compare,
	.automatic_shrinking = true,
};

int socklnd_table_init(struct socklnd_iface *iface)
{
	spin_lock_init(&iface->lock);
	INIT_LIST_HEAD(&iface->paths);
	return rhashtable_init(&iface->table, &params);
}

void socklnd_table_destroy(struct socklnd_iface *iface)
{
	rhashtable_destroy(&iface->table);
}

/* Returns it locked, so that its work item cannot retire it before it has been used. */
static struct socklnd_path *add(struct socklnd_iface *iface, const struct lnet_processid *id)
{
	struct socklnd_path *path = socklnd_path_alloc(iface, id);
	int error = -ESHUTDOWN;

	if (!path)
		return ERR_PTR(-ENOMEM);
	spin_lock(&iface->lock);
	spin_lock(&path->lock);
	if (!iface->stopping)
		error = rhashtable_lookup_insert_fast(&iface->table, &path->hash, params);
	if (!error) {
		list_add(&path->node, &iface->paths);
		socklnd_path_kick(path);
	}
	spin_unlock(&iface->lock);
	if (!error) {
		__release(&path->lock);
		return path;
	}
	spin_unlock(&path->lock);
	kfree(path);
	return ERR_PTR(error);
}

static struct socklnd_path *find(struct socklnd_iface *iface, const struct lnet_processid *id)
{
	struct socklnd_path *path;

	rcu_read_lock();
	path = rhashtable_lookup(&iface->table, id, params);
	if (likely(path)) {
		spin_lock(&path->lock);
		if (likely(!path->dead)) {
			__release(&path->lock);
		} else {
			spin_unlock(&path->lock);
			path = NULL;
		}
	}
	rcu_read_unlock();
	return path;
}

struct socklnd_path *socklnd_table_lock(struct socklnd_iface *iface,
					const struct lnet_processid *id, bool create)
{
	struct socklnd_path *path;

	do
		path = find(iface, id) ?: create ? add(iface, id) : ERR_PTR(-ENOENT);
	while (path == ERR_PTR(-EEXIST));
	return path;
}

void socklnd_table_retire(struct socklnd_path *path)
{
	struct socklnd_iface *iface = path->iface;
	bool dead;

	/* Whoever gives a path something to do queues its work under one of these locks. */
	spin_lock(&iface->lock);
	spin_lock(&path->lock);
	dead = !work_pending(&path->work);
	path->dead = dead;
	spin_unlock(&path->lock);
	if (dead) {
		rhashtable_remove_fast(&iface->table, &path->hash, params);
		list_del(&path->node);
		kfree_rcu(path, rcu);
	}
	spin_unlock(&iface->lock);
	/* Pairs with the waiter's barrier. Only the address is used: the interface may be gone. */
	smp_mb();
	wake_up_var(iface);
}

static void visit_path(struct socklnd_path *path, lnet_connection_visitor_t visit, void *context)
{
	const struct socklnd_conn *conn;

	spin_lock(&path->lock);
	list_for_each_entry(conn, &path->conns, node) {
		const struct sock *sk = conn->socket.sock->sk;
		struct lnet_connection connection = {
			.neighbour = path->id,
			.use = conn->type,
			.nagle = !(tcp_sk(sk)->nonagle & TCP_NAGLE_OFF),
			.send_buffer = READ_ONCE(sk->sk_sndbuf),
			.receive_buffer = READ_ONCE(sk->sk_rcvbuf),
		};

		connection.port = socklnd_socket_address(&conn->socket, true, &connection.address);
		visit(context, &connection);
	}
	spin_unlock(&path->lock);
}

void socklnd_table_visit(struct lnet_iface *core, lnet_connection_visitor_t visit, void *context)
{
	struct socklnd_iface *iface = core->priv;
	struct socklnd_path *path;

	spin_lock(&iface->lock);
	list_for_each_entry(path, &iface->paths, node)
		visit_path(path, visit, context);
	spin_unlock(&iface->lock);
}

static bool is_empty(struct socklnd_iface *iface)
{
	bool empty;

	spin_lock(&iface->lock);
	empty = list_empty(&iface->paths);
	spin_unlock(&iface->lock);
	return empty;
}

void socklnd_table_drain(struct socklnd_iface *iface)
{
	struct socklnd_path *path;

	spin_lock(&iface->lock);
	iface->stopping = true;
	list_for_each_entry(path, &iface->paths, node)
		socklnd_path_end(path, SOCKLND_END_STOP, -ESHUTDOWN, LNET_FAIL_LOCAL_ABORTED);
	spin_unlock(&iface->lock);
	wait_var_event(iface, is_empty(iface));
}
