// SPDX-License-Identifier: GPL-2.0
/* /dev/lnet, which only carries the requests of `lst` to Lustre's lnet_selftest.ko. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "lnet/compat/parts.h"

#define IOCTL_SELFTEST _IOWR('e', 63, long)
#define ARGUMENT_VERSION 0x1000a

struct argument {
	u32 length, version;
	u64 nid4, number;
	u32 flags, count, net, words[7];
	u32 inline_length1;
	void *inline1;
	u32 inline_length2;
	void *inline2;
	u32 user_length1;
	void __user *user1;
	u32 user_length2;
	void __user *user2;
};

BLOCKING_NOTIFIER_HEAD(lnet_ioctl_list);
EXPORT_SYMBOL(lnet_ioctl_list);

static long device_ioctl(struct file *file, unsigned int cmd, unsigned long address)
{
	struct argument __user *user = (struct argument __user *)address;
	struct argument argument;
	int result;

	if (!capable(CAP_SYS_ADMIN))
		return -EACCES;
	if (cmd != IOCTL_SELFTEST)
		return -EOPNOTSUPP;
	if (copy_from_user(&argument, user, sizeof(argument)))
		return -EFAULT;
	if (argument.length != sizeof(argument) || argument.version != ARGUMENT_VERSION ||
	    argument.inline_length1 || argument.inline1 || argument.inline_length2 ||
	    argument.inline2)
		return -EINVAL;

	result = blocking_notifier_call_chain(&lnet_ioctl_list, cmd, &argument);
	return result & NOTIFY_STOP_MASK ? notifier_to_errno(result) : -EINVAL;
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

int lnet_ioctl_init(void)
{
	return misc_register(&device);
}

void lnet_ioctl_exit(void)
{
	misc_deregister(&device);
}
