// SPDX-License-Identifier: GPL-2.0
/* The life of jobs, and the netlink family that starts and watches them. */
#include <linux/module.h>
#include <linux/vmalloc.h>
#include <lnet/version.h>

#include "lnet/traffic/job.h"

/* Each job holds a worker for as long as it lasts. */
#define TRAFFIC_MAX_JOBS 256
/* How long closing a socket waits for its job, which may be held up by a dead peer. */
#define TRAFFIC_LINGER (3 * HZ)
#define TRAFFIC_STATUS_SIZE 8192

static struct genl_family traffic_family;
static struct workqueue_struct *traffic_wq;
static DEFINE_MUTEX(jobs_mutex);
static LIST_HEAD(jobs); /* those whose socket is open */

void traffic_job_sleep(struct traffic_job *job, ktime_t deadline)
{
	ktime_t timeout = deadline == KTIME_MAX ? KTIME_MAX : ktime_sub(deadline, ktime_get());

	if (timeout > 0)
		wait_event_interruptible_hrtimeout(job->wait, READ_ONCE(job->woken), timeout);
	spin_lock_irq(&job->wait.lock);
	job->woken = false;
	spin_unlock_irq(&job->wait.lock);
	cond_resched();
}

static void job_signal(struct traffic_job *job, bool *flag)
{
	spin_lock_irq(&job->wait.lock);
	WRITE_ONCE(*flag, true);
	traffic_job_wake_locked(job);
	spin_unlock_irq(&job->wait.lock);
}

void *traffic_job_buffers(struct traffic_job *job, u64 size, struct netlink_ext_ack *extack)
{
	void *memory = NULL;

	if (size >> PAGE_SHIFT < si_mem_available() / 2)
		memory = vmalloc_node(size, job->numa_node);
	if (!memory)
		NL_SET_ERR_MSG(extack, "the buffers would take over half of the free memory");
	return memory;
}

static void job_free(struct kref *kref)
{
	kvfree(container_of(kref, struct traffic_job, kref));
}

static void job_announce_end(struct traffic_job *job)
{
	struct sk_buff *skb = genlmsg_new(0, GFP_KERNEL);

	/* The owner also asks once a second. */
	if (skb && genlmsg_put(skb, 0, 0, &traffic_family, 0, LNET_TRAFFIC_CMD_ENDED))
		genlmsg_unicast(job->ns, skb, job->portid);
	else
		nlmsg_free(skb);
}

static void job_work(struct work_struct *work)
{
	struct traffic_job *job = container_of(work, struct traffic_job, work);

	job->type->work(job);
	job->type->release(job);
	lnet_close(job->lnet);
	complete_all(&job->ended);
	if (!READ_ONCE(job->abandoned))
		job_announce_end(job);
	put_net(job->ns);
	kref_put(&job->kref, job_free);
}

static struct traffic_job *job_find(const struct net *ns, u32 portid)
{
	struct traffic_job *job;

	lockdep_assert_held(&jobs_mutex);
	list_for_each_entry(job, &jobs, link)
		if (job->ns == ns && job->portid == portid)
			return job;
	return NULL;
}

static int job_admit(const struct traffic_job *job, struct genl_info *info)
{
	const struct traffic_job *other;
	unsigned int count = 0;

	if (job_find(job->ns, job->portid)) {
		GENL_SET_ERR_MSG(info, "this socket already has a job");
		return -EALREADY;
	}
	list_for_each_entry(other, &jobs, link) {
		if (job->type == &traffic_server_type && other->type == job->type &&
		    other->lnet == job->lnet && other->portal == job->portal) {
			GENL_SET_ERR_MSG(info, "the portal already has a server");
			return -EADDRINUSE;
		}
		if (++count == TRAFFIC_MAX_JOBS) {
			GENL_SET_ERR_MSG(info, "this machine has 256 servers and runs already");
			return -EUSERS;
		}
	}
	return 0;
}

static int job_init(struct traffic_job *job, struct genl_info *info)
{
	const struct nlattr *node = info->attrs[LNET_TRAFFIC_A_NUMA_NODE];

	if (GENL_REQ_ATTR_CHECK(info, LNET_TRAFFIC_A_PORTAL))
		return -EINVAL;
	if (node && (nla_get_u32(node) >= nr_node_ids || !node_online(nla_get_u32(node)))) {
		NL_SET_ERR_MSG_ATTR(info->extack, node, "there is no such NUMA node");
		return -EINVAL;
	}
	kref_init(&job->kref);
	INIT_WORK(&job->work, job_work);
	init_completion(&job->ended);
	init_waitqueue_head(&job->wait);
	mutex_init(&job->lock);
	job->ns = genl_info_net(info);
	job->portid = info->snd_portid;
	job->portal = nla_get_u32(info->attrs[LNET_TRAFFIC_A_PORTAL]);
	job->numa_node = node ? nla_get_u32(node) : NUMA_NO_NODE;
	job->lnet = lnet_open(job->ns);
	if (IS_ERR(job->lnet))
		GENL_SET_ERR_MSG(info, "LNet is not configured");
	return PTR_ERR_OR_ZERO(job->lnet);
}

