/* SPDX-License-Identifier: GPL-2.0 */
/* Module parameters, each interface's "lnd tunables", and its counters. */
#ifndef O2IB_TUNABLES_H
#define O2IB_TUNABLES_H

#include <lnet/driver.h>

enum o2ib_option {
	LNET_O2IB_OPTIONS(LNET_OPTION_INDEX) O2IB_OPTIONS
};

enum o2ib_counter {
	O2IB_CONNECTIONS_OPENED,
	O2IB_CONNECTIONS_CLOSED,
	O2IB_DIALS_FAILED,
	O2IB_REQUESTS_REJECTED,
	O2IB_PROTOCOL_ERRORS,
	O2IB_RESERVED_SENDS,
	O2IB_COUNTERS
};

/* Some are writable at run time: READ_ONCE(). */
struct o2ib_params {
	char *ipif_name;
	unsigned int service, ib_mtu, retry_count, rnr_retry_count, keepalive;
	int use_privileged_port, require_privileged_port, use_fastreg_gaps, bundle;
};

extern struct o2ib_params o2ib_params;
extern const struct lnet_driver_option o2ib_options[O2IB_OPTIONS];
extern const char *const o2ib_counters[O2IB_COUNTERS];

int o2ib_params_check(void);
unsigned int o2ib_default_timeout(void);
/* Fills in what is unset, and brings the rest into range as stock does. */
void o2ib_tunables_settle(struct lnet_iface *iface);

static inline s32 o2ib_option(const struct lnet_iface *iface, enum o2ib_option option)
{
	return READ_ONCE(iface->options[option]);
}

/* In milliseconds. */
static inline u64 o2ib_timeout(const struct lnet_iface *iface)
{
	return (u64)(o2ib_option(iface, O2IB_OPT_TIMEOUT) ?: lnet_iface_default_timeout(iface)) *
	       MSEC_PER_SEC;
}

static inline void o2ib_count(struct lnet_iface *iface, enum o2ib_counter counter)
{
	atomic_long_inc(&iface->counters[counter]);
}

#endif
