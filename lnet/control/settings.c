// SPDX-License-Identifier: GPL-2.0
/* The settings of the instance, or the host's while there is none. */
#include <lnet/setting_list.h>

#include "lnet/control/family.h"

#define VALUE_SIZE 96

static struct lnet_settings loaded_settings;

void lnet_nl_settings_init(void)
{
	loaded_settings = lnet_host_settings;
}

static struct lnet_settings *settings_of(const struct lnet_nl_request *request)
{
	return request->lnet ? request->lnet->settings : &lnet_host_settings;
}

static int get(struct lnet_nl_request *request)
{
	struct sk_buff *skb = lnet_nl_reply(request, 2 * lnet_nr_setting_types * VALUE_SIZE);
	const struct lnet_settings *settings = settings_of(request);
	unsigned int i;

	if (!skb)
		return -ENOMEM;
	for (i = 0; i < lnet_nr_setting_types; i++) {
		const struct lnet_setting_type *type = &lnet_setting_types[i];

		if (type->flags & LNET_SETTING_HIDDEN)
			continue;
		if (lnet_nla_put_value(skb, LNET_A_LIST_VALUE, type->name,
				       lnet_setting_read(settings, type),
				       type->flags & LNET_SETTING_STOCK ? 0 : LNET_VALUE_VERBOSE))
			return -EMSGSIZE;
		if (lnet_nla_put_value(skb, LNET_A_LIST_LOADED_VALUE, type->name,
				       lnet_setting_read(&loaded_settings, type), 0))
			return -EMSGSIZE;
		/* Where stock shows it. */
		if (type->offset == offsetof(struct lnet_settings, router_sensitivity) &&
		    lnet_nla_put_value(skb, LNET_A_LIST_VALUE, "lnd_timeout",
				       lnet_settings_lnd_timeout(settings), 0))
			return -EMSGSIZE;
	}
	return 0;
}

const struct lnet_nl_op lnet_nl_settings_get = {
	.cmd = LNET_CMD_SETTINGS_GET,
	.flags = LNET_NL_ANY_TIME,
	.run = get,
};

static int read_change(struct lnet_nl_request *request, const struct nlattr *attr,
		       struct lnet_setting_change *change)
{
	const struct nlattr *name;
	int error = lnet_nla_get_value(attr, &name, &change->value, request->extack);
	unsigned int i;

	if (error)
		return error;
	for (i = 0; i < lnet_nr_setting_types; i++) {
		change->type = &lnet_setting_types[i];
		if (!(change->type->flags & LNET_SETTING_HIDDEN) &&
		    !nla_strcmp(name, change->type->name))
			return 0;
	}
	return lnet_nl_refuse(request, -EINVAL, name, "there is no such setting");
}

static int set(struct lnet_nl_request *request)
{
	struct lnet_setting_change *changes;
	const struct nlattr *attr;
	unsigned int count = 0;
	int rest, result = 0;

	changes = kcalloc(lnet_nr_setting_types, sizeof(*changes), GFP_KERNEL);
	if (!changes)
		return -ENOMEM;
	lnet_nl_for_each(attr, request, LNET_A_LIST_VALUE, rest) {
		if (count == lnet_nr_setting_types)
			result = lnet_nl_refuse(request, -E2BIG, attr, "too many settings");
		else
			result = read_change(request, attr, &changes[count++]);
		if (result)
			break;
	}
	if (!result)
		result =
			lnet_settings_change(settings_of(request), changes, count, request->extack);
	kfree(changes);

	if (result >= 0 && request->lnet)
		lnet_settings_changed(request->lnet, result);
	return min(result, 0);
}

static const struct nla_policy set_policy[] = {
	[LNET_A_LIST_VALUE] = NLA_POLICY_NESTED(lnet_nl_value_policy),
};

const struct lnet_nl_op lnet_nl_settings_set = {
	.cmd = LNET_CMD_SETTINGS_SET,
	.flags = LNET_NL_CHANGES | LNET_NL_ANY_TIME,
	LNET_NL_POLICY(set_policy),
	.run = set,
};
