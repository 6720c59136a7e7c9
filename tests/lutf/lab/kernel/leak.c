// SPDX-License-Identifier: GPL-2.0
/*
 * Seems to leak memory while it is loaded, to show that the lab would notice. It frees all of it
 * in the end, or an object that one scan missed would be blamed on a later test.
 */
#include <linux/module.h>
#include <linux/slab.h>

/* Several, since a stale pointer on a stack can hide one. Inverted, so that no scan finds these. */
static unsigned long hidden[8];

static int __init leak_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(hidden); i++)
		hidden[i] = ~(unsigned long)kzalloc(2048, GFP_KERNEL);
	return 0;
}

static void __exit leak_exit(void)
{
	for (int i = 0; i < ARRAY_SIZE(hidden); i++)
		kfree((void *)~hidden[i]);
}

module_init(leak_init);
module_exit(leak_exit);
MODULE_DESCRIPTION("A memory leak, for the LNet lab's own test");
MODULE_LICENSE("GPL");
