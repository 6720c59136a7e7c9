// SPDX-License-Identifier: GPL-2.0
/* Adding, deleting and listing rules of every kind. */
#include "lnet/transfer/fault.h"
#include "lnet/control/netlink.h"
#include "lnet/path/selector.h"
#include "udsp/encoding.h"

static struct udsp_store *store_of(struct lnet *lnet, struct nlattr **attrs,
				   struct netlink_ext_ack *extack)
{
	const struct nlattr *kind = attrs[LNET_A_RULE_KIND];

	switch (kind ? nla_get_u32(kind) : U32_MAX) {
	case LNET_RULE_SELECTION:
		return &lnet->selector->rules;
	case LNET_RULE_DROP:
		return lnet_drop_rules(lnet);
	case LNET_RULE_DELAY:
		return lnet_delay_rules(lnet);
	}
	NL_SET_ERR_MSG_ATTR(extack, kind, "the kind of rule is missing or unknown");
	return NULL;
}

static int rule_add(struct lnet_nl_request *request)
{
	struct udsp_store *store = store_of(request->lnet, request->attrs, request->extack);
	const struct nlattr *index = request->attrs[LNET_A_RULE_INDEX];
	struct udsp_entry *entry;
	int error;

	if (!store)
		return -EINVAL;
	entry = udsp_entry_decode(store->kind, request->attrs, request->extack);
	if (IS_ERR(entry))
		return PTR_ERR(entry);
	error = udsp_store_add(store, entry, index ? nla_get_u32(index) : U32_MAX, request->extack);
	if (error)
		udsp_entry_free(entry);
	return error;
}

static int delete_like(struct lnet_nl_request *request, struct udsp_store *store,
		       const struct udsp_rule *model)
{
	const bool all = request->attrs[LNET_A_RULE_ALL];
	int deleted;

	if (all == !!memchr_inv(model->pattern, 0, sizeof(model->pattern)))
		return lnet_nl_refuse(request, -EINVAL, NULL, "give an index, patterns or all");
	deleted = udsp_store_delete_like(store, model);
	if (!deleted && !all)
		return lnet_nl_refuse(request, -ENOENT, NULL, "no rule has those patterns");
	return min(deleted, 0);
}

static int rule_del(struct lnet_nl_request *request)
{
	struct udsp_store *store = store_of(request->lnet, request->attrs, request->extack);
	const struct nlattr *index = request->attrs[LNET_A_RULE_INDEX];
	struct udsp_entry *model;
	int error;

	if (!store)
		return -EINVAL;
	if (index) {
		error = udsp_store_delete(store, nla_get_u32(index));
		if (error == -ENOENT)
			return lnet_nl_refuse(request, error, index, "no rule has that index");
		return error;
	}
	model = udsp_entry_decode(store->kind, request->attrs, request->extack);
	if (IS_ERR(model))
		return PTR_ERR(model);
	error = delete_like(request, store, &model->rule);
	udsp_entry_free(model);
	return error;
}

static int rule_move(struct lnet_nl_request *request)
{
	struct udsp_store *store = store_of(request->lnet, request->attrs, request->extack);
	const struct nlattr *from = request->attrs[LNET_A_RULE_INDEX];
	int error;

	if (!store || lnet_nl_lacks(request, LNET_A_RULE_INDEX) ||
	    lnet_nl_lacks(request, LNET_A_RULE_NEW_INDEX))
		return -EINVAL;
	error = udsp_store_move(store, nla_get_u32(from),
				nla_get_u32(request->attrs[LNET_A_RULE_NEW_INDEX]));
	return error == -ENOENT ? lnet_nl_refuse(request, error, from, "no rule has that index") :
				  error;
}

static int rule_reset(struct lnet_nl_request *request)
{
	struct udsp_store *store = store_of(request->lnet, request->attrs, request->extack);

	if (!store)
		return -EINVAL;
	udsp_store_reset(store);
	return 0;
}

static int fill_rule(struct lnet_nl_dump *dump, void *entry)
{
	return nla_put_u32(dump->skb, LNET_A_RULE_INDEX, dump->cursor[0]) ?:
		       udsp_entry_encode(dump->skb, entry);
}

static int rule_dump(struct lnet_nl_dump *dump)
{
	struct udsp_store *store = store_of(dump->lnet, dump->attrs, dump->extack);
	const struct udsp_rules *rules;

	if (!store)
		return -EINVAL;
	rules = &udsp_store_list(store)->rules;
	for (; dump->cursor[0] < rules->count; dump->cursor[0]++) {
		int error = lnet_nl_dump_one(dump, fill_rule,
					     udsp_entry_of(rules->rule[dump->cursor[0]]));

		if (error)
			return error;
	}
	return 0;
}

const struct lnet_nl_op lnet_nl_rule_add = {
	.cmd = LNET_CMD_RULE_ADD,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(udsp_rule_policy),
	.run = rule_add,
};

const struct lnet_nl_op lnet_nl_rule_del = {
	.cmd = LNET_CMD_RULE_DEL,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(udsp_rule_policy),
	.run = rule_del,
};

const struct lnet_nl_op lnet_nl_rule_move = {
	.cmd = LNET_CMD_RULE_MOVE,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(udsp_rule_policy),
	.run = rule_move,
};

const struct lnet_nl_op lnet_nl_rule_reset = {
	.cmd = LNET_CMD_RULE_RESET,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(udsp_rule_policy),
	.run = rule_reset,
};

const struct lnet_nl_op lnet_nl_rule_dump = {
	.cmd = LNET_CMD_RULE_DUMP,
	LNET_NL_POLICY(udsp_rule_policy),
	.dump = rule_dump,
};
