/* SPDX-License-Identifier: GPL-2.0 */
/* An open connection. Its work item receives, and writes what a sender did not write itself. */
#ifndef SOCKLND_CONN_H
#define SOCKLND_CONN_H

#include <linux/hrtimer.h>

#include "bundle.h"
#include "greeting.h"
#include "logic/trial.h"
#include "path.h"
#include "receive.h"
#include "tx.h"

#define SOCKLND_NOOPS_MAX 8

struct socklnd_conn {
	struct socklnd_path *path;
	struct socklnd_socket socket;
	struct work_struct work;
	struct hrtimer linger; /* starts it for a bundle that waits for company */
	enum socklnd_type type;
	enum lnet_hdr_form form;
	bool swapped;
	int cpu; /* its home */
	u32 first_seq; /* TCP's number for the start of our frames */

	/* Guarded by the path's lock. */
	struct list_head node, bulk_node;
	struct list_head expedited, ordinary; /* transfers that have not begun */
	struct list_head receipts; /* written, and waiting for TCP's acknowledgement */
	struct socklnd_bundle bundle;
	size_t backlog; /* bytes in it and in transfers that are not yet written */
	ktime_t streaming_until; /* an ordinary frame before then follows closely on the last */
	bool writing; /* somebody is the writer */
	bool plugged; /* the work item is running, and will write; it sets this without the lock */
	bool stalled; /* the socket did not take everything */
	bool contended; /* the work item found another writer */
	bool asked; /* send a keepalive */
	bool has_large; /* it has had a payload that is not small, since it was last found idle */
	bool halted; /* its path has moved on */

	/* The writer's. */
	struct list_head batch;
	size_t batch_bytes;
	u64 written;

	/* For the socket's hook. */
	bool wants_space; /* guarded by the socket's lock */
	bool wants_receipt;
	u32 receipt_seq;

	/* The work item's. */
	struct socklnd_rx rx;
	unsigned int noop_bytes;
	u8 noops[SOCKLND_NOOPS_MAX * SOCKLND_FRAME_SIZE];

	/* The watch's: where each direction stood, and since when. */
	u32 seen_acked, seen_read;
	u64 acked_ms, read_ms;
	struct socklnd_trial trial;
	bool shunned; /* the trial's, for senders to read */
	bool marked; /* at its path's marked_ms, TCP had been given what precedes @marked_seq */
	u32 marked_seq;
};

/* Bulk is worth a wake-up elsewhere, so that a peer's connections are copied side by side. */
static inline void socklnd_conn_kick(struct socklnd_conn *conn)
{
	const bool bulk = data_race(conn->has_large || conn->rx.large);

	queue_work_on(bulk ? conn->cpu : lnet_iface_cpu_or(conn->path->iface->core, conn->cpu),
		      socklnd_io_wq, &conn->work);
}

static inline bool socklnd_conn_has_noop_room(const struct socklnd_conn *conn)
{
	return conn->noop_bytes + SOCKLND_FRAME_SIZE <= sizeof(conn->noops);
}

static inline void socklnd_conn_add_noop(struct socklnd_conn *conn, u64 cookie)
{
	socklnd_frame_encode_noop(cookie, conn->noops + conn->noop_bytes);
	conn->noop_bytes += SOCKLND_FRAME_SIZE;
}

/* Whether the caller is a connection's work item, and has read beyond the message at hand. */
bool socklnd_is_amid_arrivals(void);

/* A connection's life, in order, as its path's work item leads it. Until adopted, kfree() it. */
struct socklnd_conn *socklnd_conn_alloc(struct socklnd_path *path, enum socklnd_type type);
void socklnd_conn_adopt(struct socklnd_conn *conn, struct socklnd_greeting *greeting);
void socklnd_conn_start(struct socklnd_conn *conn);
/* The path is ending: after this nothing is sent, received or running. */
void socklnd_conn_halt(struct socklnd_conn *conn);
/* Moves what it was sending to @list, with in_doubt set. The path's lock is held. */
void socklnd_conn_take_transfers(struct socklnd_conn *conn, struct list_head *list);
void socklnd_conn_destroy(struct socklnd_conn *conn, int error, enum lnet_failure failure);

#endif
