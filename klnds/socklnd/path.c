// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/mm.h>

#include "conn.h"
#include "connect.h"
#include "watch.h"
#include "params.h"
#include "table.h"

enum lnet_failure socklnd_failure_of(int error)
{
	switch (error) {
	case -ECONNREFUSED:
	case -ECONNRESET:
	case -ECONNABORTED:
	case -EPIPE:
	case -EHOSTUNREACH:
	case -EHOSTDOWN:
	case -ENETUNREACH:
		return LNET_FAIL_REMOTE_DROPPED;
	case -ETIMEDOUT:
		return LNET_FAIL_NETWORK_TIMEOUT;
	case -EPROTO:
	case -EPROTONOSUPPORT:
	case -EAFNOSUPPORT:
		return LNET_FAIL_REMOTE_ERROR;
	default:
		return LNET_FAIL_LOCAL_ERROR;
	}
}

void __socklnd_path_end(struct socklnd_path *path, enum socklnd_ending ending, int error,
			enum lnet_failure failure)
{
	lockdep_assert_held(&path->lock);
	if (ending <= path->ending)
		return;
	WRITE_ONCE(path->ending, ending);
	path->error = error;
	path->failure = failure;
	socklnd_path_kick(path);
}

void socklnd_path_end(struct socklnd_path *path, enum socklnd_ending ending, int error,
		      enum lnet_failure failure)
{
	spin_lock(&path->lock);
	__socklnd_path_end(path, ending, error, failure);
	spin_unlock(&path->lock);
}

static void back_off(struct socklnd_path *path, enum socklnd_ending ending)
{
	lockdep_assert_held(&path->lock);
	if (ending != SOCKLND_END_UNREACHABLE && ending != SOCKLND_END_SILENT)
		return;
	lnet_redial_extend(&path->backoff, READ_ONCE(socklnd_params.min_reconnectms),
			   READ_ONCE(socklnd_params.max_reconnectms), -EHOSTUNREACH,
			   ending == SOCKLND_END_SILENT ? LNET_FAIL_ABANDONED :
							  LNET_FAIL_REMOTE_ERROR);
}

/* Senders keep off the connections from the moment the path is ending. */
static void close_path(struct socklnd_path *path)
{
	bool was_active = !list_empty(&path->conns) || path->link.attempt_ms;
	struct socklnd_conn *conn, *next;
	u64 now = lnet_now_ms();
	enum socklnd_ending ending;
	enum lnet_failure failure;
	LIST_HEAD(failed);
	LIST_HEAD(conns);
	int error;

	socklnd_connect_hang_up(path);
	list_for_each_entry(conn, &path->conns, node)
		socklnd_conn_halt(conn);

	spin_lock(&path->lock);
	ending = path->ending;
	error = path->error;
	failure = path->failure;
	list_for_each_entry(conn, &path->conns, node)
		socklnd_conn_take_transfers(conn, &failed);
	if (ending >= SOCKLND_END_UNREACHABLE)
		list_splice_tail_init(&path->waiting, &failed);
	list_splice_init(&path->conns, &conns);
	INIT_LIST_HEAD(&path->bulk_out);
	path->control = NULL;
	path->reserved = NULL;
	path->rider.since_us = 0;
	socklnd_link_closed(&path->link, ending < SOCKLND_END_UNREACHABLE, now);
	back_off(path, ending);
	if (ending != SOCKLND_END_STOP)
		WRITE_ONCE(path->ending, SOCKLND_NOT_ENDING);
	spin_unlock(&path->lock);

	path->incarnation = atomic64_inc_return(&path->iface->incarnation);
	path->silence.since_ms = 0;
	path->silence.quiet_ms = 0;
	path->unanswered = false;
	list_for_each_entry_safe(conn, next, &conns, node)
		socklnd_conn_destroy(conn, error, failure);
	socklnd_tx_fail_all(&failed, error, failure);
	if (was_active && socklnd_path_is_kernel(path))
		lnet_path_broken(path->iface->core, &path->id.nid);
}

/* Until then, another failure doubles the backoff. */
static u64 forget_at_ms(const struct socklnd_path *path)
{
	const u64 at_ms = path->backoff.until_ms + READ_ONCE(socklnd_params.max_reconnectms);

	return path->backoff.interval_ms && at_ms > lnet_now_ms() ?
		       at_ms :
		       max(path->link.redial_ms, path->link.there_ms);
}

/* Returns when to run again, or 0 if the path has no reason to exist. */
static u64 run(struct socklnd_path *path)
{
	enum socklnd_ending ending = READ_ONCE(path->ending);
	u64 wake_ms;

	if (ending)
		close_path(path);
	if (ending == SOCKLND_END_STOP) {
		socklnd_connect_turn_away(path);
		return 0;
	}

	socklnd_connect_run(path);
	wake_ms = socklnd_watch_run(path);
	if (wake_ms)
		return wake_ms;
	wake_ms = forget_at_ms(path);
	return wake_ms > lnet_now_ms() ? wake_ms : 0;
}

static void path_work(struct work_struct *work)
{
	struct socklnd_path *path = container_of(work, struct socklnd_path, work);
	unsigned int scope = memalloc_noio_save();
	u64 wake_ms = run(path), now = lnet_now_ms();

	if (wake_ms) {
		timer_reduce(&path->timer, jiffies + lnet_jiffies_until(wake_ms, now));
	} else {
		/* With no connection, nobody else sets the timer. */
		timer_delete_sync(&path->timer);
		socklnd_table_retire(path);
	}
	memalloc_noio_restore(scope);
}

static void path_timer(struct timer_list *timer)
{
	socklnd_path_kick(container_of(timer, struct socklnd_path, timer));
}

struct socklnd_path *socklnd_path_alloc(struct socklnd_iface *iface,
					const struct lnet_processid *id)
{
	struct socklnd_path *path =
		lnet_charged(iface->core->memcg, GFP_NOIO, kzalloc, sizeof(*path));

	if (!path)
		return NULL;
	path->id = *id;
	path->iface = iface;
	path->cpu = lnet_iface_next_cpu(iface->core);
	path->last_cpu[0] = path->last_cpu[1] = path->cpu;
	path->incarnation = atomic64_inc_return(&iface->incarnation);
	path->next_cookie = SOCKLND_COOKIE_FIRST;
	INIT_WORK(&path->work, path_work);
	timer_setup(&path->timer, path_timer, 0);
	spin_lock_init(&path->lock);
	INIT_LIST_HEAD(&path->bulk_out);
	INIT_LIST_HEAD(&path->waiting);
	INIT_LIST_HEAD(&path->spliced);
	INIT_LIST_HEAD(&path->arrivals);
	INIT_LIST_HEAD(&path->conns);
	INIT_LIST_HEAD(&path->greetings);
	return path;
}
