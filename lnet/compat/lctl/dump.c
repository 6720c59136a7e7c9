// SPDX-License-Identifier: GPL-2.0
/* What lctl lists by netlink: a table of keys, and then a message for each row. */
#include <net/sock.h>

#include "lnet/base/instance.h"
#include "lnet/compat/lctl/request.h"
#include "lnet/monitor/routes.h"

#define FORMAT_LIST_OF_MAPS 6
#define PING_DEFAULT_S 1
#define PING_MAX_S 120

/* lctl weighs a NID by the numbers that came before it. */
enum column {
	KEY_TITLE = 1,
	KEY_DISTANCE,
	KEY_ORDER,
	KEY_NID,
	KEY_ERRNO,
	KEY_NET,
	KEY_GATEWAY,
	KEY_HOPS,
	KEY_PRIORITY,
	KEY_STATE,
	KEY_KIND,
	KEY_SOURCE,
	KEY_DESTINATION,
	KEY_PORTALS,
	KEY_TYPES,
	/* These three for a drop rule, and the same three for a delay rule. */
	KEY_RATE,
	KEY_INTERVAL,
	KEY_APPLIED,
	KEY_DELAY_RATE,
	KEY_DELAY_INTERVAL,
	KEY_DELAY_APPLIED,
	KEY_LATENCY,
	KEY_MATCHED,
	KEY_APPLIED_TO, /* one for each enum lnet_msg_type */
	KEY_LAST = KEY_APPLIED_TO + LNET_MSG_TYPES - 1
};

static const struct ln_key_list keys = {
	.last = KEY_LAST,
	.key = {
		[KEY_TITLE] = { "lnet", FORMAT_LIST_OF_MAPS, NLA_NUL_STRING },
		[KEY_DISTANCE] = { "distance", 0, NLA_U32 },
		[KEY_ORDER] = { "order", 0, NLA_U32 },
		[KEY_NID] = { "nid", 0, NLA_STRING },
		[KEY_ERRNO] = { "errno", 0, NLA_S32 },
		[KEY_NET] = { "net", 0, NLA_STRING },
		[KEY_GATEWAY] = { "gateway", 0, NLA_STRING },
		[KEY_HOPS] = { "hop", 0, NLA_S32 },
		[KEY_PRIORITY] = { "priority", 0, NLA_U32 },
		[KEY_STATE] = { "state", 0, NLA_STRING },
		[KEY_KIND] = { "rule_type", 0, NLA_STRING },
		[KEY_SOURCE] = { "fa_src", 0, NLA_STRING },
		[KEY_DESTINATION] = { "fa_dst", 0, NLA_STRING },
		[KEY_PORTALS] = { "fa_ptl_mask", 0, NLA_U64 },
		[KEY_TYPES] = { "fa_msg_mask", 0, NLA_U32 },
		[KEY_RATE] = { "da_rate", 0, NLA_U32 },
		[KEY_INTERVAL] = { "da_interval", 0, NLA_U32 },
		[KEY_APPLIED] = { "ds_dropped", 0, NLA_U64 },
		[KEY_DELAY_RATE] = { "la_rate", 0, NLA_U32 },
		[KEY_DELAY_INTERVAL] = { "la_interval", 0, NLA_U32 },
		[KEY_DELAY_APPLIED] = { "ls_delayed", 0, NLA_U64 },
		[KEY_LATENCY] = { "la_latency", 0, NLA_U32 },
		[KEY_MATCHED] = { "fs_count", 0, NLA_U64 },
		[KEY_APPLIED_TO + LNET_MSG_ACK] = { "fs_ack", 0, NLA_U64 },
		[KEY_APPLIED_TO + LNET_MSG_PUT] = { "fs_put", 0, NLA_U64 },
		[KEY_APPLIED_TO + LNET_MSG_GET] = { "fs_get", 0, NLA_U64 },
		[KEY_APPLIED_TO + LNET_MSG_REPLY] = { "fs_reply", 0, NLA_U64 },
	},
};

struct dump {
	struct lnet_lctl_ping *ping;
	unsigned long cursor;
	bool has_keys, has_rows;
};
static_assert(sizeof(struct dump) <= sizeof_field(struct netlink_callback, args));

struct row {
	struct lnet *lnet; /* NULL for a ping */
	const struct net *ns;
	struct lnet_scalars request;
	struct dump *dump;
	struct sk_buff *skb;
};

/* Each of these puts the row at the cursor, or a later one that it moves the cursor to. */
enum result {
	ROW_PUT,
	ROW_TOO_LARGE,
	NO_MORE_ROWS
};

static int put_nid(struct sk_buff *skb, enum column key, const struct lnet_nid *nid)
{
	return nla_put_string(skb, key, lnet_nid_text(nid));
}

/* lctl knows no padding attribute. */
static int put_u64(struct sk_buff *skb, enum column key, u64 value)
{
	return nla_put(skb, key, sizeof(value), &value);
}

