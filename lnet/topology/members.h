/* SPDX-License-Identifier: GPL-2.0 */
/* Changing which peers exist and which NIDs each has. Unless noted, under peers.lock. */
#ifndef LNET_TOPOLOGY_MEMBERS_H
#define LNET_TOPOLOGY_MEMBERS_H

#include <lnet/logic/ping.h>

#include "lnet/topology/peer.h"

/* These two take no lock. */
int lnet_peers_create(struct lnet *lnet);
void lnet_peers_destroy(struct lnet *lnet);

/* A list to fill, with room for up to LNET_PING_NIDS_MAX. Cannot fail. */
struct lnet_peer_nis *lnet_peer_nis_alloc(const struct lnet *lnet, unsigned int room);
/* Both ignore a repeat. The second makes a peer NI if there is none. */
void lnet_peer_nis_add(struct lnet_peer_nis *nis, struct lnet_peer_ni *pni);
int lnet_peer_nis_add_nid(struct lnet *lnet, struct lnet_peer_nis *nis, const struct lnet_nid *nid);
bool lnet_peer_nis_has(const struct lnet_peer_nis *nis, const struct lnet_peer_ni *pni);
bool lnet_peer_nis_name_gateway(const struct lnet_peer_nis *nis);
/* For a list that will not be used after all. */
void lnet_peer_nis_abandon(struct lnet_peer_nis *nis);

/*
 * These two consume @nis, which is not empty, and take its NIs from the peers that had them. A peer
 * that loses its primary NID keeps only those that routes name.
 */
struct lnet_peer *lnet_peer_create(struct lnet *lnet, struct lnet_peer_nis *nis,
				   unsigned long flags, const char *cause);
void lnet_peer_reshape(struct lnet_peer *peer, struct lnet_peer_nis *nis, const char *cause);
void lnet_peer_delete(struct lnet_peer *peer, const char *cause);

#endif
