// SPDX-License-Identifier: GPL-2.0
#include "lnet/compat/compat.h"
#include "lnet/topology/ni.h"
#include "lnet/control/family.h"

static int put_traffic(struct sk_buff *skb, const struct lnet_ni *ni)
{
	struct nlattr *nest = nla_nest_start(skb, LNET_A_NI_TRAFFIC);
	struct lnet_ni_stats total;
	unsigned int fate;

	if (!nest)
		return -EMSGSIZE;
	lnet_ni_read_stats(ni, &total);
	for (fate = 0; fate < LNET_FATES; fate++)
		if (nla_put(skb, LNET_A_TRAFFIC_SENT + fate, sizeof(total.messages[fate]),
			    total.messages[fate]))
			return -EMSGSIZE;
	if (nla_put(skb, LNET_A_TRAFFIC_BYTES, sizeof(total.bytes), total.bytes) ||
	    nla_put(skb, LNET_A_TRAFFIC_LATENCY, sizeof(total.latency), total.latency) ||
	    nla_put(skb, LNET_A_TRAFFIC_HISTOGRAM, sizeof(total.latencies), total.latencies))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_tunables(struct sk_buff *skb, const struct lnet_tunables *tunables)
{
	return nla_put_s32(skb, LNET_A_NI_PEER_TIMEOUT, tunables->peer_timeout) ||
	       nla_put_s32(skb, LNET_A_NI_PEER_CREDITS, tunables->peer_credits) ||
	       nla_put_s32(skb, LNET_A_NI_PEER_BUFFER_CREDITS, tunables->peer_buffer_credits) ||
	       nla_put_s32(skb, LNET_A_NI_CREDITS, tunables->credits);
}

/* Stock's backup has no timeout, so ours has one only where restoring needs it. */
static u32 timeout_flags(const struct lnet_ni *ni, u32 flags)
{
	const struct lnet_driver *driver = ni->driver;
	unsigned int own = driver->timeout ? driver->timeout(&ni->iface) : 0;

	if (driver->default_timeout && own != driver->default_timeout())
		flags &= ~LNET_VALUE_NOT_EXPORTED;
	return own ? flags : flags | LNET_VALUE_DERIVED;
}

static int put_driver_values(struct sk_buff *skb, const struct lnet_ni *ni)
{
	const struct lnet_driver *driver = ni->driver;
	unsigned int i;

	for (i = 0; i < driver->nr_options; i++) {
		const struct lnet_driver_option *option = &driver->options[i];
		s32 value = READ_ONCE(ni->iface.options[i]);
		u32 flags = 0;

		if (option->flags & LNET_OPTION_LIVE)
			flags |= LNET_VALUE_LIVE;
		if (option->flags & LNET_OPTION_BOOL)
			flags |= LNET_VALUE_BOOL;
		if (option->flags & LNET_OPTION_NOT_EXPORTED)
			flags |= LNET_VALUE_NOT_EXPORTED;
		if (!strcmp(option->name, "timeout")) {
			value = lnet_ni_timeout(ni);
			flags = timeout_flags(ni, flags);
		}
		/* A driver leaves an option that stock lacks unset, so that it shows only if given. */
		if (value == LNET_UNSET)
			continue;
		if (lnet_nla_put_value(skb, LNET_A_NI_OPTION, option->name, value, flags))
			return -EMSGSIZE;
	}
	for (i = 0; i < driver->nr_counters; i++)
		if (lnet_nla_put_value(skb, LNET_A_NI_COUNTER, driver->counters[i],
				       atomic_long_read(&ni->iface.counters[i]), 0))
			return -EMSGSIZE;
	return 0;
}

static int put_drain(struct sk_buff *skb, struct lnet_ni *ni)
{
	struct lnet_nid user;
	u64 used_ms;

	spin_lock(&ni->lock);
	user = ni->user;
	used_ms = ni->used_ms;
	spin_unlock(&ni->lock);
	return nla_put_u8(skb, LNET_A_NI_DRAINED, true) ||
	       (used_ms && (lnet_nla_put_nid(skb, LNET_A_NI_USER, &user) ||
			    nla_put_u64_64bit(skb, LNET_A_NI_UNUSED_MS, lnet_now_ms() - used_ms,
					      LNET_A_NI_PAD)));
}

static int put_interface(struct sk_buff *skb, struct lnet_ni *ni)
{
	const struct lnet_credit_sums credits = lnet_ni_sum_credits(ni);

	return nla_put_string(skb, LNET_A_NI_INTERFACE, ni->iface.name) ||
	       (ni->cpts && nla_put_u64_64bit(skb, LNET_A_NI_CPTS, ni->cpts, LNET_A_NI_PAD)) ||
	       nla_put_s32(skb, LNET_A_NI_DEVICE_CPT,
			   lnet_partition_of_node(ni->iface.numa_node)) ||
	       (ni->drained ? put_drain(skb, ni) :
			      READ_ONCE(ni->health.condition.link_failed) &&
				      nla_put_flag(skb, LNET_A_NI_LINK_FAILED)) ||
	       nla_put_s32(skb, LNET_A_NI_FREE_CREDITS, credits.free) ||
	       nla_put_s32(skb, LNET_A_NI_MIN_CREDITS, credits.least) ||
	       lnet_nla_put_health(skb, LNET_A_NI_HEALTH, &ni->health) ||
	       put_tunables(skb, &ni->iface.tunables) || put_driver_values(skb, ni);
}

static int put_policy(struct sk_buff *skb, struct lnet_ni *ni)
{
	struct nlattr *nest = nla_nest_start(skb, LNET_A_NI_POLICY);

	if (!nest || lnet_nl_put_ni_policy(skb, ni))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int fill(struct lnet_nl_dump *dump, void *object)
{
	struct sk_buff *skb = dump->skb;
	struct lnet_ni *ni = object;

	return lnet_nla_put_nid(skb, LNET_A_NI_NID, &ni->iface.nid) ||
	       (lnet_ni_is_up(ni) && nla_put_flag(skb, LNET_A_NI_UP)) || put_traffic(skb, ni) ||
	       (ni != dump->lnet->lo && put_interface(skb, ni)) ||
	       (dump->attrs[LNET_A_NI_WANT_POLICY] && put_policy(skb, ni));
}

static int dump_nis(struct lnet_nl_dump *dump)
{
	unsigned long *done = &dump->cursor[0];
	unsigned long index = 0;
	struct lnet_ni *ni;

	lnet_for_each_ni(ni, dump->lnet) {
		if (index++ < *done)
			continue;
		if (lnet_nl_dump_one(dump, fill, ni))
			return -EMSGSIZE;
		++*done;
	}
	return 0;
}

static const struct nla_policy policy[] = { [LNET_A_NI_WANT_POLICY] = { .type = NLA_FLAG } };

const struct lnet_nl_op lnet_nl_ni_dump = {
	.cmd = LNET_CMD_NI_DUMP,
	LNET_NL_POLICY(policy),
	.dump = dump_nis,
};