static enum result put_local_nid(const struct row *row)
{
	u32 net = lnet_scalar_net(lnet_scalar_find(row->request, "net type"));
	struct lnet_nid nid;

	if (!lnet_local_nid(row->lnet, net, true, row->dump->cursor, &nid))
		return NO_MORE_ROWS;
	return put_nid(row->skb, KEY_NID, &nid) ? ROW_TOO_LARGE : ROW_PUT;
}

static enum result put_distance(const struct row *row)
{
	struct lnet_scalars request = row->request;
	const struct nlattr *scalar;
	struct lnet_nid nid, source;
	int distance;
	u32 order;

	for (unsigned long index = 0; (scalar = lnet_scalar_next(&request)); index++) {
		if (index < row->dump->cursor || !lnet_scalar_nid(scalar, &nid))
			continue;
		distance = lnet_distance(row->lnet, row->ns, &nid, &source, &order);
		if (distance < 0)
			continue;
		row->dump->cursor = index;
		if (nla_put_u32(row->skb, KEY_DISTANCE, distance) ||
		    nla_put_u32(row->skb, KEY_ORDER, order) || put_nid(row->skb, KEY_NID, &nid))
			return ROW_TOO_LARGE;
		return ROW_PUT;
	}
	return NO_MORE_ROWS;
}

static enum result put_pinged_nid(const struct row *row)
{
	const struct lnet_lctl_ping *ping = row->dump->ping;
	int error;

	if (row->dump->cursor >= (ping->error ? 1 : ping->count))
		return NO_MORE_ROWS;
	error = ping->error ? nla_put_s32(row->skb, KEY_ERRNO, ping->error) :
			      put_nid(row->skb, KEY_NID, &ping->nid[row->dump->cursor]);
	return error ? ROW_TOO_LARGE : ROW_PUT;
}

static enum result put_route(const struct row *row)
{
	struct sk_buff *skb = row->skb;
	struct lnet_route_info route;

	if (!lnet_route_next(row->lnet, &row->dump->cursor, &route))
		return NO_MORE_ROWS;
	if (nla_put_string(skb, KEY_NET, lnet_net_text(route.spec.net)) ||
	    put_nid(skb, KEY_GATEWAY, &route.spec.gateway) ||
	    nla_put_s32(skb, KEY_HOPS, route.spec.hops) ||
	    nla_put_u32(skb, KEY_PRIORITY, route.spec.priority) ||
	    nla_put_string(skb, KEY_STATE, route.state == LNET_ROUTE_UP ? "up" : "down"))
		return ROW_TOO_LARGE;
	return ROW_PUT;
}

static enum result put_fault(const struct row *row)
{
	const bool delay = lnet_scalar_number(lnet_scalar_find(row->request, "rule_type"), 0) >=
			   LNET_FAULT_ORDERS;
	const int shift = delay ? KEY_DELAY_RATE - KEY_RATE : 0;
	struct sk_buff *skb = row->skb;
	struct lnet_lctl_fault fault;
	bool full;

	if (!lnet_lctl_get_fault(row->lnet, delay, row->dump->cursor, &fault))
		return NO_MORE_ROWS;
	full = nla_put_string(skb, KEY_KIND, delay ? "delay" : "drop") ||
	       put_nid(skb, KEY_SOURCE, &fault.source) ||
	       put_nid(skb, KEY_DESTINATION, &fault.destination) ||
	       put_u64(skb, KEY_PORTALS, fault.portals) ||
	       nla_put_u32(skb, KEY_TYPES, fault.types) ||
	       nla_put_u32(skb, KEY_RATE + shift, fault.rate) ||
	       nla_put_u32(skb, KEY_INTERVAL + shift, fault.interval_s) ||
	       put_u64(skb, KEY_APPLIED + shift, fault.applied) ||
	       (delay && nla_put_u32(skb, KEY_LATENCY, fault.latency_s)) ||
	       put_u64(skb, KEY_MATCHED, fault.matched);
	for (int type = 0; !full && type < LNET_MSG_TYPES; type++)
		full = put_u64(skb, KEY_APPLIED_TO + type, fault.applied_to[type]);
	return full ? ROW_TOO_LARGE : ROW_PUT;
}

static enum result (*const put_row[])(const struct row *row) = {
	[LNET_LCTL_NETS] = put_local_nid,  [LNET_LCTL_ROUTES] = put_route,
	[LNET_LCTL_PING] = put_pinged_nid, [LNET_LCTL_DISTANCE] = put_distance,
	[LNET_LCTL_FAULT] = put_fault,
};

