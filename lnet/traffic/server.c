// SPDX-License-Identifier: GPL-2.0
/* A server: buffers on one lazy portal, and a count of what arrives in them. */
#include <linux/vmalloc.h>

#include "lnet/traffic/job.h"
#include "lnet/traffic/ledger.h"
#include "lnet/traffic/pattern.h"
#include "lnet/traffic/report.h"

#define SMALL_BUFFERS 64
#define RETRY_MS 100
#define SERVICE_NS_MAX (86400 * NSEC_PER_SEC)
#define REPORTS (TRAFFIC_REPORT_ROWS * TRAFFIC_REPORT_COLUMNS)

struct traffic_buffer {
	struct traffic_server *server;
	struct list_head link; /* while LNet does not have it */
	struct lnet_handle_md handle;
	enum traffic_kind kind;
	void *data;
	u32 size;
	unsigned long slot; /* of the request in it, until that is served */
	ktime_t arrived_at;
};

struct traffic_server {
	struct traffic_job job;
	void *memory;
	struct traffic_buffer *buffers;
	unsigned int buffer_count;
	struct list_head returned; /* under job.wait.lock */

	/* As a service, it serves the PUTs one at a time. */
	bool is_service;
	u32 budget;
	ktime_t service_time, served_at;
	struct list_head requests;

	/* Under job.lock. The arrays are parallel. */
	struct traffic_report *reports;
	struct traffic_ledger *ledgers[REPORTS];
	u64 last_used[REPORTS];
	u64 arrivals, received, twice, corrupt, bytes;
};

static struct traffic_server *server_of(struct traffic_job *job)
{
	return container_of(job, struct traffic_server, job);
}

/* The place of a run in the table. A new run takes that of the row's longest idle one. */
static int server_place(struct traffic_server *server, u32 run)
{
	const unsigned int first = traffic_report_row(run) * TRAFFIC_REPORT_COLUMNS;
	unsigned int idlest = first;

	lockdep_assert_held(&server->job.lock);
	for (unsigned int i = first; i < first + TRAFFIC_REPORT_COLUMNS; i++) {
		if (server->ledgers[i] && server->reports[i].run == cpu_to_le64(run))
			return i;
		if (server->last_used[i] < server->last_used[idlest])
			idlest = i;
	}
	kfree(server->ledgers[idlest]);
	server->ledgers[idlest] = kzalloc(sizeof(struct traffic_ledger), GFP_NOIO);
	server->reports[idlest] = (struct traffic_report){ .run = cpu_to_le64(run) };
	return server->ledgers[idlest] ? idlest : -ENOMEM;
}

static void server_count(struct traffic_server *server, const struct lnet_event *event, bool intact)
{
	struct traffic_report *report;
	int place;

	mutex_lock(&server->job.lock);
	place = server_place(server, traffic_run_of(event->match_bits));
	if (place < 0)
		goto unlock;
	report = &server->reports[place];
	server->last_used[place] = ++server->arrivals;
	if (!intact) {
		le64_add_cpu(&report->corrupt, 1);
		server->corrupt++;
	}
	if (traffic_ledger_enter(server->ledgers[place], lower_32_bits(event->match_bits))) {
		le64_add_cpu(&report->received, 1);
		server->received++;
		server->bytes += event->mlength;
	} else {
		le64_add_cpu(&report->twice, 1);
		server->twice++;
	}
unlock:
	mutex_unlock(&server->job.lock);
}

static bool put_is_intact(const struct traffic_buffer *buffer, const struct lnet_event *event)
{
	if (event->mlength != lower_32_bits(event->hdr_data))
		return false;
	return event->hdr_data & TRAFFIC_UNCHECKED ||
	       traffic_matches(buffer->data, event->mlength, event->match_bits, 0);
}