static int traffic_start(struct sk_buff *skb, struct genl_info *info)
{
	const bool serve = info->genlhdr->cmd == LNET_TRAFFIC_CMD_SERVE;
	const struct traffic_job_type *type = serve ? &traffic_server_type : &traffic_run_type;
	struct traffic_job *job = kvzalloc(type->size, GFP_KERNEL);
	int err;

	if (!job)
		return -ENOMEM;
	job->type = type;
	err = job_init(job, info);
	if (err)
		goto free;

	mutex_lock(&jobs_mutex);
	err = job_admit(job, info) ?: type->prepare(job, info);
	if (err)
		goto release;
	/* The socket holds the module, and unloading waits for the work. */
	__module_get(THIS_MODULE);
	list_add(&job->link, &jobs);
	get_net(job->ns);
	kref_get(&job->kref);
	queue_work(traffic_wq, &job->work);
	mutex_unlock(&jobs_mutex);
	return 0;

release:
	mutex_unlock(&jobs_mutex);
	type->release(job);
	lnet_close(job->lnet);
free:
	kvfree(job);
	return err;
}

/* The sender's socket is open, so its job stays. */
static struct traffic_job *job_of_sender(struct genl_info *info)
{
	struct traffic_job *job;

	mutex_lock(&jobs_mutex);
	job = job_find(genl_info_net(info), info->snd_portid);
	mutex_unlock(&jobs_mutex);
	if (!job)
		GENL_SET_ERR_MSG(info, "this socket has no job");
	return job;
}

static int traffic_stop(struct sk_buff *skb, struct genl_info *info)
{
	struct traffic_job *job = job_of_sender(info);

	if (!job)
		return -ENOENT;
	job_signal(job, &job->stopped);
	return 0;
}

