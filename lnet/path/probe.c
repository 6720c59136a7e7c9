// SPDX-License-Identifier: GPL-2.0
/* Trying one path, and no other. */
#include "lnet/path/evidence.h"
#include "lnet/peer/ping.h"

static void probed(void *context, int error, const struct lnet_ping_info *info)
{
	struct lnet_path *path = context;
	struct lnet_paths *set = path->set;

	spin_lock(&set->lock);
	lnet_path_probed(&path->status, !error, lnet_now_us());
	lnet_paths_review_by(set, 1, 1);
	spin_unlock(&set->lock);
	lnet_path_put(path);
}

void lnet_path_probe(struct lnet_path *path, bool padded)
{
	const struct lnet_path_status *status = &path->status;
	struct lnet_ping_spec spec = {
		.target = status->destination,
		.source = &status->source,
		.via = &status->hop,
		.strict_target = true,
		.probe = true,
		.brief = true,
		.padded = padded,
	};
	int error;

	spin_lock(&path->set->lock);
	spec.timeout_ms = div_u64(lnet_probe_timeout(status), USEC_PER_MSEC);
	spin_unlock(&path->set->lock);

	lnet_stat_inc(path->set->lnet, LNET_STAT_PATH_PROBES);
	error = lnet_ping_start(path->set->lnet, &spec, probed, path);
	if (error)
		probed(path, error, NULL);
}
