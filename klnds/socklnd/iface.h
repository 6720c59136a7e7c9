/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOCKLND_IFACE_H
#define SOCKLND_IFACE_H

#include <linux/rhashtable-types.h>
#include <lnet/driver.h>

enum socklnd_option {
	LNET_TCP_OPTIONS(LNET_OPTION_INDEX) SOCKLND_OPTIONS
};

enum socklnd_counter {
	SOCKLND_CONNECTIONS,
	SOCKLND_ACCEPTED,
	SOCKLND_DIALLED,
	SOCKLND_DIAL_FAILURES,
	SOCKLND_REJECTED_GARBAGE,
	SOCKLND_REJECTED_TRUNCATED,
	SOCKLND_REJECTED_SILENT,
	SOCKLND_REJECTED_INSECURE,
	SOCKLND_REJECTED_WRONG_NID,
	SOCKLND_REJECTED_OVERFLOW,
	SOCKLND_PROTOCOL_ERRORS,
	SOCKLND_TIMEOUTS,
	SOCKLND_PATHS_ABANDONED,
	SOCKLND_PROBES,
	SOCKLND_ZERO_COPY_SENDS,
	SOCKLND_RESERVED_SENDS,
	SOCKLND_COUNTERS
};

struct socklnd_iface {
	struct lnet_iface *core;
	struct rhashtable table; /* the paths, read under RCU */
	unsigned int default_conns;
	atomic64_t incarnation; /* the last one given to a path */

	struct socklnd_acceptor *acceptor;
	struct list_head acceptor_node; /* guarded by the acceptor's mutex */

	spinlock_t lock; /* guards what follows and changes to the table; taken before a path's */
	struct list_head paths;
	bool stopping;
};

extern const struct lnet_driver_option socklnd_options[SOCKLND_OPTIONS];
extern const char *const socklnd_counter_names[SOCKLND_COUNTERS];

static inline void socklnd_count(struct socklnd_iface *iface, enum socklnd_counter counter)
{
	atomic_long_inc(&iface->core->counters[counter]);
}

int socklnd_iface_start(struct lnet_iface *core, struct netlink_ext_ack *extack);
void socklnd_iface_stop(struct lnet_iface *core);
void socklnd_iface_release(struct lnet_iface *core);
unsigned int socklnd_iface_timeout(const struct lnet_iface *core);
unsigned int socklnd_default_timeout(void);

unsigned int socklnd_iface_timeout_ms(const struct socklnd_iface *iface);
unsigned int socklnd_iface_conns_per_peer(const struct socklnd_iface *iface);

#endif
