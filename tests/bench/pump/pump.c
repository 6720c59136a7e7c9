// SPDX-License-Identifier: GPL-2.0
/*
 * A load for benchmarks that makes only Lustre's calls, and so runs on stock LNet too. Its commands
 * are written to /sys/kernel/debug/lnet_pump, and reading that gives the last one's figures.
 *
 *   put NID BYTES WINDOW COUNT ENTRIES   acknowledged PUTs, to as many posted entries; 0 for the sink
 *   post NID COUNT                       more entries, each for one of NID's match bits
 *   starved-put ...                      as put, while the machine is out of memory
 */
#include <linux/bvec.h>
#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <lnet/api.h>

#include "hog.h"

#define SINK_PORTAL 44
#define POSTED_PORTAL 45
#define ENTRIES_MAX 200000
#define COMMAND_MAX 160

static struct bio_vec pages[LNET_MAX_IOV];
static struct dentry *file;
static atomic_t sending, receiving, acknowledged;
static DECLARE_WAIT_QUEUE_HEAD(changed);

static DEFINE_MUTEX(command_lock); /* guards the rest */
static struct lnet_handle_md *entries; /* the sink's is the first */
static unsigned int nr_entries;
static u64 elapsed_ns, in_calls_ns;

static void on_event(struct lnet_event *event)
{
	if (event->type == LNET_EVENT_ACK && !event->status)
		atomic_inc(&acknowledged);
	if (!event->unlinked)
		return;
	atomic_dec(event->md_user_ptr);
	wake_up(&changed);
}

static struct lnet_md describe(unsigned int bytes, atomic_t *count)
{
	bool paged = bytes > PAGE_SIZE;

	return (struct lnet_md){
		.start = paged ? pages : page_address(pages[0].bv_page),
		.length = paged ? bytes / PAGE_SIZE : bytes,
		.options = paged ? LNET_MD_KIOV : 0,
		.user_ptr = count,
		.handler = on_event,
		.bulk_handle = { LNET_HANDLE_INVALID },
	};
}

static int attach(unsigned int portal, struct lnet_processid *sender, u64 ignored, u32 bytes)
{
	struct lnet_md md = describe(bytes, &receiving);
	struct lnet_me *me;
	int error;

	if (nr_entries == ENTRIES_MAX)
		return -ENOSPC;
	me = LNetMEAttach(portal, sender, nr_entries, ignored, LNET_UNLINK, LNET_INS_AFTER);
	if (IS_ERR(me))
		return PTR_ERR(me);
	md.threshold = LNET_MD_THRESH_INF;
	md.options |= LNET_MD_OP_PUT | LNET_MD_MANAGE_REMOTE;
	error = LNetMDAttach(me, &md, LNET_RETAIN, &entries[nr_entries]);
	if (error)
		return error;
	atomic_inc(&receiving);
	nr_entries++;
	return 0;
}

static int put_one(struct lnet_processid *target, unsigned int bytes, u64 entry)
{
	struct lnet_md md = describe(bytes, &sending);
	struct lnet_handle_md handle;
	int error;

	md.threshold = 2;
	md.options |= LNET_MD_TRACK_RESPONSE;
	error = LNetMDBind(&md, LNET_UNLINK, &handle);
	if (error)
		return error;
	atomic_inc(&sending);
	error = LNetPut(NULL, handle, LNET_ACK_REQ, target, entry ? POSTED_PORTAL : SINK_PORTAL,
			entry, 0, 0);
	if (error)
		LNetMDUnlink(handle);
	return error;
}

