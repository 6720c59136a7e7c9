// SPDX-License-Identifier: GPL-2.0
/* Living beside Lustre's libcfs.ko, which may load before this module, after it, or never. */
#include <linux/module.h>

#include "lnet/compat/parts.h"
#include "lnet/debugfs/debugfs.h"

#define LIBCFS "libcfs"

/* Orders the making and removing of our debugfs files. */
static DEFINE_MUTEX(files_lock);

bool lnet_libcfs_parameter(const char *name, char *page)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct kobject *kobject = modules ? kset_find_obj(modules, LIBCFS) : NULL;
	struct module *libcfs;
	bool found = false;

	if (!kobject)
		return false;
	libcfs = container_of(kobject, struct module_kobject, kobj)->mod;
	if (libcfs && try_module_get(libcfs)) {
		kernel_param_lock(libcfs);
		for (unsigned int i = 0; !found && i < libcfs->num_kp; i++)
			found = !strcmp(libcfs->kp[i].name, name) &&
				libcfs->kp[i].ops->get(page, &libcfs->kp[i]) > 0;
		kernel_param_unlock(libcfs);
		module_put(libcfs);
	}
	kobject_put(kobject);
	return found;
}

/*
 * libcfs gets its debugfs files only if it makes their directory itself, and removes ours with its
 * own. So ours make way while it loads, and come back once it has loaded or gone.
 */
static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = data;

	if (strcmp(module->name, LIBCFS))
		return NOTIFY_DONE;
	mutex_lock(&files_lock);
	lnet_debugfs_exit();
	if (state != MODULE_STATE_COMING)
		lnet_debugfs_init();
	mutex_unlock(&files_lock);
	return NOTIFY_OK;
}

static struct notifier_block module_watch = { .notifier_call = module_changed };

int lnet_libcfs_init(void)
{
	int error = register_module_notifier(&module_watch);

	if (error)
		return error;
	mutex_lock(&files_lock);
	lnet_debugfs_exit();
	lnet_debugfs_init();
	mutex_unlock(&files_lock);
	return 0;
}

void lnet_libcfs_exit(void)
{
	unregister_module_notifier(&module_watch);
	lnet_debugfs_exit();
}
