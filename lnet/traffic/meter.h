/* SPDX-License-Identifier: GPL-2.0 */
/* What a run measures. All zeroes is a new meter. Times are nanoseconds on any one clock. */
#ifndef LNET_TRAFFIC_METER_H
#define LNET_TRAFFIC_METER_H

#include <lnet/types.h>
#include <uapi/lnet/traffic.h>

#define TRAFFIC_RAILS 32
#define TRAFFIC_ERRNOS 134
/* 32 for each power of two. */
#define TRAFFIC_LATENCY_BUCKETS (60 * 32)

struct traffic_rails {
	uint32_t count;
	struct lnet_nid nid[TRAFFIC_RAILS];
	uint64_t bytes[TRAFFIC_RAILS];
};

struct traffic_meter {
	uint64_t sent, completed, failed, corrupt, bytes;
	uint64_t failed_late; /* among @completed, since their times and bytes were counted */
	uint64_t first_sent_at, last_ended_at;
	uint64_t waiting_since; /* for a completion; 0 when nothing is awaited */
	uint64_t fastest, worst, stall, latency_sum;
	uint64_t latencies[TRAFFIC_LATENCY_BUCKETS];
	uint64_t errors[TRAFFIC_ERRNOS];
	struct traffic_rails rails, peer_rails;
};

struct traffic_outcome {
	uint64_t sent_at, ended_at;
	uint32_t size;
	uint32_t error; /* an errno, or 0 */
	bool corrupt;
	struct lnet_nid rail, peer_rail;
};

LNET_C_BEGIN

void traffic_meter_sent(struct traffic_meter *meter, uint64_t now);
/* In the order in which they ended. */
void traffic_meter_ended(struct traffic_meter *meter, const struct traffic_outcome *outcome);
/* @count messages that had completed were lost after all. */
void traffic_meter_failed_late(struct traffic_meter *meter, uint32_t error, uint64_t count);
/* Sets the client's figures, by enum lnet_traffic_figure. */
void traffic_meter_read(const struct traffic_meter *meter, uint64_t now, uint64_t *figures);

LNET_C_END

#endif
