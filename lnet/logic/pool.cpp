// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/pool.h>

#include "lnet/logic/ring.hpp"

namespace {

using Ticket = lnet_ticket;
using Tickets = lnet::Ring<Ticket, &Ticket::link>;
using Shares = lnet::Ring<lnet_share, &lnet_share::link>;

// An ordinary waiter has been passed over so often that it counts as urgent, and goes first.
bool is_due(const lnet_share &share)
{
    return share.passed >= LNET_MOST_PASSES;
}

// A destination gets a buffer only while it holds fewer than are free, so slow ones always leave
// room for the rest; what is urgent may have half of that room. Messages in transit leave a quarter
// to those on their last hop, or two full routers could wait for each other.
bool has_room(const lnet_pool &pool, const Ticket &ticket)
{
    const lnet_share &share = *ticket.share;
    const uint64_t spared = ticket.urgent || is_due(share) ? share.held / 2 : share.held;

    return pool.held + spared < pool.limit &&
           (!ticket.transit || pool.in_transit + spared + pool.limit / 4 < pool.limit);
}

Ticket *first_waiting(const lnet_share &share)
{
    return share.waiting[true] && !is_due(share) ? share.waiting[true] : share.waiting[false];
}

void admit(lnet_pool &pool, Ticket &ticket, uint64_t now)
{
    lnet_share &share = *ticket.share;

    share.passed += ticket.urgent && share.waiting[false];
    pool.held++;
    pool.in_transit += ticket.transit;
    pool.moved_at = now;
    if (!share.held++)
        share.moved_at = now;
    ticket.since = now;
    ticket.admission = LNET_BUFFER_GRANTED;
    Tickets(share.holders).push_back(&ticket);
}

void end_wait(lnet_pool &pool, Ticket &ticket)
{
    Tickets(ticket.share->waiting[ticket.urgent]).remove(&ticket);
    pool.queued--;
    if (!ticket.urgent)
        ticket.share->passed = 0;
    if (!first_waiting(*ticket.share))
        Shares(pool.blocked).remove(ticket.share);
}

bool origin_has_another(const Ticket &ticket)
{
    const Ticket *holder = ticket.share->holders;

    for (uint32_t left = ticket.share->held; left--; holder = Tickets::after(holder))
        if (lnet_nid_equal(holder->origin, ticket.origin))
            return true;
    return false;
}

// An origin learns that there is room when another of its messages is confirmed. One that has none
// here could only keep trying, so it waits.
lnet_admission prospect_of(const lnet_pool &pool, Ticket &ticket, uint64_t now)
{
    const lnet_share &share = *ticket.share;

    if (pool.closed)
        return LNET_BUFFER_DENIED;
    if (ticket.postponable && lnet_share_delay(&share, now) >= LNET_LEASE_MS) {
        if (origin_has_another(ticket))
            return LNET_BUFFER_POSTPONED;
        ticket.postponable = false;
    }
    return now > (share.held ? share.moved_at : pool.moved_at) + LNET_STUCK_MS
               ? LNET_BUFFER_DENIED
               : LNET_BUFFER_AWAITED;
}

void turn_away(lnet_pool &pool, Ticket *head, Ticket *&chain, uint64_t now)
{
    const Ticket *last = head ? head->link.previous : nullptr;

    for (Ticket *ticket = head, *next; ticket; ticket = next) {
        next = ticket == last ? nullptr : Tickets::after(ticket);
        ticket->admission = prospect_of(pool, *ticket, now);
        if (ticket->admission != LNET_BUFFER_AWAITED) {
            end_wait(pool, *ticket);
            ticket->link.next = chain;
            chain = ticket;
        }
    }
}

} // namespace

void lnet_pool_enter(lnet_pool *pool, lnet_ticket *ticket, uint64_t now)
{
    lnet_share &share = *ticket->share;
    const bool behind =
        share.waiting[true] || (ticket->urgent ? is_due(share) : !!share.waiting[false]);

    if (!pool->closed && !behind && has_room(*pool, *ticket))
        return admit(*pool, *ticket, now);
    ticket->admission = prospect_of(*pool, *ticket, now);
    if (ticket->admission != LNET_BUFFER_AWAITED)
        return;
    if (!first_waiting(share))
        Shares(pool->blocked).push_back(&share);
    ticket->since = now;
    Tickets(share.waiting[ticket->urgent]).push_back(ticket);
    pool->queued++;
}

void lnet_pool_leave(lnet_pool *pool, lnet_ticket *ticket, uint64_t now)
{
    if (ticket->admission == LNET_BUFFER_AWAITED) {
        end_wait(*pool, *ticket);
    } else if (ticket->admission == LNET_BUFFER_GRANTED) {
        Tickets(ticket->share->holders).remove(ticket);
        ticket->share->held--;
        pool->held--;
        pool->in_transit -= ticket->transit;
        pool->moved_at = ticket->share->moved_at = now;
    }
    ticket->admission = LNET_BUFFER_DENIED;
}

// Those that are passed over keep their places.
lnet_ticket *lnet_pool_next(lnet_pool *pool, uint64_t now)
{
    lnet_share *share = pool->blocked;

    if (!share || pool->held >= pool->limit)
        return nullptr;
    do {
        if (Ticket *ticket = first_waiting(*share); has_room(*pool, *ticket)) {
            Shares(pool->blocked).remove(share);
            Shares(pool->blocked).push_back(share);
            end_wait(*pool, *ticket);
            admit(*pool, *ticket, now);
            return ticket;
        }
        share = Shares::after(share);
    } while (share != pool->blocked);
    return nullptr;
}

lnet_ticket *lnet_pool_turn_away(lnet_pool *pool, uint64_t now)
{
    const lnet_share *last = pool->blocked ? pool->blocked->link.previous : nullptr;
    Ticket *chain = nullptr;

    for (lnet_share *share = pool->blocked, *next; share; share = next) {
        next = share == last ? nullptr : Shares::after(share);
        for (Ticket *head : share->waiting)
            turn_away(*pool, head, chain, now);
    }
    return chain;
}

// A waiter stops its connection, where a few more may each have to wait as long in their turn.
uint64_t lnet_share_backlog(const lnet_share *share, uint64_t now)
{
    constexpr uint64_t turns = 4;
    const uint64_t delay = lnet_share_delay(share, now);
    // What has stood still from the start may have met a cut that is not noticed yet.
    const bool queues = delay >= LNET_LEASE_MS || share->moved_at > now - delay;
    uint64_t first = now;

    for (const Ticket *head : share->waiting)
        if (head && head->since < first)
            first = head->since;
    return (queues ? delay : 0) + turns * (now - first);
}
