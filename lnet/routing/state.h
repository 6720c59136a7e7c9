/* SPDX-License-Identifier: GPL-2.0 */
/* Routing's part of an instance, and of a peer NI. */
#ifndef LNET_ROUTING_STATE_H
#define LNET_ROUTING_STATE_H

#include "lnet/routing/advert.h"
#include "lnet/routing/buffer.h"
#include "lnet/routing/pool.h"
#include "lnet/routing/route.h"
#include "lnet/routing/router.h"
#include "lnet/routing/routing.h"
#include "lnet/routing/steer.h"

struct lnet_routing {
	struct lnet *lnet;
	struct lnet_routes routes;
	struct lnet_router router;
	struct lnet_pools pools;
	struct lnet_buffers buffers;
	struct lnet_holds holds;
	struct lnet_adverts adverts;

	spinlock_t loops_lock;
	struct lnet_loop_table *loops;
};

/* Pings that routing has under way to one NI. */
enum lnet_errand {
	LNET_ERRAND_DISCOVER,
	LNET_ERRAND_PROBE,
	LNET_ERRANDS
};

/* Made when first needed, and lasts as long as its peer NI. */
struct lnet_peer_routing {
	struct lnet_peer_ni *pni;
	struct lnet_sender sender;
	struct lnet_share share[LNET_POOLS];
	struct lnet_listener *listener; /* set once */
	struct lnet_subject subject;
	unsigned long errands; /* a bit for each, whose holder writes its time */
	u64 errand_began[LNET_ERRANDS];
	struct lnet_probe probe;
	u64 blamed_at; /* when a router's word last cost it health */
	bool undeliverable; /* the last message for it failed */
	struct rcu_head rcu;
};

/* NULL if there is no memory. */
struct lnet_peer_routing *lnet_peer_routing(struct lnet_peer_ni *pni, gfp_t gfp);

/* False if one is under way, or began less than @gap_ms ago. Holds a reference until it ends. */
bool lnet_errand_begin(struct lnet_peer_routing *state, enum lnet_errand errand,
		       unsigned int gap_ms);
void lnet_errand_end(struct lnet_peer_routing *state, enum lnet_errand errand);

/* Pings this very NI, at most once a second, so that its health is brought up to date. */
void lnet_routing_probe(struct lnet_peer_routing *state);
/* Lowers its health on a router's word, once for a burst of reports. */
void lnet_routing_blame(struct lnet_peer_routing *state, const char *cause);

bool lnet_net_is_local(struct lnet *lnet, u32 net);
bool lnet_peer_ni_is_gateway(const struct lnet_peer_ni *pni);
/* Has the peer that owns @pni announced that it understands routers' signals? */
bool lnet_peer_ni_listens(const struct lnet_peer_ni *pni);

#endif
