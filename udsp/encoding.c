// SPDX-License-Identifier: GPL-2.0
#include "udsp/encoding.h"

#include <linux/slab.h>
#include <lnet/kernel.h>
#include <udsp/fault.h>
#include <udsp/selection.h>

/* Patterns and arguments are numbered as they are on the wire, but from 0. */
static_assert(LNET_A_RULE_SRC + UDSP_FIELDS == LNET_A_RULE_LOCAL + 1);
static_assert(LNET_A_SELECTION_WHOLE_PEER == UDSP_WHOLE_PEER + 1);
static_assert(LNET_A_FAULT_LATENCY_MS == UDSP_LATENCY_MS + 1);
static_assert(LNET_A_FAULT_FAILURES == UDSP_FAILURES + 1);

static const struct nla_policy action_policy[UDSP_ARGUMENTS + 1] = {
	[1 ... UDSP_ARGUMENTS] = { .type = NLA_U32 },
};

const struct nla_policy udsp_rule_policy[LNET_A_RULE_NEW_INDEX + 1] = {
	[LNET_A_RULE_KIND] = { .type = NLA_U32 },
	[LNET_A_RULE_INDEX] = { .type = NLA_U32 },
	[LNET_A_RULE_ALL] = { .type = NLA_FLAG },
	[LNET_A_RULE_SRC... LNET_A_RULE_LOCAL] = { .type = NLA_NUL_STRING },
	[LNET_A_RULE_PORTALS] = { .type = NLA_U64 },
	[LNET_A_RULE_TYPES] = { .type = NLA_U32 },
	[LNET_A_RULE_ACTION] = NLA_POLICY_NESTED(action_policy),
	[LNET_A_RULE_NAME] = { .type = NLA_NUL_STRING, .len = LNET_RULE_NAME_SIZE - 1 },
	[LNET_A_RULE_NEW_INDEX] = { .type = NLA_U32 },
};

static int decode_pattern(const struct udsp_pattern **result, const struct nlattr *attr,
			  struct netlink_ext_ack *extack)
{
	struct udsp_pattern *pattern = kmalloc(sizeof(*pattern), GFP_KERNEL_ACCOUNT);
	const char *text = nla_data(attr);
	struct lnet_text_error error;

	if (!pattern)
		return -ENOMEM;
	*result = pattern;
	if (udsp_pattern_parse(pattern, text, strnlen(text, nla_len(attr)), &error))
		return 0;
	NL_SET_BAD_ATTR(extack, attr);
	if (extack)
		extack->_msg = error.reason;
	return -EINVAL;
}

static void decode_action(struct udsp_rule *rule, const struct nlattr *action)
{
	const struct nlattr *attr;
	int rest;

	nla_for_each_nested(attr, action, rest) {
		if (nla_type(attr) >= 1 && nla_type(attr) <= UDSP_ARGUMENTS)
			udsp_rule_give(rule, nla_type(attr) - 1, nla_get_u32(attr));
	}
}

struct udsp_entry *udsp_entry_decode(const struct udsp_kind *kind, struct nlattr **attrs,
				     struct netlink_ext_ack *extack)
{
	struct udsp_entry *entry = udsp_entry_alloc(kind);

	if (!entry)
		return ERR_PTR(-ENOMEM);
	for (int field = 0; field < UDSP_FIELDS; field++) {
		const struct nlattr *attr = attrs[LNET_A_RULE_SRC + field];
		int error = attr ? decode_pattern(&entry->rule.pattern[field], attr, extack) : 0;

		if (error) {
			udsp_entry_free(entry);
			return ERR_PTR(error);
		}
	}
	if (attrs[LNET_A_RULE_NAME])
		nla_strscpy(entry->name, attrs[LNET_A_RULE_NAME], sizeof(entry->name));
	if (attrs[LNET_A_RULE_PORTALS])
		entry->rule.portals = nla_get_u64(attrs[LNET_A_RULE_PORTALS]);
	if (attrs[LNET_A_RULE_TYPES])
		entry->rule.types = nla_get_u32(attrs[LNET_A_RULE_TYPES]);
	if (attrs[LNET_A_RULE_ACTION])
		decode_action(&entry->rule, attrs[LNET_A_RULE_ACTION]);
	return entry;
}

static int encode_action(struct sk_buff *skb, const struct udsp_rule *rule)
{
	struct nlattr *nest = nla_nest_start(skb, LNET_A_RULE_ACTION);

	if (!nest)
		return -EMSGSIZE;
	for (int i = 0; i < UDSP_ARGUMENTS; i++) {
		if (udsp_rule_has(rule, i) && nla_put_u32(skb, i + 1, rule->argument[i]))
			return -EMSGSIZE;
	}
	nla_nest_end(skb, nest);
	return 0;
}

int udsp_entry_encode(struct sk_buff *skb, const struct udsp_entry *entry)
{
	const struct udsp_rule *rule = &entry->rule;
	struct udsp_counters counters;

	for (int field = 0; field < UDSP_FIELDS; field++) {
		if (rule->pattern[field] &&
		    nla_put_string(skb, LNET_A_RULE_SRC + field, rule->pattern[field]->text))
			return -EMSGSIZE;
	}
	if (entry->name[0] && nla_put_string(skb, LNET_A_RULE_NAME, entry->name))
		return -EMSGSIZE;
	udsp_entry_read_counters(entry, &counters);
	return nla_put_u64_64bit(skb, LNET_A_RULE_PORTALS, rule->portals, LNET_A_RULE_PAD) ?:
		       nla_put_u32(skb, LNET_A_RULE_TYPES, rule->types)			   ?:
		       encode_action(skb, rule)						   ?:
		       nla_put_64bit(skb, LNET_A_RULE_COUNTERS, sizeof(counters), &counters,
				     LNET_A_RULE_PAD);
}
