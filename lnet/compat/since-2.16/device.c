// SPDX-License-Identifier: GPL-2.0
/* /dev/lnet: it carries lctl's ioctls, and the requests of `lst` to Lustre's lnet_selftest.ko. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "lnet/compat/lctl/ioctl.h"
#include "lnet/compat/since-2.16/parts.h"

#define IOCTL_SELFTEST _IOWR('e', 63, long)
#define ARGUMENT_MAX 4096

BLOCKING_NOTIFIER_HEAD(lnet_ioctl_list);
EXPORT_SYMBOL(lnet_ioctl_list);

static int pass_to_selftest(struct lnet_ioctl_header *header)
{
	const struct lnet_ioctl_data *data = lnet_ioctl_data(header);
	int result;

	if (!data || data->inline_length1 || data->inline1 || data->inline_length2 || data->inline2)
		return -EINVAL;
	result = blocking_notifier_call_chain(&lnet_ioctl_list, IOCTL_SELFTEST, header);
	return result & NOTIFY_STOP_MASK ? notifier_to_errno(result) : -EINVAL;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct lnet_ioctl_header __user *user = (struct lnet_ioctl_header __user *)address;
	struct lnet_ioctl_header *header;
	u32 length;
	int error;

	if (!capable(CAP_SYS_ADMIN))
		return -EACCES;
	if (get_user(length, &user->length))
		return -EFAULT;
	if (length < sizeof(*header) || length > ARGUMENT_MAX)
		return -EINVAL;
	header = memdup_user(user, length);
	if (IS_ERR(header))
		return PTR_ERR(header);
	header->length = length;

	error = command == IOCTL_SELFTEST ? pass_to_selftest(header) : lnet_ioctl(command, header);
	if (!error && copy_to_user(user, header, length))
		error = -EFAULT;
	kfree(header);
	return error == -ENOIOCTLCMD ? -EOPNOTSUPP : error;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = device_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "lnet",
	.fops = &device_operations,
};

int lnet_ioctl_device_init(void)
{
	return misc_register(&device);
}

void lnet_ioctl_device_exit(void)
{
	misc_deregister(&device);
}
