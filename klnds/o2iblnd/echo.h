/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sign of life that needs no connection. After losing the wrong packet, a queue pair on Ethernet
 * says nothing until its retransmission timer fires, which takes longer than a verdict does.
 */
#ifndef O2IB_ECHO_H
#define O2IB_ECHO_H

#include "device.h"

#define O2IB_ECHOES_MAX 4
/* How long an answer vouches for a path. Without it, questions would swamp one that is slow. */
#define O2IB_ECHO_GRACE_MS 500

struct o2ib_echoes {
	struct rdma_cm_id *ids[O2IB_ECHOES_MAX];
	unsigned int next;
	u64 sent_at;
	u64 alive_until; /* written by the handler */
};

void o2ib_echoes_init(struct o2ib_echoes *echoes);
/* Takes the place of the oldest. */
void o2ib_echo_send(struct o2ib_echoes *echoes, const struct o2ib_port *port,
		    const struct lnet_nid *nid);
void o2ib_echoes_cancel(struct o2ib_echoes *echoes);

#endif
