/* SPDX-License-Identifier: GPL-2.0 */
/* Each driver's "lnd tunables", for the driver and for lnetctl, in the order that `net show` has. */
#ifndef LNET_OPTION_LIST_H
#define LNET_OPTION_LIST_H

#include <lnet/types.h>

enum lnet_option_flag {
	LNET_OPTION_LIVE = 0x1, /* may change while the interface runs */
	LNET_OPTION_BOOL = 0x2, /* shown as true or false */
	LNET_OPTION_NOT_EXPORTED = 0x4, /* left out of a backup; a timeout only at its default */
	LNET_OPTION_FIXED = 0x8, /* any value is accepted, and the driver keeps its own */
};

struct lnet_driver_option {
	const char *name;
	int32_t min, max;
	unsigned int flags;
};

#define LNET_OPTION_MAX 0x7fffffff
#define LNET_OPTION_TIMEOUT_MAX 86400
#define O2IB_CONNS_PER_PEER_MAX 127

/* X(the driver's index for it, name, min, max, flags) */
/* clang-format off */
#define LNET_TCP_OPTIONS(X) \
	X(SOCKLND_OPTION_CONNS_PER_PEER, "conns_per_peer", 0, 255, LNET_OPTION_LIVE) \
	X(SOCKLND_OPTION_TIMEOUT, "timeout", 0, LNET_OPTION_TIMEOUT_MAX, \
	  LNET_OPTION_LIVE | LNET_OPTION_NOT_EXPORTED) \
	X(SOCKLND_OPTION_TOS, "tos", -1, 255, 0) \
	X(SOCKLND_OPTION_RESERVED_TOS, "reserved_tos", -1, 255, 0) \
	X(SOCKLND_OPTION_SKIP_ROUTING, "skip_mr_route_setup", 0, 1, LNET_OPTION_LIVE)

#define LNET_O2IB_OPTIONS(X) \
	X(O2IB_OPT_HIGH_WATER, "peercredits_hiw", 0, LNET_OPTION_MAX, 0) \
	X(O2IB_OPT_CONCURRENT_SENDS, "concurrent_sends", 0, LNET_OPTION_MAX, 0) \
	X(O2IB_OPT_MAP_ON_DEMAND, "map_on_demand", 0, LNET_OPTION_MAX, \
	  LNET_OPTION_BOOL | LNET_OPTION_FIXED) \
	X(O2IB_OPT_POOL_SIZE, "fmr_pool_size", 0, LNET_OPTION_MAX, 0) \
	X(O2IB_OPT_FLUSH_TRIGGER, "fmr_flush_trigger", 0, LNET_OPTION_MAX, 0) \
	X(O2IB_OPT_FMR_CACHE, "fmr_cache", 0, LNET_OPTION_MAX, 0) \
	X(O2IB_OPT_NTX, "ntx", 0, LNET_OPTION_MAX, 0) \
	X(O2IB_OPT_CONNS_PER_PEER, "conns_per_peer", 0, O2IB_CONNS_PER_PEER_MAX, LNET_OPTION_LIVE) \
	X(O2IB_OPT_TIMEOUT, "timeout", 0, LNET_OPTION_TIMEOUT_MAX, \
	  LNET_OPTION_LIVE | LNET_OPTION_NOT_EXPORTED) \
	X(O2IB_OPT_TOS, "tos", -1, 255, 0) \
	X(O2IB_OPT_RESERVED_TOS, "reserved_tos", -1, 255, 0) \
	X(O2IB_OPT_SKIP_ROUTING, "skip_mr_route_setup", 0, 1, LNET_OPTION_LIVE)
/* clang-format on */

/* As X, these make the enum of indices and the array of struct lnet_driver_option. */
#define LNET_OPTION_INDEX(index, ...) index,
#define LNET_OPTION_ENTRY(index, ...) { __VA_ARGS__ },

#endif
