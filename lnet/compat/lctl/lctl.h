/* SPDX-License-Identifier: GPL-2.0 */
/* What lctl may ask, whether its release asks by netlink or by ioctl. */
#ifndef LNET_COMPAT_LCTL_LCTL_H
#define LNET_COMPAT_LCTL_LCTL_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/netlink.h>
#include <lnet/logic/ping.h>

#include "lnet/compat/parts.h"

int lnet_lctl_init(void);
void lnet_lctl_exit(void);

/* The instance that serves @ns, running and with its mutex held; or an ERR_PTR(). */
struct lnet *lnet_lctl_enter(struct net *ns);
/* @changed: a dump that is under way is no longer consistent. */
void lnet_lctl_leave(struct lnet *lnet, bool changed);

struct lnet_lctl_ping {
	struct kref kref; /* its caller's, and one while it runs */
	struct completion done; /* the rest is written before this, and read after it */
	int error;
	unsigned int count;
	struct lnet_nid nid[LNET_PING_NIDS_MAX + 1];
};

/* Or an ERR_PTR(). A failure to reach @target shows in the result. */
struct lnet_lctl_ping *lnet_lctl_ping_start(struct net *ns, const struct lnet_nid *target,
					    unsigned int timeout_ms);
/* @ping may be NULL. */
void lnet_lctl_ping_put(struct lnet_lctl_ping *ping);

/* The rest: between lnet_lctl_enter() and lnet_lctl_leave(). */

/* Either of the two may be the wildcard. */
int lnet_lctl_delete_routes(struct lnet *lnet, u32 net, const struct lnet_nid *gateway);
void lnet_lctl_declare(struct lnet *lnet, const struct lnet_nid *neighbour, bool up);

/* As lctl numbers them. For delay rules, it adds LNET_FAULT_ORDERS. */
enum lnet_fault_order {
	LNET_FAULT_ADD,
	LNET_FAULT_DELETE,
	LNET_FAULT_RESET,
	LNET_FAULT_LIST,
	LNET_FAULT_ORDERS
};

/* A NID is the wildcard for all, and has an address of all ones for its whole net. */
struct lnet_lctl_fault {
	bool delay;
	struct lnet_nid source, destination, local;
	u64 portals;
	u32 types, rate, interval_s, latency_s, failures;
	bool random, drop_all;
	/* These are only listed. */
	u64 matched, applied, applied_to[LNET_MSG_TYPES];
};

/* Any order but LNET_FAULT_LIST. Returns how many rules it deleted, or an errno. */
int lnet_lctl_change_faults(struct lnet *lnet, enum lnet_fault_order order,
			    const struct lnet_lctl_fault *fault, struct netlink_ext_ack *extack);
/* False if there is no such rule. */
bool lnet_lctl_get_fault(struct lnet *lnet, bool delay, u32 index, struct lnet_lctl_fault *fault);
/* Loses the next @count messages to @nid, and as many from it. 0 mends it, and U32_MAX is for ever. */
int lnet_lctl_fail(struct lnet *lnet, const struct lnet_nid *nid, u32 count,
		   struct netlink_ext_ack *extack);

#endif
