/* SPDX-License-Identifier: GPL-2.0 */
/* Moves bytes into a socket, for the connection's writer. A full socket is -EAGAIN. */
#ifndef SOCKLND_WRITE_H
#define SOCKLND_WRITE_H

#include "conn.h"

/* Writes the batch, and moves to @written what is all in. After @cork, socklnd_write_push(). */
int socklnd_write_batch(struct socklnd_conn *conn, struct list_head *written, bool cork);
/* Returns how many TCP took, or an error. */
int socklnd_write_bytes(struct socklnd_conn *conn, const u8 *bytes, unsigned int size);
/* Writes the NOOPs, unless a frame is half written. */
int socklnd_write_noops(struct socklnd_conn *conn);
void socklnd_write_push(struct socklnd_conn *conn);

#endif
