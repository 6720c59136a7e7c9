// SPDX-License-Identifier: GPL-2.0
/* As much of the netlink family `lnet` as lctl's network, list_nids, ping and which_nid need. */
#include <linux/module.h>
#include <net/genetlink.h>
#include <net/sock.h>

#include "lnet/compat/parts.h"
#include "lnet/monitor/ping.h"
#include "lnet/setup/registry.h"

enum command {
	CMD_CONFIGURE = 1,
	CMD_NETS = 2,
	CMD_PING = 6,
	CMD_DISTANCE = 8,
};

/* lctl weighs a NID by the numbers that came before it. */
enum column {
	KEY_TITLE = 1,
	KEY_DISTANCE,
	KEY_ORDER,
	KEY_NID,
	KEY_ERRNO,
};

#define FORMAT_LIST_OF_MAPS 6
#define PING_DEFAULT_MS 1000
#define PING_MAX_S 120
#define ROWS_MAX (LNET_PING_NIDS_MAX + 1)

static const struct ln_key_list keys = {
	.last = KEY_ERRNO,
	.key = {
		[KEY_TITLE] = { "lnet", FORMAT_LIST_OF_MAPS, NLA_NUL_STRING },
		[KEY_DISTANCE] = { "distance", 0, NLA_U32 },
		[KEY_ORDER] = { "order", 0, NLA_U32 },
		[KEY_NID] = { "nid", 0, NLA_STRING },
		[KEY_ERRNO] = { "errno", 0, NLA_S32 },
	},
};

struct row {
	struct lnet_nid nid;
	u32 distance, order;
	int error; /* if so, all that the row says */
};

struct answer {
	struct kref kref; /* the dump's, and a ping's */
	struct completion ready; /* the rows are written before this, and read after it */
	bool begun;
	unsigned int count, sent;
	struct row row[ROWS_MAX];
};

/* A request is a YAML document, of which only the scalars and their order matter here. */
struct request {
	struct lnet *lnet;
	const struct net *ns;
	const struct nlattr *at;
	int left;
};

static struct genl_family family;

static const struct nlattr *next_scalar(struct request *request)
{
	while (nla_ok(request->at, request->left)) {
		const struct nlattr *attribute = request->at;

		if (nla_type(attribute) != LNET_SCALAR_LIST) {
			request->at = nla_next(attribute, &request->left);
			return attribute;
		}
		request->at = nla_data(attribute);
		request->left -= NLA_HDRLEN;
	}
	return NULL;
}

/* The scalar after @key. */
static const struct nlattr *value_of(struct request request, const char *key)
{
	const struct nlattr *scalar;

	while ((scalar = next_scalar(&request)))
		if (nla_type(scalar) == LNET_SCALAR_TEXT && !nla_strcmp(scalar, key))
			return next_scalar(&request);
	return NULL;
}

/* Empty if it is no text. */
static char *text_of(const struct nlattr *scalar, char text[LNET_NID_TEXT_SIZE])
{
	if (!scalar || nla_type(scalar) != LNET_SCALAR_TEXT ||
	    nla_strscpy(text, scalar, LNET_NID_TEXT_SIZE) < 0)
		text[0] = '\0';
	return strim(text);
}

static bool read_nid(const struct nlattr *scalar, struct lnet_nid *nid)
{
	char text[LNET_NID_TEXT_SIZE];

	return !libcfs_strnid(nid, text_of(scalar, text)) && lnet_nid_is_valid(nid);
}

static void free_answer(struct kref *kref)
{
	kvfree(container_of(kref, struct answer, kref));
}

static int list_nids(struct request *request, struct answer *answer)
{
	const struct nlattr *name = value_of(*request, "net type");
	char text[LNET_NID_TEXT_SIZE];
	u32 net = libcfs_str2net(text_of(name, text));

	if (name && net == LNET_NET_ANY)
		return -EINVAL;
	while (answer->count < ROWS_MAX && lnet_local_nid(request->lnet, net, true, answer->count,
							  &answer->row[answer->count].nid))
		answer->count++;
	complete_all(&answer->ready);
	return 0;
}

static int list_distances(struct request *request, struct answer *answer)
{
	const struct nlattr *scalar;
	struct lnet_nid source;

	while ((scalar = next_scalar(request))) {
		struct row *row = &answer->row[answer->count];
		int distance;

		if (answer->count == ROWS_MAX)
			return -E2BIG;
		if (!read_nid(scalar, &row->nid))
			return -EINVAL;
		distance =
			lnet_distance(request->lnet, request->ns, &row->nid, &source, &row->order);
		row->distance = distance;
		answer->count += distance >= 0;
	}
	complete_all(&answer->ready);
	return 0;
}

static void ping_done(void *context, int error, const struct lnet_ping_info *info)
{
	struct answer *answer = context;

	answer->row[0].error = error;
	answer->count = error ? 1 : info->count;
	for (unsigned int i = 0; !error && i < info->count; i++)
		answer->row[i].nid = info->entries[i].nid;
	complete_all(&answer->ready);
	kref_put(&answer->kref, free_answer);
}

static int ping(struct request *request, struct answer *answer)
{
	const struct nlattr *timeout = value_of(*request, "timeout");
	struct lnet_ping_spec spec = { .timeout_ms = PING_DEFAULT_MS };
	int error;

	if (!read_nid(value_of(*request, "nids"), &spec.target))
		return -EINVAL;
	if (timeout) {
		if (nla_type(timeout) != LNET_SCALAR_NUMBER || nla_len(timeout) != sizeof(u64) ||
		    nla_get_u64(timeout) > PING_MAX_S)
			return -EINVAL;
		spec.timeout_ms = nla_get_u64(timeout) * MSEC_PER_SEC;
	}
	kref_get(&answer->kref);
	error = lnet_ping_start(request->lnet, &spec, ping_done, answer);
	if (error)
		ping_done(answer, error, NULL);
	return 0;
}