static void server_event(struct lnet_event *event)
{
	struct traffic_buffer *buffer = event->md_user_ptr;
	struct traffic_server *server = buffer->server;

	if (!event->status && event->type == LNET_EVENT_PUT)
		server_count(server, event, put_is_intact(buffer, event));
	/* Its status is that of the REPLY, which may arrive and yet go unconfirmed. */
	if (event->type == LNET_EVENT_GET && buffer->kind == TRAFFIC_GET)
		server_count(server, event, true);
	if (event->sequence) {
		buffer->slot = event->sequence;
		buffer->arrived_at = ktime_get();
	}
	if (!event->unlinked)
		return;
	spin_lock_irq(&server->job.wait.lock);
	list_add_tail(&buffer->link, &server->returned);
	traffic_job_wake_locked(&server->job);
	spin_unlock_irq(&server->job.wait.lock);
}

static int buffer_post(struct traffic_buffer *buffer)
{
	const struct traffic_job *job = &buffer->server->job;
	const bool sink = buffer->kind == TRAFFIC_SMALL_PUT || buffer->kind == TRAFFIC_LARGE_PUT;
	const struct lnet_md md = {
		.start = buffer->data,
		.length = buffer->size,
		.threshold = sink ? 1 : LNET_MD_THRESH_INF,
		.options = LNET_MD_TRUNCATE | (buffer->server->is_service ? LNET_MD_HOLD_SLOT : 0) |
			   (sink ? LNET_MD_OP_PUT : LNET_MD_OP_GET | LNET_MD_MANAGE_REMOTE),
		.user_ptr = buffer,
		.handler = server_event,
	};
	struct lnet_processid anyone = { .pid = LNET_PID_ANY };
	struct lnet_me *me;

	lnet_nid_set_any(&anyone.nid);
	me = lnet_me_attach(job->lnet, job->portal, &anyone, traffic_match_bits(buffer->kind, 0, 0),
			    TRAFFIC_ALL_BUT_KIND, LNET_UNLINK, LNET_INS_AFTER);
	return PTR_ERR_OR_ZERO(me) ?: LNetMDAttach(me, &md, LNET_UNLINK, &buffer->handle);
}

static void server_collect(struct traffic_server *server, struct list_head *idle)
{
	spin_lock_irq(&server->job.wait.lock);
	list_splice_tail_init(&server->returned, idle);
	spin_unlock_irq(&server->job.wait.lock);
}

/* What cannot be posted stays on the list. */
static int server_post(struct list_head *idle)
{
	struct traffic_buffer *buffer, *next;
	int err;

	list_for_each_entry_safe(buffer, next, idle, link) {
		list_del(&buffer->link);
		err = buffer_post(buffer);
		if (err) {
			list_add(&buffer->link, idle);
			return err;
		}
	}
	return 0;
}

/* Takes the requests off @idle, and puts back those it has served. Returns when the next is due. */
static ktime_t server_serve(struct traffic_server *server, struct list_head *idle)
{
	struct traffic_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, idle, link)
		if (buffer->slot)
			list_move_tail(&buffer->link, &server->requests);
	list_for_each_entry_safe(buffer, next, &server->requests, link) {
		ktime_t due = max(server->served_at, buffer->arrived_at) + server->service_time;

		if (due > ktime_get())
			return due;
		server->served_at = due;
		lnet_slot_release(server->job.lnet, buffer->slot);
		buffer->slot = 0;
		list_move_tail(&buffer->link, idle);
	}
	return KTIME_MAX;
}

/* Returns when every buffer is on @idle. */
static void server_withdraw(struct traffic_server *server, struct list_head *idle)
{
	for (unsigned int i = 0; i < server->buffer_count; i++)
		lnet_md_unlink(server->job.lnet, server->buffers[i].handle);
	for (;;) {
		unsigned int count = 0;
		struct list_head *each;

		server_collect(server, idle);
		server->service_time = server->served_at = 0;
		server_serve(server, idle);
		list_for_each(each, idle)
			count++;
		if (count == server->buffer_count)
			return;
		traffic_job_sleep(&server->job, KTIME_MAX);
	}
}

static void server_work(struct traffic_job *job)
{
	struct traffic_server *server = server_of(job);
	LIST_HEAD(idle);

	if (server->budget)
		lnet_set_budget(job->lnet, server->budget);
	while (!READ_ONCE(job->abandoned)) {
		ktime_t due;

		server_collect(server, &idle);
		due = server_serve(server, &idle);
		if (server_post(&idle))
			due = min(due, ktime_add_ms(ktime_get(), RETRY_MS));
		traffic_job_sleep(job, due);
	}
	if (server->budget)
		lnet_set_budget(job->lnet, 0);
	lnet_portal_set_lazy(job->lnet, job->portal, false);
	server_withdraw(server, &idle);
}

