/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink family of lnet_traffic.ko. A socket starts one job, a server or a run, which
 * lasts until the socket is closed. Attributes are u32 unless said otherwise.
 */
#ifndef UAPI_LNET_TRAFFIC_H
#define UAPI_LNET_TRAFFIC_H

#define LNET_TRAFFIC_FAMILY "lnet_traffic"
#define LNET_TRAFFIC_VERSION 1

/* Lower portals are Lustre's. */
#define LNET_TRAFFIC_FIRST_PORTAL 34
#define LNET_TRAFFIC_MAX_BUFFERS 1024
#define LNET_TRAFFIC_MAX_WINDOW 1024
#define LNET_TRAFFIC_MAX_BUDGET 8192
#define LNET_TRAFFIC_MAX_LIST 256
#define LNET_TRAFFIC_MAX_OFFSET 4095

enum lnet_traffic_command {
	LNET_TRAFFIC_CMD_SERVE = 1,
	LNET_TRAFFIC_CMD_RUN,
	LNET_TRAFFIC_CMD_STOP, /* send no more */
	LNET_TRAFFIC_CMD_STATUS,
	LNET_TRAFFIC_CMD_ENDED, /* from the kernel, unasked, with sequence number 0 */
};

enum lnet_traffic_op {
	LNET_TRAFFIC_PUT,
	LNET_TRAFFIC_PUT_NOACK,
	LNET_TRAFFIC_GET
};

enum lnet_traffic_attribute {
	/* SERVE and RUN */
	LNET_TRAFFIC_A_PORTAL = 1,
	LNET_TRAFFIC_A_NUMA_NODE,
	/* SERVE */
	LNET_TRAFFIC_A_BUFFERS,
	/* RUN */
	LNET_TRAFFIC_A_TO, /* struct lnet_nid */
	LNET_TRAFFIC_A_SOURCE, /* struct lnet_nid */
	LNET_TRAFFIC_A_OPS, /* u32[] */
	LNET_TRAFFIC_A_SIZES, /* u32[] */
	LNET_TRAFFIC_A_OFFSETS, /* u32[] */
	LNET_TRAFFIC_A_FRAGMENT,
	LNET_TRAFFIC_A_WINDOW,
	LNET_TRAFFIC_A_COUNT, /* u64 */
	LNET_TRAFFIC_A_DURATION_NS, /* u64 */
	LNET_TRAFFIC_A_PAUSE_NS, /* u64 */
	LNET_TRAFFIC_A_TIMEOUT_NS, /* u64 */
	LNET_TRAFFIC_A_NO_CHECK, /* flag */
	LNET_TRAFFIC_A_NO_REPORT, /* flag */
	/* The answer to STATUS */
	LNET_TRAFFIC_A_FIGURES, /* nest of u64, by enum lnet_traffic_figure */
	LNET_TRAFFIC_A_ERRORS, /* nest of u64, by errno */
	LNET_TRAFFIC_A_RAIL, /* repeated nest of NID and BYTES */
	LNET_TRAFFIC_A_PEER_RAIL, /* likewise */
	LNET_TRAFFIC_A_NID, /* struct lnet_nid */
	LNET_TRAFFIC_A_BYTES, /* u64 */
	LNET_TRAFFIC_A_REPORT_ERRNO, /* 0 once the server's counts were fetched */
	LNET_TRAFFIC_A_ENDED, /* flag */
	/* SERVE: either makes it a service that holds slots */
	LNET_TRAFFIC_A_BUDGET,
	LNET_TRAFFIC_A_SERVICE_NS, /* u64 */
	/* RUN */
	LNET_TRAFFIC_A_EXPEDITE, /* flag */
	LNET_TRAFFIC_A_VIA, /* struct lnet_nid; with SOURCE, only the path with this first hop */
	LNET_TRAFFIC_ATTRIBUTES
};

enum lnet_traffic_figure {
	LNET_TRAFFIC_PAD,
	LNET_TRAFFIC_SENT,
	LNET_TRAFFIC_COMPLETED,
	LNET_TRAFFIC_FAILED,
	LNET_TRAFFIC_CORRUPT,
	LNET_TRAFFIC_BYTES,
	LNET_TRAFFIC_ELAPSED_NS,
	LNET_TRAFFIC_MIN_NS,
	LNET_TRAFFIC_MEAN_NS,
	LNET_TRAFFIC_P50_NS,
	LNET_TRAFFIC_P90_NS,
	LNET_TRAFFIC_P99_NS,
	LNET_TRAFFIC_P999_NS,
	LNET_TRAFFIC_WORST_NS,
	LNET_TRAFFIC_STALL_NS,
	/* Counted by the server */
	LNET_TRAFFIC_RECEIVED,
	LNET_TRAFFIC_RECEIVED_TWICE,
	LNET_TRAFFIC_RECEIVED_CORRUPT,
	LNET_TRAFFIC_FIGURES
};

#endif
