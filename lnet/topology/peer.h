/* SPDX-License-Identifier: GPL-2.0 */
/* Other nodes and their interfaces. Both are freed a grace period after their last reference. */
#ifndef LNET_TOPOLOGY_PEER_H
#define LNET_TOPOLOGY_PEER_H

#include <linux/refcount.h>
#include <lnet/logic/discovery.h>
#include <lnet/logic/gate.h>
#include <lnet/logic/header.h>

#include "lnet/base/instance.h"
#include "lnet/topology/health.h"
#include "lnet/topology/latency.h"

/* The messages that have left for a neighbour and await an answer. Under its lock. */
struct lnet_awaited {
	struct list_head sends; /* by send->node */
	struct delayed_work tick; /* holds references to the NI and the instance while @armed */
	u64 next_tick_ms;
	bool armed;
	bool crowded; /* it then ticks at a steady rate */
	bool thorough; /* something has happened that its next tick must tell every send */
};

/* Each gives way to a later one. */
enum lnet_identity_state {
	LNET_IDENTITY_SURE,
	LNET_IDENTITY_DOUBTED,
	LNET_IDENTITY_CHANGED, /* its peer has restarted, or another node answers there */
	LNET_IDENTITY_DISOWNED, /* its peer does not have it, but it must stay in the list */
};

struct lnet_identity {
	spinlock_t lock; /* guards the rest; nothing nests inside */
	u8 state; /* may be read without it, as may the two about failure */
	u8 timeouts; /* checks in a row */
	bool checking;
	bool failed; /* the last check found no way there */
	u32 doubt; /* the latest, as peers.doubts numbers them */
	u64 confirmed; /* as peers.confirmations does; written before @state, and read after it */
	u64 failed_at; /* lnet_now_ms() when a check last came to nothing; or 0 */
};

/* An idle peer with two of these is to take at most 2 KiB, as tests/bench/many_peers.py checks. */
struct lnet_peer_ni {
	struct rhash_head hash;
	struct lnet_nid nid;
	refcount_t ref;
	struct lnet *lnet;
	struct lnet_peer __rcu *peer; /* changes under peers.lock; NULL once deleted */
	unsigned int routes; /* how many name it as their gateway; under peers.lock */
	bool is_self; /* one of this node's own NIDs */
	bool down; /* its status, as it or the driver last said */
	bool has_own_address; /* a connection has had its address as the far end */
	bool awaits_primary; /* to say whether this is still the peer's; set under peers.lock */
	u32 claimant; /* the last other peer to list it, by id; under peers.lock */
	u32 timed_ms[LNET_LATENCY_KINDS]; /* when the last timed request began; a race is harmless */
	struct lnet_identity identity;
	struct lnet_health health;
	const struct lnet_ni *heard_on; /* where it was last heard; only compared */
	atomic64_t messages[LNET_FATES][LNET_MSG_TYPES];
	struct lnet_peer_routing *routing; /* routing's; NULL until it needs one */
	struct lnet_gateway __rcu *gateway; /* routing's; set while a route names it */

	spinlock_t lock; /* guards the rest */
	struct lnet_nid pinned; /* the one source that a non-Multi-Rail peer sees; or the wildcard */
	struct lnet_gate gate; /* its limit is 0 until the first send */
	unsigned long queued_bytes; /* of the messages that hold or await a credit */
	struct lnet_awaited awaited;
	struct lnet_latency *latency; /* one of each kind; NULL until a request has been timed */
	struct rcu_head rcu;
};

/* Immutable: a change of membership publishes another. */
struct lnet_peer_nis {
	struct rcu_head rcu;
	unsigned int count;
	bool primary_joined; /* it was merged in, and so stock would show it last */
	struct lnet_nid primary;
	struct lnet_peer_ni *ni[]; /* the primary's first */
};

enum lnet_peer_flag {
	LNET_PEER_MULTI_RAIL,
	LNET_PEER_NO_DISCOVERY, /* it says that its discovery is off */
	LNET_PEER_ROUTER, /* it says that it forwards */
	LNET_PEER_CONFIGURED,
	LNET_PEER_LOCKED, /* its primary NID stays, whatever it says */
	LNET_PEER_GATEWAY, /* a route names one of its NIDs */
	LNET_PEER_READY, /* messages need not wait for discovery */
	LNET_PEER_KEPT, /* a consumer may have seen its primary NID */
	LNET_PEER_AGED, /* it is about to be deleted as idle */
	LNET_PEER_DEAD, /* deleted, or merged into another */
};

enum lnet_window_kind {
	LNET_REQUEST_WINDOW, /* which the peer sets */
	LNET_ROUTER_WINDOW, /* for large messages, while routers are short of room for them */
	LNET_WINDOWS
};

struct lnet_peer {
	struct lnet *lnet;
	refcount_t ref;
	u32 id;
	unsigned long flags;
	struct lnet_peer_nis __rcu *nis; /* changes under peers.lock; never NULL */
	u64 learnt_at; /* lnet_now_ms() */
	u64 lock_order; /* under peers.lock */
	u32 capabilities; /* enum lnet_capability, as it last announced */
	u16 incarnation;
	u64 last_used; /* lnet_now_ms(), to the second, of the last message that a caller sent it */
	u32 features; /* enum lnet_ping_feature, likewise */
	struct lnet_window *window[LNET_WINDOWS]; /* each is set once, when it is first needed */
	atomic_t early_sends; /* reported to their callers, and still under way */

