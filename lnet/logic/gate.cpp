// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/gate.h>
#include <lnet/logic/hash.hpp>

#include "lnet/logic/ring.hpp"

namespace {

using Waiter = lnet_waiter;
using All = lnet::Ring<Waiter, &Waiter::all>;
using Flow = lnet::Ring<Waiter, &Waiter::flow>;
using Turns = lnet::Ring<Waiter, &Waiter::turn>;

// After this many with no break, a sender's expedited messages no longer pass other senders'.
constexpr uint8_t longest_streak = 4;
constexpr uint64_t class_bits = 3;
constexpr int no_class = -1;

int32_t reserve_of(int credit)
{
    return credit == LNET_ORDINARY ? 0 : LNET_GATE_RESERVE;
}

bool has_room(const lnet_gate &gate, int credit)
{
    int32_t common = gate.held;

    if (gate.held < gate.limit)
        return true;
    for (int each = 0; each < LNET_CLASSES; each++)
        common -= gate.held_by[each] < reserve_of(each) ? gate.held_by[each] : reserve_of(each);
    return gate.held_by[credit] < gate.limit &&
           (gate.held_by[credit] < reserve_of(credit) || common < gate.limit);
}

void grant(lnet_gate &gate, Waiter &waiter, uint64_t now)
{
    gate.held++;
    gate.held_by[waiter.credit]++;
    waiter.leased = gate.leases;
    if (gate.leases) {
        waiter.since = now;
        All(gate.holders).push_back(&waiter);
    }
}

// Where the flow with this key is in the tree, or would go.
Waiter *&place_of(lnet_gate &gate, uint64_t key)
{
    Waiter **place = &gate.flows;

    for (uint64_t bits = key; *place && (*place)->key != key; bits <<= 1)
        place = &(*place)->branch[bits >> 63];
    return *place;
}

Waiter *take_leaf_below(Waiter &node)
{
    Waiter **place = nullptr;

    for (Waiter *at = &node; at->branch[0] || at->branch[1]; at = *place)
        place = &at->branch[!at->branch[0]];
    if (!place)
        return nullptr;

    Waiter *leaf = *place;

    *place = nullptr;
    return leaf;
}

Turns turns_of(lnet_gate &gate, const Waiter &first)
{
    return Turns(gate.turns[first.demoted ? first.plain : first.credit]);
}

[[gnu::noinline]] void enqueue(lnet_gate &gate, Waiter &waiter, const lnet_nid &key)
{
    waiter.key = (lnet::mix(0, key) & ~class_bits) | waiter.credit;

    Waiter *&first = place_of(gate, waiter.key);

    waiter.first = !first;
    waiter.demoted = false;
    waiter.streak = 0;
    waiter.branch[0] = waiter.branch[1] = nullptr;
    Flow(first).push_back(&waiter);
    if (waiter.first) {
        turns_of(gate, waiter).push_back(&waiter);
        gate.plain_flows += waiter.credit != LNET_EXPEDITED;
    }
    All(gate.waiting).push_back(&waiter);
    gate.queued++;
}

// Returns the waiter that now stands for the flow in its place, if there is one.
Waiter *dequeue(lnet_gate &gate, Waiter &waiter)
{
    Waiter *rest = &waiter;

    All(gate.waiting).remove(&waiter);
    gate.queued--;
    Flow(rest).remove(&waiter);
    if (!waiter.first)
        return nullptr;

    Waiter *heir = rest ?: take_leaf_below(waiter);

    place_of(gate, waiter.key) = heir;
    if (heir) {
        heir->branch[0] = waiter.branch[0];
        heir->branch[1] = waiter.branch[1];
    }
    if (!rest) {
        turns_of(gate, waiter).remove(&waiter);
        gate.plain_flows -= waiter.credit != LNET_EXPEDITED;
        return nullptr;
    }
    rest->first = true;
    rest->streak = waiter.streak;
    rest->demoted = waiter.demoted;
    if (rest->demoted && rest->plain != waiter.plain) {
        turns_of(gate, waiter).remove(&waiter);
        turns_of(gate, *rest).push_back(rest);
    } else {
        turns_of(gate, waiter).replace(&waiter, rest);
    }
    return rest;
}

// Expediting senders already take turns with each other.
bool passes_others(lnet_gate &gate, uint64_t key)
{
    int32_t own = 0;

    for (uint64_t credit = 0; credit < LNET_EXPEDITED; credit++)
        own += !!place_of(gate, (key & ~class_bits) | credit);
    return gate.plain_flows > own;
}

int next_class(lnet_gate &gate)
{
    bool may[LNET_CLASSES];
    int winner = no_class;

    for (int each = LNET_CLASSES; each--;) {
        may[each] = gate.turns[each] && has_room(gate, each);
        if (may[each] && gate.held_by[each] < reserve_of(each))
            return each;
        if (may[each] && (winner == no_class || gate.passed[each] >= LNET_MOST_PASSES))
            winner = each;
    }
    for (int each = 0; each < winner; each++)
        gate.passed[each] += may[each];
    if (winner != no_class)
        gate.passed[winner] = 0;
    return winner;
}

void send_to_the_back(lnet_gate &gate, Waiter &first, const Waiter &granted)
{
    turns_of(gate, first).remove(&first);
    if (first.credit == LNET_EXPEDITED && !granted.is_ack) {
        first.streak += first.streak < longest_streak;
        first.demoted = first.streak == longest_streak && passes_others(gate, first.key);
    }
    turns_of(gate, first).push_back(&first);
}

} // namespace

bool lnet_gate_is_open(const lnet_gate *gate, uint8_t credit)
{
    return !gate->turns[credit] && has_room(*gate, credit);
}

bool lnet_gate_enter(lnet_gate *gate, lnet_waiter *waiter, const lnet_nid *key, uint64_t now)
{
    const bool open = lnet_gate_is_open(gate, waiter->credit);

    waiter->leased = false;
    if (open)
        grant(*gate, *waiter, now);
    else
        enqueue(*gate, *waiter, *key);
    if (const int32_t left = gate->limit - gate->held - gate->queued; left < gate->min_credits)
        gate->min_credits = left;
    return open;
}

void lnet_gate_withdraw(lnet_gate *gate, lnet_waiter *waiter)
{
    dequeue(*gate, *waiter);
}

lnet_waiter *lnet_gate_next(lnet_gate *gate, uint64_t now)
{
    int credit = no_class;

    while (gate->queued && (credit = next_class(*gate)) == no_class && gate->holders &&
           now >= gate->holders->since + LNET_LEASE_MS)
        lnet_gate_end_lease(gate, gate->holders);
    if (credit == no_class)
        return nullptr;

    Waiter &waiter = *gate->turns[credit];

    if (Waiter *next = dequeue(*gate, waiter))
        send_to_the_back(*gate, *next, waiter);
    waiter.credit = credit;
    grant(*gate, waiter, now);
    return &waiter;
}

lnet_waiter *lnet_gate_visit(lnet_gate *gate)
{
    Waiter *const waiter = gate->waiting;

    if (waiter)
        gate->waiting = waiter->all.next;
    return waiter;
}

void lnet_gate_leave(lnet_gate *gate, uint8_t credit)
{
    gate->held--;
    gate->held_by[credit]--;
}

void lnet_gate_end_lease(lnet_gate *gate, lnet_waiter *holder)
{
    if (!holder->leased)
        return;
    holder->leased = false;
    All(gate->holders).remove(holder);
    lnet_gate_leave(gate, holder->credit);
}
