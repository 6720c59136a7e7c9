/* SPDX-License-Identifier: GPL-2.0 */
/* Writing a netlink command: define a struct lnet_nl_op, and add a line to commands.h. */
#ifndef LNET_CONTROL_NETLINK_H
#define LNET_CONTROL_NETLINK_H

#include <net/netlink.h>
#include <uapi/lnet/netlink.h>

#include "lnet/setup/registry.h"

struct genl_info;
struct lnet_ni;
struct lnet_peer_ni;

struct lnet_nl_request {
	struct lnet *lnet;
	struct net *ns;
	struct nlattr **attrs;
	const struct nlattr *head; /* the same, unparsed, for those that repeat */
	int length;
	struct netlink_ext_ack *extack;
	struct genl_info *info; /* in a transaction, the commit's */
	struct sk_buff *skb; /* likewise */
	struct sk_buff *reply;
};

struct lnet_nl_dump {
	struct lnet *lnet;
	struct nlattr **attrs;
	struct netlink_ext_ack *extack;
	unsigned long *cursor; /* four words, 0 at first, kept between calls */
	struct sk_buff *skb;
	struct netlink_callback *cb;
};

enum lnet_nl_flag {
	/* Needs CAP_NET_ADMIN. Unless unlocked, it may be a step of a transaction. */
	LNET_NL_CHANGES = BIT(0),
	/* Runs without lnet->mutex, so the instance may be stopping. */
	LNET_NL_UNLOCKED = BIT(1),
	/* Runs even if LNet is not configured: request->lnet is then NULL. */
	LNET_NL_ANY_TIME = BIT(2),
};

/*
 * Has either @run or @dump. They are called with lnet->mutex held and the instance running. They
 * must not wait for the network: that would hold up every generic netlink family.
 */
struct lnet_nl_op {
	u8 cmd;
	u8 flags;
	u16 maxattr;
	const struct nla_policy *policy;
	/* Optional: what must be done first, with no lock. Only @head and @length are set. */
	void (*prepare)(const struct lnet_nl_request *request);
	int (*run)(struct lnet_nl_request *request);
	/* Returns 0 at the end. After -EMSGSIZE it is called again, and resumes from the cursor. */
	int (*dump)(struct lnet_nl_dump *dump);
};

#define LNET_NL_POLICY(array) .policy = (array), .maxattr = ARRAY_SIZE(array) - 1

#define LNET_NL_COMMAND(name) extern const struct lnet_nl_op lnet_nl_##name;
#include "lnet/control/commands.h"
#undef LNET_NL_COMMAND

/* As in: return lnet_nl_refuse(request, -EINVAL, attr, "why"). @attr may be NULL. */
#define lnet_nl_refuse(request, error, attr, why)                  \
	({                                                         \
		NL_SET_ERR_MSG_ATTR((request)->extack, attr, why); \
		(error);                                           \
	})

/* True, with the reason set, if the request lacks the attribute. */
bool lnet_nl_lacks(struct lnet_nl_request *request, int type);

#define lnet_nl_for_each(attr, request, type, rest)                       \
	nla_for_each_attr(attr, (request)->head, (request)->length, rest) \
		if (nla_type(attr) == (type))

/* A message with room for @size bytes of attributes, sent when run() returns 0; or NULL. */
struct sk_buff *lnet_nl_reply(struct lnet_nl_request *request, size_t size);

/* Adds one message to a dump. Returns -EMSGSIZE, adding nothing, if @fill returns non-zero. */
int lnet_nl_dump_one(struct lnet_nl_dump *dump, int (*fill)(struct lnet_nl_dump *, void *),
		     void *object);

/* The policy for a NID that must be one interface's. */
int lnet_nl_validate_nid(const struct nlattr *attr, struct netlink_ext_ack *extack);
#define LNET_NLA_NID NLA_POLICY_VALIDATE_FN(NLA_BINARY, lnet_nl_validate_nid)

static inline const struct lnet_nid *lnet_nla_nid(const struct nlattr *attr)
{
	return attr ? nla_data(attr) : NULL;
}

static inline int lnet_nla_put_nid(struct sk_buff *skb, int type, const struct lnet_nid *nid)
{
	return nla_put(skb, type, sizeof(*nid), nid);
}

/* A named number. @flags are enum lnet_value_flag. */
int lnet_nla_put_value(struct sk_buff *skb, int type, const char *name, s64 number, u32 flags);
extern const struct nla_policy lnet_nl_value_policy[LNET_A_VALUE_NUMBER + 1];
/* From a nest that the policy has passed. Sets *@name to the attribute that holds it. */
int lnet_nla_get_value(const struct nlattr *nest, const struct nlattr **name, s64 *number,
		       struct netlink_ext_ack *extack);

/* The rules' code provides these: they put LNET_A_POLICY_*. Under lnet->mutex; they may sleep. */
int lnet_nl_put_ni_policy(struct sk_buff *skb, struct lnet_ni *ni);
int lnet_nl_put_peer_ni_policy(struct sk_buff *skb, struct lnet_peer_ni *pni);

#endif
