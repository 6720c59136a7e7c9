// SPDX-License-Identifier: GPL-2.0
#include "klnds/o2iblnd/logic/handshake.h"

#include "klnds/o2iblnd/logic/frame.hpp"

namespace o2ib {
namespace {

// A hello's credits byte, which stock sends as 0, ignores and does not echo.
constexpr uint8_t offers_bundles = 0x80, is_reserved = 0x40, offers_revoking = 0x20;

constexpr uint32_t reject_reason = 6, reject_stamp = 8, reject_limits = 16;

// A write for each fragment, the message, and a key's registration and invalidation.
constexpr uint32_t stock_requests_per_credit = O2IB_FRAGMENTS_MAX + 3;

struct Limits {
    uint16_t depth, fragments;
    uint32_t message_size;
};

Limits read_limits(const Reader &in, uint32_t offset)
{
    return {in.get<uint16_t>(offset), in.get<uint16_t>(offset + 2), in.get<uint32_t>(offset + 4)};
}

Limits limits_of(const o2ib_terms &terms)
{
    return {terms.depth, terms.max_fragments, O2IB_MESSAGE_MAX};
}

bool is_hello(const void *wire, uint32_t size, o2ib_type type)
{
    if (check_frame(wire, size))
        return false;
    const Reader in = Reader::of(wire);
    return in.get<uint8_t>(at::type) == type && in.get<uint32_t>(at::size) >= O2IB_HELLO_SIZE &&
           read_limits(in, at::body).message_size <= O2IB_MESSAGE_MAX;
}

bool is_other_version(const void *wire, uint32_t size)
{
    if (size < at::type)
        return false;
    const Reader in = Reader::of(wire);
    return in.has_magic() && in.get<uint16_t>(at::version) != version;
}

void agree(o2ib_terms &terms, const Reader &hello)
{
    const Limits theirs = read_limits(hello, at::body);
    terms.ends.remote = hello.end(at::source);
    terms.depth = theirs.depth;
    terms.max_fragments = theirs.fragments;
    terms.bundles = terms.bundles && (hello.get<uint8_t>(at::credits) & offers_bundles);
    terms.revokes = terms.revokes && (hello.get<uint8_t>(at::credits) & offers_revoking);
    terms.reserved = terms.reserved && (hello.get<uint8_t>(at::credits) & is_reserved);
}

o2ib_redial lower(uint16_t &offer, uint16_t theirs, uint16_t least)
{
    if (theirs >= offer || theirs < least)
        return O2IB_REDIAL_NEVER;
    offer = theirs;
    return O2IB_REDIAL_NOW;
}

} // namespace
} // namespace o2ib

using namespace o2ib;

// Stock 2.12 lowers an offer that its device cannot hold only after it has sized memory by it.
void o2ib_limit_dial(o2ib_terms *terms, uint32_t max_requests)
{
    const uint32_t most = max_requests / stock_requests_per_credit;
    if (terms->depth > most)
        terms->depth = most > O2IB_DEPTH_MIN ? most : O2IB_DEPTH_MIN;
}

void o2ib_encode_hello(const o2ib_terms *terms, o2ib_type type, void *wire)
{
    const Writer out{static_cast<uint8_t *>(wire)};
    const uint8_t extensions = (terms->bundles ? offers_bundles : 0) |
                               (terms->reserved ? is_reserved : 0) |
                               (terms->revokes ? offers_revoking : 0);
    out.header(type, extensions, O2IB_HELLO_SIZE, terms->ends);
    out.put(at::body, limits_of(*terms));
}

void o2ib_encode_reject(const o2ib_terms *ours, o2ib_reject why, void *wire)
{
    const Writer out{static_cast<uint8_t *>(wire)};
    out.put(at::magic, magic);
    out.put(at::version, version);
    out.put(reject_reason, static_cast<uint8_t>(why));
    out.put(reject_reason + 1, uint8_t{0});
    out.put(reject_stamp, ours->ends.local.stamp);
    out.put(reject_limits, limits_of(*ours));
}

const char *o2ib_reject_text(o2ib_reject why)
{
    static constexpr const char *texts[] = {
        "accepted",
        "both ends dialled at once",
        "out of resources",
        "a bad request, NID or port",
        "an incompatible version",
        "an end has restarted",
        "no agreement on fragments",
        "no agreement on the queue depth",
        "no such service",
        "the interface is not ready",
    };
    return texts[why];
}

// It never finds a race. Stock releases rank the two ends differently, but all take a second
// connection.
o2ib_reject o2ib_judge_request(o2ib_terms *terms, const void *wire, uint32_t size)
{
    if (is_other_version(wire, size))
        return O2IB_REJECT_VERSION;
    if (!is_hello(wire, size, O2IB_CONNREQ))
        return O2IB_REJECT_FATAL;

    const Reader in = Reader::of(wire);
    const o2ib_end wanted = in.end(at::destination);
    const Limits theirs = read_limits(in, at::body);
    if (wanted.nid4 != terms->ends.local.nid4 || in.end(at::source).nid4 != terms->ends.remote.nid4)
        return O2IB_REJECT_FATAL;
    if (wanted.stamp && wanted.stamp != terms->ends.local.stamp)
        return O2IB_REJECT_STALE;
    // The answer repeats the offer. Stock sizes a connection's memory by what it offered and frees
    // it by what was answered, so a lower answer can crash it. It dials again after a reject.
    if (theirs.depth < O2IB_DEPTH_MIN || theirs.depth > terms->depth)
        return O2IB_REJECT_DEPTH;
    if (!theirs.fragments || theirs.fragments > terms->max_fragments)
        return O2IB_REJECT_FRAGMENTS;
    terms->reserved = true;
    agree(*terms, in);
    return O2IB_ACCEPT;
}

bool o2ib_judge_answer(o2ib_terms *terms, const void *wire, uint32_t size)
{
    if (!is_hello(wire, size, O2IB_CONNACK))
        return false;

    const Reader in = Reader::of(wire);
    const Limits theirs = read_limits(in, at::body);
    if (!same(in.end(at::destination), terms->ends.local) ||
        in.end(at::source).nid4 != terms->ends.remote.nid4 || theirs.depth < O2IB_DEPTH_MIN ||
        theirs.depth > terms->depth || !theirs.fragments || theirs.fragments > terms->max_fragments)
        return false;
    agree(*terms, in);
    return true;
}

o2ib_redial o2ib_judge_reject(o2ib_terms *terms, const void *wire, uint32_t size, o2ib_reject *why)
{
    *why = O2IB_REJECT_FATAL;
    if (size < O2IB_REJECT_SIZE)
        return O2IB_REDIAL_NEVER;
    const Reader in = Reader::of(wire);
    const auto reason = in.get<uint8_t>(reject_reason);
    if (!in.has_magic() || reason == O2IB_ACCEPT || reason > O2IB_REJECT_EARLY)
        return O2IB_REDIAL_NEVER;

    *why = is_other_version(wire, size) ? O2IB_REJECT_VERSION : static_cast<o2ib_reject>(reason);
    const Limits theirs = read_limits(in, reject_limits);
    switch (*why) {
    case O2IB_REJECT_STALE:
        return O2IB_REDIAL_NOW;
    case O2IB_REJECT_RACE:
    case O2IB_REJECT_EARLY:
        return O2IB_REDIAL_LATER;
    case O2IB_REJECT_DEPTH:
        return lower(terms->depth, theirs.depth, O2IB_DEPTH_MIN);
    case O2IB_REJECT_FRAGMENTS:
        return lower(terms->max_fragments, theirs.fragments, 1);
    default:
        return O2IB_REDIAL_NEVER;
    }
}
