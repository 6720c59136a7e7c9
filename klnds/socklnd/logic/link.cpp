// SPDX-License-Identifier: GPL-2.0
#include "link.h"

#include <lnet/logic/series.h>

namespace {

constexpr socklnd_type bulk_types[] = {SOCKLND_BULK_IN, SOCKLND_BULK_OUT};
// Of one type, so as not to fill the peer's accept queue.
constexpr int parallel_dials = 4;
constexpr uint8_t bulk_refusals = 8;
// A live peer answers within this.
constexpr uint64_t patience_ms = 1000;
// A hello that crossed ours arrives within this.
constexpr uint64_t crossing_ms = 5000;
// A new socket asks again at once, where TCP would wait ever longer.
constexpr uint64_t fresh_syn_ms = 4000;

template <typename T>
T lesser(T a, T b)
{
    return a < b ? a : b;
}

// Counts one more setback, and returns a pause that doubles with each.
uint64_t pause_ms(uint8_t &backoffs)
{
    const uint64_t pause = lnet_backoff(10, backoffs, patience_ms);

    backoffs = lesser<uint8_t>(backoffs + 1, bulk_refusals);
    return pause;
}

bool is_connected(const socklnd_link &link)
{
    for (const uint16_t count : link.open)
        if (count)
            return true;
    return false;
}

bool is_recent(uint64_t then_ms, uint64_t span_ms, uint64_t now_ms)
{
    return then_ms != 0 && now_ms - then_ms < span_ms;
}

uint16_t bulk_to_dial(const socklnd_link &link, const socklnd_demand &demand, socklnd_type type,
                      int wanted)
{
    const int room = lesser(wanted - link.open[type], parallel_dials) - demand.dialling[type];

    if (demand.to_itself && type == SOCKLND_BULK_IN)
        return 0;
    return room > 0 && !link.settled[type] ? room : 0;
}

} // namespace

void socklnd_link_plan(socklnd_link *link, const socklnd_demand *demand, uint64_t now_ms,
                       uint16_t dials[SOCKLND_TYPES])
{
    const bool up = link->open[SOCKLND_CONTROL] != 0;
    const bool dialling = demand->dialling[SOCKLND_CONTROL] != 0;

    for (int type = 0; type < SOCKLND_TYPES; type++)
        dials[type] = 0;
    if (up || (!demand->waiting && !dialling))
        link->attempt_ms = 0;
    else if (link->attempt_ms == 0)
        link->attempt_ms = now_ms;
    if (now_ms < link->redial_ms)
        return;

    if (up) {
        if (link->leading)
            for (const socklnd_type type : bulk_types)
                dials[type] = bulk_to_dial(*link, *demand, type, demand->conns_per_peer);
        dials[SOCKLND_RESERVED] = link->wants_reserved && !link->settled[SOCKLND_RESERVED] &&
                                  !link->open[SOCKLND_RESERVED] &&
                                  !demand->dialling[SOCKLND_RESERVED];
    } else if (!dialling) {
        dials[SOCKLND_CONTROL] = demand->waiting;
    } else if (demand->unanswered) {
        // TCP repeats a lost SYN only after a second; this tells sooner whether the path lives.
        // Not BULK_OUT, on which the peer cannot send: over IPv6, stock 2.17 halts if its only
        // connection closes while messages wait for another.
        dials[SOCKLND_BULK_IN] = bulk_to_dial(*link, *demand, SOCKLND_BULK_IN, 1);
    }
}

