/* SPDX-License-Identifier: GPL-2.0 */
/* The health of an interface, ours or a peer's, and its recovery. Few of these calls sleep. */
#ifndef LNET_MONITOR_HEALTH_H
#define LNET_MONITOR_HEALTH_H

#include "lnet/topology/ni.h"
#include "lnet/topology/peer.h"

/* These return whether the value changed. Below the maximum, recovery begins. */
bool lnet_health_set(struct lnet *lnet, struct lnet_health *health, int value, const char *cause);
bool lnet_health_lower(struct lnet *lnet, struct lnet_health *health, const char *cause);
bool lnet_health_raise(struct lnet *lnet, struct lnet_health *health, const char *cause);

/* Counts a failed transfer, and charges it to the right end; if @literal, to those it names. */
void lnet_health_charge(struct lnet_ni *ni, struct lnet_peer_ni *hop, enum lnet_failure failure,
			bool literal);
/* A path has been condemned, and all that share one of its ends are in trouble. */
void lnet_health_blame(struct lnet_ni *ni, struct lnet_peer_ni *hop,
		       const struct lnet_nid *destination, enum lnet_path_blame blame);
/* Whether @ni has been blamed for not reaching @hop. */
bool lnet_health_suspects(struct lnet_ni *ni, const struct lnet_peer_ni *hop);
/* A message came straight from @hop. May sleep. */
void lnet_health_heard(struct lnet_ni *ni, struct lnet_peer_ni *hop);
/* A message came from @pni through a router. */
void lnet_health_heard_of(struct lnet_peer_ni *pni);

/* A neighbour is up or down, by a driver's word or an administrator's, until it shows otherwise. */
void lnet_health_declare(struct lnet_peer_ni *hop, bool up);
/* The driver has lost the connections between the two. */
void lnet_health_disconnected(struct lnet_ni *ni, struct lnet_peer_ni *hop);

/* A caller is sending to @peer. Under RCU; once a second is enough. */
void lnet_recovery_note_use(struct lnet_peer *peer, u64 now);
/* Begins or ends recovery, as the interface's state now demands. */
void lnet_recovery_review(struct lnet *lnet, struct lnet_health *health);
/* The same, and brings the next ping forward. */
void lnet_recovery_urge(struct lnet *lnet, struct lnet_health *health);
/* A link to @net has come up. Sleeps. */
void lnet_recovery_urge_net(struct lnet *lnet, u32 net);
/* Its interface is deleted. */
void lnet_recovery_forget(struct lnet *lnet, struct lnet_health *health);

int lnet_recoveries_create(struct lnet *lnet);
/* Sleeps. After the last interface and the last ping. */
void lnet_recoveries_destroy(struct lnet *lnet);

#endif