static void *server_carve(struct traffic_server *server, struct list_head *idle,
			  enum traffic_kind kind, u32 size)
{
	struct traffic_buffer *buffer = &server->buffers[server->buffer_count];

	buffer->data = server->buffer_count++ ? buffer[-1].data + buffer[-1].size : server->memory;
	buffer->server = server;
	buffer->handle.cookie = LNET_HANDLE_INVALID;
	buffer->kind = kind;
	buffer->size = size;
	list_add_tail(&buffer->link, idle);
	return buffer->data;
}

static void server_configure_service(struct traffic_server *server, struct nlattr **attrs)
{
	const struct nlattr *budget = attrs[LNET_TRAFFIC_A_BUDGET];
	const struct nlattr *time = attrs[LNET_TRAFFIC_A_SERVICE_NS];

	INIT_LIST_HEAD(&server->requests);
	server->is_service = budget || time;
	server->budget = budget ? nla_get_u32(budget) : 0;
	server->service_time = time ? min_t(u64, nla_get_u64(time), SERVICE_NS_MAX) : 0;
}

static int server_prepare(struct traffic_job *job, struct genl_info *info)
{
	const size_t table_size = REPORTS * sizeof(struct traffic_report);
	const size_t small_size = SMALL_BUFFERS * TRAFFIC_SMALL_SIZE;
	struct traffic_server *server = server_of(job);
	LIST_HEAD(idle);
	u32 large;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, LNET_TRAFFIC_A_BUFFERS))
		return -EINVAL;
	large = nla_get_u32(info->attrs[LNET_TRAFFIC_A_BUFFERS]);
	INIT_LIST_HEAD(&server->returned);
	server_configure_service(server, info->attrs);
	server->buffers = kvcalloc(2 + large + SMALL_BUFFERS, sizeof(*server->buffers), GFP_KERNEL);
	server->memory = traffic_job_buffers(
		job, table_size + (1ULL + large) * LNET_MTU + small_size, info->extack);
	if (!server->buffers || !server->memory)
		return -ENOMEM;

	server->reports = server_carve(server, &idle, TRAFFIC_REPORT, table_size);
	memset(server->reports, 0, table_size);
	traffic_fill(server_carve(server, &idle, TRAFFIC_GET, LNET_MTU), LNET_MTU, TRAFFIC_GET_SEED,
		     0);
	for (u32 i = 0; i < large; i++)
		server_carve(server, &idle, TRAFFIC_LARGE_PUT, LNET_MTU);
	for (u32 i = 0; i < SMALL_BUFFERS; i++)
		server_carve(server, &idle, TRAFFIC_SMALL_PUT, TRAFFIC_SMALL_SIZE);

	err = server_post(&idle) ?: lnet_portal_set_lazy(job->lnet, job->portal, true);
	if (err)
		server_withdraw(server, &idle);
	if (err == -EPERM)
		GENL_SET_ERR_MSG(info, "another service has the portal");
	return err;
}

static void server_release(struct traffic_job *job)
{
	struct traffic_server *server = server_of(job);

	for (unsigned int i = 0; i < REPORTS; i++)
		kfree(server->ledgers[i]);
	kvfree(server->buffers);
	vfree(server->memory);
}

static int server_describe(struct traffic_job *job, u64 *figures, struct sk_buff *skb)
{
	const struct traffic_server *server = server_of(job);

	lockdep_assert_held(&job->lock);
	figures[LNET_TRAFFIC_RECEIVED] = server->received;
	figures[LNET_TRAFFIC_RECEIVED_TWICE] = server->twice;
	figures[LNET_TRAFFIC_RECEIVED_CORRUPT] = server->corrupt;
	figures[LNET_TRAFFIC_BYTES] = server->bytes;
	return 0;
}

const struct traffic_job_type traffic_server_type = {
	.size = sizeof(struct traffic_server),
	.prepare = server_prepare,
	.work = server_work,
	.release = server_release,
	.describe = server_describe,
};
