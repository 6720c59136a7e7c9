/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a connection's stream into messages. */
#ifndef SOCKLND_RECEIVE_H
#define SOCKLND_RECEIVE_H

#include <lnet/driver.h>

#include "logic/wire.h"

struct socklnd_conn;

/* The work item's, though the watch samples it. */
struct socklnd_rx {
	/* Bytes that were read ahead are in a borrowed @buffer, or else in @stub. */
	u8 *buffer;
	unsigned int start, end;
	bool large; /* the last payload was: do not read ahead, which costs a second copy */

	struct lnet_xfer *xfer; /* whose payload comes next, unless it has given way */
	struct iov_iter sink;
	unsigned int left; /* of the payload, wanted or not */
	u64 cookie;
	int error; /* once set, the stream makes no more sense */
	bool paused;
	bool stalled; /* as the core was last told */
	bool overdue; /* the watch sets it while the stream stands at the connection's @seen_read */
	bool resumed; /* set under the path's lock */
	u8 stub[SOCKLND_HEAD_MAX];
};

/* The peer owes us the rest of a frame. */
static inline bool socklnd_rx_is_unfinished(const struct socklnd_rx *rx)
{
	return !READ_ONCE(rx->paused) && (READ_ONCE(rx->xfer) || READ_ONCE(rx->left) ||
					  READ_ONCE(rx->start) != READ_ONCE(rx->end));
}

/* Positive if it stopped early, for fairness or for lack of room for a NOOP; or an error. */
int socklnd_receive(struct socklnd_conn *conn);
void socklnd_rx_resume(struct lnet_xfer *xfer);
/* Fails the message that a halted connection was receiving. */
void socklnd_rx_cancel(struct socklnd_conn *conn, int error, enum lnet_failure failure);

#endif
