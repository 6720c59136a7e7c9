/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Routing's commands in LNet's generic netlink family. Numbers never change. */
#ifndef UAPI_LNET_ROUTING_H
#define UAPI_LNET_ROUTING_H

#include "netlink.h"

enum {
	LNET_CMD_ROUTE_ADD = LNET_CMD_ROUTING_BASE,
	LNET_CMD_ROUTE_DEL,
	LNET_CMD_ROUTE_SET,
	LNET_CMD_ROUTE_DUMP,
	LNET_CMD_ROUTER_GET,
	LNET_CMD_ROUTER_SET,
};

/* ROUTE_ADD, ROUTE_DEL and ROUTE_SET need NET and GATEWAY. Either narrows a ROUTE_DUMP. */
enum {
	LNET_A_ROUTE_PAD = 1,
	LNET_A_ROUTE_NET,
	LNET_A_ROUTE_GATEWAY, /* NID; but for ROUTE_ADD, any of that peer's */
	LNET_A_ROUTE_HOPS, /* s32; 1 to 255, or -1 for unset */
	LNET_A_ROUTE_PRIORITY, /* u32 */
	/* Only in a dump. */
	LNET_A_ROUTE_UP, /* flag */
	LNET_A_ROUTE_SINGLE_HOP, /* flag */
	LNET_A_ROUTE_REASON, /* string; why it is down */
	LNET_A_ROUTE_SINCE, /* u64, seconds of CLOCK_REALTIME when it last went up or down */
	/* Only for ROUTE_ADD. */
	LNET_A_ROUTE_BY_NID, /* flag; a route through another NID of the gateway is no repeat */
};

/* ROUTER_SET, which leaves alone what is absent, and the reply to ROUTER_GET. */
enum {
	LNET_A_ROUTER_STATE = 1, /* u32; 0 off, 1 on; in a reply also 2, draining */
	LNET_A_ROUTER_TINY, /* a pool's nest */
	LNET_A_ROUTER_SMALL,
	LNET_A_ROUTER_LARGE,
	LNET_A_ROUTER_TURNED_OFF, /* flag, only in a reply; it was once on, and then turned off */
	LNET_A_ROUTER_DRAINED, /* u8; it forwards, but says that it does not */
};

enum {
	LNET_A_POOL_PAD = 1,
	LNET_A_POOL_BUFFERS, /* u32; 0 sets the default */
	/* Only in a reply. */
	LNET_A_POOL_PAGES, /* u32, in one buffer */
	LNET_A_POOL_CREDITS, /* s32 */
	LNET_A_POOL_MIN_CREDITS, /* s32 */
	LNET_A_POOL_BYTES, /* u64, allocated now */
};

#endif
