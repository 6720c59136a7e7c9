/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the last router keeps to the NI that the sender chose. */
#ifndef LNET_ROUTER_STEER_H
#define LNET_ROUTER_STEER_H

#include "lnet/router/forward.h"

/* Messages that wait until one of their ends has been discovered. */
struct lnet_holds {
	spinlock_t lock;
	struct list_head messages; /* by msg->queue, the oldest first */
	unsigned int count;
	bool stopped;
	struct delayed_work work;
};

void lnet_holds_init(struct lnet_holds *holds);
void lnet_holds_stop(struct lnet_holds *holds);

/* Starts to discover @nid, unless that was tried lately. */
enum lnet_rails lnet_steer_ask(struct lnet *lnet, const struct lnet_nid *nid);
/* Sends a received message on, now or after a short hold, and consumes the reference. */
void lnet_steer(struct lnet_forward *forward);
/* Before it is turned. What follows from a query, its answer or a copy retraces that. */
/* A router further along a chain probes from a net that this one needs no route to. */
void lnet_steer_note_ping(const struct lnet_arrival *arrival);
/* Under RCU. Whether this may be the answer, which can go back the way that the ping came. */
bool lnet_steer_can_retrace(const struct lnet_msg *msg);
void lnet_steer_note_way(const struct lnet_arrival *arrival);
/* It was delivered to another NI than the one that it named. */
void lnet_steer_count_redirect(struct lnet_forward *forward);

#endif
