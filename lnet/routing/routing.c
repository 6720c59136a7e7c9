// SPDX-License-Identifier: GPL-2.0
/* Routing's life cycle, and what its parts share. */
#include <linux/slab.h>

#include "lnet/peer/ping.h"
#include "lnet/routing/forward.h"
#include "lnet/routing/state.h"

#define PROBE_GAP_MS 1000
#define PROBE_TIMEOUT_MS 5000
#define BLAME_GAP_MS 1000

int lnet_routing_create(struct lnet *lnet)
{
	struct lnet_routing *routing = lnet_alloc(lnet, GFP_KERNEL, kzalloc, sizeof(*routing));

	if (!routing)
		return -ENOMEM;
	routing->loops = lnet_alloc(lnet, GFP_KERNEL, kvzalloc, sizeof(*routing->loops));
	if (!routing->loops || lnet_buffers_init(&routing->buffers)) {
		kvfree(routing->loops);
		kfree(routing);
		return -ENOMEM;
	}
	routing->lnet = lnet;
	lnet->routing = routing;
	spin_lock_init(&routing->loops_lock);
	lnet_routes_init(&routing->routes);
	lnet_router_init(&routing->router);
	lnet_pools_init(lnet);
	lnet_holds_init(&routing->holds);
	lnet_adverts_init(&routing->adverts);
	return 0;
}

void lnet_routing_stop(struct lnet *lnet)
{
	struct lnet_routing *routing = lnet->routing;

	lnet_router_stop(&routing->router);
	lnet_pools_stop(lnet);
	lnet_holds_stop(&routing->holds);
	lnet_adverts_stop(&routing->adverts);
	lnet_routes_clear(lnet);
}

void lnet_routing_destroy(struct lnet *lnet)
{
	struct lnet_routing *routing = lnet->routing;

	if (!routing)
		return;
	cancel_work_sync(&routing->routes.review_work);
	lnet_buffers_destroy(&routing->buffers);
	kvfree(routing->loops);
	kfree(routing);
	lnet->routing = NULL;
}

void lnet_routing_signal(struct lnet_msg *msg)
{
	switch (lnet_hdr_signal(&msg->xfer.hdr)) {
	case LNET_SIGNAL_NACK:
		lnet_nack_receive(msg);
		break;
	case LNET_SIGNAL_ADVERT:
		lnet_adverts_receive(msg);
		break;
	case LNET_SIGNAL_SUSPECT:
		lnet_suspicion_receive(msg);
		break;
	}
}

struct lnet_peer_routing *lnet_peer_routing(struct lnet_peer_ni *pni, gfp_t gfp)
{
	/* Pairs with the cmpxchg() below. */
	struct lnet_peer_routing *state = smp_load_acquire(&pni->routing), *rival;

	if (likely(state))
		return state;
	state = lnet_alloc(pni->lnet, gfp, kzalloc, sizeof(*state));
	if (!state)
		return NULL;
	state->pni = pni;
	lnet_pools_init_peer(state);
	INIT_LIST_HEAD(&state->subject.node);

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

bool lnet_errand_begin(struct lnet_peer_routing *state, enum lnet_errand errand,
		       unsigned int gap_ms)
{
	u64 began = READ_ONCE(state->errand_began[errand]), now = lnet_now();

	if ((began && now < began + gap_ms) || test_and_set_bit_lock(errand, &state->errands))
		return false;
	WRITE_ONCE(state->errand_began[errand], now);
	lnet_peer_ni_get(state->pni);
	return true;
}

void lnet_errand_end(struct lnet_peer_routing *state, enum lnet_errand errand)
{
	clear_bit_unlock(errand, &state->errands);
	lnet_peer_ni_put(state->pni);
}

static void probed(void *context, int error, const struct lnet_ping_info *info)
{
	lnet_errand_end(context, LNET_ERRAND_PROBE);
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
	if (!lnet_errand_begin(state, LNET_ERRAND_PROBE, PROBE_GAP_MS))
		return;
	state->probe.begin = begin_probe;
	if (!lnet_probe_ask(state->pni->lnet, &state->probe, LNET_PROBE_DOUBT))
		lnet_errand_end(state, LNET_ERRAND_PROBE);
}

void lnet_routing_blame(struct lnet_peer_routing *state, const char *cause)
{
	struct lnet_peer_ni *pni = state->pni;
	u64 now = lnet_now();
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

bool lnet_net_is_local(struct lnet *lnet, u32 net)
{
	bool local;

	rcu_read_lock();
	local = lnet_ni_first_on_net(lnet, net);
	rcu_read_unlock();
	return local;
}

bool lnet_peer_ni_is_gateway(const struct lnet_peer_ni *pni)
{
	const struct lnet_peer *peer;
	bool gateway;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	gateway = peer && lnet_peer_is(peer, LNET_PEER_GATEWAY);
	rcu_read_unlock();
	return gateway;
}

bool lnet_peer_ni_listens(const struct lnet_peer_ni *pni)
{
	const struct lnet_peer *peer;
	bool listens;

	rcu_read_lock();
	peer = lnet_peer_of(pni);
	listens = peer && (READ_ONCE(peer->capabilities) & LNET_CAN_NOTIFY);
	rcu_read_unlock();
	return listens;
}
