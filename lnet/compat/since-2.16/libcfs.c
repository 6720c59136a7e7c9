// SPDX-License-Identifier: GPL-2.0
/*
 * This module imports nothing from libcfs.ko, but holds it as stock's does: lustre_rmmod finds what
 * to unload by following the holders of libcfs.
 */
#include <linux/module.h>

#include "lnet/compat/since-2.16/parts.h"

static DEFINE_MUTEX(held_lock);
static struct module *held;

static void hold_libcfs(void)
{
	mutex_lock(&held_lock);
	if (!held) {
		held = lnet_libcfs_get();
		if (held && sysfs_create_link(held->holders_dir, &THIS_MODULE->mkobj.kobj,
					      THIS_MODULE->name)) {
			module_put(held);
			held = NULL;
		}
	}
	mutex_unlock(&held_lock);
}

static int module_changed(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_LIVE && !strcmp(((struct module *)module)->name, "libcfs"))
		hold_libcfs();
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

void lnet_libcfs_prepare(void)
{
	lnet_checksums_measure();
}

int lnet_libcfs_init(void)
{
	int error = lnet_checksums_init();

	if (error)
		return error;
	error = lnet_ioctl_device_init();
	if (error)
		goto exit_checksums;
	error = register_module_notifier(&module_notifier);
	if (error)
		goto exit_device;
	hold_libcfs();
	return 0;

exit_device:
	lnet_ioctl_device_exit();
exit_checksums:
	lnet_checksums_exit();
	return error;
}

void lnet_libcfs_exit(void)
{
	unregister_module_notifier(&module_notifier);
	if (held) {
		sysfs_remove_link(held->holders_dir, THIS_MODULE->name);
		module_put(held);
	}
	lnet_ioctl_device_exit();
	lnet_checksums_exit();
}
