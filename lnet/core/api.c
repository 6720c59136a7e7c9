// SPDX-License-Identifier: GPL-2.0
/* Lustre's names for the messaging calls, on the host's instance. */
#include <linux/nsproxy.h>
#include <lnet/api.h>
#include <net/net_namespace.h>

#include "lnet/core/registry.h"

/* Every kernel node has the same PID, so @pid changes nothing. */
int LNetNIInit(u32 pid)
{
	return PTR_ERR_OR_ZERO(
		lnet_open_host(current->nsproxy ? current->nsproxy->net_ns : &init_net));
}
EXPORT_SYMBOL(LNetNIInit);

int LNetNIFini(void)
{
	lnet_close(lnet_host());
	return 0;
}
EXPORT_SYMBOL(LNetNIFini);

struct lnet_me *LNetMEAttach(unsigned int portal, struct lnet_processid *match_id, u64 match_bits,
			     u64 ignore_bits, enum lnet_unlink unlink, enum lnet_ins_pos position)
{
	return lnet_me_attach(lnet_host(), portal, match_id, match_bits, ignore_bits, unlink,
			      position);
}
EXPORT_SYMBOL(LNetMEAttach);

int LNetMDBind(const struct lnet_md *md, enum lnet_unlink unlink, struct lnet_handle_md *handle)
{
	return lnet_md_bind(lnet_host(), md, unlink, handle);
}
EXPORT_SYMBOL(LNetMDBind);

int LNetMDUnlink(struct lnet_handle_md handle)
{
	return lnet_md_unlink(lnet_host(), handle);
}
EXPORT_SYMBOL(LNetMDUnlink);

int LNetPut(struct lnet_nid *self, struct lnet_handle_md handle, enum lnet_ack_req ack,
	    struct lnet_processid *target, unsigned int portal, u64 match_bits, unsigned int offset,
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
EXPORT_SYMBOL(LNetPut);

int LNetGet(struct lnet_nid *self, struct lnet_handle_md handle, struct lnet_processid *target,
	    unsigned int portal, u64 match_bits, unsigned int offset, bool recovery)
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
EXPORT_SYMBOL(LNetGet);

int LNetSetLazyPortal(int portal)
{
	return lnet_portal_set_lazy(lnet_host(), portal, true);
}
EXPORT_SYMBOL(LNetSetLazyPortal);

int LNetClearLazyPortal(int portal)
{
	return lnet_portal_set_lazy(lnet_host(), portal, false);
}
EXPORT_SYMBOL(LNetClearLazyPortal);

int libcfs_strnid(struct lnet_nid *nid, const char *text)
{
	return lnet_nid_parse(nid, text, strlen(text)) ? 0 : -EINVAL;
}
EXPORT_SYMBOL(libcfs_strnid);