	spinlock_t lock; /* guards the rest */
	struct lnet_path_table __rcu *tables; /* selection's */
	struct lnet_paths __rcu *paths; /* while it is in use */
	struct lnet_outbox *outbox; /* set once */
	struct lnet_discovery discovery;
	struct lnet_nid known_as; /* the NID of ours that it has surely seen; or the wildcard */
	struct list_head pending; /* by send->node, until discovery ends */
	struct list_head waiters; /* threads, likewise */
	struct rcu_head rcu;
};

static inline bool lnet_peer_is(const struct lnet_peer *peer, enum lnet_peer_flag flag)
{
	return test_bit(flag, &peer->flags);
}

/* A consumer is to see its primary NID, so it must never age out. False if it just has. */
static inline bool lnet_peer_keep(struct lnet_peer *peer)
{
	if (unlikely(!lnet_peer_is(peer, LNET_PEER_KEPT)))
		set_bit(LNET_PEER_KEPT, &peer->flags);
	return !lnet_peer_is(peer, LNET_PEER_AGED);
}

static inline bool lnet_peer_ni_is_disowned(const struct lnet_peer_ni *pni)
{
	return READ_ONCE(pni->identity.state) == LNET_IDENTITY_DISOWNED;
}

static inline bool lnet_peer_ni_is_drained(const struct lnet_peer_ni *pni)
{
	return READ_ONCE(pni->health.condition.link_failed);
}

static inline bool lnet_peer_ni_is_sound(const struct lnet_peer_ni *pni)
{
	return !READ_ONCE(pni->down) && !lnet_peer_ni_is_drained(pni) &&
	       lnet_health_value(&pni->health) == LNET_HEALTH_MAX;
}

/* These three: under RCU or peers.lock. */
static inline struct lnet_peer *lnet_peer_of(const struct lnet_peer_ni *pni)
{
	return rcu_dereference_check(pni->peer, lockdep_is_held(&pni->lnet->peers.lock));
}

static inline struct lnet_peer_nis *lnet_peer_nis(const struct lnet_peer *peer)
{
	return rcu_dereference_check(peer->nis, lockdep_is_held(&peer->lnet->peers.lock));
}

struct lnet_peer_ni *lnet_peer_ni_find(struct lnet *lnet, const struct lnet_nid *nid);

/* Referenced. An unknown NID becomes a peer of its own, so this may sleep; or an ERR_PTR(). */
struct lnet_peer_ni *lnet_peer_ni_learn(struct lnet *lnet, const struct lnet_nid *nid);
/* Referenced; NULL for an unknown NID. */
struct lnet_peer_ni *lnet_peer_ni_lookup(struct lnet *lnet, const struct lnet_nid *nid);
/* Referenced; NULL if @pni was deleted. */
struct lnet_peer *lnet_peer_get_of(const struct lnet_peer_ni *pni);

static inline bool lnet_peer_ni_tryget(struct lnet_peer_ni *pni)
{
	return refcount_inc_not_zero(&pni->ref);
}

static inline struct lnet_peer_ni *lnet_peer_ni_get(struct lnet_peer_ni *pni)
{
	refcount_inc(&pni->ref);
	return pni;
}

/* Neither sleeps. */
void lnet_peer_ni_put(struct lnet_peer_ni *pni);
void lnet_peer_put(struct lnet_peer *peer);

bool lnet_peer_ni_has_sibling(const struct lnet_peer_ni *pni);
bool lnet_peer_ni_is_gateway(const struct lnet_peer_ni *pni);
/* Whether its peer has announced all of these enum lnet_capability. */
bool lnet_peer_ni_can(const struct lnet_peer_ni *pni, u32 capabilities);
/* The primary NID of the peer that has @nid, or else @nid. The two may be one object. */
void lnet_peer_primary(struct lnet *lnet, const struct lnet_nid *nid, struct lnet_nid *primary);
/* Stock's `peer state` bits. Setting takes those that are flags here, and ignores the rest. */
u32 lnet_peer_state(struct lnet_peer *peer);
void lnet_peer_set_state(struct lnet_peer *peer, u32 state);

/* Calls @visit for each peer, holding a reference and no lock. */
void lnet_peers_walk(struct lnet *lnet, void (*visit)(struct lnet_peer *, void *), void *context);
/* The same for each peer NI. */
void lnet_peer_nis_walk(struct lnet *lnet, void (*visit)(struct lnet_peer_ni *, void *),
			void *context);

struct lnet_peer_spec {
	struct lnet_nid primary;
	const struct lnet_nid *nids; /* may repeat the primary */
	unsigned int count;
	bool non_multi_rail, lock_primary, learnt; /* adding */
	bool force; /* deleting: a locked peer too */
};

/* All or nothing. The caller holds lnet->mutex. With no NIDs, deleting takes the whole peer. */
int lnet_peer_add(struct lnet *lnet, const struct lnet_peer_spec *spec,
		  struct netlink_ext_ack *extack);
int lnet_peer_del(struct lnet *lnet, const struct lnet_peer_spec *spec,
		  struct netlink_ext_ack *extack);

/* For a route: a referenced peer NI that cannot be deleted until it is released; or an ERR_PTR(). */
struct lnet_peer_ni *lnet_gateway_claim(struct lnet *lnet, const struct lnet_nid *nid);
void lnet_gateway_release(struct lnet_peer_ni *pni);

#endif
