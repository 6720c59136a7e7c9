/* SPDX-License-Identifier: GPL-2.0 */
/* What every driver needs to give a path up, and to wait before trying it again. */
#ifndef LNET_LIVENESS_H
#define LNET_LIVENESS_H

#include <linux/minmax.h>
#include <lnet/driver.h>
#include <lnet/logic/series.h>
#include <lnet/logic/silence.h>

/* Zeroed, it refuses nothing. The driver's lock for the path guards it. */
struct lnet_redial {
	u64 until_ms;
	unsigned int interval_ms;
	int error;
	enum lnet_failure failure;
};

/* The path has failed: refuse transfers, with this cause, for twice as long as the last time. */
static inline void lnet_redial_extend(struct lnet_redial *backoff, unsigned int min_ms,
				      unsigned int max_ms, int error, enum lnet_failure failure)
{
	backoff->interval_ms = max_t(u32, min_ms, lnet_backoff(backoff->interval_ms, 1, max_ms));
	backoff->until_ms = lnet_now_ms() + backoff->interval_ms;
	backoff->error = error;
	backoff->failure = failure;
}

static inline void lnet_redial_clear(struct lnet_redial *backoff)
{
	backoff->interval_ms = 0;
}

static inline bool lnet_redial_active(const struct lnet_redial *backoff)
{
	return backoff->interval_ms && lnet_now_ms() < backoff->until_ms;
}

/* Marks @xfer as failed if it may not make the driver dial yet. */
static inline bool lnet_redial_refuses(const struct lnet_redial *backoff, struct lnet_xfer *xfer)
{
	if (!lnet_redial_active(backoff) || (xfer->flags & LNET_XFER_PROBE))
		return false;
	lnet_xfer_fail(xfer, backoff->error, backoff->failure, false);
	return true;
}

/* lnet_path_silent(), for when lnet_silence_step() has said LNET_HOP_SILENT. */
static inline bool lnet_silence_report(const struct lnet_silence *silence, struct lnet_iface *iface,
				       const struct lnet_nid *hop, bool connected)
{
	return lnet_path_silent(iface, hop, connected ? LNET_CAUSE_SILENT : LNET_CAUSE_DIALLING,
				(lnet_now_ms() - silence->since_ms) * USEC_PER_MSEC);
}

#endif