static int put(struct lnet_processid *target, u32 bytes, int window, u32 count, u32 spread)
{
	u64 began = ktime_get_ns();
	int error = 0;

	if (bytes > LNET_MTU || window < 1)
		return -EINVAL;
	atomic_set(&acknowledged, 0);
	in_calls_ns = 0;
	for (u32 i = 0; i < count && !error; i++) {
		u64 called;

		wait_event_idle(changed, atomic_read(&sending) < window);
		called = ktime_get_ns();
		error = put_one(target, bytes, spread ? 1 + i * 7919ULL % spread : 0);
		in_calls_ns += ktime_get_ns() - called;
		cond_resched();
	}
	wait_event_idle(changed, !atomic_read(&sending));
	elapsed_ns = ktime_get_ns() - began;
	return error ?: atomic_read(&acknowledged) == count ? 0 : -EIO;
}

static int obey(const char *command)
{
	struct lnet_processid peer = { .pid = LNET_PID_LUSTRE };
	char verb[16], nid[64];
	int words, error = 0;
	u32 number[4];

	words = sscanf(command, "%15s %63s %u %u %u %u", verb, nid, &number[0], &number[1],
		       &number[2], &number[3]);
	if (words < 3 || libcfs_strnid(&peer.nid, nid))
		return -EINVAL;
	if (words == 6 && !strcmp(verb, "put"))
		return put(&peer, number[0], number[1], number[2], number[3]);
	if (words == 6 && !strcmp(verb, "starved-put")) {
		hog_take_all();
		error = put(&peer, number[0], number[1], number[2], number[3]);
		hog_release();
		return error;
	}
	if (words != 3 || strcmp(verb, "post"))
		return -EINVAL;
	while (number[0]-- && !error) {
		error = attach(POSTED_PORTAL, &peer, 0, PAGE_SIZE);
		cond_resched();
	}
	return error;
}

static ssize_t pump_write(struct file *unused, const char __user *text, size_t size, loff_t *at)
{
	char *command = memdup_user_nul(text, min_t(size_t, size, COMMAND_MAX));
	int error;

	if (IS_ERR(command))
		return PTR_ERR(command);
	mutex_lock(&command_lock);
	error = obey(command);
	mutex_unlock(&command_lock);
	kfree(command);
	return error ?: size;
}

static int pump_show(struct seq_file *out, void *unused)
{
	mutex_lock(&command_lock);
	seq_printf(out, "%llu %llu\n", elapsed_ns, in_calls_ns);
	mutex_unlock(&command_lock);
	return 0;
}

static int pump_open(struct inode *inode, struct file *opened)
{
	return single_open(opened, pump_show, NULL);
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = pump_open,
	.read = seq_read,
	.write = pump_write,
	.release = single_release,
};

static void release_all(void)
{
	while (nr_entries)
		LNetMDUnlink(entries[--nr_entries]);
	wait_event_idle(changed, !atomic_read(&receiving));
	LNetNIFini();
	for (int i = 0; i < LNET_MAX_IOV && pages[i].bv_page; i++)
		put_page(pages[i].bv_page);
	kvfree(entries);
}

static int open_sink(void)
{
	struct lnet_processid anyone = { .pid = LNET_PID_ANY };

	entries = kvcalloc(ENTRIES_MAX, sizeof(*entries), GFP_KERNEL);
	if (!entries)
		return -ENOMEM;
	for (int i = 0; i < LNET_MAX_IOV; i++) {
		pages[i].bv_page = alloc_page(GFP_KERNEL | __GFP_ZERO);
		pages[i].bv_len = PAGE_SIZE;
		if (!pages[i].bv_page)
			return -ENOMEM;
	}
	lnet_nid_set_any(&anyone.nid);
	return attach(SINK_PORTAL, &anyone, ~0ULL, LNET_MTU);
}

static int __init pump_init(void)
{
	int error = LNetNIInit(LNET_PID_LUSTRE);

	if (error < 0)
		return error;
	error = open_sink();
	if (error)
		release_all();
	else
		file = debugfs_create_file("lnet_pump", 0600, NULL, NULL, &operations);
	return error;
}

static void __exit pump_exit(void)
{
	debugfs_remove(file);
	release_all();
}

module_init(pump_init);
module_exit(pump_exit);
MODULE_DESCRIPTION("A load for LNet's benchmarks");
MODULE_LICENSE("GPL");
