// SPDX-License-Identifier: GPL-2.0
/* Lustre's names for reading and writing NIDs. */
#include <linux/export.h>

#include "lnet/compat/parts.h"

#define SCRATCH_TEXTS 1024

/* For log messages: a text lasts until this many more have been asked for. */
char *libcfs_next_nidstring(void)
{
	static char texts[SCRATCH_TEXTS][LNET_NID_TEXT_SIZE];
	static atomic_t next;

	return texts[(unsigned int)atomic_inc_return(&next) % SCRATCH_TEXTS];
}
EXPORT_SYMBOL(libcfs_next_nidstring);

char *libcfs_nidstr_r(const struct lnet_nid *nid, char *buffer, size_t size)
{
	struct lnet_nid any;

	lnet_nid_set_any(&any);
	return lnet_nid_format(nid ?: &any, buffer, size);
}
EXPORT_SYMBOL(libcfs_nidstr_r);

char *libcfs_nid2str_r(u64 nid4, char *buffer, size_t size)
{
	struct lnet_nid nid;

	lnet_nid_from_nid4(&nid, nid4);
	return lnet_nid_format(&nid, buffer, size);
}
EXPORT_SYMBOL(libcfs_nid2str_r);

char *libcfs_net2str_r(u32 net, char *buffer, size_t size)
{
	return lnet_net_format(net, buffer, size);
}
EXPORT_SYMBOL(libcfs_net2str_r);

char *libcfs_idstr(struct lnet_processid *id)
{
	char *text = libcfs_next_nidstring();
	int used;

	if (id->pid == LNET_PID_ANY)
		used = sprintf(text, "LNET_PID_ANY-");
	else
		used = sprintf(text, "%s%u-", id->pid & LNET_PID_USER_FLAG ? "U" : "",
			       id->pid & ~LNET_PID_USER_FLAG);
	lnet_nid_format(&id->nid, text + used, LNET_NID_TEXT_SIZE - used);
	return text;
}
EXPORT_SYMBOL(libcfs_idstr);

char *libcfs_id2str(struct lnet_process_id id4)
{
	struct lnet_processid id = { .pid = id4.pid };

	lnet_nid_from_nid4(&id.nid, id4.nid4);
	return libcfs_idstr(&id);
}
EXPORT_SYMBOL(libcfs_id2str);

int libcfs_strnid(struct lnet_nid *nid, const char *text)
{
	return lnet_nid_parse(nid, text, strlen(text)) ? 0 : -EINVAL;
}
EXPORT_SYMBOL(libcfs_strnid);

u32 libcfs_str2net(const char *text)
{
	return lnet_net_parse(text, strlen(text));
}
EXPORT_SYMBOL(libcfs_str2net);
