// SPDX-License-Identifier: GPL-2.0
/* Takes each request to its command, with the instance found, authorised and locked. */
#include <linux/module.h>
#include <net/sock.h>

#include "lnet/base/notice.h"
#include "lnet/control/client.h"
#include "lnet/control/family.h"

#define LNET_NL_COMMAND(name) &lnet_nl_##name,
static const struct lnet_nl_op *const ops[] = {
#include "lnet/control/commands.h"
};

static struct genl_ops genl_ops[ARRAY_SIZE(ops)] __ro_after_init;
static const struct genl_multicast_group groups[] = { { .name = LNET_GENL_EVENTS } };
static bool registered; /* read under RCU */

static bool container_instances;
module_param(container_instances, bool, 0644);
MODULE_PARM_DESC(container_instances, "Root in a user namespace may run a private instance");

struct genl_family lnet_nl_family = {
	.name = LNET_GENL_NAME,
	.version = LNET_GENL_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = genl_ops,
	.n_ops = ARRAY_SIZE(genl_ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

const struct lnet_nl_op *lnet_nl_find_op(u8 cmd)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(ops); i++)
		if (ops[i]->cmd == cmd)
			return ops[i];
	return NULL;
}

int lnet_nl_authorize(const struct lnet_nl_request *request, const struct net *ns)
{
	if (netlink_capable(request->skb, CAP_NET_ADMIN))
		return 0;
	if (ns && netlink_ns_capable(request->skb, ns->user_ns, CAP_NET_ADMIN)) {
		if (READ_ONCE(container_instances))
			return 0;
		return lnet_nl_refuse(
			request, -EPERM, NULL,
			"this needs the host's CAP_NET_ADMIN, or lnet's parameter container_instances=1");
	}
	return lnet_nl_refuse(request, -EPERM, NULL, "this needs CAP_NET_ADMIN");
}

static int not_configured(struct netlink_ext_ack *extack)
{
	NL_SET_ERR_MSG(extack,
		       "LNet stack down: it is not configured; run `lnetctl lnet configure`");
	return -ENETDOWN;
}

static int run_on_instance(const struct lnet_nl_op *op, struct lnet_nl_request *request)
{
	struct lnet *lnet = request->lnet;
	int error;

	if (op->flags & LNET_NL_UNLOCKED)
		return op->run(request);

	if (op->prepare)
		op->prepare(request);
	if (mutex_lock_killable(&lnet->mutex))
		return -EINTR;
	if (lnet->running) {
		error = op->run(request);
		if (!error && (op->flags & LNET_NL_CHANGES))
			lnet->generation++;
	} else if ((op->flags & LNET_NL_ANY_TIME) && !lnet->ns) {
		request->lnet = NULL;
		error = op->run(request);
	} else {
		error = not_configured(request->extack);
	}
	mutex_unlock(&lnet->mutex);
	return error;
}

static int doit(struct sk_buff *skb, struct genl_info *info)
{
	const struct lnet_nl_op *op = lnet_nl_find_op(info->genlhdr->cmd);
	struct lnet *lnet = lnet_get(genl_info_net(info));
	struct lnet_nl_request request = {
		.lnet = lnet,
		.ns = genl_info_net(info),
		.attrs = info->attrs,
		.head = genlmsg_data(info->genlhdr),
		.length = genlmsg_len(info->genlhdr),
		.extack = info->extack,
		.info = info,
		.skb = skb,
	};
	int error = 0;

	if (op->flags & LNET_NL_CHANGES)
		error = lnet_nl_authorize(&request, lnet ? lnet->ns : NULL);
	if (!error && lnet)
		error = run_on_instance(op, &request);
	else if (!error)
		error = op->flags & LNET_NL_ANY_TIME ? op->run(&request) :
						       not_configured(info->extack);
	if (lnet)
		lnet_put(lnet);

	if (!error)
		return lnet_nl_send_reply(&request);
	nlmsg_free(request.reply);
	return error;
}

struct sk_buff *lnet_nl_reply(struct lnet_nl_request *request, size_t size)
{
	struct genl_info *info = request->info;

	nlmsg_free(request->reply);
	request->reply = genlmsg_new(size, GFP_KERNEL);
	if (request->reply)
		genlmsg_put_reply(request->reply, info, &lnet_nl_family, 0, info->genlhdr->cmd);
	return request->reply;
}

int lnet_nl_send_reply(struct lnet_nl_request *request)
{
	struct sk_buff *reply = request->reply;

	if (!reply)
		return 0;
	request->reply = NULL;
	nlmsg_end(reply, nlmsg_hdr(reply));
	return genlmsg_reply(reply, request->info);
}

/* Kernels differ in where they keep a dump's parsed attributes, so these are parsed again. */
static int dump_instance(const struct lnet_nl_op *op, struct lnet_nl_dump *dump)
{
	struct lnet *lnet = dump->lnet;
	int error;

	dump->attrs = kcalloc(op->maxattr + 1, sizeof(*dump->attrs), GFP_KERNEL);
	if (!dump->attrs)
		return -ENOMEM;
	error = nlmsg_parse(dump->cb->nlh, GENL_HDRLEN, dump->attrs, op->maxattr, op->policy,
			    dump->extack);
	if (!error)
		error = mutex_lock_killable(&lnet->mutex);
	if (!error) {
		/* 0 would turn the check off. */
		dump->cb->seq = lnet->generation << 1 | 1;
		error = lnet->running ? op->dump(dump) : not_configured(dump->extack);
		mutex_unlock(&lnet->mutex);
	}
	kfree(dump->attrs);
	return error;
}

