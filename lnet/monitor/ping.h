/* SPDX-License-Identifier: GPL-2.0 */
/* Pings and discovery. All of these may sleep. */
#ifndef LNET_MONITOR_PING_H
#define LNET_MONITOR_PING_H

#include <lnet/logic/ping.h>

#include "lnet/topology/peer.h"

struct lnet_ping_spec {
	struct lnet_nid target;
	const struct lnet_nid *source; /* strict, but for a push; may be NULL */
	const struct lnet_nid *via; /* a path's probe: its first hop, which may be the target */
	unsigned int timeout_ms; /* 0: the transaction timeout */
	unsigned int padding; /* what a brief one sends, up to LNET_PROBE_SIZE; needs LNET_CAN_ECHO */
	u32 routes_to; /* a net: list its gateways there in place of its own NIDs */
	bool strict_target; /* else any NID of that peer may answer */
	bool any_answer; /* it is sent to that NID, but a router may pass it on to another */
	bool probe; /* as in struct lnet_request */
	bool brief; /* the answer alone matters: there is no @info */
	bool push; /* discovery's: send our own data instead; there is no @info */
	bool learn; /* update the peer from the reply, as discovery does */
};

/* Runs once, on lnet_wq, and on time. @info is NULL on an error, and lasts for the call. */
typedef void (*lnet_ping_done_t)(void *context, int error, const struct lnet_ping_info *info);

/* What a probe is to send. @done hears of any error. */
struct lnet_probe_ping {
	struct lnet_ping_spec spec;
	lnet_ping_done_t done;
	void *context;
};

/* After an error, @done is not called. Stopping the instance ends the ping, and waits for @done. */
static inline int lnet_ping_start(struct lnet *lnet, const struct lnet_ping_spec *spec,
				  lnet_ping_done_t done, void *context)
{
	return lnet_hooks.ping(lnet, spec, done, context);
}

/* Pings the peer that has @nid, pushes to it if that is due or if @force, and waits for that. */
int lnet_discover(struct lnet *lnet, const struct lnet_nid *nid, bool force);
/* The same in the background. */
void lnet_discover_soon(struct lnet_peer_ni *pni, bool force);

#endif
