/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How news travels up. A folder includes only those below it, and calls the ones above through this
 * table, which module/hooks.c fills in. Unless noted, a hook is called with no lock held, and may
 * sleep.
 */
#ifndef LNET_BASE_HOOKS_H
#define LNET_BASE_HOOKS_H

#include <lnet/driver.h>

struct lnet;
struct lnet_arrival;
struct lnet_matching;
struct lnet_ni;
struct lnet_notice;
struct lnet_operation;
struct lnet_peer;
struct lnet_peer_ni;
struct lnet_ping_info;
struct lnet_ping_spec;

struct lnet_hooks {
	/* From base and setup. The first does not sleep; the second is under lnet->mutex. */
	void (*notice)(struct lnet *lnet, const char *kind, const struct lnet_notice *notice);
	void (*net_changed)(struct lnet *lnet, u32 net);

	/* From topology. None sleeps. */
	void (*peer_reshaped)(struct lnet_peer *peer);
	void (*peer_deleted)(struct lnet_peer *peer);
	void (*peer_freed)(struct lnet_peer *peer);
	void (*peer_ni_deleted)(struct lnet_peer_ni *pni);
	void (*peer_ni_freed)(struct lnet_peer_ni *pni);

	/* From monitor and path. */
	int (*ping)(struct lnet *lnet, const struct lnet_ping_spec *spec,
		    void (*done)(void *context, int error, const struct lnet_ping_info *info),
		    void *context);
	void (*discovery_ended)(struct lnet_peer *peer, int error);
	void (*gateway_described)(struct lnet_peer_ni *pni, const struct lnet_ping_info *info);
	/* It has lost its full health, or regained it. Does not sleep. */
	void (*health_crossed)(struct lnet_peer_ni *pni);
	/* What waits on @hop is to be looked at. With @fallen, the path from that NI has. */
	void (*hop_changed)(struct lnet_peer_ni *hop, const struct lnet_ni *fallen);

	/* From portal. The first is under the descriptor's lock. */
	void (*unlinked)(struct lnet_operation *operation);
	void (*unparked)(struct lnet_matching *matching);

	/* From transfer; router/router.h describes them. */
	size_t (*pinged)(struct lnet_ni *ni, const struct lnet_nid *source, void *extra,
			 size_t room);
	void (*router_signal)(struct lnet_arrival *arrival);
	enum lnet_rx_status (*forward_begin)(struct lnet_arrival *arrival);
	void (*forward_abandon)(struct lnet_arrival *arrival);
	void (*forward_received)(struct lnet_arrival *arrival);
	void (*forward_left)(struct lnet_arrival *arrival);
	void (*forward_done)(struct lnet_arrival *arrival, int error);
};

extern const struct lnet_hooks lnet_hooks;

#endif
