/* SPDX-License-Identifier: GPL-2.0 */
/* A server or a run: one long piece of work, owned by a netlink socket. */
#ifndef LNET_TRAFFIC_JOB_H
#define LNET_TRAFFIC_JOB_H

#include <linux/kref.h>
#include <linux/wait.h>
#include <lnet/api.h>
#include <lnet/kernel.h>
#include <net/genetlink.h>
#include <uapi/lnet/traffic.h>

struct traffic_job;

struct traffic_job_type {
	size_t size; /* of the structure that begins with the job */
	/* Checks the request and allocates. It gives LNet nothing, unless it succeeds. */
	int (*prepare)(struct traffic_job *job, struct genl_info *info);
	/* Returns when LNet holds nothing of the job's. */
	void (*work)(struct traffic_job *job);
	/* Frees what prepare() allocated, however far it got. */
	void (*release)(struct traffic_job *job);
	/* Sets the figures that it has, and adds any other attributes. */
	int (*describe)(struct traffic_job *job, u64 *figures, struct sk_buff *skb);
};

struct traffic_job {
	const struct traffic_job_type *type;
	struct kref kref;
	struct list_head link; /* under jobs_mutex */
	struct work_struct work;
	struct completion ended;
	struct net *ns; /* referenced until the job ends */
	struct lnet *lnet; /* open until the job ends */
	u32 portid;
	u32 portal;
	int numa_node;

	struct mutex lock; /* what describe() reads */
	/* Its lock guards what event handlers hand over, so that the job outlasts their wake-up. */
	wait_queue_head_t wait;
	bool woken; /* under wait.lock */
	bool stopped, abandoned; /* set once, before a wake-up */
};

extern const struct traffic_job_type traffic_server_type, traffic_run_type;

static inline void traffic_job_wake_locked(struct traffic_job *job)
{
	lockdep_assert_held(&job->wait.lock);
	WRITE_ONCE(job->woken, true);
	wake_up_locked(&job->wait);
}

/* Returns at @deadline, which may be KTIME_MAX, or if the job was woken since the last return. */
void traffic_job_sleep(struct traffic_job *job, ktime_t deadline);

/* vmalloc() memory on the job's NUMA node, or NULL with the reason in @extack. */
void *traffic_job_buffers(struct traffic_job *job, u64 size, struct netlink_ext_ack *extack);

#endif
