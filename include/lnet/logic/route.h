/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a route is alive, and which is best. Times are milliseconds on any one clock. */
#ifndef LNET_LOGIC_ROUTE_H
#define LNET_LOGIC_ROUTE_H

#include <lnet/logic/ping.h>

#define LNET_HOPS_UNSET (-1)
#define LNET_HOPS_MAX 255

enum lnet_route_state {
	LNET_ROUTE_UP,
	/* These two are down, but still tried if no route is up, until a check has settled it. */
	LNET_ROUTE_AILING,
	LNET_ROUTE_DISCONNECTED,
	LNET_ROUTE_UNCHECKED,
	LNET_ROUTE_NO_ANSWER,
	LNET_ROUTE_UNHEALTHY,
	LNET_ROUTE_NOT_FORWARDING,
	LNET_ROUTE_NEAR_SIDE_DOWN,
	LNET_ROUTE_FAR_SIDE_DOWN,
	LNET_ROUTE_FAR_SIDE_MISSING,
};

enum lnet_contact {
	LNET_CONTACT_NONE_YET,
	LNET_CONTACT_MADE,
	LNET_CONTACT_DISCONNECTED, /* the driver lost it on every NI */
	LNET_CONTACT_NO_ANSWER,
};

enum lnet_side {
	LNET_SIDE_UNKNOWN,
	LNET_SIDE_MISSING,
	LNET_SIDE_DOWN,
	LNET_SIDE_UP
};

/* What a gateway's ping data says about one route. All zeroes until there is any. */
struct lnet_route_report {
	uint8_t near_side, far_side; /* enum lnet_side */
	bool not_forwarding;
};

struct lnet_route_facts {
	struct lnet_route_report report;
	uint8_t contact;
	int32_t hops;
	int32_t health, min_health; /* the gateway's best NI on a local net */
	bool health_checked; /* it has been checked since that fell below the minimum */
	bool avoid_asymmetry, check_before_use;
};

LNET_C_BEGIN

/* The one reading of a gateway's reply or push, whether discovery is on or off. */
struct lnet_route_report lnet_route_interpret(const struct lnet_ping_info *info, uint32_t near_net,
					      uint32_t far_net);
enum lnet_route_state lnet_route_judge(const struct lnet_route_facts *facts);
bool lnet_route_single_hop(const struct lnet_route_report *report, int32_t hops);
const char *lnet_route_state_text(enum lnet_route_state state);

/*
 * Until a gateway's next check, after @backoffs checks in a row left a route down; 0 for never.
 * @troubled gateways have backoffs.
 */
uint32_t lnet_gateway_check_delay(int32_t interval_s, uint32_t backoffs, uint32_t troubled,
				  uint32_t random);

LNET_C_END

#endif
