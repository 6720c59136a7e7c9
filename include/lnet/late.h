/* SPDX-License-Identifier: GPL-2.0 */
/* A small PUT to a silent peer gets its SEND event early. A caller can still learn how it ended. */
#ifndef LNET_LATE_H
#define LNET_LATE_H

#include <linux/atomic.h>
#include <linux/refcount.h>
#include <linux/slab.h>

#define LNET_LATE_ERRNOS 134

/* From kzalloc(). */
struct lnet_late_failures {
	refcount_t ref; /* the caller's, and one for each such message that has not ended */
	atomic_t by_errno[LNET_LATE_ERRNOS];
};

static inline void lnet_late_failures_put(struct lnet_late_failures *late)
{
	if (late && refcount_dec_and_test(&late->ref))
		kfree(late);
}

#endif
