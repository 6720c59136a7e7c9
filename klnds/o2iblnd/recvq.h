/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's receive buffers. */
#ifndef O2IB_RECVQ_H
#define O2IB_RECVQ_H

#include <linux/llist.h>

#include "buffer.h"

struct o2ib_conn;

struct o2ib_receive {
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct ib_sge sge;
	struct llist_node node;
	struct o2ib_buffer buffer;
	u32 length;
	u32 revoked; /* the key that it has invalidated, or 0 */
	u16 users; /* its reader, and the transfers that still need its contents */
	u8 type;
};

struct o2ib_recvq {
	struct o2ib_receive *receives;
	u32 count;
	struct llist_head filled; /* by the completion handler */
	struct ib_recv_wr *emptied; /* a chain to post */
};

/* Leaves every buffer ready for o2ib_recvq_post(). */
int o2ib_recvq_init(struct o2ib_conn *conn);
void o2ib_recvq_destroy(struct o2ib_conn *conn);
void o2ib_recvq_post(struct o2ib_conn *conn);

/* The messages that have arrived, oldest first. Each needs o2ib_receive_open(). */
static inline struct llist_node *o2ib_recvq_take(struct o2ib_recvq *queue)
{
	return llist_empty(&queue->filled) ? NULL :
					     llist_reverse_order(llist_del_all(&queue->filled));
}

void o2ib_receive_open(struct o2ib_conn *conn, struct o2ib_receive *receive);
void o2ib_receive_put(struct o2ib_conn *conn, struct o2ib_receive *receive);

#endif
