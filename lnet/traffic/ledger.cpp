// SPDX-License-Identifier: GPL-2.0
#include "lnet/traffic/ledger.h"

namespace {

void remove_gap(traffic_ledger &ledger, uint32_t index)
{
    __builtin_memmove(ledger.gaps + index, ledger.gaps + index + 1,
                      (--ledger.gap_count - index) * sizeof(traffic_gap));
}

// The index is never 0 in a full ledger.
void insert_gap(traffic_ledger &ledger, uint32_t index, traffic_gap gap)
{
    if (ledger.gap_count == TRAFFIC_GAPS) {
        remove_gap(ledger, 0);
        index--;
    }
    __builtin_memmove(ledger.gaps + index + 1, ledger.gaps + index,
                      (ledger.gap_count++ - index) * sizeof(traffic_gap));
    ledger.gaps[index] = gap;
}

bool fill_gap(traffic_ledger &ledger, uint64_t sequence)
{
    uint32_t after = ledger.gap_count;
    while (after && ledger.gaps[after - 1].first > sequence)
        after--;
    if (!after || ledger.gaps[after - 1].end <= sequence)
        return false;

    traffic_gap &gap = ledger.gaps[after - 1];
    const traffic_gap rest{sequence + 1, gap.end};
    if (gap.end - gap.first == 1) {
        remove_gap(ledger, after - 1);
    } else if (gap.first == sequence) {
        gap = rest;
    } else {
        gap.end = sequence;
        if (rest.first < rest.end)
            insert_gap(ledger, after, rest);
    }
    return true;
}

} // namespace

bool traffic_ledger_enter(traffic_ledger *ledger, uint32_t low_half)
{
    const auto ahead = int32_t(low_half - uint32_t(ledger->next));
    const uint64_t sequence = ledger->next + ahead;

    if (ahead < 0)
        return fill_gap(*ledger, sequence);
    if (ahead > 0)
        insert_gap(*ledger, ledger->gap_count, {ledger->next, sequence});
    ledger->next = sequence + 1;
    return true;
}
