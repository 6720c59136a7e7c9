/* SPDX-License-Identifier: GPL-2.0 */
/* What `--dst --rte` rules say about gateways. All of this is used under RCU, and does not sleep. */
#ifndef LNET_SELECT_GATEWAYS_H
#define LNET_SELECT_GATEWAYS_H

#include <linux/types.h>

struct lnet_peer_ni;
struct udsp_rule;

/*
 * The next rule, strongest first, that prefers gateways towards @dst; or NULL. *@cursor starts at
 * 0. The first rule that prefers some live gateway decides. Rules for other peers cost nothing.
 */
const struct udsp_rule *lnet_gateway_rule_next(const struct lnet_peer_ni *dst, u8 portal,
					       unsigned int *cursor);
/* Does it name any NID of the peer that has @gateway? */
bool lnet_gateway_rule_prefers(const struct udsp_rule *rule, const struct lnet_peer_ni *gateway);
/* For caching what it prefers, which never changes: not 0, and never reused. */
u64 lnet_gateway_rule_id(const struct udsp_rule *rule);
/* Counts a message that it steered. */
void lnet_gateway_rule_used(const struct udsp_rule *rule);

#endif
