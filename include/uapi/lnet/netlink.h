/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * LNet's generic netlink family; docs/netlink.md describes it. Numbers never change.
 *
 * A "NID" attribute is the 20 bytes of struct lnet_nid. A "net" is a u32, type << 16 | number.
 */
#ifndef UAPI_LNET_NETLINK_H
#define UAPI_LNET_NETLINK_H

#define LNET_GENL_NAME "lnet_control"
#define LNET_GENL_VERSION 1
#define LNET_GENL_EVENTS "events"

enum lnet_command {
	LNET_CMD_CONFIGURE = 1,
	LNET_CMD_UNCONFIGURE,
	LNET_CMD_SETTINGS_GET,
	LNET_CMD_SETTINGS_SET,
	LNET_CMD_STATS_GET,
	LNET_CMD_STATS_RESET,
	LNET_CMD_NI_ADD,
	LNET_CMD_NI_DEL,
	LNET_CMD_NI_SET,
	LNET_CMD_NI_DUMP,
	LNET_CMD_PEER_ADD,
	LNET_CMD_PEER_DEL,
	LNET_CMD_PEER_SET,
	LNET_CMD_PEER_DUMP,
	LNET_CMD_PING,
	LNET_CMD_DISCOVER,
	LNET_CMD_EVENT,
	LNET_CMD_STAGE,
	LNET_CMD_COMMIT,
	LNET_CMD_INSTANCE_GET,

	/* Sixteen each, defined in headers of their own. */
	LNET_CMD_POLICY_BASE = 48,
	LNET_CMD_ROUTING_BASE = 64,
};

/* A named number: a setting, a counter or a driver's option. The nest that holds one repeats. */
enum {
	LNET_A_VALUE_PAD = 1,
	LNET_A_VALUE_NAME, /* string */
	LNET_A_VALUE_NUMBER, /* s64 */
	LNET_A_VALUE_FLAGS, /* u32, enum lnet_value_flag */
};

enum lnet_value_flag {
	LNET_VALUE_BOOL = 0x1,
	LNET_VALUE_NOT_EXPORTED = 0x2,
	LNET_VALUE_VERBOSE = 0x4, /* stock LNet does not have it */
	LNET_VALUE_LIVE = 0x8, /* NI_SET can change it */
	LNET_VALUE_DERIVED = 0x10, /* it is set to 0, and the number is what that stands for now */
};

/* CONFIGURE, and the reply to INSTANCE_GET. */
enum {
	LNET_A_INSTANCE_PRIVATE = 1, /* flag */
	LNET_A_INSTANCE_FROM_PARAMETERS, /* flag */
	LNET_A_INSTANCE_LARGE_NIDS, /* flag */
	LNET_A_INSTANCE_GENERATION, /* u32; rises with each change of configuration */
	LNET_A_INSTANCE_CPTS, /* u32; how many CPU partitions there are */
};

/* SETTINGS_SET, and the replies to SETTINGS_GET and STATS_GET. */
enum {
	LNET_A_LIST_VALUE = 1, /* a named number */
	LNET_A_LIST_LOADED_VALUE, /* likewise: a setting as the module's options left it */
};

/* NI_ADD, NI_DEL, NI_SET and NI_DUMP. */
enum {
	LNET_A_NI_PAD = 1,
	LNET_A_NI_NET,
	LNET_A_NI_NID,
	LNET_A_NI_INTERFACE, /* string */
	LNET_A_NI_CPTS, /* u64, a bit for each CPU partition; absent for all */
	LNET_A_NI_PEER_TIMEOUT, /* s32 */
	LNET_A_NI_PEER_CREDITS, /* s32 */
	LNET_A_NI_PEER_BUFFER_CREDITS, /* s32 */
	LNET_A_NI_CREDITS, /* s32 */
	LNET_A_NI_OPTION, /* a named number */
	LNET_A_NI_HEALTH_VALUE, /* s32; NI_SET */
	LNET_A_NI_WANT_POLICY, /* flag; NI_DUMP */
	/* Only in a dump. */
	LNET_A_NI_UP, /* flag */
	LNET_A_NI_LINK_FAILED, /* flag */
	LNET_A_NI_DEVICE_CPT, /* s32 */
	LNET_A_NI_TRAFFIC, /* nest */
	LNET_A_NI_HEALTH, /* nest */
	LNET_A_NI_POLICY, /* nest */
	LNET_A_NI_COUNTER, /* a named number */
	LNET_A_NI_FREE_CREDITS, /* s32 */
	LNET_A_NI_MIN_CREDITS, /* s32 */
	LNET_A_NI_USER, /* NID: who last sent a request to it while it was drained */
	LNET_A_NI_UNUSED_MS, /* u64: how long ago */
	/* NI_ADD, NI_SET, and in a dump if it is 1. */
	LNET_A_NI_DRAINED, /* u8 */
};

