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

static inline struct lnet_nid lnet_widen(u64 nid4)
{
	struct lnet_nid nid;

	lnet_nid_from_nid4(&nid, nid4);
	return nid;
}

/* The wildcard, if it does not fit. */
static inline u64 lnet_narrow(const struct lnet_nid *nid)
{
	return lnet_nid_is_large(nid) || lnet_nid_is_any(nid) ? U64_MAX : lnet_nid_to_nid4(nid);
}

/* The host's instance, or NULL. Stopping waits for the holder, who so must not take its mutex. */
struct lnet *lnet_host_enter(void);
void lnet_host_leave(struct lnet *lnet);

/* These two do not sleep. The first counts the NIDs on @net, which may be LNET_NET_ANY. */
bool lnet_local_nid(struct lnet *lnet, u32 net, bool large, unsigned int index,
		    struct lnet_nid *nid);
/* As LNetDist(), for a caller in @ns, with no optional arguments. */
int lnet_distance(struct lnet *lnet, const struct net *ns, const struct lnet_nid *target,
		  struct lnet_nid *source, u32 *order);

/* Lustre's libcfs.ko, to be given to module_put(); or NULL if it is not loaded. */
struct module *lnet_libcfs_get(void);
/* Writes the value of its parameter to @page. False if it is not loaded. */
bool lnet_libcfs_parameter(const char *name, char *page);

/* The work that a release shares out between LNet and libcfs. The first: Lustre is starting. */
void lnet_libcfs_prepare(void);
int lnet_libcfs_init(void);
void lnet_libcfs_exit(void);

#endif
