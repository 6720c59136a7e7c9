/* SPDX-License-Identifier: GPL-2.0 */
/* The family itself, and what its own files share. */
#ifndef LNET_CONTROL_FAMILY_H
#define LNET_CONTROL_FAMILY_H

#include <net/genetlink.h>

#include "lnet/control/netlink.h"

struct lnet_health;
struct lnet_notice;

extern struct genl_family lnet_nl_family;

/* NULL for an unknown command. */
const struct lnet_nl_op *lnet_nl_find_op(u8 cmd);
/* May the sender change the instance that is private to @ns, or with NULL, the host's? */
int lnet_nl_authorize(const struct lnet_nl_request *request, const struct net *ns);
/* Sends request->reply, if there is one. */
int lnet_nl_send_reply(struct lnet_nl_request *request);
/* Does not sleep. */
void lnet_nl_send_event(struct lnet *lnet, const char *kind, const struct lnet_notice *notice);

int lnet_nla_put_health(struct sk_buff *skb, int type, const struct lnet_health *health);

void lnet_nl_settings_init(void);
int lnet_nl_ping_init(void);
void lnet_nl_ping_exit(void);

int lnet_netlink_init(void);
void lnet_netlink_exit(void);

#endif