/* PEER_ADD, PEER_DEL, PEER_SET and PEER_DUMP, which has a message for each NID of each peer. */
enum {
	LNET_A_PEER_PRIMARY = 1, /* NID */
	LNET_A_PEER_NID,
	LNET_A_PEER_NIDS, /* an array of NIDs */
	LNET_A_PEER_NOT_MULTI_RAIL, /* flag */
	LNET_A_PEER_LOCKED, /* flag */
	LNET_A_PEER_FORCE, /* flag */
	LNET_A_PEER_HEALTH_VALUE, /* s32; PEER_SET */
	LNET_A_PEER_STATE, /* u32, stock's bits */
	LNET_A_PEER_WANT_COUNTERS, /* flag; PEER_DUMP */
	LNET_A_PEER_WANT_POLICY, /* flag; PEER_DUMP */
	/* Only in a dump. */
	LNET_A_PEER_ID, /* u32; the same in the messages of one peer, which are adjacent */
	LNET_A_PEER_CONFIGURED, /* flag */
	LNET_A_PEER_STATUS, /* u32, enum lnet_peer_status */
	LNET_A_PEER_MAX_CREDITS, /* s32 */
	LNET_A_PEER_FREE_CREDITS, /* s32 */
	LNET_A_PEER_MIN_CREDITS, /* s32 */
	LNET_A_PEER_QUEUED_BYTES, /* u32 */
	LNET_A_PEER_FREE_BUFFER_CREDITS, /* s32 */
	LNET_A_PEER_MIN_BUFFER_CREDITS, /* s32 */
	LNET_A_PEER_REFERENCES, /* u32 */
	LNET_A_PEER_TRAFFIC, /* nest */
	LNET_A_PEER_HEALTH, /* nest */
	LNET_A_PEER_POLICY, /* nest */
	LNET_A_PEER_WINDOW, /* nest; only for a peer that sets windows */
	/* Only for PEER_ADD. */
	LNET_A_PEER_LEARNT, /* flag; as if discovered, and only if none of its NIDs is known */
	/* PEER_SET with a NID, and in a dump if it is 1. */
	LNET_A_PEER_DRAINED, /* u8 */
};

/* All u32. */
enum {
	LNET_A_WINDOW_SIZE = 1, /* left out if there is no limit */
	LNET_A_WINDOW_IN_FLIGHT,
	LNET_A_WINDOW_WAITING,
	LNET_A_WINDOW_DELAY_US,
	LNET_A_WINDOW_ROUND_TRIP_US,
};

enum lnet_peer_status {
	LNET_PEER_STATUS_UNTRACKED,
	LNET_PEER_STATUS_UP,
	LNET_PEER_STATUS_DOWN,
};

/* Arrays of u64. Messages are counted by type: ACK, PUT, GET, REPLY. */
enum {
	LNET_A_TRAFFIC_SENT = 1,
	LNET_A_TRAFFIC_RECEIVED,
	LNET_A_TRAFFIC_DROPPED,
	LNET_A_TRAFFIC_BYTES, /* sent, received and dropped; local NIs only */
	/* For PUTs with no ACK, GETs and PUTs with one: the samples; their least, most and sum in ns */
	LNET_A_TRAFFIC_LATENCY,
	LNET_A_TRAFFIC_HISTOGRAM, /* those samples by bucket; local NIs only */
};

