/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A number of credits, and the messages that wait for one; docs/protocol.md has the rules.
 * Waiting allocates nothing. Times are milliseconds.
 */
#ifndef LNET_LOGIC_GATE_H
#define LNET_LOGIC_GATE_H

#include <lnet/types.h>

/* A later class goes first. */
enum lnet_class {
	LNET_ORDINARY,
	LNET_SMALL,
	LNET_EXPEDITED,
	LNET_CLASSES
};

/* Enough for a lock's messages, a request for metadata, or one page of data with its request. */
#define LNET_SMALL_PAYLOAD 8192
/* Credits beyond the limit, for each class but the ordinary one. */
#define LNET_GATE_RESERVE 2
#define LNET_LEASE_MS 100
/* A class is passed over so often, and then gets a turn. */
#define LNET_MOST_PASSES 8

struct lnet_waiter_link {
	struct lnet_waiter *next, *previous;
};

/* A message at a gate. The waiters of one class and key are a flow, and its first stands for it. */
struct lnet_waiter {
	/* Its owner sets these three before it enters. */
	uint8_t credit; /* the class that it asks for, and afterwards that it was granted */
	uint8_t plain; /* its class if its sender expedites too much */
	bool is_ack; /* that never counts as too much */

	bool leased;
	bool first, demoted;
	uint8_t streak; /* grants since its flow was last empty */
	uint64_t key, since;
	struct lnet_waiter_link all, flow, turn;
	struct lnet_waiter *branch[2];
};

/* Zeroed but for @limit, @min_credits and @leases, it is ready. */
struct lnet_gate {
	int32_t limit, held, queued;
	int32_t min_credits; /* the low-water mark */
	int32_t held_by[LNET_CLASSES];
	int32_t plain_flows; /* those that are not expedited */
	uint8_t passed[LNET_CLASSES]; /* grants in a row that the class could have had */
	bool leases; /* while others wait, a credit is taken back after LNET_LEASE_MS */
	struct lnet_waiter *waiting, *holders; /* by @all; the oldest holder is the first */
	struct lnet_waiter *turns[LNET_CLASSES];
	struct lnet_waiter *flows; /* a tree, by the bits of their keys */
};

LNET_C_BEGIN

bool lnet_gate_is_open(const struct lnet_gate *gate, uint8_t credit);
/* False if @waiter has to wait. Those with different @keys take turns. */
bool lnet_gate_enter(struct lnet_gate *gate, struct lnet_waiter *waiter, const struct lnet_nid *key,
		     uint64_t now);
/* Takes a waiter out, with no credit. */
void lnet_gate_withdraw(struct lnet_gate *gate, struct lnet_waiter *waiter);
/* A waiter that now has its credit, or NULL. Call it until then, after what follows or a new limit. */
struct lnet_waiter *lnet_gate_next(struct lnet_gate *gate, uint64_t now);

/* Each waiter in turn, without changing who goes first; or NULL. */
struct lnet_waiter *lnet_gate_visit(struct lnet_gate *gate);

/* Returns a credit to a gate that has no leases. */
void lnet_gate_leave(struct lnet_gate *gate, uint8_t credit);
/* The same for one that has, unless it has taken it back. */
void lnet_gate_end_lease(struct lnet_gate *gate, struct lnet_waiter *holder);

LNET_C_END

/* Below zero, the length of the queue. Needs no lock. */
static inline int32_t lnet_gate_credits(const volatile struct lnet_gate *gate)
{
	return gate->limit - gate->held - gate->queued;
}

/*
 * Whether a message that comes to a neighbour's gate now needs no credit of its NI. Other peers then
 * neither hold it up nor share a lock with it.
 */
static inline bool lnet_gate_finds_it_lone(const volatile struct lnet_gate *gate, uint8_t credit)
{
	return !gate->held && credit != LNET_ORDINARY;
}

/* An even part of an NI's credits, as in stock: enough for eight neighbours, if the whole is. */
static inline int32_t lnet_credits_per_partition(int32_t credits, int32_t peer_credits,
						 int32_t partitions)
{
	const int32_t least = peer_credits > credits / 8 ? credits : 8 * peer_credits;

	return credits / partitions > least ? credits / partitions : least;
}

static inline void lnet_gate_open(struct lnet_gate *gate, int32_t limit)
{
	gate->limit = limit;
	gate->min_credits = lnet_gate_credits(gate);
}

#endif
