// SPDX-License-Identifier: GPL-2.0
/* lctl's drop and delay rules, and its `fail`, as fault rules of the policy framework. */
#include <linux/slab.h>
#include <udsp/fault.h>

#include "lnet/compat/lctl/lctl.h"
#include "lnet/transfer/fault.h"
#include "udsp/store.h"

/* A rule that drops everything has no use for a seed, so this one marks those that `fail` adds. */
#define SEED_OF_FAIL 0xfa11

static struct udsp_store *store_of(struct lnet *lnet, bool delay)
{
	return delay ? lnet_delay_rules(lnet) : lnet_drop_rules(lnet);
}

static bool is_whole_net(const struct lnet_nid *nid)
{
	return !lnet_nid_is_large(nid) && (u32)lnet_nid_to_nid4(nid) == U32_MAX;
}

static int give_pattern(struct udsp_rule *rule, enum udsp_field field, const struct lnet_nid *nid)
{
	struct udsp_pattern *pattern = kmalloc(sizeof(*pattern), GFP_KERNEL_ACCOUNT);
	char text[LNET_NID_TEXT_SIZE] = "*@";
	struct lnet_text_error error;

	if (!pattern)
		return -ENOMEM;
	rule->pattern[field] = pattern;
	if (lnet_nid_is_any(nid))
		text[1] = '\0';
	else if (is_whole_net(nid))
		lnet_net_format(lnet_nid_net(nid), text + 2, sizeof(text) - 2);
	else
		lnet_nid_format(nid, text, sizeof(text));
	return udsp_pattern_parse(pattern, text, strlen(text), &error) ? 0 : -EINVAL;
}

/* The wildcard also stands for a pattern that lctl has no way to show. */
static struct lnet_nid nid_of(const struct udsp_pattern *pattern)
{
	const char *text = pattern ? pattern->text : "*";
	struct lnet_nid nid;
	u32 net;

	if (!libcfs_strnid(&nid, text))
		return nid;
	net = libcfs_str2net(text + str_has_prefix(text, "*@"));
	return lnet_widen((u64)net << 32 | U32_MAX);
}

static void give_if_set(struct udsp_rule *rule, enum udsp_fault_argument argument, u32 value)
{
	if (value)
		udsp_rule_give(rule, argument, value);
}

/* @fail_count is 0 unless the rule is for `fail`. */
static int add(struct lnet *lnet, const struct lnet_lctl_fault *fault, u32 fail_count,
	       struct netlink_ext_ack *extack)
{
	struct udsp_store *store = store_of(lnet, fault->delay);
	struct udsp_entry *entry = udsp_entry_alloc(store->kind);
	struct udsp_rule *rule;
	int error;

	if (!entry)
		return -ENOMEM;
	rule = &entry->rule;
	rule->portals = fault->portals;
	rule->types = fault->types & (BIT(LNET_MSG_TYPES) - 1);
	give_if_set(rule, UDSP_RATE, fault->rate);
	give_if_set(rule, UDSP_INTERVAL_S, fault->interval_s);
	give_if_set(rule, UDSP_LATENCY_MS,
		    min_t(u64, (u64)fault->latency_s * MSEC_PER_SEC, U32_MAX));
	give_if_set(rule, UDSP_FAILURES, fault->failures & UDSP_ALL_FAILURES);
	give_if_set(rule, UDSP_RANDOM, fault->random);
	give_if_set(rule, UDSP_DROP_ALL, fault->drop_all);
	give_if_set(rule, UDSP_SEED, fail_count ? SEED_OF_FAIL : 0);
	give_if_set(rule, UDSP_COUNT, fail_count == U32_MAX ? 0 : fail_count);

	error = give_pattern(rule, UDSP_SRC, &fault->source) ?:
			give_pattern(rule, UDSP_DST, &fault->destination);
	if (!error && !lnet_nid_is_any(&fault->local))
		error = give_pattern(rule, UDSP_LOCAL, &fault->local);
	if (!error)
		error = udsp_store_add(store, entry, U32_MAX, extack);
	if (error)
		udsp_entry_free(entry);
	return error;
}

