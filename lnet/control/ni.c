// SPDX-License-Identifier: GPL-2.0
/* Adding, deleting and changing local interfaces. */
#include <linux/nodemask.h>

#include "lnet/compat/lustre.h"
#include "lnet/control/netlink.h"
#include "lnet/monitor/drain.h"
#include "lnet/monitor/health.h"
#include "lnet/setup/ni.h"
#include "lnet/topology/source_routing.h"

#define NLA_INTERFACE                                       \
	{                                                   \
		.type = NLA_NUL_STRING, .len = IFNAMSIZ - 1 \
	}

static int find_option(const struct lnet_driver *driver, const struct nlattr *name)
{
	unsigned int i;

	for (i = 0; i < driver->nr_options; i++)
		if (!nla_strcmp(name, driver->options[i].name))
			return i;
	return -ENOENT;
}

/* Returns the option's index. */
static int read_option(struct lnet_nl_request *request, const struct lnet_driver *driver,
		       const struct nlattr *attr, s32 *value)
{
	const struct nlattr *name;
	s64 number;
	int index;

	if (lnet_nla_get_value(attr, &name, &number, request->extack))
		return -EINVAL;
	index = find_option(driver, name);
	if (index < 0)
		return lnet_nl_refuse(request, -ENOENT, name, "the driver has no such tunable");
	if (number < driver->options[index].min || number > driver->options[index].max)
		return lnet_nl_refuse(request, -ERANGE, attr, "a driver's tunable is out of range");
	*value = number;
	return index;
}

static void read_tunable(const struct nlattr *attr, s32 *value)
{
	if (attr)
		*value = nla_get_s32(attr);
}

static int read_spec(struct lnet_nl_request *request, struct lnet_ni_spec *spec)
{
	struct nlattr **attrs = request->attrs;
	const struct nlattr *attr;
	int rest;

	if (attrs[LNET_A_NI_INTERFACE])
		nla_strscpy(spec->name, attrs[LNET_A_NI_INTERFACE], sizeof(spec->name));
	if (attrs[LNET_A_NI_NID]) {
		spec->nid = *lnet_nla_nid(attrs[LNET_A_NI_NID]);
		if (lnet_nid_net(&spec->nid) != spec->net)
			return lnet_nl_refuse(request, -EINVAL, attrs[LNET_A_NI_NID],
					      "the NID is on another net");
	}
	if (attrs[LNET_A_NI_CPTS]) {
		spec->cpts = nla_get_u64(attrs[LNET_A_NI_CPTS]);
		if (fls64(spec->cpts) > cfs_cpt_number(cfs_cpt_tab))
			return lnet_nl_refuse(request, -EINVAL, attrs[LNET_A_NI_CPTS],
					      "this node has no such CPT");
	}
	spec->drained = attrs[LNET_A_NI_DRAINED] && nla_get_u8(attrs[LNET_A_NI_DRAINED]);
	read_tunable(attrs[LNET_A_NI_PEER_TIMEOUT], &spec->tunables.peer_timeout);
	read_tunable(attrs[LNET_A_NI_PEER_CREDITS], &spec->tunables.peer_credits);
	read_tunable(attrs[LNET_A_NI_PEER_BUFFER_CREDITS], &spec->tunables.peer_buffer_credits);
	read_tunable(attrs[LNET_A_NI_CREDITS], &spec->tunables.credits);

	lnet_nl_for_each(attr, request, LNET_A_NI_OPTION, rest) {
		s32 value = 0;
		int index = read_option(request, spec->driver, attr, &value);

		if (index < 0)
			return index;
		spec->options[index] = value;
	}
	return 0;
}

static const struct lnet_driver *get_driver(struct lnet_nl_request *request)
{
	const struct nlattr *net = request->attrs[LNET_A_NI_NET];
	const struct lnet_driver *driver = NULL;
	u32 type;

	if (lnet_nl_lacks(request, LNET_A_NI_NET))
		return NULL;
	type = nla_get_u32(net) >> 16;
	if (type == LNET_TYPE_LO)
		return lnet_nl_refuse(request, NULL, net, "the loopback net is always there");
	if (type < LNET_TYPE_ANY)
		driver = lnet_driver_get(type);
	return driver ?:
			lnet_nl_refuse(request, NULL, net,
				       "LND type not supported: its driver cannot be loaded");
}

static void load_driver(const struct lnet_nl_request *request)
{
	const struct nlattr *net = nla_find(request->head, request->length, LNET_A_NI_NET);

	if (net && nla_len(net) == sizeof(u32))
		lnet_driver_preload(nla_get_u32(net));
}

static int add(struct lnet_nl_request *request)
{
	const struct lnet_driver *driver = get_driver(request);
	struct lnet_ni_spec spec;
	int error;

	if (!driver)
		return -EINVAL;
	lnet_ni_spec_init(&spec, driver, request->ns, nla_get_u32(request->attrs[LNET_A_NI_NET]));
	error = read_spec(request, &spec);
	if (!error)
		error = PTR_ERR_OR_ZERO(lnet_ni_add(request->lnet, &spec, request->extack));
	lnet_driver_put(driver);
	return error;
}

