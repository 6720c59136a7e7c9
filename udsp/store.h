/* SPDX-License-Identifier: GPL-2.0 */
/* The rules of one kind. A change publishes a new list, so a reader sees all of it or none. */
#ifndef UDSP_STORE_H
#define UDSP_STORE_H

#include <linux/mutex.h>
#include <linux/netlink.h>
#include <linux/percpu.h>
#include <linux/rcupdate.h>
#include <lnet/logic/header.h>
#include <uapi/lnet/rules.h>
#include <udsp/rule.h>

enum udsp_counter {
	UDSP_MATCHED,
	UDSP_APPLIED,
	/* One for each enum lnet_msg_type, from here on. */
	UDSP_APPLIED_TO,
	UDSP_COUNTERS = UDSP_APPLIED_TO + LNET_MSG_TYPES
};

struct udsp_counters {
	u64 value[UDSP_COUNTERS];
};

/* A stored rule. It is freed a grace period after it leaves the list. */
struct udsp_entry {
	struct udsp_rule rule; /* owns its patterns */
	char name[LNET_RULE_NAME_SIZE]; /* may be empty */
	u64 id; /* not 0, and never reused in its store */
	struct rcu_head rcu;
	struct udsp_counters __percpu *counters;
	u64 state[]; /* its kind's; starts as zeroes */
};

/* Immutable. */
struct udsp_list {
	struct rcu_head rcu;
	u64 generation; /* no other list of the store has had it */
	struct udsp_rules rules;
	const struct udsp_rule *rule[];
};

struct udsp_store;

/* The hooks are optional, and run under the store's mutex. */
struct udsp_kind {
	/* Fills in defaults. Returns what is wrong, or NULL. */
	const char *(*complete)(struct udsp_rule *rule);
	/* A rule that is like a stored one but for its arguments replaces it; a repeat is refused. */
	bool updates_in_place;
	bool newest_first;
	size_t state_size;
	/* Before it is published, and when its counters are reset. */
	void (*start)(struct udsp_store *store, struct udsp_entry *entry);
	/* It has been deleted; readers may still see it. */
	void (*retire)(struct udsp_store *store, struct udsp_entry *entry);
	/* The store has gained its first rule, or lost its last. */
	void (*set_active)(bool active);
};

struct udsp_store {
	const struct udsp_kind *kind;
	struct mutex *mutex; /* its owner's: guards the rest, and is held for every change */
	struct udsp_list __rcu *list;
	u64 generations;
};

static inline struct udsp_entry *udsp_entry_of(const struct udsp_rule *rule)
{
	return container_of((struct udsp_rule *)rule, struct udsp_entry, rule);
}

static inline void udsp_count(const struct udsp_rule *rule, enum udsp_counter counter)
{
	this_cpu_inc(udsp_entry_of(rule)->counters->value[counter]);
}

/* Under RCU or the mutex. */
static inline struct udsp_list *udsp_store_list(const struct udsp_store *store)
{
	return rcu_dereference_check(store->list, lockdep_is_held(store->mutex));
}

int udsp_store_init(struct udsp_store *store, const struct udsp_kind *kind, struct mutex *mutex);
/* Nobody uses the store any more. It may be all zeroes. */
void udsp_store_destroy(struct udsp_store *store);

/* With no patterns, and not yet in a store; or NULL. */
struct udsp_entry *udsp_entry_alloc(const struct udsp_kind *kind);
void udsp_entry_free(struct udsp_entry *entry);
void udsp_entry_read_counters(const struct udsp_entry *entry, struct udsp_counters *total);

/* Before rule @index, or last if there is none such. On success the store owns @entry. */
int udsp_store_add(struct udsp_store *store, struct udsp_entry *entry, u32 index,
		   struct netlink_ext_ack *extack);
/* -ENOENT if there is no such rule. */
int udsp_store_delete(struct udsp_store *store, u32 index);
/* Likewise. A place past the end is the last. */
int udsp_store_move(struct udsp_store *store, u32 from, u32 to);
/* Deletes the rules that have @model's patterns, so all if it has none. Returns how many. */
int udsp_store_delete_like(struct udsp_store *store, const struct udsp_rule *model);
void udsp_store_reset(struct udsp_store *store);

#endif