static int job_describe(struct traffic_job *job, struct sk_buff *skb)
{
	u64 figures[LNET_TRAFFIC_FIGURES] = {};
	struct nlattr *nest;
	int err;

	if (completion_done(&job->ended) && nla_put_flag(skb, LNET_TRAFFIC_A_ENDED))
		return -EMSGSIZE;
	mutex_lock(&job->lock);
	err = job->type->describe(job, figures, skb);
	mutex_unlock(&job->lock);
	if (err)
		return err;

	nest = nla_nest_start(skb, LNET_TRAFFIC_A_FIGURES);
	if (!nest)
		return -EMSGSIZE;
	for (int i = LNET_TRAFFIC_PAD + 1; i < LNET_TRAFFIC_FIGURES; i++)
		if (nla_put_u64_64bit(skb, i, figures[i], LNET_TRAFFIC_PAD))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int traffic_status(struct sk_buff *skb, struct genl_info *info)
{
	struct traffic_job *job = job_of_sender(info);
	struct sk_buff *reply;
	void *header;
	int err;

	if (!job)
		return -ENOENT;
	reply = genlmsg_new(TRAFFIC_STATUS_SIZE, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &traffic_family, 0, LNET_TRAFFIC_CMD_STATUS);
	err = header ? job_describe(job, reply) : -EMSGSIZE;
	if (err) {
		nlmsg_free(reply);
		return err;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int traffic_socket_closed(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct traffic_job *job;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	mutex_lock(&jobs_mutex);
	job = job_find(socket->net, socket->portid);
	if (job)
		list_del(&job->link);
	mutex_unlock(&jobs_mutex);
	if (!job)
		return NOTIFY_DONE;

	job_signal(job, &job->abandoned);
	wait_for_completion_timeout(&job->ended, TRAFFIC_LINGER);
	kref_put(&job->kref, job_free);
	module_put(THIS_MODULE);
	return NOTIFY_OK;
}

static struct notifier_block traffic_notifier = { .notifier_call = traffic_socket_closed };

#define TRAFFIC_LIST NLA_POLICY_RANGE(NLA_BINARY, sizeof(u32), LNET_TRAFFIC_MAX_LIST * sizeof(u32))
#define TRAFFIC_PORTAL NLA_POLICY_RANGE(NLA_U32, LNET_TRAFFIC_FIRST_PORTAL, LNET_PORTALS - 1)

static const struct nla_policy serve_policy[] = {
	[LNET_TRAFFIC_A_PORTAL] = TRAFFIC_PORTAL,
	[LNET_TRAFFIC_A_NUMA_NODE] = { .type = NLA_U32 },
	[LNET_TRAFFIC_A_BUFFERS] = NLA_POLICY_RANGE(NLA_U32, 1, LNET_TRAFFIC_MAX_BUFFERS),
	[LNET_TRAFFIC_A_BUDGET] = NLA_POLICY_RANGE(NLA_U32, 1, LNET_TRAFFIC_MAX_BUDGET),
	[LNET_TRAFFIC_A_SERVICE_NS] = { .type = NLA_U64 },
};

static const struct nla_policy run_policy[] = {
	[LNET_TRAFFIC_A_PORTAL] = TRAFFIC_PORTAL,
	[LNET_TRAFFIC_A_NUMA_NODE] = { .type = NLA_U32 },
	[LNET_TRAFFIC_A_TO] = NLA_POLICY_EXACT_LEN(sizeof(struct lnet_nid)),
	[LNET_TRAFFIC_A_SOURCE] = NLA_POLICY_EXACT_LEN(sizeof(struct lnet_nid)),
	[LNET_TRAFFIC_A_VIA] = NLA_POLICY_EXACT_LEN(sizeof(struct lnet_nid)),
	[LNET_TRAFFIC_A_OPS] = TRAFFIC_LIST,
	[LNET_TRAFFIC_A_SIZES] = TRAFFIC_LIST,
	[LNET_TRAFFIC_A_OFFSETS] = TRAFFIC_LIST,
	[LNET_TRAFFIC_A_FRAGMENT] = NLA_POLICY_RANGE(NLA_U32, 1, LNET_TRAFFIC_MAX_OFFSET + 1),
	[LNET_TRAFFIC_A_WINDOW] = NLA_POLICY_RANGE(NLA_U32, 1, LNET_TRAFFIC_MAX_WINDOW),
	[LNET_TRAFFIC_A_COUNT] = NLA_POLICY_MIN(NLA_U64, 1),
	[LNET_TRAFFIC_A_DURATION_NS] = { .type = NLA_U64 },
	[LNET_TRAFFIC_A_PAUSE_NS] = { .type = NLA_U64 },
	[LNET_TRAFFIC_A_TIMEOUT_NS] = { .type = NLA_U64 },
	[LNET_TRAFFIC_A_NO_CHECK] = { .type = NLA_FLAG },
	[LNET_TRAFFIC_A_NO_REPORT] = { .type = NLA_FLAG },
	[LNET_TRAFFIC_A_EXPEDITE] = { .type = NLA_FLAG },
};

static const struct genl_ops traffic_ops[] = {
	{
		.cmd = LNET_TRAFFIC_CMD_SERVE,
		.doit = traffic_start,
		.policy = serve_policy,
		.maxattr = ARRAY_SIZE(serve_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
	{
		.cmd = LNET_TRAFFIC_CMD_RUN,
		.doit = traffic_start,
		.policy = run_policy,
		.maxattr = ARRAY_SIZE(run_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
	{ .cmd = LNET_TRAFFIC_CMD_STOP, .doit = traffic_stop },
	{ .cmd = LNET_TRAFFIC_CMD_STATUS, .doit = traffic_status },
};

static struct genl_family traffic_family __ro_after_init = {
	.name = LNET_TRAFFIC_FAMILY,
	.version = LNET_TRAFFIC_VERSION,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = traffic_ops,
	.n_ops = ARRAY_SIZE(traffic_ops),
};

static int __init traffic_init(void)
{
	int err;

	traffic_wq = alloc_workqueue("lnet_traffic", WQ_UNBOUND, 2 * TRAFFIC_MAX_JOBS);
	if (!traffic_wq)
		return -ENOMEM;
	err = netlink_register_notifier(&traffic_notifier);
	if (err)
		goto destroy;
	err = genl_register_family(&traffic_family);
	if (err)
		goto unregister;
	return 0;

unregister:
	netlink_unregister_notifier(&traffic_notifier);
destroy:
	destroy_workqueue(traffic_wq);
	return err;
}

static void __exit traffic_exit(void)
{
	genl_unregister_family(&traffic_family);
	netlink_unregister_notifier(&traffic_notifier);
	destroy_workqueue(traffic_wq);
}

module_init(traffic_init);
module_exit(traffic_exit);
MODULE_DESCRIPTION("Numbered, checked LNet traffic, for lnetctl traffic");
MODULE_VERSION(LNET_RELEASE);
MODULE_LICENSE("GPL");
MODULE_ALIAS_GENL_FAMILY(LNET_TRAFFIC_FAMILY);