static const struct nla_policy add_policy[] = {
	[LNET_A_NI_NET] = { .type = NLA_U32 },
	[LNET_A_NI_NID] = LNET_NLA_NID,
	[LNET_A_NI_INTERFACE] = NLA_INTERFACE,
	[LNET_A_NI_CPTS] = { .type = NLA_U64 },
	[LNET_A_NI_PEER_TIMEOUT] = NLA_POLICY_MIN(NLA_S32, 0),
	[LNET_A_NI_PEER_CREDITS] = NLA_POLICY_MIN(NLA_S32, 1),
	[LNET_A_NI_PEER_BUFFER_CREDITS] = NLA_POLICY_MIN(NLA_S32, 0),
	[LNET_A_NI_CREDITS] = NLA_POLICY_MIN(NLA_S32, 1),
	[LNET_A_NI_OPTION] = NLA_POLICY_NESTED(lnet_nl_value_policy),
	[LNET_A_NI_DRAINED] = NLA_POLICY_MAX(NLA_U8, 1),
};

const struct lnet_nl_op lnet_nl_ni_add = {
	.cmd = LNET_CMD_NI_ADD,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(add_policy),
	.prepare = load_driver,
	.run = add,
};

/* Each of the net, the NID and the interface's name narrows the choice, if it is given. */
static bool is_named(const struct lnet_ni *ni, struct nlattr **attrs)
{
	const struct nlattr *net = attrs[LNET_A_NI_NET], *name = attrs[LNET_A_NI_INTERFACE];
	const struct lnet_nid *nid = lnet_nla_nid(attrs[LNET_A_NI_NID]);

	return ni != ni->lnet->lo && (!net || nla_get_u32(net) == lnet_ni_net(ni)) &&
	       (!nid || lnet_nid_equal(nid, &ni->iface.nid)) &&
	       (!name || !nla_strcmp(name, ni->iface.name));
}

static int del(struct lnet_nl_request *request)
{
	struct lnet_ni *ni, *next;
	bool found = false;

	if (!request->attrs[LNET_A_NI_NID] && lnet_nl_lacks(request, LNET_A_NI_NET))
		return -EINVAL;
	list_for_each_entry_safe(ni, next, &request->lnet->nis, node) {
		if (is_named(ni, request->attrs)) {
			found = true;
			lnet_ni_del(ni);
		}
	}
	return found ? 0 : lnet_nl_refuse(request, -EINVAL, NULL, "no such NI is configured");
}

static const struct nla_policy del_policy[] = {
	[LNET_A_NI_NET] = { .type = NLA_U32 },
	[LNET_A_NI_NID] = LNET_NLA_NID,
	[LNET_A_NI_INTERFACE] = NLA_INTERFACE,
};

const struct lnet_nl_op lnet_nl_ni_del = {
	.cmd = LNET_CMD_NI_DEL,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(del_policy),
	.run = del,
};

static int set_options(struct lnet_nl_request *request, struct lnet_ni *ni, bool really)
{
	const struct nlattr *attr;
	int rest;

	lnet_nl_for_each(attr, request, LNET_A_NI_OPTION, rest) {
		s32 value = 0;
		int index = read_option(request, ni->driver, attr, &value);

		if (index < 0)
			return index;
		if (!(ni->driver->options[index].flags & LNET_OPTION_LIVE))
			return lnet_nl_refuse(request, -EBUSY, attr,
					      "the tunable can be given only when the NI is added");
		if (really)
			WRITE_ONCE(ni->iface.options[index], value);
	}
	return 0;
}

static int set(struct lnet_nl_request *request)
{
	const struct nlattr *health = request->attrs[LNET_A_NI_HEALTH_VALUE];
	const struct nlattr *drained = request->attrs[LNET_A_NI_DRAINED];
	struct lnet *lnet = request->lnet;
	struct lnet_ni *ni;
	bool found = false;
	int error;

	lnet_for_each_ni(ni, lnet) {
		if (!is_named(ni, request->attrs))
			continue;
		found = true;
		error = set_options(request, ni, false);
		if (error)
			return error;
	}
	if (!found && (request->attrs[LNET_A_NI_NID] || request->attrs[LNET_A_NI_NET]))
		return lnet_nl_refuse(request, -ENOENT, NULL, "no such NI is configured");

	lnet_for_each_ni(ni, lnet) {
		if (!is_named(ni, request->attrs))
			continue;
		set_options(request, ni, true);
		error = lnet_source_routing_update(ni);
		if (error)
			return error;
		if (health)
			lnet_health_set(lnet, &ni->health, nla_get_s32(health), "set by hand");
		if (drained)
			lnet_drain_ni(ni, nla_get_u8(drained));
	}
	return 0;
}

static const struct nla_policy set_policy[] = {
	[LNET_A_NI_NET] = { .type = NLA_U32 },
	[LNET_A_NI_NID] = LNET_NLA_NID,
	[LNET_A_NI_INTERFACE] = NLA_INTERFACE,
	[LNET_A_NI_OPTION] = NLA_POLICY_NESTED(lnet_nl_value_policy),
	[LNET_A_NI_DRAINED] = NLA_POLICY_MAX(NLA_U8, 1),
	[LNET_A_NI_HEALTH_VALUE] = NLA_POLICY_RANGE(NLA_S32, 0, LNET_HEALTH_MAX),
};

const struct lnet_nl_op lnet_nl_ni_set = {
	.cmd = LNET_CMD_NI_SET,
	.flags = LNET_NL_CHANGES,
	LNET_NL_POLICY(set_policy),
	.run = set,
};