socklnd_admission socklnd_link_admit(const socklnd_link *link, const socklnd_arrival *arrival,
                                     uint64_t now_ms)
{
    const socklnd_type type = arrival->type;

    if (socklnd_link_is_stale(link, arrival->incarnation, arrival->version))
        return SOCKLND_ADMIT_AFRESH;
    if (type == SOCKLND_CONTROL && link->open[type])
        return arrival->quiet_ms >= patience_ms ? SOCKLND_ADMIT_AFRESH : SOCKLND_REFUSE_AND_ASK;
    if (link->open[type] >= (type == SOCKLND_RESERVED ? 1 : SOCKLND_CONNS_PER_TYPE_MAX))
        return SOCKLND_REFUSE;
    // Stock closes a connection that it dialled and then finds doubled, and with it the path.
    if (arrival->outranked && (is_recent(arrival->rival_ms, patience_ms, now_ms) ||
                               is_recent(link->dialled_ms[type], crossing_ms, now_ms)))
        return SOCKLND_REFUSE;
    return SOCKLND_ADMIT;
}

bool socklnd_link_is_stale(const socklnd_link *link, uint64_t incarnation, uint32_t version)
{
    return is_connected(*link) &&
           (link->peer_incarnation != incarnation || link->version != version);
}

bool socklnd_link_expects_bulk(const socklnd_link *link, uint64_t now_ms)
{
    return link->leading && !link->open[SOCKLND_BULK_OUT] && !link->settled[SOCKLND_BULK_OUT] &&
           is_recent(link->up_ms, 2 * patience_ms, now_ms);
}

void socklnd_link_opened(socklnd_link *link, socklnd_type type, const socklnd_hello *hello,
                         bool dialled, uint64_t now_ms)
{
    link->peer_incarnation = hello->incarnation;
    link->version = hello->version;
    link->open[type]++;
    link->restarts[type] = 0;
    if (dialled)
        link->dialled_ms[type] = now_ms;
    if (type != SOCKLND_CONTROL)
        return;

    link->leading |= dialled;
    link->up_ms = now_ms;
    link->attempt_ms = 0;
    link->redial_ms = 0;
    for (const socklnd_type bulk : bulk_types) {
        link->settled[bulk] = false;
        link->refusals[bulk] = 0;
    }
}

void socklnd_link_refused(socklnd_link *link, socklnd_type type, uint64_t now_ms)
{
    if (link->open[type] || type == SOCKLND_RESERVED ||
        (type != SOCKLND_CONTROL && link->refusals[type] == bulk_refusals))
        link->settled[type] = true;
    else
        link->redial_ms = now_ms + pause_ms(link->refusals[type]);
}

bool socklnd_link_dial_failed(socklnd_link *link, socklnd_type type)
{
    link->settled[type] = true;
    return type == SOCKLND_CONTROL && !link->open[type];
}

// If the peer is there, this port may be hashed to a dead member of a bond.
bool socklnd_link_starts_over(socklnd_link *link, socklnd_type type, uint64_t began_ms,
                              uint32_t rtt_ms, uint64_t now_ms)
{
    const uint64_t longest_ms = link->open[SOCKLND_CONTROL] ? UINT32_MAX : fresh_syn_ms;
    const bool is_there = is_connected(*link) || now_ms < link->there_ms;
    const uint64_t wait_ms =
        is_there ? lnet_backoff(10 + 4 * uint64_t(rtt_ms), link->restarts[type], longest_ms)
                 : fresh_syn_ms;

    if (now_ms < began_ms + wait_ms)
        return false;
    link->restarts[type] += link->restarts[type] < 32;
    return true;
}

void socklnd_link_closed(socklnd_link *link, bool peer_is_there, uint64_t now_ms)
{
    socklnd_link next = {.there_ms =
                             peer_is_there && is_connected(*link) ? now_ms + 2 * patience_ms : 0};

    // A peer that greets and hangs up must not be redialled in a tight loop.
    if (is_connected(*link) && (!link->up_ms || is_recent(link->up_ms, patience_ms, now_ms))) {
        next.short_lives = link->short_lives;
        next.redial_ms = now_ms + pause_ms(next.short_lives);
    }
    *link = next;
}

unsigned int socklnd_conns_for_speed(uint32_t mbit_per_s)
{
    unsigned int conns = 1;

    for (uint32_t gbit = mbit_per_s / 1000; gbit >= 4; gbit /= 4)
        conns++;
    return conns;
}
