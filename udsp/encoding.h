/* SPDX-License-Identifier: GPL-2.0 */
/* Rules of every kind as netlink attributes. */
#ifndef UDSP_ENCODING_H
#define UDSP_ENCODING_H

#include <net/netlink.h>
#include <uapi/lnet/rules.h>

#include "udsp/store.h"

extern const struct nla_policy udsp_rule_policy[LNET_A_RULE_NEW_INDEX + 1];

/* From attributes that the policy has passed. Free the result, unless it is an ERR_PTR(). */
struct udsp_entry *udsp_entry_decode(const struct udsp_kind *kind, struct nlattr **attrs,
				     struct netlink_ext_ack *extack);
/* With its counters. Non-zero if it does not fit. */
int udsp_entry_encode(struct sk_buff *skb, const struct udsp_entry *entry);

#endif
