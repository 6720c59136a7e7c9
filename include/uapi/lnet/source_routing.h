/* SPDX-License-Identifier: GPL-2.0 */
/* How LNet's entries can be told from others among the host's IP routes and rules. */
#ifndef UAPI_LNET_SOURCE_ROUTING_H
#define UAPI_LNET_SOURCE_ROUTING_H

#define LNET_RTPROT 88

/* A device's table for any traffic. The next is for LNet's own. */
#define LNET_TABLE_FIRST 988000000U
#define LNET_TABLE_OF(ifindex) (LNET_TABLE_FIRST + 2 * ((unsigned int)(ifindex) % (1U << 24)))

/* Just before the main table's rule, so that a site's own rules come first. */
#define LNET_RULE_PRIORITY_OWN 32764
#define LNET_RULE_PRIORITY_ANY 32765

#endif