static u8 command_of(const struct netlink_callback *cb)
{
	return ((const struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd;
}

static int start_ping(struct netlink_callback *cb, struct lnet_scalars request)
{
	s64 timeout_s = lnet_scalar_number(lnet_scalar_find(request, "timeout"), PING_DEFAULT_S);
	struct lnet_lctl_ping *ping;
	struct lnet_nid target;

	if (!lnet_scalar_nid(lnet_scalar_find(request, "nids"), &target) || timeout_s < 0 ||
	    timeout_s > PING_MAX_S)
		return -EINVAL;
	ping = lnet_lctl_ping_start(sock_net(cb->skb->sk), &target, timeout_s * MSEC_PER_SEC);
	if (!IS_ERR(ping))
		((struct dump *)cb->args)->ping = ping;
	return PTR_ERR_OR_ZERO(ping);
}

static int check_request(struct netlink_callback *cb, struct lnet *lnet,
			 struct lnet_scalars request)
{
	const struct nlattr *scalar = lnet_scalar_find(request, "net type");
	struct lnet_lctl_fault fault;
	struct lnet_nid nid;
	s64 order;

	switch (command_of(cb)) {
	case LNET_LCTL_NETS:
		return scalar && lnet_scalar_net(scalar) == LNET_NET_ANY ? -EINVAL : 0;
	case LNET_LCTL_DISTANCE:
		for (int count = 0; (scalar = lnet_scalar_next(&request)); count++) {
			if (count > LNET_PING_NIDS_MAX)
				return -E2BIG;
			if (!lnet_scalar_nid(scalar, &nid) || !lnet_nid_is_valid(&nid))
				return -EINVAL;
		}
		return 0;
	case LNET_LCTL_ROUTES:
		return 0;
	default:
		order = lnet_scalar_number(lnet_scalar_find(request, "rule_type"), 0);
		if (order != LNET_FAULT_LIST && order != LNET_FAULT_ORDERS + LNET_FAULT_LIST)
			return -EINVAL;
		return lnet_lctl_get_fault(lnet, order != LNET_FAULT_LIST, 0, &fault) ? 0 : -ENOENT;
	}
}

int lnet_lctl_start_dump(struct netlink_callback *cb)
{
	const struct lnet_scalars request = lnet_scalars_of(cb->nlh);
	struct lnet *lnet;
	int error;

	if (command_of(cb) == LNET_LCTL_PING) {
		error = start_ping(cb, request);
	} else {
		lnet = lnet_lctl_enter(sock_net(cb->skb->sk));
		error = PTR_ERR_OR_ZERO(lnet) ?: check_request(cb, lnet, request);
		if (!IS_ERR(lnet))
			lnet_lctl_leave(lnet, false);
	}
	if (error == -ENETDOWN && command_of(cb) == LNET_LCTL_NETS)
		NL_SET_ERR_MSG(cb->extack, "LNet stack down");
	else if (error == -ENETDOWN)
		NL_SET_ERR_MSG(cb->extack, "Network is down");
	return error;
}

static int put_rows(struct netlink_callback *cb, const struct row *row)
{
	struct dump *dump = row->dump;
	struct sk_buff *skb = row->skb;

	for (;; dump->cursor++) {
		void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
					   &lnet_lctl_family, NLM_F_MULTI, command_of(cb));
		enum result result = ROW_TOO_LARGE;

		if (header && (dump->has_rows || !nla_put_string(skb, KEY_TITLE, "")))
			result = put_row[command_of(cb)](row);
		if (result != ROW_PUT) {
			genlmsg_cancel(skb, header);
			return result == NO_MORE_ROWS ? 0 : skb->len;
		}
		genlmsg_end(skb, header);
		dump->has_rows = true;
	}
}

/*
 * The first call, which sends only the keys, runs under a lock that every family shares. The later
 * ones run as the program reads, and so may wait for a ping.
 */
int lnet_lctl_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct ln_key_list *tables[] = { &keys, NULL };
	struct dump *dump = (struct dump *)cb->args;
	struct row row = { .ns = sock_net(cb->skb->sk),
			   .request = lnet_scalars_of(cb->nlh),
			   .dump = dump,
			   .skb = skb };
	int result;

	if (!dump->has_keys) {
		dump->has_keys = true;
		result = lnet_genl_send_scalar_list(skb, NETLINK_CB(cb->skb).portid,
						    cb->nlh->nlmsg_seq, &lnet_lctl_family,
						    NLM_F_CREATE | NLM_F_MULTI, command_of(cb),
						    tables);
		return result ?: skb->len;
	}
	if (dump->ping)
		return wait_for_completion_killable(&dump->ping->done) ? -EINTR :
									 put_rows(cb, &row);
	row.lnet = lnet_lctl_enter(sock_net(cb->skb->sk));
	if (IS_ERR(row.lnet))
		return PTR_ERR(row.lnet);
	result = put_rows(cb, &row);
	lnet_lctl_leave(row.lnet, false);
	return result;
}

int lnet_lctl_end_dump(struct netlink_callback *cb)
{
	lnet_lctl_ping_put(((struct dump *)cb->args)->ping);
	return 0;
}
