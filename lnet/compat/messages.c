// SPDX-License-Identifier: GPL-2.0
/* Lustre's names for the messaging calls, on the host's instance. */
#include <linux/nsproxy.h>
#include <net/net_namespace.h>

#include "lnet/compat/parts.h"
#include "lnet/setup/registry.h"
#include "lnet/portal/md.h"

/* Every kernel node has the same PID, so @pid changes nothing. */
int LNetNIInit(u32 pid)
{
	lnet_libcfs_prepare();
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

void lnet_assert_handler_unused(lnet_handler_t handler)
{
	struct lnet *lnet = lnet_host_enter();

	if (!lnet)
		return;
	WARN(lnet_mds_name_handler(lnet, handler), "LNet: a descriptor still calls %ps\n", handler);
	lnet_host_leave(lnet);
}
EXPORT_SYMBOL(lnet_assert_handler_unused);

/* No driver takes a GPU's memory. */
bool lnet_is_rdma_only_page(struct page *page)
{
	return false;
}
EXPORT_SYMBOL(lnet_is_rdma_only_page);

void lnet_counters_get_common(struct lnet_counters_common *counters)
{
	struct lnet *lnet = lnet_host_enter();
	struct lnet_stats total = {};
	const u64 *value = total.value;

	if (lnet) {
		lnet_stats_read(lnet, &total);
		lnet_host_leave(lnet);
	}
	*counters = (struct lnet_counters_common){
		.msgs_alloc = value[LNET_STAT_MSGS_ALLOC],
		.msgs_max = value[LNET_STAT_MSGS_MAX],
		.errors = value[LNET_STAT_ERRORS],
		.send_count = value[LNET_STAT_SEND_COUNT],
		.recv_count = value[LNET_STAT_RECV_COUNT],
		.route_count = value[LNET_STAT_ROUTE_COUNT],
		.drop_count = value[LNET_STAT_DROP_COUNT],
		.send_length = value[LNET_STAT_SEND_LENGTH],
		.recv_length = value[LNET_STAT_RECV_LENGTH],
		.route_length = value[LNET_STAT_ROUTE_LENGTH],
		.drop_length = value[LNET_STAT_DROP_LENGTH],
	};
}
EXPORT_SYMBOL(lnet_counters_get_common);
