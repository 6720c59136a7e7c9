/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A confirmation that waits to share the packet of its path's next small message. It counts as
 * sent: if it is lost, its peer asks again. All of this is under the path's lock.
 */
#ifndef SOCKLND_RIDER_H
#define SOCKLND_RIDER_H

#include <lnet/driver.h>

struct socklnd_conn;
struct socklnd_path;

struct socklnd_rider {
	u64 since_us; /* 0 if there is none */
	unsigned long due; /* jiffies */
	struct lnet_hdr hdr;
};

/* False if @xfer must be sent now. */
bool socklnd_rider_keep(struct socklnd_conn *conn, const struct lnet_xfer *xfer);
/* Writes its frame to @wire, and returns the size of that. */
unsigned int socklnd_rider_take(struct socklnd_conn *conn, u8 *wire);
/* False if it is still waiting. */
bool socklnd_rider_join_bundle(struct socklnd_conn *conn);
/* For the watch: does so if it is due. */
void socklnd_rider_send_alone(struct socklnd_path *path);

#endif
