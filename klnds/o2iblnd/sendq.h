/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection's send queue. Work requests are staged, and posted as one chain. They complete in
 * order, so each is known by its number, and its entry and buffer come from rings.
 */
#ifndef O2IB_SENDQ_H
#define O2IB_SENDQ_H

#include "buffer.h"
#include "logic/stride.h"
#include "region.h"

#define O2IB_CHAIN_MAX 16
#define O2IB_SGES_MAX 16

struct o2ib_conn;

struct o2ib_entry {
	struct ib_cqe cqe;
	u32 number;
	u32 written; /* bytes */
	u32 covers, staged_us; /* if it is signalled: the bytes since the last that was, and when */
	u8 type; /* of the message, for a SEND; else 0 */
	bool local; /* it never reaches the wire */
	bool timed;
};

union o2ib_request {
	struct ib_send_wr wr;
	struct ib_rdma_wr write;
	struct ib_reg_wr reg;
};

struct o2ib_sendq {
	struct o2ib_entry *entries;
	struct o2ib_buffer *buffers;
	u32 nr_entries, nr_buffers, max_sges, window;

	/* Shared with the completion handler. */
	u32 completed;
	bool wanted; /* the connection's work is to be told of completions */
	u64 round_trip_us; /* of the timed request */
	u32 stride, covered_us; /* only it writes these; the second is when bytes last completed */

	u32 next, retired; /* numbers */
	u32 next_buffer, busy_buffers;
	bool filling; /* the next buffer is the CPU's */
	u32 written, unsignalled; /* bytes in flight, and those since the last signalled request */
	u64 asked_at, asked_us; /* when it last ceased to be empty */
	u64 moved_at; /* that, or when a request was last retired */

	u32 nr_staged;
	union o2ib_request staged[O2IB_CHAIN_MAX];
	struct ib_sge sges[O2IB_CHAIN_MAX][O2IB_SGES_MAX];
};

int o2ib_sendq_init(struct o2ib_conn *conn);
void o2ib_sendq_destroy(struct o2ib_conn *conn);

static inline bool o2ib_sendq_is_empty(const struct o2ib_sendq *queue)
{
	return queue->next == queue->retired;
}

/* One entry is kept for draining the queue pair. */
static inline u32 o2ib_sendq_room(const struct o2ib_sendq *queue)
{
	return queue->nr_entries - 1 - (queue->next - queue->retired);
}

/* There is room for a message, and for an invalidation and a registration before it. */
static inline bool o2ib_sendq_can_send(const struct o2ib_sendq *queue)
{
	return queue->busy_buffers < queue->nr_buffers && o2ib_sendq_room(queue) >= 3;
}

/* Writes leave room for the messages that should pass them. */
static inline bool o2ib_sendq_can_write(const struct o2ib_sendq *queue)
{
	return queue->written < queue->window && o2ib_sendq_room(queue) > queue->nr_entries / 4;
}

static inline bool o2ib_sendq_has_retired(const struct o2ib_sendq *queue, u32 number)
{
	return (s32)(queue->retired - number) > 0;
}

/* The buffer that the next o2ib_sendq_send() sends. */
void *o2ib_sendq_buffer(struct o2ib_conn *conn);
/* Adds the credits and encodes @message. These return the request's number. */
u32 o2ib_sendq_send(struct o2ib_conn *conn, struct o2ib_message *message);
u32 o2ib_sendq_invalidate(struct o2ib_conn *conn, const struct o2ib_region *region);
/* Has the message that was just staged invalidate the peer's @key. */
void o2ib_sendq_revoke(struct o2ib_conn *conn, u32 key);
void o2ib_sendq_register(struct o2ib_conn *conn, struct o2ib_region *region);
/* The list that the next o2ib_sendq_write() takes its data from; it has room for max_sges. */
struct ib_sge *o2ib_sendq_sges(struct o2ib_conn *conn);
/* If it is the @last of its transfer, a message follows. */
void o2ib_sendq_write(struct o2ib_conn *conn, u32 nr_sges, u32 length, u64 address, u32 key,
		      bool last);
/* Asks the peer's device for an acknowledgement, if there is room. It needs no credit or buffer. */
void o2ib_sendq_probe(struct o2ib_conn *conn);

void o2ib_sendq_post(struct o2ib_conn *conn);
/* Frees what has completed. */
void o2ib_sendq_retire(struct o2ib_conn *conn);
/* Says whether completions are to wake the connection's work. */
void o2ib_sendq_want(struct o2ib_conn *conn, bool wanted);

#endif
