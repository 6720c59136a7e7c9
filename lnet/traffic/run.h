/* SPDX-License-Identifier: GPL-2.0 */
/* A run: a window of messages to one server. Only the job's work changes it, except where said. */
#ifndef LNET_TRAFFIC_RUN_H
#define LNET_TRAFFIC_RUN_H

#include <linux/bvec.h>

#include "lnet/traffic/job.h"
#include "lnet/traffic/meter.h"
#include "lnet/traffic/report.h"

struct traffic_list {
	u32 count, largest;
	u32 item[LNET_TRAFFIC_MAX_LIST];
};

/* A place in the window. */
struct traffic_message {
	struct traffic_run *run;
	struct list_head link; /* on idle or flying, or on neither once given up */
	struct list_head ended_link;
	struct lnet_handle_md handle;
	void *memory;
	u32 start; /* of the data in the first page, and in every page if they are fragments */
	u32 remote_offset;
	enum lnet_traffic_op op;

	/* The event handler's, from sending until the message is on the ended list. */
	bool answered;
	struct traffic_outcome outcome;
};

struct traffic_run {
	struct traffic_job job;
	u32 id;
	struct lnet_processid target;
	struct lnet_nid source, via; /* each may be the wildcard */
	struct traffic_list ops, sizes, offsets;
	u32 fragment; /* 0: buffers have no gaps */
	u64 count;
	ktime_t duration, pause, timeout;
	bool checked, wants_report, expedited;

	void *memory;
	struct bio_vec *fragments; /* for the descriptor being made */
	struct traffic_message *messages;
	struct list_head idle;
	struct list_head flying; /* oldest first */
	struct list_head ended; /* under job.wait.lock */
	unsigned int in_flight;
	struct lnet_late_failures *late;

	/* Written under job.lock. */
	struct traffic_meter meter;
	struct traffic_report report;
	int report_error;
};

/* Binds @md and sends it. Whatever happens, the message then appears on run->ended. */
void traffic_message_submit(struct traffic_message *message, struct lnet_md *md, u64 match_bits);
/* Sends the run's message of that number. */
void traffic_message_send(struct traffic_message *message, u64 sequence);
/* Checks the data of a message that has ended. */
void traffic_message_check(struct traffic_message *message);

/* Asks the server for its counts, into run->report. Nothing else is in flight. */
int traffic_run_fetch_report(struct traffic_run *run);

#endif
