/* SPDX-License-Identifier: GPL-2.0 */
/* What a node says of itself in a ping's reply and in a push. */
#ifndef LNET_LOGIC_PING_H
#define LNET_LOGIC_PING_H

#include <lnet/types.h>

#define LNET_PING_MATCH_BITS 0x8000000000000000ULL
/* Of a PUT that only tests its path. */
#define LNET_PROBE_MATCH_BITS 0x8000000000000001ULL
/* Of a GET for the gateways to the net that is in the low half. The reply is laid out as a ping's. */
#define LNET_ROUTES_MATCH_BITS 0x8000000200000000ULL
#define LNET_ROUTES_LISTED 16
/* The most NIDs that a node may have, and the most bytes that they and a trailer take. */
#define LNET_PING_NIDS_MAX 1000
#define LNET_PING_EXTRA_MAX 2048
#define LNET_PING_SIZE(nids) (48 + 24 * (nids) + LNET_PING_EXTRA_MAX)

enum lnet_ping_feature {
	LNET_PING_NI_STATUS = 0x02,
	LNET_PING_NOT_ROUTER = 0x04,
	LNET_PING_MULTI_RAIL = 0x08,
	LNET_PING_DISCOVERY = 0x10,
};

/* Our extensions to the protocol, which the trailer announces. */
enum lnet_capability {
	LNET_CAN_CONFIRM = 0x1, /* exactly-once delivery */
	LNET_CAN_NOTIFY = 0x2, /* routers' notices */
	LNET_CAN_SET_WINDOWS = 0x4,
	LNET_CAN_RESERVE = 0x8, /* a connection for expedited messages */
	LNET_CAN_ECHO = 0x10, /* full-size probes */
	LNET_CAN_POSTPONE = 0x20, /* it keeps a message for which a router has no room */
	LNET_CAN_TELL_ROUTES = 0x40,
};

struct lnet_ping_entry {
	struct lnet_nid nid;
	uint32_t up;
};

struct lnet_ping_info {
	uint32_t features;
	uint32_t sequence;
	uint32_t capabilities; /* 0: no trailer */
	uint32_t incarnation;
	uint32_t count;
	uint32_t extra_length;
	struct lnet_ping_entry *entries; /* the primary first; without 0@lo */
	const uint8_t *extra; /* the rest of the trailer, which is routing's */
};

enum lnet_ping_result {
	LNET_PING_OK,
	LNET_PING_INVALID,
	LNET_PING_TOO_MANY, /* more NIDs than there is room for */
};

LNET_C_BEGIN

/* Fills up to @room of info->entries. info->extra points into @wire. */
enum lnet_ping_result lnet_ping_decode(struct lnet_ping_info *info, uint32_t room, const void *wire,
				       size_t length);
/* @wire holds LNET_PING_SIZE(info->count) bytes. Returns how many were used. */
size_t lnet_ping_encode(const struct lnet_ping_info *info, void *wire);

LNET_C_END

#endif
