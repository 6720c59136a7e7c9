// SPDX-License-Identifier: GPL-2.0
#include <linux/ratelimit.h>
#include <lnet/logic/path.h>

#include "lnet/base/hooks.h"
#include "lnet/base/notice.h"

#define KIND(kind, text) \
	[kind] = { text, RATELIMIT_STATE_INIT(kinds[kind].limit, DEFAULT_RATELIMIT_INTERVAL, 10) }

/* A limit for each, so that a crowd of new peers cannot hide a dead link. */
static struct {
	const char *name;
	struct ratelimit_state limit;
} kinds[] = {
	KIND(LNET_NOTICE_NI_HEALTH, "ni health"),
	KIND(LNET_NOTICE_PEER_NI_HEALTH, "peer ni health"),
	KIND(LNET_NOTICE_LINK, "link"),
	KIND(LNET_NOTICE_PEER_ADDED, "peer added"),
	KIND(LNET_NOTICE_PEER_CHANGED, "peer changed"),
	KIND(LNET_NOTICE_PEER_DELETED, "peer deleted"),
	KIND(LNET_NOTICE_PEER_NI_AGED_OUT, "peer ni aged out"),
	KIND(LNET_NOTICE_ROUTE, "route"),
	KIND(LNET_NOTICE_PATH, "path"),
};

static void log_notice(const struct lnet_notice *notice)
{
	const char *state = notice->value ? "up" : "down";
	char detail[160] = "";

	switch (notice->kind) {
	case LNET_NOTICE_NI_HEALTH:
	case LNET_NOTICE_PEER_NI_HEALTH:
		snprintf(detail, sizeof(detail), " is %d", notice->value);
		break;
	case LNET_NOTICE_LINK:
		snprintf(detail, sizeof(detail), " is %s", state);
		break;
	case LNET_NOTICE_PEER_CHANGED:
		snprintf(detail, sizeof(detail), " has %d NIDs", notice->value);
		break;
	case LNET_NOTICE_ROUTE:
		snprintf(detail, sizeof(detail), " to %s is %s", lnet_net_text(notice->net), state);
		break;
	case LNET_NOTICE_PATH:
		snprintf(detail, sizeof(detail), " from %s%s%s is %s",
			 lnet_nid_text(notice->source), notice->gateway ? " via " : "",
			 notice->gateway ? lnet_nid_text(notice->gateway) : "",
			 lnet_path_state_text(notice->value));
		break;
	default:
		break;
	}
	pr_info("lnet: %s: %s%s%s%s\n", kinds[notice->kind].name, lnet_nid_text(notice->nid),
		detail, notice->cause ? ": " : "", notice->cause ?: "");
}

void lnet_notify(struct lnet *lnet, const struct lnet_notice *notice)
{
	if (!notice->unlogged && __ratelimit(&kinds[notice->kind].limit))
		log_notice(notice);
	lnet_hooks.notice(lnet, kinds[notice->kind].name, notice);
}