/* The most that each bucket but the last holds. */
#define LNET_LATENCY_BUCKETS 12
#define LNET_LATENCY_BOUND_NS(bucket) (16000ULL << 2 * (bucket))

enum {
	LNET_A_HEALTH_VALUE = 1, /* s32 */
	LNET_A_HEALTH_FAILURES, /* an array of u64, by enum lnet_failure */
	LNET_A_HEALTH_RECOVERING, /* flag */
	LNET_A_HEALTH_PING_COUNT, /* u32 */
	LNET_A_HEALTH_NEXT_PING, /* u32, seconds of CLOCK_MONOTONIC; 0 for none */
};

/* What the rules give a NID. */
enum {
	LNET_A_POLICY_NET_PRIORITY = 1, /* u32; all ones if unset */
	LNET_A_POLICY_NID_PRIORITY, /* likewise */
	LNET_A_POLICY_SOURCE, /* a preferred local NID; repeats */
	LNET_A_POLICY_GATEWAY, /* a preferred gateway's NID; repeats */
};

/* PING and DISCOVER are acknowledged at once. The result follows, with the request's sequence. */
enum {
	LNET_A_PING_TARGET = 1, /* NID */
	LNET_A_PING_SOURCE, /* NID */
	LNET_A_PING_TIMEOUT_MS, /* u32 */
	LNET_A_PING_FORCE, /* flag */
	LNET_A_PING_ERROR, /* s32; 0, or a negative errno */
	LNET_A_PING_PRIMARY, /* NID */
	LNET_A_PING_MULTI_RAIL, /* flag */
	LNET_A_PING_NIDS, /* an array of NIDs */
	/* With a SOURCE: try just the path with this first hop, which may be the TARGET. */
	LNET_A_PING_VIA, /* NID */
	LNET_A_PING_SIZE, /* u32; with VIA: bytes to send. No NIDS come */
	LNET_A_PING_TIME_US, /* u32; in the result */
	/* Ask for the gateways of its usable routes to this net. They follow the first of the NIDS. */
	LNET_A_PING_ROUTES_TO, /* net */
	LNET_A_PING_TELLS_ROUTES, /* flag, in a result with NIDS: it answers that question */
	LNET_A_PING_ANY_NID, /* flag; with a SOURCE, a router may still pick another of the node's */
};

enum {
	LNET_A_EVENT_PAD = 1,
	LNET_A_EVENT_TIME, /* u64, nanoseconds of CLOCK_REALTIME */
	LNET_A_EVENT_KIND, /* string */
	LNET_A_EVENT_NID,
	LNET_A_EVENT_NET,
	LNET_A_EVENT_VALUE, /* s32 */
	LNET_A_EVENT_CAUSE, /* string */
	LNET_A_EVENT_PRIVATE, /* flag; the host's events reach every namespace */
	LNET_A_EVENT_SOURCE, /* a path's NID of ours */
	LNET_A_EVENT_GATEWAY, /* a routed path's */
};

/* For a socket's STAGE requests together, each of which also counts for up to the overhead. */
#define LNET_TRANSACTION_BYTES_MAX (128U << 20)
#define LNET_STAGE_OVERHEAD 24

/* STAGE and COMMIT. */
enum {
	LNET_A_TRANSACTION_STEP = 1, /* STAGE: a nest; repeats */
	LNET_A_TRANSACTION_STEPS, /* COMMIT: u32, how many were staged */
	LNET_A_TRANSACTION_GENERATION, /* COMMIT: u32; refuse if it has moved on. Optional */
	LNET_A_TRANSACTION_FAILED_STEP, /* a reply before an error: u32, from 0 */
	LNET_A_TRANSACTION_NOT_UNDONE, /* likewise: u32, how many undo steps failed */
};

enum {
	LNET_A_STEP_COMMAND = 1, /* u8 */
	LNET_A_STEP_ATTRIBUTES, /* a nest: the command's */
	LNET_A_STEP_UNDO, /* flag: runs only to take back the last ordinary step before it */
};

#endif
