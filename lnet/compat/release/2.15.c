// SPDX-License-Identifier: GPL-2.0
/* Lustre 2.15, whose NIDs are 64-bit numbers, and whose libcfs owns /dev/lnet. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

/* Keep the later prototypes out of the way. */
#define LNetPut later_LNetPut
#define LNetGet later_LNetGet
#include <lnet/api.h>
#undef LNetPut
#undef LNetGet

#include "lnet/compat/calls.h"
#include "lnet/compat/lctl/ioctl.h"

MODULE_INFO(lustre, "2.15");

LNET_FOR_LUSTRE(int, LNetPut, u64 self, struct lnet_handle_md handle, enum lnet_ack_req ack,
		struct lnet_process_id target, unsigned int portal, u64 match_bits,
		unsigned int offset, u64 hdr_data)
{
	const struct lnet_processid to = { lnet_widen(target.nid4), target.pid };
	const struct lnet_nid from = lnet_widen(self);

	return lnet_host_put(&from, handle, ack, &to, portal, match_bits, offset, hdr_data);
}

LNET_FOR_LUSTRE(int, LNetGet, u64 self, struct lnet_handle_md handle, struct lnet_process_id target,
		unsigned int portal, u64 match_bits, unsigned int offset, bool recovery)
{
	const struct lnet_processid to = { lnet_widen(target.nid4), target.pid };
	const struct lnet_nid from = lnet_widen(self);

	return lnet_host_get(&from, handle, &to, portal, match_bits, offset, recovery);
}

/* Unlinking always takes back what has not begun to leave. */
LNET_FOR_LUSTRE(int, __LNetMDUnlink, struct lnet_handle_md handle, bool discard)
{
	return LNetMDUnlink(handle);
}

LNET_FOR_LUSTRE(int, LNetGetId, unsigned int index, struct lnet_processid *id)
{
	return lnet_host_id(index, id, false);
}

LNET_FOR_LUSTRE(bool, LNetIsPeerLocal, u64 nid4)
{
	const struct lnet_nid nid = lnet_widen(nid4);

	return lnet_host_has_nid(&nid);
}

LNET_FOR_LUSTRE(int, LNetDist, u64 nid4, u64 *source4, u32 *order)
{
	struct lnet_nid target = lnet_widen(nid4), source;
	int distance = lnet_host_distance(&target, &source, order);

	if (distance >= 0 && source4)
		*source4 = lnet_narrow(&source);
	return distance;
}

LNET_FOR_LUSTRE(int, LNetAddPeer, u64 *nids4, u32 count)
{
	bool added = false;

	for (u32 i = 0; i < count; i++) {
		const struct lnet_nid nid = lnet_widen(nids4[i]);

		added |= lnet_host_add_nid(&nid, !added);
	}
	return 0;
}

/* A peer whose primary NID is too large goes by the one given. */
LNET_FOR_LUSTRE(u64, LNetPrimaryNID, u64 nid4)
{
	struct lnet_nid nid = lnet_widen(nid4);

	lnet_host_find_primary(&nid);
	return lnet_nid_is_large(&nid) ? nid4 : lnet_narrow(&nid);
}

LNET_FOR_LUSTRE(u64, libcfs_str2nid, const char *text)
{
	struct lnet_nid nid;

	return libcfs_strnid(&nid, text) ? U64_MAX : lnet_narrow(&nid);
}

LNET_FOR_LUSTRE(int, cfs_parse_nidlist, char *text, int length, struct list_head *list)
{
	return !lnet_nidlist_parse(text, length, list);
}

LNET_FOR_LUSTRE(int, cfs_match_nid, u64 nid4, struct list_head *list)
{
	const struct lnet_nid nid = lnet_widen(nid4);

	return lnet_nidlist_has(list, &nid);
}

LNET_FOR_LUSTRE(struct page *, lnet_kvaddr_to_page, const void *address)
{
	return is_vmalloc_addr(address) ? vmalloc_to_page(address) : virt_to_page(address);
}

/* 2.15.symvers lets this link without libcfs, and switch-lnet supplies the checksum. */
extern struct blocking_notifier_head libcfs_ioctl_list;

static int on_ioctl(struct notifier_block *block, unsigned long command, void *argument)
{
	int error = lnet_ioctl(command, argument);

	return error == -ENOIOCTLCMD ? NOTIFY_DONE : notifier_from_errno(error) | NOTIFY_STOP_MASK;
}

static struct notifier_block ioctl_notifier = { .notifier_call = on_ioctl };

void lnet_libcfs_prepare(void)
{
}

int lnet_libcfs_init(void)
{
	return blocking_notifier_chain_register(&libcfs_ioctl_list, &ioctl_notifier);
}

void lnet_libcfs_exit(void)
{
	blocking_notifier_chain_unregister(&libcfs_ioctl_list, &ioctl_notifier);
}
