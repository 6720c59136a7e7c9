/* SPDX-License-Identifier: GPL-2.0 */
/* lctl's netlink requests: YAML documents, of which only the scalars and their order matter here. */
#ifndef LNET_COMPAT_LCTL_REQUEST_H
#define LNET_COMPAT_LCTL_REQUEST_H

#include <net/genetlink.h>

#include "lnet/compat/lctl/lctl.h"

enum lnet_lctl_command {
	LNET_LCTL_CONFIGURE = 1,
	LNET_LCTL_NETS = 2,
	LNET_LCTL_ROUTES = 4,
	LNET_LCTL_PING = 6,
	LNET_LCTL_DISTANCE = 8,
	LNET_LCTL_FAIL = 10,
	LNET_LCTL_FAULT = 12,
};

struct lnet_scalars {
	const struct nlattr *at;
	int left;
};

extern struct genl_family lnet_lctl_family;

static inline struct lnet_scalars lnet_scalars_of(const struct nlmsghdr *message)
{
	return (struct lnet_scalars){ nlmsg_attrdata(message, GENL_HDRLEN),
				      nlmsg_attrlen(message, GENL_HDRLEN) };
}

/* These two give NULL if there is none. The second: the scalar after @key. */
const struct nlattr *lnet_scalar_next(struct lnet_scalars *scalars);
const struct nlattr *lnet_scalar_find(struct lnet_scalars scalars, const char *key);

/* For the rest, @scalar may be NULL. This one is empty if it is no text. */
char *lnet_scalar_text(const struct nlattr *scalar, char text[LNET_NID_TEXT_SIZE]);
/* LNET_NET_ANY if it is no net. */
u32 lnet_scalar_net(const struct nlattr *scalar);
/* It may be the wildcard, as it is without a scalar. */
bool lnet_scalar_nid(const struct nlattr *scalar, struct lnet_nid *nid);
/* @otherwise if it is no number. */
s64 lnet_scalar_number(const struct nlattr *scalar, s64 otherwise);

int lnet_lctl_start_dump(struct netlink_callback *cb);
int lnet_lctl_dump(struct sk_buff *skb, struct netlink_callback *cb);
int lnet_lctl_end_dump(struct netlink_callback *cb);

#endif
