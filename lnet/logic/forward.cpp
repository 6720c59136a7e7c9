// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/forward.h>
#include <lnet/logic/hash.hpp>

namespace {

constexpr uint64_t longest_lap_ms = 5000;

uint64_t signature_of(const lnet_hdr &hdr)
{
    const uint64_t words[] = {hdr.handle.word[0],
                              hdr.handle.word[1],
                              hdr.match_bits,
                              hdr.hdr_data,
                              uint64_t(hdr.type) << 32 | hdr.payload_length,
                              uint64_t(hdr.portal) << 32 | hdr.offset};
    uint64_t hash = lnet::mix(lnet::mix(0, hdr.src.nid), hdr.dst.nid);
    for (const uint64_t word : words)
        hash = lnet::mix(hash, word);
    return hash;
}

} // namespace

lnet_steering lnet_forward_steering(const lnet_steering_facts *facts)
{
    const auto either = [facts](lnet_rails rails) {
        return facts->origin == rails || facts->destination == rails;
    };

    if (facts->mode == LNET_MR_OFF || either(LNET_RAILS_SINGLE) || either(LNET_RAILS_UNKNOWN))
        return LNET_STEER_KEEP;
    const bool full = facts->mode == LNET_MR_FULL;
    // Waiting is pointless if the sender's choice would stand anyway.
    if (either(LNET_RAILS_ASKING))
        return full || !facts->healthy ? LNET_STEER_HOLD : LNET_STEER_KEEP;
    return full ? LNET_STEER_FREELY : LNET_STEER_IF_UNHEALTHY;
}

bool lnet_loop_lap(lnet_loop_table *table, const lnet_hdr *hdr, uint64_t now)
{
    const uint64_t signature = signature_of(*hdr);
    auto &entry = table->entry[signature % LNET_LOOP_ENTRIES];

    // An entry stays with its message, or two that share one would keep each other alive.
    if (!entry.laps || now - entry.seen > longest_lap_ms)
        entry = {.signature = signature};
    if (entry.signature != signature)
        return false;
    entry.seen = now;
    if (++entry.laps < LNET_LOOP_LAPS)
        return false;
    entry.laps = 0;
    return true;
}

bool lnet_router_drained(uint64_t draining_for, uint64_t grace, bool idle)
{
    return draining_for >= (idle ? grace : 3 * grace);
}
