// SPDX-License-Identifier: GPL-2.0
/* The end of a run: fetching the server's counts. */
#include <linux/delay.h>

#include "lnet/traffic/pattern.h"
#include "lnet/traffic/run.h"

/* A server may count a message some time after the client has seen it complete. */
#define LAG_MS 10000
#define FIRST_PAUSE_MS 10
#define LONGEST_PAUSE_MS 1000
#define ATTEMPT_MS 10000
#define ATTEMPTS 3

static u64 completed(const struct traffic_run *run)
{
	return run->meter.completed - run->meter.failed_late;
}

static bool report_arrived(struct traffic_run *run)
{
	bool arrived;

	spin_lock_irq(&run->job.wait.lock);
	arrived = !list_empty(&run->ended);
	INIT_LIST_HEAD(&run->ended);
	spin_unlock_irq(&run->job.wait.lock);
	return arrived;
}

static int report_get_row(struct traffic_run *run, struct traffic_report *row)
{
	/* A server that answered nothing gets no longer than a message did. */
	ktime_t patience = completed(run) ? KTIME_MAX : run->timeout;
	ktime_t deadline = ktime_get() + min(patience, ms_to_ktime(ATTEMPT_MS));
	struct lnet_md md = { .start = row, .length = TRAFFIC_REPORT_ROW_SIZE };
	struct traffic_message *message = &run->messages[0];

	message->op = LNET_TRAFFIC_GET;
	message->outcome.size = TRAFFIC_REPORT_ROW_SIZE;
	message->remote_offset = traffic_report_row(run->id) * TRAFFIC_REPORT_ROW_SIZE;
	traffic_message_submit(message, &md, traffic_match_bits(TRAFFIC_REPORT, run->id, 0));
	while (!report_arrived(run)) {
		if (READ_ONCE(run->job.abandoned) || ktime_after(ktime_get(), deadline)) {
			lnet_md_unlink(run->job.lnet, message->handle);
			deadline = KTIME_MAX;
		}
		traffic_job_sleep(&run->job, deadline);
	}
	return message->outcome.corrupt ? -EBADMSG : -(int)message->outcome.error;
}

/* Returns whether the server has received more since the last time. */
static bool report_take(struct traffic_run *run, const struct traffic_report *row)
{
	const u64 before = le64_to_cpu(run->report.received);

	mutex_lock(&run->job.lock);
	for (int i = 0; i < TRAFFIC_REPORT_COLUMNS; i++)
		if (row[i].run == cpu_to_le64(run->id) && le64_to_cpu(row[i].received) >= before)
			run->report = row[i];
	mutex_unlock(&run->job.lock);
	return le64_to_cpu(run->report.received) > before;
}

int traffic_run_fetch_report(struct traffic_run *run)
{
	struct traffic_report *row = kzalloc(TRAFFIC_REPORT_ROW_SIZE, GFP_KERNEL);
	/* A server that answered nothing is asked only once. */
	unsigned int attempts = completed(run) ? ATTEMPTS : 1;
	unsigned int pause_ms = FIRST_PAUSE_MS;
	ktime_t progressed = ktime_get();
	int err = -ECANCELED;

	if (!row)
		return -ENOMEM;
	while (!READ_ONCE(run->job.abandoned)) {
		err = report_get_row(run, row);
		if (!err && report_take(run, row))
			progressed = ktime_get();
		if (err ? !--attempts :
			  le64_to_cpu(run->report.received) >= completed(run) ||
				    ktime_ms_delta(ktime_get(), progressed) > LAG_MS)
			break;
		msleep(pause_ms);
		pause_ms = min(2 * pause_ms, (unsigned int)LONGEST_PAUSE_MS);
	}
	kfree(row);
	return err;
}