static int dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct genlmsghdr *header = nlmsg_data(cb->nlh);
	struct lnet_nl_dump dump = {
		.lnet = lnet_get(sock_net(skb->sk)),
		.extack = cb->extack,
		.cursor = (unsigned long *)cb->args,
		.skb = skb,
		.cb = cb,
	};
	int error;

	if (!dump.lnet)
		return not_configured(cb->extack);
	error = dump_instance(lnet_nl_find_op(header->cmd), &dump);
	lnet_put(dump.lnet);
	return error == -EMSGSIZE && skb->len ? skb->len : error;
}

int lnet_nl_dump_one(struct lnet_nl_dump *dump, int (*fill)(struct lnet_nl_dump *, void *),
		     void *object)
{
	const struct genlmsghdr *request = nlmsg_data(dump->cb->nlh);
	void *header = genlmsg_put(dump->skb, NETLINK_CB(dump->cb->skb).portid,
				   dump->cb->nlh->nlmsg_seq, &lnet_nl_family, NLM_F_MULTI,
				   request->cmd);

	if (!header)
		return -EMSGSIZE;
	if (fill(dump, object)) {
		genlmsg_cancel(dump->skb, header);
		return -EMSGSIZE;
	}
	genl_dump_check_consistent(dump->cb, header);
	genlmsg_end(dump->skb, header);
	return 0;
}

/* So that the first part of a dump, too, has room for the largest object. */
static int start_dump(struct netlink_callback *cb)
{
	cb->min_dump_alloc = SZ_16K;
	return 0;
}

static void send_event_in(struct net *ns, struct lnet *lnet, const char *kind,
			  const struct lnet_notice *notice)
{
	struct sk_buff *skb;
	void *header;

	if (!genl_has_listeners(&lnet_nl_family, ns, 0))
		return;
	skb = genlmsg_new(384, GFP_ATOMIC);
	header = skb ? genlmsg_put(skb, 0, 0, &lnet_nl_family, 0, LNET_CMD_EVENT) : NULL;
	if (!header ||
	    nla_put_u64_64bit(skb, LNET_A_EVENT_TIME, ktime_get_real_ns(), LNET_A_EVENT_PAD) ||
	    nla_put_string(skb, LNET_A_EVENT_KIND, kind) ||
	    lnet_nla_put_nid(skb, LNET_A_EVENT_NID, notice->nid) ||
	    (notice->kind == LNET_NOTICE_ROUTE &&
	     nla_put_u32(skb, LNET_A_EVENT_NET, notice->net)) ||
	    (notice->source && lnet_nla_put_nid(skb, LNET_A_EVENT_SOURCE, notice->source)) ||
	    (notice->gateway && lnet_nla_put_nid(skb, LNET_A_EVENT_GATEWAY, notice->gateway)) ||
	    nla_put_s32(skb, LNET_A_EVENT_VALUE, notice->value) ||
	    (notice->cause && nla_put_string(skb, LNET_A_EVENT_CAUSE, notice->cause)) ||
	    (lnet->ns && nla_put_flag(skb, LNET_A_EVENT_PRIVATE))) {
		nlmsg_free(skb);
		genl_set_err(&lnet_nl_family, ns, 0, 0, -ENOBUFS);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_multicast_netns(&lnet_nl_family, ns, skb, 0, 0, GFP_ATOMIC);
}

void lnet_nl_send_event(struct lnet *lnet, const char *kind, const struct lnet_notice *notice)
{
	struct net *ns;

	rcu_read_lock();
	if (READ_ONCE(registered) && lnet->ns)
		send_event_in(lnet->ns, lnet, kind, notice);
	else if (READ_ONCE(registered))
		for_each_net_rcu(ns)
			send_event_in(ns, lnet, kind, notice);
	rcu_read_unlock();
}

int lnet_netlink_init(void)
{
	unsigned int i;
	int error;

	for (i = 0; i < ARRAY_SIZE(ops); i++)
		genl_ops[i] = (struct genl_ops){
			.cmd = ops[i]->cmd,
			.policy = ops[i]->policy,
			.maxattr = ops[i]->maxattr,
			.doit = ops[i]->run ? doit : NULL,
			.start = ops[i]->dump ? start_dump : NULL,
			.dumpit = ops[i]->dump ? dumpit : NULL,
		};

	lnet_nl_settings_init();
	error = lnet_nl_clients_init();
	if (error)
		return error;
	error = lnet_nl_ping_init();
	if (error)
		goto exit_clients;
	error = genl_register_family(&lnet_nl_family);
	if (error)
		goto exit_ping;
	WRITE_ONCE(registered, true);
	return 0;

exit_ping:
	lnet_nl_ping_exit();
exit_clients:
	lnet_nl_clients_exit();
	return error;
}

void lnet_netlink_exit(void)
{
	WRITE_ONCE(registered, false);
	synchronize_rcu();
	genl_unregister_family(&lnet_nl_family);
	lnet_nl_ping_exit();
	lnet_nl_clients_exit();
}
