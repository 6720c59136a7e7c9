// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing a gateway. The first send after a change works out which routes to a net are best, and
 * later ones weigh a few of those, so that a send's cost does not grow with the routes.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "lnet/routing/state.h"
#include "lnet/select/gateways.h"

#define TIERS_MAX 32
#define ALTERNATIVES_SCANNED 256
/* Among many gateways, a message each would find every connection cold. */
#define GATEWAYS_PER_EXTRA_MESSAGE 8
#define EXTRA_MESSAGES_MAX 63U

/* What a send asks of a gateway, besides a live route. */
struct wish {
	u32 source_net; /* or LNET_NET_ANY */
	bool strict_source;
	const struct udsp_rule *rule;
	const struct lnet_peer *avoid;
};

/* The routes to one net that tie for the best, under one wish. Only turn and stay change. */
struct lnet_tier {
	struct hlist_node node;
	struct rcu_head rcu;
	u64 rule_id;
	u32 source_net;
	bool strict_source;
	struct lnet_route_standing standing;
	u32 count;
	u32 turn; /* the place after the last gateway's, so never 0 */
	u32 stay; /* messages that the last gateway may still have, if it keeps up */
	struct lnet_peer_ni *gateway[];
};

struct choice {
	struct lnet_peer_ni *gateway;
	bool preferred;
};

void lnet_remote_net_forget_tiers(struct lnet_remote_net *net)
{
	struct hlist_node *next;
	struct lnet_tier *tier;

	hlist_for_each_entry_safe(tier, next, &net->tiers, node) {
		hlist_del_rcu(&tier->node);
		kfree_rcu(tier, rcu);
	}
	net->nr_tiers = 0;
}

static const struct lnet_peer_nis *nis_of(const struct lnet_peer_ni *pni)
{
	const struct lnet_peer *peer = lnet_peer_of(pni);

	return peer ? lnet_peer_nis(peer) : NULL;
}

static bool is_on_net(const struct lnet_peer_ni *gateway, u32 net)
{
	const struct lnet_peer_nis *nis = nis_of(gateway);
	unsigned int i;

	if (net == LNET_NET_ANY)
		return true;
	for (i = 0; nis && i < nis->count; i++)
		if (lnet_nid_net(&nis->ni[i]->nid) == net)
			return true;
	return false;
}

static struct lnet_route_standing standing_of(const struct lnet_route *route,
					      const struct wish *wish)
{
	const struct lnet_peer_ni *pni = route->gateway->pni;

	return (struct lnet_route_standing){
		.last_resort = route->state != LNET_ROUTE_UP,
		.avoided = wish->avoid && lnet_peer_of(pni) == wish->avoid,
		.off_source_net = !is_on_net(pni, wish->source_net),
		.preferred = wish->rule && lnet_gateway_rule_prefers(wish->rule, pni),
		.priority = route->priority,
		.hops = route->hops,
		.health = route->gateway->health,
	};
}

/* One of the best routes, or NULL; and how many tie with it. */
static struct lnet_route *find_best(struct lnet_remote_net *net, const struct wish *wish,
				    struct lnet_route_standing *best_standing, u32 *ties)
{
	struct lnet_route *route, *best = NULL;

	list_for_each_entry(route, &net->routes, net_node) {
		struct lnet_route_standing standing;
		int order;

		if (!lnet_route_is_usable(route))
			continue;
		standing = standing_of(route, wish);
		if (standing.off_source_net && wish->strict_source)
			continue;
		order = best ? lnet_route_compare(&standing, best_standing) : -1;
		if (order < 0) {
			best = route;
			*best_standing = standing;
			*ties = 0;
		}
		*ties += order <= 0;
	}
	return best;
}

static u64 rule_id_of(const struct wish *wish)
{
	return wish->rule ? lnet_gateway_rule_id(wish->rule) : 0;
}

static struct lnet_tier *build_tier(struct lnet_remote_net *net, const struct wish *wish,
				    const struct lnet_route_standing *best, u32 ties)
{
	struct lnet_route *route;
	struct lnet_tier *tier;

	tier = kzalloc(struct_size(tier, gateway, ties), GFP_NOWAIT | __GFP_NOWARN);
	if (!tier)
		return NULL;
	tier->rule_id = rule_id_of(wish);
	tier->source_net = wish->source_net;
	tier->strict_source = wish->strict_source;
	tier->standing = *best;
	/* Nodes that share a configuration must not all begin with one gateway. */
	tier->turn = get_random_u32() % ties + 1;
	list_for_each_entry(route, &net->routes, net_node) {
		struct lnet_route_standing standing = standing_of(route, wish);

		if (tier->count < ties && lnet_route_is_usable(route) &&
		    !lnet_route_compare(&standing, best))
			tier->gateway[tier->count++] = route->gateway->pni;
	}
	if (tier->count == ties)
		return tier;
	/* A gateway's NIDs changed meanwhile. */
	kfree(tier);
	return NULL;
}

