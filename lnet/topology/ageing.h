/* SPDX-License-Identifier: GPL-2.0 */
/* Forgetting the peers that traffic taught us, once they are idle and nobody relies on them. */
#ifndef LNET_TOPOLOGY_AGEING_H
#define LNET_TOPOLOGY_AGEING_H

struct lnet;

void lnet_ageing_start(struct lnet *lnet);
/* peer_idle_timeout may have changed. */
void lnet_ageing_schedule(struct lnet *lnet);
void lnet_ageing_stop(struct lnet *lnet);

#endif
