/* SPDX-License-Identifier: GPL-2.0 */
/* The work behind the calls that each Lustre release declares in its own way. */
#ifndef LNET_COMPAT_CALLS_H
#define LNET_COMPAT_CALLS_H

#include "lnet/compat/parts.h"
#include "lnet/setup/registry.h"

static inline int lnet_host_put(const struct lnet_nid *self, struct lnet_handle_md handle,
				enum lnet_ack_req ack, const struct lnet_processid *target,
				unsigned int portal, u64 match_bits, unsigned int offset,
				u64 hdr_data)
{
	return lnet_submit(lnet_host(), handle,
			   &(struct lnet_request){ .type = LNET_MSG_PUT,
						   .target = *target,
						   .source = self,
						   .portal = portal,
						   .offset = offset,
						   .match_bits = match_bits,
						   .hdr_data = hdr_data,
						   .ack = ack == LNET_ACK_REQ });
}

static inline int lnet_host_get(const struct lnet_nid *self, struct lnet_handle_md handle,
				const struct lnet_processid *target, unsigned int portal,
				u64 match_bits, unsigned int offset, bool recovery)
{
	return lnet_submit(lnet_host(), handle,
			   &(struct lnet_request){ .type = LNET_MSG_GET,
						   .target = *target,
						   .source = self,
						   .portal = portal,
						   .offset = offset,
						   .match_bits = match_bits,
						   .strict_source = recovery,
						   .strict_target = recovery,
						   .probe = recovery });
}

int lnet_host_id(unsigned int index, struct lnet_processid *id, bool large);
bool lnet_host_has_nid(const struct lnet_nid *nid);
/* @source and @order may be NULL. */
int lnet_host_distance(const struct lnet_nid *target, struct lnet_nid *source, u32 *order);

/* One of a server's NIDs. @first holds until this has returned true for that server. */
bool lnet_host_add_nid(const struct lnet_nid *nid, bool first);
void lnet_host_find_primary(struct lnet_nid *nid);
/* 1 if so; else an errno that says how discovery stands. */
int lnet_host_has_discovered(const struct lnet_nid *nid);

int lnet_nidlist_parse(const char *text, int length, struct list_head *list);
bool lnet_nidlist_has(const struct list_head *list, const struct lnet_nid *nid);

/* Only Lustre calls it, by a prototype of its own. */
#define LNET_FOR_LUSTRE(type, name, ...) \
	type name(__VA_ARGS__);          \
	EXPORT_SYMBOL(name);             \
	type name(__VA_ARGS__)

#endif