static bool names(const struct udsp_rule *rule, enum udsp_field field, const struct lnet_nid *nid)
{
	const struct lnet_nid named = nid_of(rule->pattern[field]);

	return lnet_nid_is_any(nid) || lnet_nid_equal(nid, &named);
}

static bool is_for_fail(const struct udsp_rule *rule)
{
	return rule->argument[UDSP_DROP_ALL] && rule->argument[UDSP_SEED] == SEED_OF_FAIL;
}

/* Returns how many, or an errno. */
static int delete (struct lnet *lnet, const struct lnet_lctl_fault *like, bool only_for_fail)
{
	struct udsp_store *store = store_of(lnet, like->delay);
	int deleted = 0;

	for (u32 index = udsp_store_list(store)->rules.count; index--;) {
		const struct udsp_rule *rule = udsp_store_list(store)->rules.rule[index];
		int error;

		if (!names(rule, UDSP_SRC, &like->source) ||
		    !names(rule, UDSP_DST, &like->destination) ||
		    (only_for_fail && !is_for_fail(rule)))
			continue;
		error = udsp_store_delete(store, index);
		if (error)
			return error;
		deleted++;
	}
	return deleted;
}

int lnet_lctl_change_faults(struct lnet *lnet, enum lnet_fault_order order,
			    const struct lnet_lctl_fault *fault, struct netlink_ext_ack *extack)
{
	switch (order) {
	case LNET_FAULT_ADD:
		return add(lnet, fault, 0, extack);
	case LNET_FAULT_DELETE:
		return delete (lnet, fault, false);
	case LNET_FAULT_RESET:
		udsp_store_reset(store_of(lnet, fault->delay));
		return 0;
	default:
		return -EINVAL;
	}
}

bool lnet_lctl_get_fault(struct lnet *lnet, bool delay, u32 index, struct lnet_lctl_fault *fault)
{
	const struct udsp_rules *rules = &udsp_store_list(store_of(lnet, delay))->rules;
	struct udsp_counters counters;
	const struct udsp_rule *rule;

	if (index >= rules->count)
		return false;
	rule = rules->rule[index];
	udsp_entry_read_counters(udsp_entry_of(rule), &counters);
	*fault = (struct lnet_lctl_fault){
		.delay = delay,
		.source = nid_of(rule->pattern[UDSP_SRC]),
		.destination = nid_of(rule->pattern[UDSP_DST]),
		.local = nid_of(rule->pattern[UDSP_LOCAL]),
		.portals = rule->portals,
		.types = rule->types,
		.rate = rule->argument[UDSP_RATE],
		.interval_s = rule->argument[UDSP_INTERVAL_S],
		.latency_s = DIV_ROUND_UP(rule->argument[UDSP_LATENCY_MS], MSEC_PER_SEC),
		.failures = rule->argument[UDSP_FAILURES],
		.random = rule->argument[UDSP_RANDOM],
		.drop_all = rule->argument[UDSP_DROP_ALL],
		.matched = counters.value[UDSP_MATCHED],
		.applied = counters.value[UDSP_APPLIED],
	};
	memcpy(fault->applied_to, &counters.value[UDSP_APPLIED_TO], sizeof(fault->applied_to));
	return true;
}

int lnet_lctl_fail(struct lnet *lnet, const struct lnet_nid *nid, u32 count,
		   struct netlink_ext_ack *extack)
{
	const struct lnet_nid any = lnet_widen(U64_MAX);
	const struct lnet_lctl_fault ways[] = {
		{ .source = *nid, .destination = any, .local = any, .rate = 1, .drop_all = true },
		{ .source = any, .destination = *nid, .local = any, .rate = 1, .drop_all = true },
	};
	int result = 0;

	for (unsigned int i = 0; result >= 0 && i < (lnet_nid_is_any(nid) ? 1 : 2); i++)
		result = count ? add(lnet, &ways[i], count, extack) : delete (lnet, &ways[i], true);
	return min(result, 0);
}
