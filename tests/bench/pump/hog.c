// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/oom.h>

#include "hog.h"

#define QUIET_ROUNDS 10

static LIST_HEAD(pages);

/* Whoever wanted the memory tries again, until it is released. */
static int spare_the_victim(struct notifier_block *block, unsigned long event, void *freed)
{
	++*(unsigned long *)freed;
	return NOTIFY_OK;
}

static struct notifier_block oom_notifier = { .notifier_call = spare_the_victim };

void hog_take_all(void)
{
	register_oom_notifier(&oom_notifier);
	/* Reclaim goes on in the background, so one refusal is not the end. */
	for (int refusals = 0; refusals < QUIET_ROUNDS;) {
		struct page *page = alloc_page(GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);

		if (page) {
			list_add(&page->lru, &pages);
			refusals = 0;
			cond_resched();
		} else {
			refusals++;
			msleep(20);
		}
	}
}

void hog_release(void)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, &pages, lru) {
		list_del(&page->lru);
		__free_page(page);
	}
	unregister_oom_notifier(&oom_notifier);
}
