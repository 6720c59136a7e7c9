// SPDX-License-Identifier: GPL-2.0
/* A run's options, its pace and its results. */
#include <linux/random.h>
#include <linux/vmalloc.h>

#include <lnet/late.h>

#include "lnet/traffic/pattern.h"
#include "lnet/traffic/run.h"

/* Keeps a run whose messages are all refused at once from spinning. */
#define PAUSE_AFTER_FAILURE_NS NSEC_PER_MSEC
#define LATE_POLL_NS (10 * NSEC_PER_MSEC)
/* Over a century, and still safe to add to the time. */
#define FOR_EVER (KTIME_MAX / 2)

static struct traffic_run *run_of(struct traffic_job *job)
{
	return container_of(job, struct traffic_run, job);
}

/* Returns whether any of the messages failed. */
static bool run_reap(struct traffic_run *run)
{
	struct traffic_message *message;
	bool failure = false;
	LIST_HEAD(ended);

	spin_lock_irq(&run->job.wait.lock);
	list_splice_init(&run->ended, &ended);
	spin_unlock_irq(&run->job.wait.lock);

	list_for_each_entry(message, &ended, ended_link) {
		traffic_message_check(message);
		mutex_lock(&run->job.lock);
		traffic_meter_ended(&run->meter, &message->outcome);
		mutex_unlock(&run->job.lock);
		failure |= message->outcome.error != 0;
		list_move(&message->link, &run->idle);
		run->in_flight--;
	}
	return failure;
}

static void run_send(struct traffic_run *run, ktime_t now)
{
	struct traffic_message *message = list_first_entry(&run->idle, typeof(*message), link);

	list_move_tail(&message->link, &run->flying);
	run->in_flight++;
	mutex_lock(&run->job.lock);
	traffic_meter_sent(&run->meter, now);
	mutex_unlock(&run->job.lock);
	traffic_message_send(message, run->meter.sent - 1);
}

/* Gives up the messages that are overdue, and returns when the next will be. */
static ktime_t run_expire(struct traffic_run *run, ktime_t now)
{
	struct traffic_message *message, *next;

	list_for_each_entry_safe(message, next, &run->flying, link) {
		const ktime_t due = message->outcome.sent_at + run->timeout;

		if (due > now && !READ_ONCE(run->job.abandoned))
			return run->timeout == FOR_EVER ? KTIME_MAX : due;
		list_del_init(&message->link);
		lnet_md_unlink(run->job.lnet, message->handle);
	}
	return KTIME_MAX;
}

/* The server's counts are final only when the PUTs that were given back early have ended too. */
static void run_await_late(struct traffic_run *run)
{
	const ktime_t end = ktime_get() + run->timeout;

	while (refcount_read(&run->late->ref) > 1 && ktime_get() < end &&
	       !READ_ONCE(run->job.abandoned))
		traffic_job_sleep(&run->job, ktime_get() + LATE_POLL_NS);
	smp_rmb(); /* a failure is counted before its reference is dropped */
}

static void run_count_late(struct traffic_run *run)
{
	mutex_lock(&run->job.lock);
	for (u32 error = 1; error < LNET_LATE_ERRNOS; error++)
		traffic_meter_failed_late(&run->meter, error,
					  atomic_read(&run->late->by_errno[error]));
	mutex_unlock(&run->job.lock);
}

static void run_work(struct traffic_job *job)
{
	struct traffic_run *run = run_of(job);
	const ktime_t end = ktime_get() + run->duration;
	ktime_t next_send = 0;
	int err;

	for (;;) {
		const bool failure = run_reap(run);
		const ktime_t now = ktime_get();
		const bool sending = now < end && run->meter.sent < run->count &&
				     !READ_ONCE(job->stopped) && !READ_ONCE(job->abandoned);
		ktime_t deadline = run_expire(run, now);

		if (!sending && !run->in_flight)
			break;
		if (failure)
			next_send = max_t(ktime_t, next_send, now + PAUSE_AFTER_FAILURE_NS);
		if (sending && !list_empty(&run->idle)) {
			if (now >= next_send) {
				run_send(run, now);
				next_send = now + run->pause;
				cond_resched();
				continue;
			}
			deadline = min3(deadline, next_send, end);
		}
		traffic_job_sleep(job, deadline);
	}

	if (run->wants_report)
		run_await_late(run);
	run_count_late(run);
	if (run->wants_report) {
		err = traffic_run_fetch_report(run);
		mutex_lock(&job->lock);
		run->report_error = err;
		mutex_unlock(&job->lock);
	}
}

