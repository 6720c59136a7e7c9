// SPDX-License-Identifier: GPL-2.0
#include "udsp/store.h"

#include <linux/slab.h>
#include <linux/stringify.h>

struct udsp_entry *udsp_entry_alloc(const struct udsp_kind *kind)
{
	struct udsp_entry *entry = kzalloc(sizeof(*entry) + kind->state_size, GFP_KERNEL_ACCOUNT);

	if (!entry)
		return NULL;
	entry->counters = alloc_percpu_gfp(struct udsp_counters, GFP_KERNEL_ACCOUNT);
	if (!entry->counters) {
		kfree(entry);
		return NULL;
	}
	return entry;
}

void udsp_entry_free(struct udsp_entry *entry)
{
	for (int field = 0; field < UDSP_FIELDS; field++)
		kfree(entry->rule.pattern[field]);
	free_percpu(entry->counters);
	kfree(entry);
}

void udsp_entry_read_counters(const struct udsp_entry *entry, struct udsp_counters *total)
{
	int cpu;

	memset(total, 0, sizeof(*total));
	for_each_possible_cpu(cpu) {
		for (int i = 0; i < UDSP_COUNTERS; i++)
			total->value[i] += READ_ONCE(per_cpu_ptr(entry->counters, cpu)->value[i]);
	}
}

static struct udsp_list *list_alloc(struct udsp_store *store, u32 room)
{
	struct udsp_list *list = kvzalloc(struct_size(list, rule, room), GFP_KERNEL_ACCOUNT);

	if (!list)
		return NULL;
	list->generation = ++store->generations;
	list->rules.rule = list->rule;
	return list;
}

static void list_append(struct udsp_list *list, const struct udsp_rule *const *rules, u32 count)
{
	memcpy(list->rule + list->rules.count, rules, count * sizeof(*rules));
	list->rules.count += count;
}

/* The caller frees the old list. */
static void publish(struct udsp_store *store, struct udsp_list *list)
{
	struct udsp_list *old = udsp_store_list(store);

	udsp_rules_classify(&list->rules);
	rcu_assign_pointer(store->list, list);
	if (store->kind->set_active && !old->rules.count != !list->rules.count)
		store->kind->set_active(list->rules.count);
}

static void free_retired(struct rcu_head *rcu)
{
	udsp_entry_free(container_of(rcu, struct udsp_entry, rcu));
}

static void retire(struct udsp_store *store, const struct udsp_rule *rule)
{
	if (store->kind->retire)
		store->kind->retire(store, udsp_entry_of(rule));
	call_rcu(&udsp_entry_of(rule)->rcu, free_retired);
}

/* Replaces the @removed rules at @index, one at most, with @rule unless that is NULL. */
static int splice(struct udsp_store *store, u32 index, bool removed, const struct udsp_rule *rule)
{
	struct udsp_list *old = udsp_store_list(store);
	struct udsp_list *list = list_alloc(store, old->rules.count + 1);

	if (!list)
		return -ENOMEM;
	list_append(list, old->rule, index);
	list_append(list, &rule, !!rule);
	list_append(list, old->rule + index + removed, old->rules.count - index - removed);
	publish(store, list);
	if (removed)
		retire(store, old->rule[index]);
	kvfree_rcu(old, rcu);
	return 0;
}

static bool is_name_taken(const struct udsp_rules *rules, const struct udsp_entry *entry)
{
	for (u32 i = 0; entry->name[0] && i < rules->count; i++)
		if (!strcmp(udsp_entry_of(rules->rule[i])->name, entry->name))
			return !udsp_rule_alike(rules->rule[i], &entry->rule);
	return false;
}

int udsp_store_add(struct udsp_store *store, struct udsp_entry *entry, u32 index,
		   struct netlink_ext_ack *extack)
{
	const struct udsp_rules *rules = &udsp_store_list(store)->rules;
	const struct udsp_kind *kind = store->kind;
	struct udsp_rule *rule = &entry->rule;
	const char *fault = kind->complete(rule);

