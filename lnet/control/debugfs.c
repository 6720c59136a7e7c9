// SPDX-License-Identifier: GPL-2.0
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/nsproxy.h>

#include "lnet/control/debugfs.h"
#include "lnet/setup/registry.h"

#define DIRECTORY "lnet"

/* Lustre's libcfs has files in the same directory, but only if it is the one that creates it. */
MODULE_SOFTDEP("pre: libcfs");

/* Orders the making and removing of our files. */
static DEFINE_MUTEX(files_lock);
static struct dentry *own_directory;

/* Locked and running, or NULL. */
static struct lnet *enter_instance(void)
{
	struct lnet *lnet = lnet_get(current->nsproxy->net_ns);

	if (!lnet)
		return NULL;
	mutex_lock(&lnet->mutex);
	if (lnet->running)
		return lnet;
	mutex_unlock(&lnet->mutex);
	lnet_put(lnet);
	return NULL;
}

static void leave_instance(struct lnet *lnet)
{
	mutex_unlock(&lnet->mutex);
	lnet_put(lnet);
}

static int show_table(struct seq_file *file, void *unused)
{
	const struct lnet_table *table = file->private;
	struct lnet *lnet = enter_instance();

	if (!lnet && !table->any_time)
		return -ENETDOWN;
	table->show(file, lnet);
	if (lnet)
		leave_instance(lnet);
	return 0;
}

static int open_table(struct inode *inode, struct file *file)
{
	return single_open(file, show_table, inode->i_private);
}

static ssize_t write_table(struct file *file, const char __user *data, size_t size, loff_t *offset)
{
	const struct lnet_table *table = file_inode(file)->i_private;
	struct lnet *lnet;

	if (!table->reset || !file_ns_capable(file, &init_user_ns, CAP_NET_ADMIN))
		return -EPERM;
	lnet = enter_instance();
	if (!lnet)
		return -ENETDOWN;
	table->reset(lnet);
	leave_instance(lnet);
	return size;
}

static const struct file_operations table_operations = {
	.owner = THIS_MODULE,
	.open = open_table,
	.read = seq_read,
	.write = write_table,
	.llseek = seq_lseek,
	.release = single_release,
};

static void make_files(void)
{
	struct dentry *shared = debugfs_lookup(DIRECTORY, NULL);
	const struct lnet_table *table;

	if (IS_ERR(shared))
		return;
	if (!shared)
		own_directory = debugfs_create_dir(DIRECTORY, NULL);
	for (table = lnet_tables; table->name; table++)
		debugfs_create_file(table->name, table->reset ? 0644 : 0444,
				    shared ?: own_directory, (void *)table, &table_operations);
	dput(shared);
}

/* By name, since libcfs takes the whole directory with it when it unloads. */
static void remove_files(void)
{
	struct dentry *directory = debugfs_lookup(DIRECTORY, NULL);
	const struct lnet_table *table;

	if (IS_ERR_OR_NULL(directory))
		return;
	for (table = lnet_tables; table->name; table++)
		debugfs_lookup_and_remove(table->name, directory);
	dput(directory);
	debugfs_remove(own_directory);
	own_directory = NULL;
}

/*
 * libcfs gets its debugfs files only if it makes their directory itself, and removes ours with its
 * own. So ours make way while it loads, and come back once it has loaded or gone.
 */
static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;

	if (strcmp(module->name, "libcfs"))
		return NOTIFY_DONE;
	mutex_lock(&files_lock);
	remove_files();
	if (state != MODULE_STATE_COMING)
		make_files();
	mutex_unlock(&files_lock);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

int lnet_debugfs_init(void)
{
	int error = register_module_notifier(&module_notifier);

	if (error)
		return error;
	mutex_lock(&files_lock);
	remove_files();
	make_files();
	mutex_unlock(&files_lock);
	return 0;
}

void lnet_debugfs_exit(void)
{
	unregister_module_notifier(&module_notifier);
	remove_files();
}
