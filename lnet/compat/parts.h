/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this folder share. */
#ifndef LNET_COMPAT_PARTS_H
#define LNET_COMPAT_PARTS_H

#include "lnet/compat/compat.h"
#include "lnet/compat/lustre.h"

/* Lustre's programs describe requests and replies with these attributes. */
enum lnet_scalar_attribute {
	LNET_SCALAR_LIST = 1,
	LNET_SCALAR_LIST_SIZE,
	LNET_SCALAR_INDEX,
	LNET_SCALAR_TYPE,
	LNET_SCALAR_TEXT,
	LNET_SCALAR_NUMBER,
	LNET_SCALAR_FORMAT,
};

/* The host's instance, or NULL. Stopping waits for the holder, who so must not take its mutex. */
struct lnet *lnet_host_enter(void);
void lnet_host_leave(struct lnet *lnet);

/* These two do not sleep. The first counts the NIDs on @net, which may be LNET_NET_ANY. */
bool lnet_local_nid(struct lnet *lnet, u32 net, bool large, unsigned int index,
		    struct lnet_nid *nid);
/* As LNetDist(), for a caller in @ns, with no optional arguments. */
int lnet_distance(struct lnet *lnet, const struct net *ns, const struct lnet_nid *target,
		  struct lnet_nid *source, u32 *order);

/* Writes the value of libcfs.ko's parameter to @page. False if it is not loaded. */
bool lnet_libcfs_parameter(const char *name, char *page);

/* Lustre asks for the speeds of its bulk checksums where it cannot wait for a measurement. */
void lnet_checksums_measure(void);
int lnet_checksums_init(void);
void lnet_checksums_exit(void);

int lnet_lctl_init(void);
void lnet_lctl_exit(void);
int lnet_ioctl_init(void);
void lnet_ioctl_exit(void);

#endif
