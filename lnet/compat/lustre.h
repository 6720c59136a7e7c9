/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What Lustre and its self-test import besides <lnet/api.h>. The layouts are theirs. The calls whose
 * prototypes differ among releases are in release/ and since-2.16/.
 */
#ifndef LNET_COMPAT_LUSTRE_H
#define LNET_COMPAT_LUSTRE_H

#include <linux/cpumask.h>
#include <linux/generic-radix-tree.h>
#include <linux/nodemask.h>
#include <linux/notifier.h>
#include <lnet/api.h>

struct ahash_request;
struct cfs_cpt_table;
struct cfs_expr_list;
struct genl_family;
struct lnet_ni;
struct sk_buff;

/* This node */

struct nid_update_info {
	GENRADIX(struct lnet_nid) nids;
	unsigned int count; /* 0: the net is gone */
	u32 net;
};

struct lnet_counters_common {
	u32 msgs_alloc, msgs_max, errors, send_count, recv_count, route_count, drop_count;
	u64 send_length, recv_length, route_length, drop_length;
} __packed;
static_assert(sizeof(struct lnet_counters_common) == 60);

int LNetFetchNIDs(int (*visit)(void *context, struct lnet_nid *nid), u32 net, void *context);
void LNetLocalPrimaryNID(struct lnet_nid *nid);
int LNetHasLocalNet(u32 net);
int LNetRegisterNIDUpdates(int (*update)(void *key, struct nid_update_info *info), void *key);
void LNetUnRegisterNIDUpdates(void *key);
void lnet_counters_get_common(struct lnet_counters_common *counters);
void lnet_assert_handler_unused(lnet_handler_t handler);
bool lnet_is_rdma_only_page(struct page *page);

/* Peers */

int LNetGetPeerDiscoveryStatus(void);
void LNetDebugPeer(struct lnet_processid *id);

/* CPU partitions. A @cpt that names none means the whole table. */

struct lnet_globals {
	struct cfs_cpt_table *partitions;
};

extern struct cfs_cpt_table *cfs_cpt_tab;
extern struct lnet_globals the_lnet;

struct cfs_cpt_table *cfs_cpt_table_alloc(int count);
void cfs_cpt_table_free(struct cfs_cpt_table *table);
int cfs_cpt_set_node(struct cfs_cpt_table *table, int cpt, int node);
int cfs_cpt_number(struct cfs_cpt_table *table);
int cfs_cpt_weight(struct cfs_cpt_table *table, int cpt);
int cfs_cpt_current(struct cfs_cpt_table *table, int remap);
cpumask_var_t *cfs_cpt_cpumask(struct cfs_cpt_table *table, int cpt);
nodemask_t *cfs_cpt_nodemask(struct cfs_cpt_table *table, int cpt);
int cfs_cpt_bind(struct cfs_cpt_table *table, int cpt);
int cfs_cpt_spread_node(struct cfs_cpt_table *table, int cpt);
void *cfs_percpt_alloc(struct cfs_cpt_table *table, unsigned int size);
void cfs_percpt_free(void *blocks);
int cfs_percpt_number(void *blocks);
int lnet_cpt_of_nid(u64 nid4, struct lnet_ni *ni);
int lnet_nid2cpt(struct lnet_nid *nid, struct lnet_ni *ni);

/* Text */

struct lnet_process_id {
	u64 nid4;
	u32 pid;
};

char *libcfs_next_nidstring(void);
char *libcfs_nidstr_r(const struct lnet_nid *nid, char *buffer, size_t size);
char *libcfs_nid2str_r(u64 nid4, char *buffer, size_t size);
char *libcfs_net2str_r(u32 net, char *buffer, size_t size);
char *libcfs_idstr(struct lnet_processid *id);
char *libcfs_id2str(struct lnet_process_id id);
u32 libcfs_str2net(const char *text);

void cfs_free_nidlist(struct list_head *list);
int cfs_print_nidlist(char *buffer, int size, struct list_head *list);
u8 cfs_nidmask_get_length(struct list_head *list);
int cfs_nidmask_get_base_nidstr(char *buffer, int size, struct list_head *list);

int cfs_expr_list_parse(char *text, int length, unsigned int min, unsigned int max,
			struct cfs_expr_list **list);
int cfs_expr_list_values(struct cfs_expr_list *list, int room, u32 **values);
void cfs_expr_list_free(struct cfs_expr_list *list);

/* Checksums */

enum cfs_hash {
	CFS_HASH_NULL,
	CFS_HASH_ADLER32,
	CFS_HASH_CRC32,
	CFS_HASH_CRC32C,
	CFS_HASH_MD5,
	CFS_HASH_SHA1,
	CFS_HASH_SHA256,
	CFS_HASH_SHA384,
	CFS_HASH_SHA512,
	CFS_HASHES
};

extern int cfs_crypto_hash_speeds[CFS_HASHES];

struct ahash_request *cfs_crypto_hash_init(enum cfs_hash hash, u8 *key, unsigned int key_length);
int cfs_crypto_hash_update_page(struct ahash_request *request, struct page *page,
				unsigned int offset, unsigned int length);
int cfs_crypto_hash_final(struct ahash_request *request, u8 *digest, unsigned int *length);
int cfs_crypto_hash_speed(enum cfs_hash hash);

/* Lustre's programs */

struct ln_key {
	const char *name;
	u16 format, type;
};

struct ln_key_list {
	u16 last;
	struct ln_key key[]; /* from 1 */
};

extern struct blocking_notifier_head lnet_ioctl_list;

int lnet_genl_send_scalar_list(struct sk_buff *skb, u32 portid, u32 sequence,
			       const struct genl_family *family, int flags, u8 cmd,
			       const struct ln_key_list *tables[]);

#endif