	lockdep_assert_held(store->mutex);
	if (fault) {
		if (extack)
			extack->_msg = fault;
		return -EINVAL;
	}
	if (is_name_taken(rules, entry)) {
		NL_SET_ERR_MSG(extack, "another rule has that name");
		return -EEXIST;
	}
	entry->id = ++store->generations;
	if (kind->start)
		kind->start(store, entry);
	for (u32 i = 0; kind->updates_in_place && i < rules->count; i++) {
		const struct udsp_entry *old = udsp_entry_of(rules->rule[i]);

		if (!udsp_rule_alike(&old->rule, rule))
			continue;
		if (!entry->name[0])
			strscpy(entry->name, old->name, sizeof(entry->name));
		if (memcmp(old->rule.argument, rule->argument, sizeof(rule->argument)) ||
		    strcmp(old->name, entry->name))
			return splice(store, i, true, rule);
		NL_SET_ERR_MSG(extack, "that rule exists already");
		return -EALREADY;
	}
	if (rules->count == UDSP_RULES_MAX) {
		NL_SET_ERR_MSG(extack,
			       "the list is full: it holds " __stringify(UDSP_RULES_MAX) " rules");
		return -ENOSPC;
	}
	return splice(store, kind->newest_first ? 0 : min(index, rules->count), false, rule);
}

int udsp_store_delete(struct udsp_store *store, u32 index)
{
	lockdep_assert_held(store->mutex);
	if (index >= udsp_store_list(store)->rules.count)
		return -ENOENT;
	return splice(store, index, true, NULL);
}

int udsp_store_move(struct udsp_store *store, u32 from, u32 to)
{
	struct udsp_list *old = udsp_store_list(store), *list;

	lockdep_assert_held(store->mutex);
	if (from >= old->rules.count)
		return -ENOENT;
	list = list_alloc(store, old->rules.count);
	if (!list)
		return -ENOMEM;
	list_append(list, old->rule, old->rules.count);
	for (to = min(to, old->rules.count - 1); from < to; from++)
		swap(list->rule[from], list->rule[from + 1]);
	for (; from > to; from--)
		swap(list->rule[from], list->rule[from - 1]);
	publish(store, list);
	kvfree_rcu(old, rcu);
	return 0;
}

int udsp_store_delete_like(struct udsp_store *store, const struct udsp_rule *model)
{
	struct udsp_list *old = udsp_store_list(store);
	struct udsp_list *list = list_alloc(store, old->rules.count);
	u32 kept = 0;
	int deleted;

	lockdep_assert_held(store->mutex);
	if (!list)
		return -ENOMEM;
	for (u32 i = 0; i < old->rules.count; i++) {
		if (!udsp_rule_has_patterns_of(old->rule[i], model))
			list_append(list, &old->rule[i], 1);
	}
	publish(store, list);
	for (u32 i = 0; i < old->rules.count; i++) {
		if (kept < list->rules.count && list->rule[kept] == old->rule[i])
			kept++;
		else
			retire(store, old->rule[i]);
	}
	deleted = old->rules.count - kept;
	kvfree_rcu(old, rcu);
	return deleted;
}

void udsp_store_reset(struct udsp_store *store)
{
	const struct udsp_rules *rules = &udsp_store_list(store)->rules;
	int cpu;

	lockdep_assert_held(store->mutex);
	for (u32 i = 0; i < rules->count; i++) {
		struct udsp_entry *entry = udsp_entry_of(rules->rule[i]);

		for_each_possible_cpu(cpu)
			memset(per_cpu_ptr(entry->counters, cpu), 0, sizeof(struct udsp_counters));
		if (store->kind->start)
			store->kind->start(store, entry);
	}
}

int udsp_store_init(struct udsp_store *store, const struct udsp_kind *kind, struct mutex *mutex)
{
	*store = (struct udsp_store){ .kind = kind, .mutex = mutex };
	RCU_INIT_POINTER(store->list, list_alloc(store, 0));
	return rcu_access_pointer(store->list) ? 0 : -ENOMEM;
}

void udsp_store_destroy(struct udsp_store *store)
{
	struct udsp_list *list = rcu_dereference_protected(store->list, true);

	if (!list)
		return;
	if (list->rules.count && store->kind->set_active)
		store->kind->set_active(false);
	for (u32 i = 0; i < list->rules.count; i++)
		udsp_entry_free(udsp_entry_of(list->rule[i]));
	kvfree(list);
}
