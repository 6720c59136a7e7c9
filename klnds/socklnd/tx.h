/* SPDX-License-Identifier: GPL-2.0 */
/* What the driver keeps in a transfer that it sends. */
#ifndef SOCKLND_TX_H
#define SOCKLND_TX_H

#include <lnet/driver.h>

#include "logic/wire.h"

struct socklnd_tx {
	struct list_head node;
	u32 sent; /* of the head and the payload */
	u8 head_size;
	/* With a cookie, the path's lock guards these, and the later of the two events ends it. */
	bool written, acknowledged;
	u64 cookie; /* not 0 if its pages are spliced */
	struct list_head spliced_node;
	struct socklnd_conn *conn;
	u64 end; /* how far into the stream it reaches, once written */
	u64 written_ms;
	u8 head[2 * SOCKLND_HEAD_MAX]; /* a confirmation may ride in front */
};
static_assert(sizeof_field(struct socklnd_tx, head) <= U8_MAX);
static_assert(sizeof(struct socklnd_tx) <= sizeof_field(struct lnet_xfer, priv));

static inline struct socklnd_tx *socklnd_tx_of(struct lnet_xfer *xfer)
{
	return (struct socklnd_tx *)xfer->priv;
}

static inline struct lnet_xfer *socklnd_xfer_of(struct socklnd_tx *tx)
{
	return container_of((void *)tx, struct lnet_xfer, priv);
}

static inline u32 socklnd_tx_size(struct socklnd_tx *tx)
{
	return tx->head_size + socklnd_xfer_of(tx)->hdr.payload_length;
}

/* Reports each transfer on the list. No lock may be held. */
static inline void socklnd_tx_report_all(struct list_head *list)
{
	struct socklnd_tx *tx, *next;

	list_for_each_entry_safe(tx, next, list, node)
		lnet_tx_done(socklnd_xfer_of(tx));
}

/* The same, as failures. Those in doubt are already marked so. */
static inline void socklnd_tx_fail_all(struct list_head *list, int error, enum lnet_failure failure)
{
	struct socklnd_tx *tx;

	list_for_each_entry(tx, list, node)
		lnet_xfer_fail(socklnd_xfer_of(tx), error, failure, socklnd_xfer_of(tx)->in_doubt);
	socklnd_tx_report_all(list);
}

#endif
