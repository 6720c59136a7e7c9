/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A path: the connections between one port and one neighbour, and the transfers waiting for them.
 *
 * Handlers only note what happened and wake a work item. Each connection's own moves its transfers.
 * The path's dials, watches and closes, and meanwhile holds the lock of every connection. A sender
 * that finds a connection idle posts directly. Senders never wait for a mutex, so the work items may
 * hold them while they call the core.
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

/* What has become of the reserved connection since the path last connected. */
enum o2ib_reserved {
	O2IB_RESERVED_UNWANTED,
	O2IB_RESERVED_WANTED,
	O2IB_RESERVED_DIALLED,
};

struct o2ib_path {
	struct rhash_head hash;
	struct o2ib_port *port;
	struct lnet_processid hop;
	struct list_head node; /* under port->lock */
	refcount_t ref; /* one until it is dead; handlers rely on that */
	struct work_struct work, free_work;
	struct timer_list timer;
	struct rcu_head rcu;

	unsigned long asked; /* enum o2ib_ask */
	struct llist_head resumed;
	unsigned int rtt_us; /* any connection writes it; 0 until it has been measured */

	spinlock_t inbox_lock; /* guards the next five; setting @dead needs @lock too */
	struct list_head inbox; /* transfers */
	struct list_head turns; /* the established connections, the next to use first */
	struct list_head callers; /* connections that the peer has asked for */
	unsigned int nr_accepted; /* of those, until they are freed */
	bool dead;

	struct mutex lock; /* guards the rest, and the transfers that have no connection */
	struct list_head opening, conns; /* @conns are established */
	struct list_head closed; /* to be freed once no connection is locked */
	struct list_head queue; /* transfers that no connection can take yet */
	struct list_head finished, orphans;
	struct o2ib_echoes echoes;
	struct lnet_redial backoff;
	struct lnet_silence silence;
	enum o2ib_reserved reserved; /* senders read it without the lock */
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
void o2ib_conn_kick(struct o2ib_conn *conn);
/* Under port->lock, without a reference. */
void o2ib_path_kick_if_live(struct o2ib_path *path);

static inline void o2ib_path_ask(struct o2ib_path *path, enum o2ib_ask ask)
{
	set_bit(ask, &path->asked);
	o2ib_path_kick(path);
}

/* For the path's work, as it takes charge of a connection. */
static inline void o2ib_path_lock_conn(struct o2ib_conn *conn)
{
	mutex_lock_nest_lock(&conn->lock, &conn->path->lock);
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

	WRITE_ONCE(path->rtt_us, lnet_average(READ_ONCE(path->rtt_us) ?: sample, sample, 4));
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
