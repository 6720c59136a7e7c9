// SPDX-License-Identifier: GPL-2.0
/* Trying one path, and no other. */
#include "lnet/path/evidence.h"
#include "lnet/monitor/ping.h"
#include "lnet/topology/ni.h"
#include "lnet/topology/route.h"

static enum lnet_probe_end end_of(int error)
{
	if (!error)
		return LNET_PROBE_ANSWERED;
	return error == -ETIMEDOUT ? LNET_PROBE_TIMED_OUT : LNET_PROBE_FAILED;
}

static void reprobed(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_path *path = context;
	struct lnet_paths *set = path->set;

	spin_lock(&set->lock);
	lnet_path_reprobed(&path->status, &set->load, end_of(error), lnet_now_us());
	lnet_paths_review_by(set, 1, 1);
	spin_unlock(&set->lock);
	lnet_path_put(path);
}

static void probed(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_path *path = context;
	struct lnet_paths *set = path->set;

	spin_lock(&set->lock);
	lnet_path_probed(&path->status, &set->load, end_of(error), lnet_now_us());
	lnet_paths_review_by(set, 1, 1);
	spin_unlock(&set->lock);
	lnet_path_put(path);
}

/* A message from a drained NI would show it to be up, and a drained router waits for silence. */
static bool is_drained(const struct lnet_path *path)
{
	const struct lnet_path_status *status = &path->status;
	struct lnet *lnet = path->set->lnet;
	const struct lnet_peer_ni *gateway;
	const struct lnet_route *route;
	const struct lnet_ni *ni;
	bool drained;

	rcu_read_lock();
	ni = lnet_ni_find(lnet, &status->source);
	gateway = status->first_hop ? lnet_peer_ni_find(lnet, &status->hop) : NULL;
	route = gateway ? lnet_route_through(gateway, lnet_nid_net(&status->destination)) : NULL;
	drained = (ni && READ_ONCE(ni->drained)) ||
		  (route && READ_ONCE(route->state) == LNET_ROUTE_NOT_FORWARDING);
	rcu_read_unlock();
	return drained;
}

static bool begin_probe(struct lnet_probe *probe, struct lnet_probe_ping *ping)
{
	struct lnet_path *path = container_of(probe, struct lnet_path, probe);
	struct lnet_path_status *status = &path->status;
	struct lnet_paths *set = path->set;
	bool wanted;
	u64 now;

	spin_lock(&set->lock);
	now = lnet_now_us();
	wanted = path->wants_probe && !path->dropped && !(status->probing && status->reprobing) &&
		 !is_drained(path);
	if (wanted) {
		const bool echoes = READ_ONCE(set->peer->capabilities) & LNET_CAN_ECHO;
		const u64 queue_us = lnet_load_queue(&set->load, now);

		ping->spec = (struct lnet_ping_spec){
			.target = status->destination,
			.source = &status->source,
			.via = &status->hop,
			.timeout_ms = div_u64(lnet_probe_timeout(status, queue_us), USEC_PER_MSEC),
			.padding = echoes && path->wants_full_probe ? LNET_PROBE_SIZE : 0,
			.strict_target = true,
			.any_answer = true,
			.probe = true,
			.brief = true,
		};
		path->wants_probe = false;
		ping->done = status->probing ? reprobed : probed;
		if (status->probing) {
			lnet_path_reprobing(status, now);
		} else {
			status->probe_is_padded = ping->spec.padding;
			lnet_path_probing(status, !echoes || path->wants_full_probe, now);
		}
		lnet_paths_review_by(set, now + LNET_LEAST_PATIENCE_US, now);
	}
	spin_unlock(&set->lock);

	if (!wanted) {
		lnet_path_put(path);
		return false;
	}
	ping->context = path;
	lnet_stat_inc(set->lnet, LNET_STAT_PATH_PROBES);
	return true;
}

void lnet_path_ask_probe(struct lnet_path *path, bool urgent)
{
	const enum lnet_probe_kind kind = path->status.state == LNET_PATH_DEAD ?
						  LNET_PROBE_DEAD_PATH :
					  urgent ? LNET_PROBE_DOUBT :
						   LNET_PROBE_SPARE_PATH;

	/* Which keeps begin_probe() from putting the reference before it is taken. */
	lockdep_assert_held(&path->set->lock);
	WRITE_ONCE(path->probe.begin, begin_probe);
	if (lnet_probe_ask(path->set->lnet, &path->probe, kind))
		lnet_path_get(path);
}