static int parse_list(struct traffic_list *list, struct genl_info *info, int type, u32 limit)
{
	const struct nlattr *attribute = info->attrs[type];

	if (GENL_REQ_ATTR_CHECK(info, type))
		return -EINVAL;
	list->count = nla_memcpy(list->item, attribute, sizeof(list->item)) / sizeof(u32);
	for (u32 i = 0; i < list->count; i++)
		list->largest = max(list->largest, list->item[i]);
	if (list->largest > limit || nla_len(attribute) % sizeof(u32)) {
		NL_SET_ERR_MSG_ATTR(info->extack, attribute, "a value in the list is out of range");
		return -ERANGE;
	}
	return 0;
}

static ktime_t parse_time(const struct nlattr *attribute, ktime_t otherwise)
{
	return attribute ? min_t(u64, nla_get_u64(attribute), FOR_EVER) : otherwise;
}

static int run_parse(struct traffic_run *run, struct genl_info *info)
{
	struct nlattr **attrs = info->attrs;

	if (GENL_REQ_ATTR_CHECK(info, LNET_TRAFFIC_A_TO) ||
	    GENL_REQ_ATTR_CHECK(info, LNET_TRAFFIC_A_WINDOW))
		return -EINVAL;
	nla_memcpy(&run->target.nid, attrs[LNET_TRAFFIC_A_TO], sizeof(struct lnet_nid));
	run->target.pid = LNET_PID_LUSTRE;
	lnet_nid_set_any(&run->source);
	lnet_nid_set_any(&run->via);
	if (attrs[LNET_TRAFFIC_A_SOURCE] && attrs[LNET_TRAFFIC_A_VIA])
		nla_memcpy(&run->via, attrs[LNET_TRAFFIC_A_VIA], sizeof(struct lnet_nid));
	if (attrs[LNET_TRAFFIC_A_SOURCE])
		nla_memcpy(&run->source, attrs[LNET_TRAFFIC_A_SOURCE], sizeof(struct lnet_nid));
	if (attrs[LNET_TRAFFIC_A_FRAGMENT])
		run->fragment = nla_get_u32(attrs[LNET_TRAFFIC_A_FRAGMENT]);
	run->count = U64_MAX;
	if (attrs[LNET_TRAFFIC_A_COUNT])
		run->count = nla_get_u64(attrs[LNET_TRAFFIC_A_COUNT]);
	run->duration = parse_time(attrs[LNET_TRAFFIC_A_DURATION_NS], FOR_EVER);
	run->timeout = parse_time(attrs[LNET_TRAFFIC_A_TIMEOUT_NS], FOR_EVER);
	run->pause = parse_time(attrs[LNET_TRAFFIC_A_PAUSE_NS], 0);
	run->checked = !attrs[LNET_TRAFFIC_A_NO_CHECK];
	run->expedited = attrs[LNET_TRAFFIC_A_EXPEDITE];
	run->wants_report = !attrs[LNET_TRAFFIC_A_NO_REPORT];
	return parse_list(&run->ops, info, LNET_TRAFFIC_A_OPS, LNET_TRAFFIC_GET)     ?:
		       parse_list(&run->sizes, info, LNET_TRAFFIC_A_SIZES, LNET_MTU) ?:
		       parse_list(&run->offsets, info, LNET_TRAFFIC_A_OFFSETS,
				  LNET_TRAFFIC_MAX_OFFSET);
}

/* The pages that a message's buffer needs. */
static int run_pages(const struct traffic_run *run, struct genl_info *info)
{
	const u32 size = run->sizes.largest ?: 1;

	if (!run->fragment)
		return DIV_ROUND_UP(run->offsets.largest + size, PAGE_SIZE);
	if (run->offsets.largest + run->fragment > PAGE_SIZE) {
		GENL_SET_ERR_MSG(info, "a fragment at that offset does not fit in a page");
		return -EINVAL;
	}
	if (size > run->fragment * LNET_MAX_IOV) {
		GENL_SET_ERR_MSG(info, "a message of that size would have over 256 fragments");
		return -EINVAL;
	}
	return DIV_ROUND_UP(size, run->fragment);
}

