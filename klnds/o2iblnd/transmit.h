/* SPDX-License-Identifier: GPL-2.0 */
#ifndef O2IB_TRANSMIT_H
#define O2IB_TRANSMIT_H

#include "op.h"
#include "path.h"

/* Posts all that credits and room allow. It never calls the core, so a sender may use it. */
void o2ib_transmit(struct o2ib_conn *conn);
/* Fails a queued transfer that is past its deadline, or that nobody waits for. */
bool o2ib_drop_if_stale(struct o2ib_path *path, struct o2ib_op *op);
void o2ib_send_noop(struct o2ib_conn *conn);

#endif
