/* SPDX-License-Identifier: GPL-2.0 */
/* Empties a connection's queues, one writer at a time, and sees written transfers to their end. */
#ifndef SOCKLND_FLUSH_H
#define SOCKLND_FLUSH_H

#include "conn.h"

/* For the work item, which it unplugs. Positive if there is more to write at once, or an error. */
int socklnd_flush(struct socklnd_conn *conn);
/* For a sender that has become the writer. The connection may be gone when it returns. */
enum lnet_tx_status socklnd_flush_one(struct socklnd_conn *conn, struct socklnd_tx *tx);
/* Moves to @done the transfers that waited for TCP's acknowledgement, and have it. */
void socklnd_flush_receipts(struct socklnd_conn *conn, struct list_head *done);

#endif
