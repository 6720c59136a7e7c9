/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps each NI's packets on its own device; see docs/host-routing.md. All of these sleep. */
#ifndef LNET_TOPOLOGY_SOURCE_ROUTING_H
#define LNET_TOPOLOGY_SOURCE_ROUTING_H

struct lnet_ni;

/* Follows the NI's skip_mr_route_setup, and returns once the host's tables do. */
int lnet_source_routing_update(struct lnet_ni *ni);
void lnet_source_routing_leave(struct lnet_ni *ni);

#endif