static u8 command_of(const struct netlink_callback *cb)
{
	return ((const struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd;
}

static int prepare(struct netlink_callback *cb, struct lnet *lnet, struct answer *answer)
{
	struct request request = {
		.lnet = lnet,
		.ns = sock_net(cb->skb->sk),
		.at = nlmsg_attrdata(cb->nlh, GENL_HDRLEN),
		.left = nlmsg_attrlen(cb->nlh, GENL_HDRLEN),
	};

	switch (command_of(cb)) {
	case CMD_NETS:
		return list_nids(&request, answer);
	case CMD_DISTANCE:
		return list_distances(&request, answer);
	default:
		return ping(&request, answer);
	}
}

static int start_dump(struct netlink_callback *cb)
{
	struct answer *answer = kvzalloc(sizeof(*answer), GFP_KERNEL_ACCOUNT);
	struct lnet *lnet;
	int error = -ENETDOWN;

	if (!answer)
		return -ENOMEM;
	kref_init(&answer->kref);
	init_completion(&answer->ready);

	lnet = lnet_get(sock_net(cb->skb->sk));
	if (lnet && percpu_ref_tryget_live(&lnet->active)) {
		error = prepare(cb, lnet, answer);
		percpu_ref_put(&lnet->active);
	} else {
		NL_SET_ERR_MSG(cb->extack, "Network is down");
	}
	if (lnet)
		lnet_put(lnet);

	if (error)
		kref_put(&answer->kref, free_answer);
	else
		cb->args[0] = (long)answer;
	return error;
}

static bool put_fields(struct sk_buff *skb, u8 cmd, const struct row *row)
{
	if (row->error)
		return !nla_put_s32(skb, KEY_ERRNO, row->error);
	if (cmd == CMD_DISTANCE && (nla_put_u32(skb, KEY_DISTANCE, row->distance) ||
				    nla_put_u32(skb, KEY_ORDER, row->order)))
		return false;
	return !nla_put_string(skb, KEY_NID, lnet_nid_text(&row->nid));
}

/*
 * The first call, which sends only the keys, runs under a lock that every family shares. The later
 * ones run as the program reads, and so may wait for a ping.
 */
static int dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct ln_key_list *tables[] = { &keys, NULL };
	struct answer *answer = (struct answer *)cb->args[0];
	u32 portid = NETLINK_CB(cb->skb).portid;
	u8 cmd = command_of(cb);

	if (!answer->begun) {
		answer->begun = true;
		return lnet_genl_send_scalar_list(skb, portid, cb->nlh->nlmsg_seq, &family, NLM_F_CREATE | NLM_F_MULTI, cmd, tables) ?:
			       skb->len;
	}
	if (wait_for_completion_killable(&answer->ready))
		return -EINTR;
	for (; answer->sent < answer->count; answer->sent++) {
		void *header =
			genlmsg_put(skb, portid, cb->nlh->nlmsg_seq, &family, NLM_F_MULTI, cmd);

		if (!header || (!answer->sent && nla_put_string(skb, KEY_TITLE, "")) ||
		    !put_fields(skb, cmd, &answer->row[answer->sent])) {
			genlmsg_cancel(skb, header);
			return skb->len;
		}
		genlmsg_end(skb, header);
	}
	return 0;
}

static int end_dump(struct netlink_callback *cb)
{
	kref_put(&((struct answer *)cb->args[0])->kref, free_answer);
	return 0;
}

static int configure(struct sk_buff *skb, struct genl_info *info)
{
	u16 flags = info->nlhdr->nlmsg_flags;
	struct lnet_configuration how = { .from_parameters = !(flags & NLM_F_EXCL),
					  .large_nids = flags & NLM_F_APPEND };

	if (flags & NLM_F_CREATE)
		return lnet_configure(genl_info_net(info), &how, info->extack);
	return lnet_unconfigure(genl_info_net(info), info->extack);
}

#define DUMP(command, permission)                                                         \
	{                                                                                 \
		.cmd = command, .flags = permission, .start = start_dump, .dumpit = dump, \
		.done = end_dump, .validate = GENL_DONT_VALIDATE_DUMP                     \
	}

static const struct genl_ops operations[] = {
	{ .cmd = CMD_CONFIGURE, .flags = GENL_ADMIN_PERM, .doit = configure },
	DUMP(CMD_NETS, 0),
	DUMP(CMD_PING, GENL_ADMIN_PERM),
	DUMP(CMD_DISTANCE, 0),
};

/* Nothing is sent to these. A program joins one first, and without it would wait for ever. */
static const struct genl_multicast_group groups[] = {
	{ "ip2net" }, { "net" },      { "peer" },	{ "route" },
	{ "ping" },   { "discover" }, { "cpt-of-nid" }, { "dbg-recov" },
	{ "fault" },  { "routing" },  { "buffers" },	{ "numa" },
};

static struct genl_family family = {
	.name = "lnet",
	.version = 5,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
	.resv_start_op = CMD_DISTANCE + 1,
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int lnet_lctl_init(void)
{
	return genl_register_family(&family);
}

void lnet_lctl_exit(void)
{
	genl_unregister_family(&family);
}
