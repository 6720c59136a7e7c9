// SPDX-License-Identifier: GPL-2.0
/* Who hears each layer's news. */
#include "lnet/compat/compat.h"
#include "lnet/control/family.h"
#include "lnet/monitor/discovery.h"
#include "lnet/monitor/health.h"
#include "lnet/path/path.h"
#include "lnet/router/advert.h"
#include "lnet/router/router.h"
#include "lnet/transfer/credits.h"
#include "lnet/transfer/outbox.h"
#include "lnet/transfer/overdue.h"
#include "lnet/transfer/peers.h"
#include "lnet/transfer/responder.h"
#include "lnet/transfer/window.h"

static void peer_deleted(struct lnet_peer *peer)
{
	lnet_outbox_orphan(peer);
	lnet_selector_forget(peer);
	lnet_paths_hurry(peer);
	lnet_discovery_cancel(peer);
	lnet_sends_lose_peer(peer);
}

static void peer_freed(struct lnet_peer *peer)
{
	lnet_selector_forget(peer);
	lnet_windows_free(peer);
}

static void peer_ni_deleted(struct lnet_peer_ni *pni)
{
	lnet_recovery_forget(pni->lnet, &pni->health);
}

static void hop_changed(struct lnet_peer_ni *hop, const struct lnet_ni *fallen)
{
	if (fallen)
		lnet_credits_evict(hop, fallen);
	lnet_overdue_review(hop);
}

const struct lnet_hooks lnet_hooks = {
	.notice = lnet_nl_send_event,
	.net_changed = lnet_compat_net_changed,

	.peer_reshaped = lnet_selector_forget,
	.peer_deleted = peer_deleted,
	.peer_freed = peer_freed,
	.peer_ni_deleted = peer_ni_deleted,
	.peer_ni_freed = lnet_routing_peer_ni_freed,

	.ping = lnet_ping_send,
	.discovery_ended = lnet_sends_discovered,
	.gateway_described = lnet_adverts_read_trailer,
	.health_crossed = lnet_adverts_observe,
	.hop_changed = hop_changed,

	.unlinked = lnet_msg_unlinked,
	.unparked = lnet_receive_unparked,

	.pinged = lnet_routing_pinged,
	.router_signal = lnet_routing_signal,
	.forward_begin = lnet_forward_begin,
	.forward_abandon = lnet_forward_abandon,
	.forward_received = lnet_forward_received,
	.forward_left = lnet_forward_left,
	.forward_done = lnet_forward_done,
};
