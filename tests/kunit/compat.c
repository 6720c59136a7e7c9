// SPDX-License-Identifier: GPL-2.0
/* The calls that exist for Lustre's sake, as Lustre makes them. */
#include <kunit/test.h>
#include <linux/mm.h>
#include <net/genetlink.h>

#include "lnet/compat/lustre.h"

/* As Lustre 2.17 declares them. */
int cfs_parse_nidlist(char *text, int length, struct list_head *list);
int cfs_match_nid(const struct lnet_nid *nid, struct list_head *list);

static struct lnet_nid *nid_of(struct kunit *test, const char *text)
{
	struct lnet_nid *nid = kunit_kzalloc(test, sizeof(*nid), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, nid);
	KUNIT_ASSERT_EQ(test, libcfs_strnid(nid, text), 0);
	return nid;
}

static int parse_list(char *text, struct list_head *list)
{
	return cfs_parse_nidlist(text, strlen(text), list);
}

static void ids_are_spelt_as_lustre_spells_them(struct kunit *test)
{
	struct lnet_processid id = { *nid_of(test, "10.0.0.1@tcp1"), LNET_PID_LUSTRE };
	const char *first = libcfs_idstr(&id);
	char text[LNET_NID_TEXT_SIZE];

	id.pid = LNET_PID_USER_FLAG | 7;
	KUNIT_EXPECT_STREQ(test, libcfs_idstr(&id), "U7-10.0.0.1@tcp1");
	KUNIT_EXPECT_STREQ(test, first, "12345-10.0.0.1@tcp1");
	KUNIT_EXPECT_STREQ(test, libcfs_id2str((struct lnet_process_id){ ~0ULL, LNET_PID_ANY }),
			   "LNET_PID_ANY-<?>");
	KUNIT_EXPECT_STREQ(test, libcfs_nid2str_r(0x500030a000002, text, sizeof(text)),
			   "10.0.0.2@o2ib3");
	KUNIT_EXPECT_STREQ(test, libcfs_nidstr_r(NULL, text, sizeof(text)), "<?>");
	KUNIT_EXPECT_EQ(test, libcfs_str2net("udp"), LNET_NET_ANY);
}

static void nid_lists_match_and_print(struct kunit *test)
{
	char *given = "10.0.[1-5/2].*@tcp *@o2ib fd00::/16@tcp1", text[64];
	LIST_HEAD(list);

	KUNIT_ASSERT_EQ(test, parse_list(given, &list), 0);
	KUNIT_EXPECT_EQ(test, cfs_match_nid(nid_of(test, "10.0.3.9@tcp"), &list), 1);
	KUNIT_EXPECT_EQ(test, cfs_match_nid(nid_of(test, "10.0.2.9@tcp"), &list), 0);
	KUNIT_EXPECT_EQ(test, cfs_match_nid(nid_of(test, "1.1.1.1@o2ib"), &list), 1);
	KUNIT_EXPECT_EQ(test, cfs_match_nid(nid_of(test, "fd00:1::2@tcp1"), &list), 1);
	KUNIT_EXPECT_EQ(test, cfs_print_nidlist(text, sizeof(text), &list), strlen(given));
	KUNIT_EXPECT_STREQ(test, text, given);
	KUNIT_EXPECT_EQ(test, cfs_print_nidlist(text, 5, &list), 4);
	cfs_free_nidlist(&list);

	/* A nodemap takes a refusal to mean a range of two NIDs. */
	KUNIT_EXPECT_EQ(test, parse_list("10.0.0.1@tcp:10.0.0.9@tcp", &list), -EINVAL);
	KUNIT_EXPECT_EQ(test, parse_list("10.0.0.1@tcp tcp", &list), -EINVAL);
	KUNIT_EXPECT_EQ(test, parse_list(" ", &list), -EINVAL);
	KUNIT_EXPECT_TRUE(test, list_empty(&list));
}

static void one_netmask_has_a_base_and_a_length(struct kunit *test)
{
	char text[LNET_NID_TEXT_SIZE];
	LIST_HEAD(list);

	KUNIT_ASSERT_EQ(test, parse_list("10.1.2.3/16@o2ib4 10.9.9.9@tcp", &list), 0);
	KUNIT_EXPECT_EQ(test, cfs_nidmask_get_length(&list), 16);
	KUNIT_EXPECT_EQ(test, cfs_nidmask_get_base_nidstr(text, sizeof(text), &list), 0);
	KUNIT_EXPECT_STREQ(test, text, "10.1.0.0@o2ib4");
	cfs_free_nidlist(&list);

	KUNIT_ASSERT_EQ(test, parse_list("10.0.0.0/8@tcp fd00::1@tcp", &list), 0);
	KUNIT_EXPECT_EQ(test, cfs_nidmask_get_length(&list), 0);
	KUNIT_EXPECT_EQ(test, cfs_nidmask_get_base_nidstr(text, sizeof(text), &list), -EINVAL);
	cfs_free_nidlist(&list);
}

static void number_lists_give_their_values(struct kunit *test)
{
	struct cfs_expr_list *list;
	u32 *values;

	KUNIT_EXPECT_EQ(test, cfs_expr_list_parse("[8]", 3, 0, 7, &list), -EINVAL);
	KUNIT_ASSERT_EQ(test, cfs_expr_list_parse("[0,2-6/4] more", 9, 0, 7, &list), 0);
	KUNIT_EXPECT_EQ(test, cfs_expr_list_values(list, 2, &values), -EINVAL);
	KUNIT_ASSERT_EQ(test, cfs_expr_list_values(list, 8, &values), 3);
	KUNIT_EXPECT_MEMEQ(test, values, ((u32[]){ 0, 2, 6 }), 3 * sizeof(u32));
	kfree(values);
	cfs_expr_list_free(list);
}

