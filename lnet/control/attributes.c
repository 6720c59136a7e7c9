// SPDX-License-Identifier: GPL-2.0
/* Attributes that several commands have. */
#include "lnet/monitor/health.h"
#include "lnet/control/family.h"

const struct nla_policy lnet_nl_value_policy[] = {
	[LNET_A_VALUE_NAME] = { .type = NLA_NUL_STRING, .len = 63 },
	[LNET_A_VALUE_NUMBER] = { .type = NLA_S64 },
};

bool lnet_nl_lacks(struct lnet_nl_request *request, int type)
{
	if (request->attrs[type])
		return false;
	NL_SET_ERR_ATTR_MISS(request->extack, NULL, type);
	NL_SET_ERR_MSG(request->extack, "a required attribute is missing");
	return true;
}

int lnet_nl_validate_nid(const struct nlattr *attr, struct netlink_ext_ack *extack)
{
	if (nla_len(attr) == sizeof(struct lnet_nid) && lnet_nid_is_valid(nla_data(attr)))
		return 0;
	NL_SET_ERR_MSG_ATTR(extack, attr, "not the NID of an interface");
	return -EINVAL;
}

int lnet_nla_put_value(struct sk_buff *skb, int type, const char *name, s64 number, u32 flags)
{
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest || nla_put_string(skb, LNET_A_VALUE_NAME, name) ||
	    nla_put_s64(skb, LNET_A_VALUE_NUMBER, number, LNET_A_VALUE_PAD) ||
	    (flags && nla_put_u32(skb, LNET_A_VALUE_FLAGS, flags)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

int lnet_nla_get_value(const struct nlattr *nest, const struct nlattr **name, s64 *number,
		       struct netlink_ext_ack *extack)
{
	const struct nlattr *value = nla_find_nested(nest, LNET_A_VALUE_NUMBER);

	*name = nla_find_nested(nest, LNET_A_VALUE_NAME);
	if (!*name || !value) {
		NL_SET_ERR_MSG_ATTR(extack, nest, "a value needs a name and a number");
		return -EINVAL;
	}
	*number = nla_get_s64(value);
	return 0;
}

static u32 next_ping_seconds(const struct lnet_health *health)
{
	s64 wait_ms = READ_ONCE(health->recovery.next_ping) - lnet_now_ms();

	if (!READ_ONCE(health->recovering))
		return 0;
	return ktime_get_seconds() + div_s64(wait_ms, MSEC_PER_SEC);
}

int lnet_nla_put_health(struct sk_buff *skb, int type, const struct lnet_health *health)
{
	struct nlattr *nest = nla_nest_start(skb, type);
	u64 failures[LNET_FAILURES];
	unsigned int i;

	for (i = 0; i < LNET_FAILURES; i++)
		failures[i] = atomic64_read(&health->failures[i]);
	if (!nest || nla_put_s32(skb, LNET_A_HEALTH_VALUE, lnet_health_value(health)) ||
	    nla_put(skb, LNET_A_HEALTH_FAILURES, sizeof(failures), failures) ||
	    (READ_ONCE(health->recovering) && nla_put_flag(skb, LNET_A_HEALTH_RECOVERING)) ||
	    nla_put_u32(skb, LNET_A_HEALTH_PING_COUNT, READ_ONCE(health->recovery.ping_count)) ||
	    nla_put_u32(skb, LNET_A_HEALTH_NEXT_PING, next_ping_seconds(health)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}
LNET_EXPORT_FOR_TESTS(lnet_nla_put_health);
