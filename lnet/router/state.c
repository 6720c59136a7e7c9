// SPDX-License-Identifier: GPL-2.0
/* Routing's life cycle, and what its parts share. */
#include <linux/slab.h>

#include "lnet/router/state.h"

#define PROBE_GAP_MS 1000
#define PROBE_TIMEOUT_MS 5000
#define BLAME_GAP_MS 1000

int lnet_routing_create(struct lnet *lnet)
{
	struct lnet_routing *routing = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*routing));

	if (!routing)
		return -ENOMEM;
	routing->loops = lnet_alloc(lnet, GFP_KERNEL, kvzalloc, sizeof(*routing->loops));
	if (!routing->loops) {
		kfree(routing);
		return -ENOMEM;
	}
	routing->lnet = lnet;
	lnet->routing = routing;
	spin_lock_init(&routing->loops_lock);
	lnet_router_init(&routing->router);
	lnet_pools_init(lnet);
	lnet_holds_init(&routing->holds);
	lnet_adverts_init(&routing->adverts);
	return 0;
}

void lnet_routing_stop(struct lnet *lnet)
{
	struct lnet_routing *routing = lnet->routing;

	lnet_router_stop(lnet);
	lnet_pools_stop(lnet);
	lnet_holds_stop(&routing->holds);
	lnet_adverts_stop(&routing->adverts);
}

void lnet_routing_destroy(struct lnet *lnet)
{
	struct lnet_routing *routing = lnet->routing;

	if (!routing)
		return;
	lnet_pools_trim(lnet, 0);
	kvfree(routing->loops);
	kfree(routing);
	lnet->routing = NULL;
}

void lnet_routing_signal(struct lnet_arrival *arrival)
{
	switch (lnet_hdr_signal(&arrival->send.msg.xfer.hdr)) {
	case LNET_SIGNAL_NACK:
		lnet_nack_receive(arrival);
		break;
	case LNET_SIGNAL_BACKLOG:
		lnet_backlog_receive(arrival);
		break;
	case LNET_SIGNAL_ADVERT:
		lnet_adverts_receive(arrival);
		break;
	case LNET_SIGNAL_SUSPECT:
		lnet_suspicion_receive(arrival);
		break;
	}
}

struct lnet_peer_routing *lnet_peer_routing_create(struct lnet_peer_ni *pni, gfp_t gfp)
{
	const unsigned int sets = pni->lnet->routing->nr_sets;
	struct lnet_peer_routing *state, *rival;

	state = lnet_alloc(pni->lnet, gfp, kzalloc, struct_size(state, share, sets));
	if (!state)
		return NULL;
	state->pni = pni;
	state->sender.set = reciprocal_scale(lnet_nid_hash(&pni->nid, 0), sets);
	state->sender.credits.leases = true;
	INIT_LIST_HEAD(&state->sender.stalled_node);
	INIT_LIST_HEAD(&state->advertised.node);

	rival = cmpxchg(&pni->routing, NULL, state);
	if (rival)
		kfree(state);
	return rival ?: state;
}

void lnet_routing_peer_ni_freed(struct lnet_peer_ni *pni)
{
	struct lnet_peer_routing *state = pni->routing;

	if (!state)
		return;
	if (state->listener)
		lnet_listener_free(state->listener);
	kfree_rcu(state, rcu);
}

bool lnet_router_ping_begin(struct lnet_peer_routing *state, enum lnet_router_ping kind,
			    unsigned int gap_ms)
{
	u64 began = READ_ONCE(state->ping_began[kind]), now = lnet_now_ms();

	if ((began && now < began + gap_ms) || test_and_set_bit_lock(kind, &state->pings))
		return false;
	WRITE_ONCE(state->ping_began[kind], now);
	lnet_peer_ni_get(state->pni);
	return true;
}

void lnet_router_ping_end(struct lnet_peer_routing *state, enum lnet_router_ping kind)
{
	clear_bit_unlock(kind, &state->pings);
	lnet_peer_ni_put(state->pni);
}

static void probed(void *context, int error, const struct lnet_ping_info *info)
{
	lnet_router_ping_end(context, LNET_PING_TO_PROBE);
}

static bool begin_probe(struct lnet_probe *probe, struct lnet_probe_ping *ping)
{
	struct lnet_peer_routing *state = container_of(probe, struct lnet_peer_routing, probe);

	ping->spec = (struct lnet_ping_spec){
		.target = state->pni->nid,
		.timeout_ms = PROBE_TIMEOUT_MS,
		.strict_target = true,
		.probe = true,
	};
	ping->done = probed;
	ping->context = state;
	return true;
}

void lnet_routing_probe(struct lnet_peer_routing *state)
{
	if (!lnet_router_ping_begin(state, LNET_PING_TO_PROBE, PROBE_GAP_MS))
		return;
	state->probe.begin = begin_probe;
	if (!lnet_probe_ask(state->pni->lnet, &state->probe, LNET_PROBE_DOUBT))
		lnet_router_ping_end(state, LNET_PING_TO_PROBE);
}

void lnet_routing_blame(struct lnet_peer_routing *state, const char *cause)
{
	struct lnet_peer_ni *pni = state->pni;
	u64 now = lnet_now_ms();
	u32 key;

	/* As for a neighbour, a peer's only NI keeps its health. */
	if (!lnet_advert_key(pni, &key))
		return;
	if (lnet_health_value(&pni->health) < LNET_HEALTH_MAX &&
	    now < READ_ONCE(state->blamed_at) + BLAME_GAP_MS)
		return;
	WRITE_ONCE(state->blamed_at, now);
	lnet_health_lower(pni->lnet, &pni->health, cause);
}