static struct lnet_tier *find_tier(struct lnet_remote_net *net, const struct wish *wish)
{
	u64 rule_id = rule_id_of(wish);
	struct lnet_tier *tier;

	hlist_for_each_entry_rcu(tier, &net->tiers, node)
		if (tier->rule_id == rule_id && tier->source_net == wish->source_net &&
		    tier->strict_source == wish->strict_source)
			return tier;
	return NULL;
}

static struct lnet_route_load load_of(const struct lnet_peer_ni *gateway)
{
	const struct lnet_peer_nis *nis = nis_of(gateway);
	struct lnet_route_load load = {};
	unsigned int i;

	for (i = 0; nis && i < nis->count; i++) {
		const struct lnet_peer_ni *pni = nis->ni[i];

		load.bytes += READ_ONCE(pni->queued_bytes);
		load.messages += READ_ONCE(pni->gate.held) + READ_ONCE(pni->gate.queued);
	}
	return load;
}

/* Has no gateway if the only one is to be avoided. */
static struct choice choose_in_tier(struct lnet_tier *tier, const struct wish *wish, bool dry_run)
{
	struct choice choice = { .preferred = tier->standing.preferred };
	struct lnet_route_load loads[LNET_ROUTE_SAMPLE];
	u32 places[LNET_ROUTE_SAMPLE];
	u32 place = READ_ONCE(tier->turn), stay = READ_ONCE(tier->stay), count = 0, i;

	if (tier->count == 1 && !wish->avoid) {
		choice.gateway = tier->gateway[0];
		return choice;
	}
	if (stay && !wish->avoid && !load_of(tier->gateway[place - 1]).messages) {
		if (!dry_run)
			WRITE_ONCE(tier->stay, stay - 1);
		choice.gateway = tier->gateway[place - 1];
		return choice;
	}
	for (i = 0; i < min_t(u32, tier->count, LNET_ROUTE_SAMPLE); i++, place++) {
		if (place >= tier->count)
			place = 0;
		if (wish->avoid && lnet_peer_of(tier->gateway[place]) == wish->avoid)
			continue;
		places[count] = place;
		loads[count++] = load_of(tier->gateway[place]);
	}
	if (!count)
		return choice;
	place = places[lnet_route_lightest(loads, count)];
	if (!dry_run) {
		WRITE_ONCE(tier->turn, place + 1);
		WRITE_ONCE(tier->stay,
			   min(tier->count / GATEWAYS_PER_EXTRA_MESSAGE, EXTRA_MESSAGES_MAX));
	}
	choice.gateway = tier->gateway[place];
	return choice;
}

static noinline struct choice choose_afresh(struct lnet_routes *routes, struct lnet_remote_net *net,
					    const struct wish *wish, bool dry_run)
{
	struct lnet_route_standing standing = {};
	struct lnet_tier *tier = NULL;
	struct lnet_route *best;
	u32 ties = 0;

	spin_lock_bh(&routes->lock);
	best = find_best(net, wish, &standing, &ties);
	if (best && !wish->avoid && !find_tier(net, wish))
		tier = build_tier(net, wish, &standing, ties);
	if (tier) {
		if (net->nr_tiers == TIERS_MAX)
			lnet_remote_net_forget_tiers(net);
		hlist_add_head_rcu(&tier->node, &net->tiers);
		net->nr_tiers++;
	}
	spin_unlock_bh(&routes->lock);

	if (tier)
		return choose_in_tier(tier, wish, dry_run);
	return (struct choice){ best ? best->gateway->pni : NULL, standing.preferred };
}

static struct choice choose(struct lnet_routes *routes, struct lnet_remote_net *net,
			    const struct wish *wish, bool dry_run)
{
	struct lnet_tier *tier = find_tier(net, wish);
	struct choice choice = {};

	if (tier && wish->rule && !tier->standing.preferred)
		return choice;
	if (tier)
		choice = choose_in_tier(tier, wish, dry_run);
	return choice.gateway ? choice : choose_afresh(routes, net, wish, dry_run);
}

static const struct lnet_peer *peer_to_avoid(struct lnet *lnet,
					     const struct lnet_path_request *request)
{
	const struct lnet_peer_ni *pni;

	if (!request->avoiding)
		return NULL;
	pni = lnet_peer_ni_find(lnet, &request->avoid_hop);
	return pni ? lnet_peer_of(pni) : NULL;
}