static int run_prepare(struct traffic_job *job, struct genl_info *info)
{
	struct traffic_run *run = run_of(job);
	const int pages = run_parse(run, info) ?: run_pages(run, info);
	u32 window, buffers;
	size_t size;

	if (pages < 0)
		return pages;
	size = pages * PAGE_SIZE;
	window = nla_get_u32(info->attrs[LNET_TRAFFIC_A_WINDOW]);
	buffers = run->checked ? window : 1;
	run->messages = kvcalloc(window, sizeof(*run->messages), GFP_KERNEL);
	run->fragments = kcalloc(LNET_MAX_IOV, sizeof(*run->fragments), GFP_KERNEL);
	run->memory = traffic_job_buffers(job, (u64)buffers * size, info->extack);
	run->late = kzalloc(sizeof(*run->late), GFP_KERNEL);
	if (run->late)
		refcount_set(&run->late->ref, 1);
	if (!run->messages || !run->fragments || !run->memory || !run->late)
		return -ENOMEM;
	if (!run->checked)
		memset(run->memory, 0, size);

	run->id = get_random_u32() % TRAFFIC_RUN_MASK + 1;
	run->report_error = -ECANCELED;
	INIT_LIST_HEAD(&run->idle);
	INIT_LIST_HEAD(&run->flying);
	INIT_LIST_HEAD(&run->ended);
	for (u32 i = 0; i < window; i++) {
		run->messages[i].run = run;
		run->messages[i].memory = run->memory + i % buffers * size;
		list_add_tail(&run->messages[i].link, &run->idle);
	}
	return 0;
}

static void run_release(struct traffic_job *job)
{
	struct traffic_run *run = run_of(job);

	kvfree(run->messages);
	kfree(run->fragments);
	vfree(run->memory);
	lnet_late_failures_put(run->late);
}

static int put_rails(struct sk_buff *skb, int type, const struct traffic_rails *rails)
{
	for (u32 i = 0; i < rails->count; i++) {
		struct nlattr *nest = nla_nest_start(skb, type);

		if (!nest ||
		    nla_put(skb, LNET_TRAFFIC_A_NID, sizeof(rails->nid[i]), &rails->nid[i]) ||
		    nla_put_u64_64bit(skb, LNET_TRAFFIC_A_BYTES, rails->bytes[i], LNET_TRAFFIC_PAD))
			return -EMSGSIZE;
		nla_nest_end(skb, nest);
	}
	return 0;
}

static int put_errors(struct sk_buff *skb, const u64 *errors)
{
	struct nlattr *nest = nla_nest_start(skb, LNET_TRAFFIC_A_ERRORS);

	if (!nest)
		return -EMSGSIZE;
	for (int error = 1; error < TRAFFIC_ERRNOS; error++)
		if (errors[error] && nla_put_u64_64bit(skb, error, errors[error], LNET_TRAFFIC_PAD))
			return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int run_describe(struct traffic_job *job, u64 *figures, struct sk_buff *skb)
{
	const struct traffic_run *run = run_of(job);

	lockdep_assert_held(&job->lock);
	traffic_meter_read(&run->meter, ktime_get_ns(), figures);
	figures[LNET_TRAFFIC_RECEIVED] = le64_to_cpu(run->report.received);
	figures[LNET_TRAFFIC_RECEIVED_TWICE] = le64_to_cpu(run->report.twice);
	figures[LNET_TRAFFIC_RECEIVED_CORRUPT] = le64_to_cpu(run->report.corrupt);
	if (nla_put_u32(skb, LNET_TRAFFIC_A_REPORT_ERRNO, -run->report_error) ||
	    put_errors(skb, run->meter.errors) ||
	    put_rails(skb, LNET_TRAFFIC_A_RAIL, &run->meter.rails) ||
	    put_rails(skb, LNET_TRAFFIC_A_PEER_RAIL, &run->meter.peer_rails))
		return -EMSGSIZE;
	return 0;
}

const struct traffic_job_type traffic_run_type = {
	.size = sizeof(struct traffic_run),
	.prepare = run_prepare,
	.work = run_work,
	.release = run_release,
	.describe = run_describe,
};