/* Of "123456789", for which each checksum's definition gives the result. */
static u32 check_value(struct kunit *test, enum cfs_hash hash)
{
	struct ahash_request *request = cfs_crypto_hash_init(hash, NULL, 0);
	char *data = kunit_kmalloc(test, PAGE_SIZE, GFP_KERNEL);
	unsigned int length = sizeof(u32);
	u32 sum = 0;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, request);
	KUNIT_ASSERT_NOT_NULL(test, data);
	memcpy(data, "56789-1234", 10);
	cfs_crypto_hash_update_page(request, virt_to_page(data), PAGE_SIZE + 6, 4);
	cfs_crypto_hash_update_page(request, virt_to_page(data), 0, 5);
	KUNIT_EXPECT_EQ(test, cfs_crypto_hash_final(request, (u8 *)&sum, &length), 0);
	KUNIT_EXPECT_GT(test, cfs_crypto_hash_speed(hash), 0);
	return sum;
}

static void checksums_have_their_check_values(struct kunit *test)
{
	struct ahash_request *request = cfs_crypto_hash_init(CFS_HASH_CRC32, NULL, 0);
	unsigned int length = 3;
	u8 digest[3];

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, request);
	KUNIT_EXPECT_EQ(test, cfs_crypto_hash_final(request, digest, &length), -EOVERFLOW);
	KUNIT_EXPECT_EQ(test, check_value(test, CFS_HASH_ADLER32), 0x091e01de);
	/* Lustre's CRC-32 leaves out the last inversion. */
	KUNIT_EXPECT_EQ(test, check_value(test, CFS_HASH_CRC32), ~0xcbf43926);
	KUNIT_EXPECT_EQ(test, check_value(test, CFS_HASH_CRC32C), 0xe3069283);
	KUNIT_EXPECT_TRUE(test, IS_ERR(cfs_crypto_hash_init(CFS_HASHES, NULL, 0)));
}

static void a_server_may_build_its_own_partitions(struct kunit *test)
{
	struct cfs_cpt_table *table = cfs_cpt_table_alloc(2);
	u64 **blocks;

	KUNIT_EXPECT_PTR_EQ(test, the_lnet.partitions, cfs_cpt_tab);
	KUNIT_ASSERT_NOT_NULL(test, table);
	KUNIT_EXPECT_EQ(test, cfs_cpt_current(table, false), -1);
	KUNIT_EXPECT_GE(test, cfs_cpt_current(table, true), 0);
	KUNIT_EXPECT_EQ(test, cfs_cpt_set_node(table, 2, 0), 0);
	KUNIT_EXPECT_EQ(test, cfs_cpt_set_node(table, 1, 0), 1);
	KUNIT_EXPECT_EQ(test, cfs_cpt_weight(table, 0), 0);
	KUNIT_EXPECT_EQ(test, cfs_cpt_weight(table, -1), cpumask_weight(cpumask_of_node(0)));
	KUNIT_EXPECT_TRUE(test, cpumask_equal(*cfs_cpt_cpumask(table, 1), cpumask_of_node(0)));
	KUNIT_EXPECT_EQ(test, cfs_cpt_spread_node(table, 1), 0);
	KUNIT_EXPECT_EQ(test, cfs_cpt_bind(table, 0), -ENODEV);

	blocks = cfs_percpt_alloc(table, sizeof(u64));
	KUNIT_ASSERT_NOT_NULL(test, blocks);
	KUNIT_EXPECT_EQ(test, cfs_percpt_number(blocks), 2);
	KUNIT_EXPECT_PTR_NE(test, blocks[0], blocks[1]);
	KUNIT_EXPECT_EQ(test, *blocks[1], 0);
	cfs_percpt_free(blocks);
	cfs_cpt_table_free(table);
}

static void a_nested_key_holds_the_next_table(struct kunit *test)
{
	static const struct ln_key_list outer = { 2, { [1] = { "a" }, { "b", 0, NLA_NESTED } } };
	static const struct ln_key_list inner = { 1, { [1] = { "c", 0, NLA_U32 } } };
	static const struct genl_family family;
	const struct ln_key_list *tables[] = { &outer, &inner, NULL };
	struct sk_buff *skb = genlmsg_new(512, GFP_KERNEL);
	const int path[] = { 2, 1, 1, 5 }; /* key b, its table, key c, its name */
	struct nlattr *at;

	KUNIT_ASSERT_NOT_NULL(test, skb);
	KUNIT_ASSERT_EQ(test, lnet_genl_send_scalar_list(skb, 0, 0, &family, 0, 1, tables), 0);
	at = nlmsg_find_attr(nlmsg_hdr(skb), GENL_HDRLEN, 1);
	for (int i = 0; at && i < ARRAY_SIZE(path); i++)
		at = nla_find_nested(at, path[i]);
	KUNIT_EXPECT_TRUE(test, at && !nla_strcmp(at, "c"));
	nlmsg_free(skb);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(ids_are_spelt_as_lustre_spells_them),
	KUNIT_CASE(nid_lists_match_and_print),
	KUNIT_CASE(one_netmask_has_a_base_and_a_length),
	KUNIT_CASE(number_lists_give_their_values),
	KUNIT_CASE(checksums_have_their_check_values),
	KUNIT_CASE(a_server_may_build_its_own_partitions),
	KUNIT_CASE(a_nested_key_holds_the_next_table),
	{},
};

static struct kunit_suite suite = { .name = "lnet_compat", .test_cases = cases };
kunit_test_suite(suite);