static bool is_answering_gateway(const struct lnet_peer_ni *pni)
{
	const struct lnet_peer_nis *nis = nis_of(pni);
	unsigned int i;

	for (i = 0; nis && i < nis->count; i++) {
		const struct lnet_gateway *gateway = rcu_dereference(nis->ni[i]->gateway);

		if (gateway)
			return READ_ONCE(gateway->contact) <= LNET_CONTACT_MADE;
	}
	return false;
}

/*
 * A response goes back by the gateway that brought its request, unless that has since gone. It
 * needs no route, so a router two hops away can ping this node from the net between the routers.
 */
static struct lnet_peer_ni *way_back(struct lnet *lnet, const struct lnet_nid *via,
				     const struct wish *wish)
{
	struct lnet_peer_ni *pni = lnet_peer_ni_find(lnet, via);

	if (!pni || !is_answering_gateway(pni) || !is_on_net(pni, wish->source_net) ||
	    (wish->avoid && lnet_peer_of(pni) == wish->avoid))
		return NULL;
	return pni;
}

static struct lnet_peer_ni *choose_gateway(struct lnet_peer_ni *dst,
					   const struct lnet_path_request *request, bool dry_run)
{
	struct lnet_routes *routes = &dst->lnet->routing->routes;
	struct lnet_remote_net *net = xa_load(&routes->nets, lnet_nid_net(&dst->nid));
	struct wish wish = {
		.source_net = LNET_NET_ANY,
		.strict_source = request->source_binding == LNET_STRICT,
		.avoid = peer_to_avoid(dst->lnet, request),
	};
	struct choice choice = {};
	unsigned int cursor = 0;

	if (request->source_binding != LNET_FREE)
		wish.source_net = lnet_nid_net(&request->source);
	if (request->has_via)
		choice.gateway = way_back(dst->lnet, &request->via, &wish);
	if (choice.gateway || !net || !READ_ONCE(net->usable))
		return choice.gateway;

	do {
		wish.rule = lnet_gateway_rule_next(dst, request->portal, &cursor);
		choice = choose(routes, net, &wish, dry_run);
	} while (wish.rule && !choice.preferred);

	if (wish.rule && !dry_run)
		lnet_gateway_rule_used(wish.rule);
	return choice.gateway;
}

struct lnet_peer_ni *lnet_route_choose(struct lnet_peer_ni *dst,
				       const struct lnet_path_request *request, bool dry_run)
{
	struct lnet_peer_ni *gateway;

	rcu_read_lock();
	gateway = choose_gateway(dst, request, dry_run);
	/* A router takes a message for its NID on another net as a protocol error. */
	if (!gateway || lnet_peer_of(gateway) == lnet_peer_of(dst) || !lnet_peer_ni_tryget(gateway))
		gateway = ERR_PTR(-EHOSTUNREACH);
	rcu_read_unlock();
	return gateway;
}

static bool is_listed(struct lnet_peer_ni **list, int count, const struct lnet_peer_ni *pni)
{
	while (count--)
		if (lnet_peer_of(list[count]) == lnet_peer_of(pni))
			return true;
	return false;
}

static int add_alternatives(const struct lnet_gateway *gateway, struct lnet_peer_ni **out,
			    int count, int room)
{
	const struct lnet_peer *peer = lnet_peer_of(gateway->pni);
	const struct lnet_route *own, *other;
	unsigned int scanned = 0;

	list_for_each_entry(own, &gateway->routes, gateway_node) {
		list_for_each_entry(other, &own->net->routes, net_node) {
			struct lnet_peer_ni *pni = other->gateway->pni;

			if (other->state != LNET_ROUTE_UP || lnet_peer_of(pni) == peer)
				continue;
			if (count == room || ++scanned > ALTERNATIVES_SCANNED)
				return count;
			if (!is_listed(out, count, pni))
				out[count++] = lnet_peer_ni_get(pni);
		}
	}
	return count;
}

int lnet_route_alternatives(struct lnet_peer *gateway, struct lnet_peer_ni **out, int room)
{
	struct lnet_routes *routes = &gateway->lnet->routing->routes;
	const struct lnet_peer_nis *nis;
	unsigned int i;
	int count = 0;

	rcu_read_lock();
	spin_lock_bh(&routes->lock);
	nis = lnet_peer_nis(gateway);
	for (i = 0; i < nis->count; i++) {
		const struct lnet_gateway *named = rcu_dereference(nis->ni[i]->gateway);

		if (named)
			count = add_alternatives(named, out, count, room);
	}
	spin_unlock_bh(&routes->lock);
	rcu_read_unlock();
	return count;
}
