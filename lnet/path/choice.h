/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing a message's path. */
#ifndef LNET_PATH_CHOICE_H
#define LNET_PATH_CHOICE_H

#include <udsp/rank.h>

struct lnet;
struct lnet_ni;
struct lnet_path;
struct lnet_peer;
struct lnet_peer_ni;

struct lnet_path_spec {
	u8 source_binding, target_binding; /* enum udsp_binding */
	u8 portal; /* a response has its request's; LNET_PORTALS if unknown */
	bool no_pin; /* neither obey nor set a non-Multi-Rail peer's pinned source */
	bool avoiding; /* a resend: rank the three NIDs below last */
	bool forwarded; /* @origin is set */
	bool explores; /* a query: the paths take turns at these */
	bool has_via;
	bool retraces; /* it goes by the ends and the gateway that are named, if they will do */
	bool insists; /* and else not at all */
	u32 size, reply_size; /* payloads: its own, and its REPLY's */
	int numa_node; /* of the buffer; NUMA_NO_NODE for the current CPU's */
	struct lnet_nid source; /* unless free */
	struct lnet_nid via; /* a response prefers the gateway NI that its request came by */
	struct lnet_nid origin;
	struct lnet_nid avoid_source, avoid_hop, avoid_destination;
	u64 trouble_since; /* with those: prefer a path that has delivered since; 0 if unknown */
	struct udsp_way answered; /* and next the way by which a query was answered */
};

/* A copy came by @way, which shows that another has failed, though this node may not know yet. */
static inline void lnet_spec_prefer_way(struct lnet_path_spec *spec, struct udsp_way way,
					u64 now_us)
{
	spec->avoiding = true;
	spec->trouble_since = now_us;
	spec->answered = way;
}

/* Holds a reference to each object that it names. */
struct lnet_choice {
	struct lnet_ni *ni;
	struct lnet_peer_ni *hop; /* the neighbour */
	struct lnet_peer_ni *dst; /* the same, unless routed */
	struct lnet_path *whole; /* NULL if it was not ranked, or there was no memory */
	struct lnet_passage passage; /* its time is 0 unless it is under way on that */
	u32 size; /* what it weighs on its path */
	u32 breaks; /* of its first hop, before which it cannot have been lost */
	u8 state; /* of its path, when it was chosen */
	bool has_alternative; /* another path could carry it */
	bool expedited; /* a rule says so */
};

/* Puts what it holds, and empties it. */
void lnet_choice_release(struct lnet_choice *choice);

/*
 * Fills the empty @choice with a path to the peer that has @target, which is not 0@lo. Does not sleep. Fails with
 * -EHOSTUNREACH, -EINVAL for a source that is not ours, or -ESTALE if @target was deleted.
 */
int lnet_path_choose(struct lnet_peer_ni *target, const struct lnet_path_spec *spec,
		     struct lnet_choice *choice);

/* Set lnet->selector, before the first NI; and free it, after the last peer. */
int lnet_selector_create(struct lnet *lnet);
void lnet_selector_destroy(struct lnet *lnet);
/* Drops the peer's tables, after peer->nis has changed or it was marked dead. Takes no lock. */
void lnet_selector_forget(struct lnet_peer *peer);

#endif
