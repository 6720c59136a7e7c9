/* SPDX-License-Identifier: GPL-2.0 */
/* Changes that `lnetctl monitor` and the kernel log report. */
#ifndef LNET_BASE_NOTICE_H
#define LNET_BASE_NOTICE_H

#include <lnet/types.h>

struct lnet;

enum lnet_notice_kind {
	LNET_NOTICE_NI_HEALTH, /* value: the new health */
	LNET_NOTICE_PEER_NI_HEALTH, /* value: the new health */
	LNET_NOTICE_LINK, /* value: 1 for up */
	LNET_NOTICE_PEER_ADDED,
	LNET_NOTICE_PEER_CHANGED, /* value: how many NIDs it has now */
	LNET_NOTICE_PEER_DELETED,
	LNET_NOTICE_PEER_NI_AGED_OUT,
	LNET_NOTICE_ROUTE, /* nid: the gateway; value: 1 for up */
	LNET_NOTICE_PATH, /* nid: its destination; value: its state */
};

struct lnet_notice {
	enum lnet_notice_kind kind;
	const struct lnet_nid *nid;
	const struct lnet_nid *source, *gateway; /* a path's */
	bool unlogged; /* too passing for the kernel's log */
	u32 net; /* a route's remote net */
	int value;
	const char *cause;
};

/* Does not sleep. */
void lnet_notify(struct lnet *lnet, const struct lnet_notice *notice);

#endif
