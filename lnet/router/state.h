/* SPDX-License-Identifier: GPL-2.0 */
/* The router's part of an instance, and of a peer NI. */
#ifndef LNET_ROUTER_STATE_H
#define LNET_ROUTER_STATE_H

#include "lnet/monitor/health.h"
#include "lnet/monitor/prober.h"
#include "lnet/router/advert.h"
#include "lnet/router/pool.h"
#include "lnet/router/router.h"
#include "lnet/router/steer.h"
#include "lnet/topology/route.h"
#include "lnet/transfer/signal.h"

/* Whether this node forwards, and on which nets it says that it does. */
struct lnet_router {
	spinlock_t lock; /* guards these, lnet->router_state, and writes to each NI's withdrawn */
	bool turned_off; /* at any time so far; may be read without the lock */
	u64 draining_since;
	struct delayed_work tick; /* while it forwards or has buffers */
};

struct lnet_routing {
	struct lnet *lnet;
	struct lnet_router router;
	unsigned int nr_sets;
	struct lnet_pools pools[LNET_POOL_SETS_MAX];
	struct lnet_holds holds;
	struct lnet_adverts adverts;

	spinlock_t loops_lock;
	struct lnet_loop_table *loops;
};

/* Pings that routing has under way to one NI. */
enum lnet_router_ping {
	LNET_PING_TO_DISCOVER,
	LNET_PING_TO_PROBE,
	LNET_ROUTER_PINGS
};

/* Made when first needed, and lasts as long as its peer NI. */
struct lnet_peer_routing {
	struct lnet_peer_ni *pni;
	struct lnet_sender sender;
	struct lnet_listener *listener; /* set once */
	struct lnet_advertised advertised;
	unsigned long pings; /* a bit for each, whose holder writes its time */
	u64 ping_began[LNET_ROUTER_PINGS];
	struct lnet_probe probe;
	u64 blamed_at; /* when a router's word last cost it health */
	/* How its latest query, answer to one, or copy came, and when. A hint, so no lock. */
	struct udsp_way way;
	u64 way_at;
	/* The same of its latest ping, if no route leads back to it. */
	struct lnet_nid pinged_by;
	u64 pinged_ms;
	bool undeliverable; /* the last message for it failed */
	struct rcu_head rcu;
	struct lnet_share share[][LNET_POOLS]; /* by set */
};

static inline struct lnet_pools *lnet_pools_of(struct lnet_forward *forward)
{
	return &lnet_forward_msg(forward)->lnet->routing->pools[forward->from->sender.set];
}

struct lnet_peer_routing *lnet_peer_routing_create(struct lnet_peer_ni *pni, gfp_t gfp);

/* NULL if there is no memory. */
static inline struct lnet_peer_routing *lnet_peer_routing(struct lnet_peer_ni *pni, gfp_t gfp)
{
	/* Pairs with the cmpxchg() that creates it. */
	return smp_load_acquire(&pni->routing) ?: lnet_peer_routing_create(pni, gfp);
}

/* False if one is under way, or began less than @gap_ms ago. Holds a reference until it ends. */
bool lnet_router_ping_begin(struct lnet_peer_routing *state, enum lnet_router_ping kind,
			    unsigned int gap_ms);
void lnet_router_ping_end(struct lnet_peer_routing *state, enum lnet_router_ping kind);

/* Pings this very NI, at most once a second, so that its health is brought up to date. */
void lnet_routing_probe(struct lnet_peer_routing *state);
/* Lowers its health on a router's word, once for a burst of reports. */
void lnet_routing_blame(struct lnet_peer_routing *state, const char *cause);

void lnet_router_init(struct lnet_router *router);
void lnet_router_stop(struct lnet *lnet);

/* Has the peer that owns @pni announced that it understands routers' signals? */
static inline bool lnet_peer_ni_listens(const struct lnet_peer_ni *pni)
{
	return lnet_peer_ni_can(pni, LNET_CAN_NOTIFY);
}

#endif
