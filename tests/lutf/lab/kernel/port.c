// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/lab_port: the socket that the lab gave User-Mode Linux as its standard input.
 *
 * A read blocks in the host, and so holds the whole guest still, clock and all, until the lab
 * speaks. Sleeping in the guest instead would let an idle clock race ahead.
 */
#include <linux/debug_locks.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <os.h>

#define LAB_SOCKET 0

/* The kernel has no switch of its own that spares all of lockdep's work. */
module_param(debug_locks, int, 0644);
MODULE_PARM_DESC(debug_locks, "0 turns lockdep off; it must not be turned on again");

static DEFINE_MUTEX(buffer_lock);
static char buffer[SZ_64K];

static ssize_t port_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
	int got;

	guard(mutex)(&buffer_lock);
	do {
		got = os_read_file(LAB_SOCKET, buffer, min(size, sizeof(buffer)));
	} while (got == -EINTR);
	return got > 0 && copy_to_user(to, buffer, got) ? -EFAULT : got;
}

static ssize_t port_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	int wrote;

	guard(mutex)(&buffer_lock);
	size = min(size, sizeof(buffer));
	if (copy_from_user(buffer, from, size))
		return -EFAULT;
	do {
		wrote = os_write_file(LAB_SOCKET, buffer, size);
	} while (wrote == -EINTR);
	return wrote;
}

static const struct file_operations port_operations = {
	.owner = THIS_MODULE,
	.read = port_read,
	.write = port_write,
};

static struct miscdevice port = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "lab_port",
	.fops = &port_operations,
};

module_misc_device(port);
MODULE_DESCRIPTION("The LNet lab's connection to a guest with a virtual clock");
MODULE_LICENSE("GPL");
