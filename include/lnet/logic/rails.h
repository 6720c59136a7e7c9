/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The IP routes that keep a device's packets on that device. Linux sends by the first route that
 * fits, whatever the source address, so several rails would otherwise act as one.
 */
#ifndef LNET_LOGIC_RAILS_H
#define LNET_LOGIC_RAILS_H

#include <lnet/types.h>

#define LNET_RAIL_SIBLINGS_MAX 32

/* An IPv4 address fills the first four bytes. */
struct lnet_ip {
	uint8_t byte[16];
};

/* One next hop of a route of the host's main table. */
struct lnet_host_route {
	struct lnet_ip prefix, gateway;
	uint32_t metric;
	uint32_t order; /* of its route: the next hops of one share it */
	int32_t device; /* 0 if it is no plain unicast route, and so cannot be copied */
	uint8_t bits;
	bool has_gateway;
	/* These are only handed on. */
	bool onlink;
	uint8_t options_size;
	uint8_t options[64]; /* such as its MTU */
};

/* What a device's tables hold for one prefix of the main table. */
enum lnet_rail_step {
	LNET_RAIL_NOTHING,
	LNET_RAIL_HOST, /* the host's choice stands, although a shorter prefix is copied */
	LNET_RAIL_SAME_HOP, /* the host's next hop, by this device: it is fit for any traffic */
	LNET_RAIL_OTHER_HOP, /* one that the host only keeps in reserve, or shares out: for LNet's */
};

struct lnet_rail_plan {
	int32_t sibling[LNET_RAIL_SIBLINGS_MAX]; /* other devices on its subnets */
	uint32_t nr_siblings;
	bool has_other_hops;
};

LNET_C_BEGIN

/* For sort(): by prefix, those that contain others first, and then as the host prefers them. */
int lnet_host_route_compare(const void *a, const void *b);

/*
 * @routes are sorted and of one family, and @addresses are those of @device's NIs. Sets one of
 * @steps for each route; at most one of a prefix is not LNET_RAIL_NOTHING.
 */
struct lnet_rail_plan lnet_plan_rail(const struct lnet_host_route *routes, uint32_t count,
				     int32_t device, const struct lnet_ip *addresses,
				     uint32_t nr_addresses, uint8_t *steps);

LNET_C_END

#endif
