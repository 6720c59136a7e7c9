/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One neighbour of one interface. The path's work item alone opens and closes its connections,
 * and frees it; the others hand it what they want under the lock.
 */
#ifndef SOCKLND_PATH_H
#define SOCKLND_PATH_H

#include <lnet/liveness.h>

#include "iface.h"
#include "logic/link.h"
#include "module.h"
#include "rider.h"

/* Why a path's connections close. A later reason in this list overrides an earlier one. */
enum socklnd_ending {
	SOCKLND_NOT_ENDING,
	SOCKLND_END_BY_PEER, /* what has arrived is still delivered */
	SOCKLND_END_BROKEN,
	/* From here on, the messages that wait for a connection fail too. */
	SOCKLND_END_UNREACHABLE,
	SOCKLND_END_RESET,
	SOCKLND_END_SILENT,
	SOCKLND_END_STOP,
};

struct socklnd_path {
	struct rhash_head hash;
	struct lnet_processid id;
	struct socklnd_iface *iface;
	int cpu; /* its home */
	struct list_head node; /* guarded by the interface's lock */
	struct work_struct work;
	struct timer_list timer;
	struct rcu_head rcu;

	/* Guards what follows, and the queues of the connections. No other lock nests inside. */
	spinlock_t lock;
	enum socklnd_ending ending; /* may be read without it */
	bool dead;
	bool watched; /* the timer is on its short tick */
	bool expects_bulk;
	int error;
	enum lnet_failure failure;
	struct socklnd_conn *control, *reserved;
	struct list_head bulk_out;
	struct list_head waiting; /* transfers without a connection */
	struct list_head spliced; /* transfers whose cookie has not come back, oldest first */
	struct list_head arrivals;
	unsigned int nr_arrivals;
	u64 next_cookie;
	u64 probed_ms;
	struct socklnd_rider rider;
	/* The work item changes these under the lock, and so may read them without it. */
	struct list_head conns;
	struct socklnd_link link;
	struct lnet_redial backoff;

	/* The work item's own. */
	struct list_head greetings;
	struct lnet_silence silence;
	bool unanswered;
	u32 asked_after_ms; /* of this silence, when a sign of life was last asked for */
	u64 marked_ms, proven_ms; /* a trial last asked for proof; the same, of one that got it */
	u8 ports_skipped; /* each dial that goes unanswered moves the next to another port */
	int last_cpu[2]; /* given to a connection for receiving bulk, and to any other */
	/* New after each closing, which tells a peer that missed it that its ends are dead. */
	u64 incarnation;
};

static inline void socklnd_path_kick(struct socklnd_path *path)
{
	queue_work_on(lnet_iface_cpu_or(path->iface->core, path->cpu), socklnd_control_wq,
		      &path->work);
}

/* The path has something outstanding. */
static inline void socklnd_path_watch(struct socklnd_path *path)
{
	lockdep_assert_held(&path->lock);
	if (likely(path->watched))
		return;
	path->watched = true;
	timer_reduce(&path->timer, jiffies + msecs_to_jiffies(LNET_SILENCE_TICK_MS));
}

/* The core knows a neighbour by its NID alone, so it hears nothing of other processes there. */
static inline bool socklnd_path_is_kernel(const struct socklnd_path *path)
{
	return path->id.pid == LNET_PID_LUSTRE;
}

struct socklnd_path *socklnd_path_alloc(struct socklnd_iface *iface,
					const struct lnet_processid *id);
/* Has the work item close every connection. The second takes the lock itself. */
void __socklnd_path_end(struct socklnd_path *path, enum socklnd_ending ending, int error,
			enum lnet_failure failure);
void socklnd_path_end(struct socklnd_path *path, enum socklnd_ending ending, int error,
		      enum lnet_failure failure);
/* Whose fault a socket's error is. */
enum lnet_failure socklnd_failure_of(int error);

#endif
