/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Small frames for a busy connection are copied together, to be written in one call. They count as
 * sent, as they would in the socket. A bundle is always ahead of the connection's other transfers.
 */
#ifndef SOCKLND_BUNDLE_H
#define SOCKLND_BUNDLE_H

#include <lnet/driver.h>

struct socklnd_conn;

/* Guarded by the path's lock. The writer reads the bytes below @end without it. */
struct socklnd_bundle {
	u8 *buffer; /* borrowed while it holds anything */
	unsigned int written, end;
};

/* False if @xfer must be queued instead. */
bool socklnd_bundle_add(struct socklnd_conn *conn, const struct lnet_xfer *xfer);
/* Room for @size bytes at its end, which the caller fills and commits; or NULL. */
u8 *socklnd_bundle_reserve(struct socklnd_conn *conn, unsigned int size);
void socklnd_bundle_commit(struct socklnd_conn *conn, unsigned int size);
/* The socket has taken this much more of it. */
void socklnd_bundle_advance(struct socklnd_conn *conn, unsigned int bytes);

#endif
