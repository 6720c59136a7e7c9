/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A path: the connections between one port and one neighbour, and the transfers waiting for them.
 *
 * Handlers only note what happened and wake the path's work item, which does everything else. A
 * sender that finds the path idle posts directly. Senders never wait for @lock, so the work may
 * hold it while it calls the core.
 */
#ifndef O2IB_PATH_H
#define O2IB_PATH_H

#include <lnet/liveness.h>

#include "conn.h"
#include "device.h"
#include "echo.h"

/* A device holds what it has begun until its queue pair fails, so haste would save no message. */
#define O2IB_TICK_MS 50
#define O2IB_SILENCE_MS 150
static_assert(2 * O2IB_STRIDE_US <= O2IB_SILENCE_MS * USEC_PER_MSEC);
#define O2IB_TICK msecs_to_jiffies(O2IB_TICK_MS)

enum o2ib_ask {
	O2IB_ASK_CONNECT, /* a connection that is being made has news */
	O2IB_ASK_CLOSE, /* a connection has failed */
	O2IB_ASK_TICK,
	O2IB_ASK_PROBE,
	O2IB_ASK_RESET,
};

enum o2ib_class {
	O2IB_RESERVED, /* only while the path has a connection for them */
	O2IB_EXPEDITED,
	O2IB_ORDINARY,
	O2IB_CLASSES
};

struct o2ib_path {
	struct rhash_head hash;
	struct o2ib_port *port;
	struct lnet_processid hop;
	int cpu; /* its home */
	struct list_head node; /* under port->lock */
	refcount_t ref; /* one until it is dead; handlers rely on that */
	struct work_struct work, free_work;
	struct timer_list timer;
	struct rcu_head rcu;

	unsigned long asked; /* enum o2ib_ask */
	struct llist_head resumed;

	spinlock_t inbox_lock; /* guards the next four; setting @dead needs @lock too */
	struct list_head inbox; /* transfers */
	struct list_head callers; /* connections that the peer has asked for */
	unsigned int nr_accepted; /* of those, until they are freed */
	bool dead;

	struct mutex lock; /* guards the rest, the connections and the transfers */
	struct list_head opening, conns; /* @conns are established, the next to use first */
	struct list_head queue[O2IB_CLASSES]; /* transfers that have not begun */
	struct list_head finished, orphans;
	struct o2ib_spares spares;
	struct o2ib_echoes echoes;
	struct lnet_redial backoff;
	struct lnet_silence silence;
	bool reserved_wanted, reserved_dialled; /* since the path last connected */
	u64 started_at; /* when a transfer last left the queue */
	unsigned int rtt_us; /* 0 until it has been measured */
};

int o2ib_paths_init(void);
void o2ib_paths_exit(void);
int o2ib_path_table_init(struct rhashtable *table);

/* These return a reference. The first gives NULL, and the second an ERR_PTR(). */
struct o2ib_path *o2ib_path_find(struct o2ib_port *port, const struct lnet_nid *nid);
struct o2ib_path *o2ib_path_find_or_make(struct o2ib_port *port, const struct lnet_nid *nid);
void o2ib_path_put(struct o2ib_path *path);
/* Unpublishes a path that has nothing left to do, unless something has just come. */
bool o2ib_path_retire(struct o2ib_path *path);

void o2ib_paths_visit(struct lnet_iface *iface, lnet_connection_visitor_t visit, void *context);

/* Any context. */
void o2ib_path_kick(struct o2ib_path *path);
/* Under port->lock, without a reference. */
void o2ib_path_kick_if_live(struct o2ib_path *path);

static inline void o2ib_path_ask(struct o2ib_path *path, enum o2ib_ask ask)
{
	set_bit(ask, &path->asked);
	o2ib_path_kick(path);
}

static inline bool o2ib_path_has_queue(const struct o2ib_path *path)
{
	for (int i = 0; i < O2IB_CLASSES; i++)
		if (!list_empty(&path->queue[i]))
			return true;
	return false;
}

/* Whether @conns has a connection of this kind. */
static inline bool o2ib_any_conn(const struct list_head *conns, bool reserved)
{
	const struct o2ib_conn *conn;

	list_for_each_entry(conn, conns, node)
		if (conn->terms.reserved == reserved)
			return true;
	return false;
}

static inline bool o2ib_path_is_connected(const struct o2ib_path *path)
{
	return o2ib_any_conn(&path->conns, false);
}

static inline void o2ib_path_timed(struct o2ib_path *path, u64 round_trip_us)
{
	const u32 sample = clamp_t(u64, round_trip_us, 1, U32_MAX);

	path->rtt_us = lnet_average(path->rtt_us ?: sample, sample, 4);
}

static inline enum lnet_hdr_form o2ib_path_form(const struct o2ib_path *path)
{
	return o2ib_form_for(&path->hop.nid);
}

/* Why the port takes no transfers. */
static inline enum o2ib_fault o2ib_port_fault(const struct o2ib_port *port)
{
	return READ_ONCE(port->stopped) ? O2IB_FAULT_STOPPED : O2IB_FAULT_NO_DEVICE;
}

#endif
