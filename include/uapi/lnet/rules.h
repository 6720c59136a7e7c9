/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Selection and fault rules, and explaining a choice of path. Numbers never change. */
#ifndef UAPI_LNET_RULES_H
#define UAPI_LNET_RULES_H

#include <uapi/lnet/netlink.h>

enum {
	LNET_CMD_RULE_ADD = LNET_CMD_POLICY_BASE,
	LNET_CMD_RULE_DEL,
	LNET_CMD_RULE_RESET,
	LNET_CMD_RULE_DUMP,
	LNET_CMD_EXPLAIN,
	LNET_CMD_PATH_DUMP,
	LNET_CMD_RULE_MOVE,
};

/* Each kind has a list of its own. */
enum lnet_rule_kind {
	LNET_RULE_SELECTION,
	LNET_RULE_DROP,
	LNET_RULE_DELAY,
};

/*
 * Every RULE command takes KIND. RULE_DEL takes INDEX, or patterns that the rules must have, or ALL.
 * A dump has a message for each rule.
 */
enum {
	LNET_A_RULE_PAD = 1,
	LNET_A_RULE_KIND, /* u32 */
	LNET_A_RULE_INDEX, /* u32 */
	LNET_A_RULE_ALL, /* flag */
	LNET_A_RULE_SRC, /* string: a pattern, as are the next four */
	LNET_A_RULE_DST,
	LNET_A_RULE_RTE,
	LNET_A_RULE_ORIGIN,
	LNET_A_RULE_LOCAL,
	LNET_A_RULE_PORTALS, /* u64, a bit each */
	LNET_A_RULE_TYPES, /* u32: ACK 1, PUT 2, GET 4, REPLY 8 */
	LNET_A_RULE_ACTION, /* a nest of u32, numbered by the kind */
	/* Only in a dump: u64s, of messages matched, acted on, and acted on by type as above. */
	LNET_A_RULE_COUNTERS,
	LNET_A_RULE_NAME, /* string; no two rules have the same */
	LNET_A_RULE_NEW_INDEX, /* u32; RULE_MOVE, with INDEX */
};

#define LNET_RULE_NAME_SIZE 48

enum {
	LNET_A_SELECTION_PRIORITY = 1,
	LNET_A_SELECTION_EXPEDITE,
	LNET_A_SELECTION_WHOLE_PEER,
};

enum {
	LNET_A_FAULT_RATE = 1,
	LNET_A_FAULT_INTERVAL_S,
	LNET_A_FAULT_COUNT,
	LNET_A_FAULT_SEED,
	LNET_A_FAULT_LATENCY_MS,
	LNET_A_FAULT_RANDOM,
	LNET_A_FAULT_DROP_ALL,
	LNET_A_FAULT_FAILURES, /* a bit for each enum lnet_failure */
};

enum {
	LNET_A_EXPLAIN_TARGET = 1, /* NID */
	LNET_A_EXPLAIN_SOURCE, /* NID: name both ends, as Lustre does for replies and bulk */
	LNET_A_EXPLAIN_PORTAL, /* u32 */
	LNET_A_EXPLAIN_ORIGIN, /* NID: as a router, forwarding from it */
	LNET_A_EXPLAIN_NUMA_NODE, /* u32 */
	/* Only in the reply. */
	LNET_A_EXPLAIN_MULTI_RAIL, /* flag */
	LNET_A_EXPLAIN_PINNED, /* flag: the peer's pinned source was used */
	LNET_A_EXPLAIN_EXPEDITE_RULE, /* u32 */
	LNET_A_EXPLAIN_GATEWAY_RULE, /* u32 */
	LNET_A_EXPLAIN_PATHS = LNET_A_EXPLAIN_GATEWAY_RULE + 2, /* a ranking of whole paths */
	LNET_A_EXPLAIN_WAIT, /* string: what a PUT would first wait for */
};

enum {
	LNET_A_RANKING_CANDIDATE = 1, /* a nest; repeats, the winner first */
	LNET_A_RANKING_TOTAL, /* u32; more than are listed, if they are very many */
};

enum {
	LNET_A_CANDIDATE_SOURCE = 1, /* an end */
	LNET_A_CANDIDATE_TARGET, /* an end: the neighbour's */
	LNET_A_CANDIDATE_NUMA_DISTANCE, /* u32 */
	LNET_A_CANDIDATE_PAIRED, /* flag */
	/* On which it lost; for the winner, on which its closest rival did. */
	LNET_A_CANDIDATE_CRITERION, /* string */
	LNET_A_CANDIDATE_RULE, /* u32: the index of the rule behind that */
	LNET_A_CANDIDATE_DESTINATION, /* an end; only if it is routed */
	LNET_A_CANDIDATE_STATE, /* u32, enum lnet_path_state */
};

enum {
	LNET_A_END_NID = 1,
	LNET_A_END_HEALTH, /* s32 */
	LNET_A_END_CREDITS, /* s32 */
	LNET_A_END_NET_PRIORITY, /* s32; -1 if unset */
	LNET_A_END_NID_PRIORITY, /* likewise */
	LNET_A_END_FAILED, /* flag: its link has failed, or its status is down */
};

/* A dump has a message for each path, those of one peer together. It may name a DESTINATION's peer. */
enum {
	LNET_A_PATH_PAD = 1,
	LNET_A_PATH_DESTINATION, /* NID */
	LNET_A_PATH_SOURCE, /* NID */
	LNET_A_PATH_GATEWAY, /* NID; only if it is routed */
	LNET_A_PATH_PRIMARY, /* its peer's NID */
	LNET_A_PATH_STATE, /* u32, enum lnet_path_state */
	LNET_A_PATH_CAUSE, /* string */
	LNET_A_PATH_AGE_US, /* u64: how long it has been in that state */
	LNET_A_PATH_ROUND_TRIP_US, /* u32; absent until it has been measured */
	LNET_A_PATH_NS_PER_KIB, /* u32; likewise */
	LNET_A_PATH_LOST_PPM, /* u32 */
	LNET_A_PATH_IN_FLIGHT, /* u32 messages */
	LNET_A_PATH_CARRIED, /* u64 bytes, in the last four to eight seconds */
	LNET_A_PATH_CAUSE_NUMBER, /* u32, enum lnet_path_cause */
	LNET_A_PATH_HEARD_US, /* u64: how long ago it last delivered; absent for never */
	LNET_A_PATH_OVERDUE_US, /* u64: for how long it has been overdue; absent unless it is */
	LNET_A_PATH_DEATHS, /* u32: how often it has died, with less than 30 s between */
	LNET_A_PATH_FIRST_DEATH_US, /* u64: how long ago the first of those was */
	LNET_A_PATH_PEAK_NS_PER_KIB, /* u32: the least ever; 0 until it has been measured */
	LNET_A_PATH_AT_PEAK_US, /* u64: how long ago it last had half that rate */
	LNET_A_PATH_LEAST_US, /* u32: its shortest round trip ever; or 0 */
	LNET_A_PATH_REPORT, /* u32, enum lnet_path_cause: the driver's, while it is overdue */
	LNET_A_PATH_REPORTED_US, /* u64: how long ago the driver last found it silent or stalled */
	/* Of a direct path's open connections, if its driver counts packets. */
	LNET_A_PATH_PACKET_SIZE, /* u32: the largest, with its IP header */
	LNET_A_PATH_PACKETS, /* u64: sent */
	LNET_A_PATH_PACKETS_RESENT, /* u64 */
};

#endif
