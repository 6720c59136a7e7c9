/* SPDX-License-Identifier: GPL-2.0 */
/* Giving each outgoing transfer a connection. */
#ifndef O2IB_QUEUE_H
#define O2IB_QUEUE_H

#include "op.h"
#include "path.h"

/* For a sender. It posts the transfer if a connection is idle. False if the path is dead. */
bool o2ib_queue_add(struct o2ib_path *path, struct o2ib_op *op, enum lnet_tx_status *status);
/* Queues what senders have left for a connection. */
void o2ib_queue_admit(struct o2ib_conn *conn);

/* The rest are for the path's work. This shares out the transfers that found no connection. */
void o2ib_queue_deal(struct o2ib_path *path);
void o2ib_queue_open(struct o2ib_conn *conn);
/* These return to the path what has not begun. */
void o2ib_queue_take_back(struct o2ib_conn *conn);
void o2ib_queue_close(struct o2ib_conn *conn);

#endif
