// SPDX-License-Identifier: GPL-2.0
#include <lnet/logic/advert.h>
#include <lnet/logic/hash.hpp>

namespace {

constexpr uint64_t life_ms = LNET_ADVERT_LIFE_S * 1000ULL;
// Routers notice one failure at slightly different times, and word of it ages unseen on the wire.
constexpr int64_t same_event_ms = 2000;
constexpr uint64_t fetch_gap_ms = 500;

bool is_live(const lnet_advert_record &record, uint64_t now)
{
    return record.expires > now;
}

bool has_bit(const uint64_t *bits, uint32_t key)
{
    return bits[key / 64] >> key % 64 & 1;
}

} // namespace

bool lnet_advert_observe(lnet_advert_record *record, bool down, uint64_t now)
{
    const bool news = down != (is_live(*record, now) && record->down);
    if (news)
        *record = {.since = int64_t(now), .down = down};
    if (news || down)
        record->expires = now + life_ms;
    return news;
}

lnet_advert_verdict lnet_advert_accept(lnet_advert_record *record, const lnet_advert *advert,
                                       bool healthy, uint64_t now)
{
    const lnet_advert_record offered = {.since = int64_t(now) - advert->age_ms,
                                        .expires = now + advert->life_s * 1000ULL,
                                        .down = advert->down};

    if (is_live(*record, now) && record->down != offered.down && offered.since <= record->since)
        return LNET_ADVERT_STALE;
    if (is_live(*record, now) && record->down == offered.down) {
        // If the NI has worked since, this is a second failure whose prelude went unheard.
        const bool again = offered.down && healthy && offered.since > record->since + same_event_ms;
        if (!again) {
            if (offered.expires > record->expires + same_event_ms)
                record->expires = offered.expires;
            return LNET_ADVERT_REPEAT;
        }
    }
    *record = offered;
    return LNET_ADVERT_NEWS;
}

bool lnet_advert_from_record(lnet_advert *advert, const lnet_advert_record *record,
                             const lnet_nid *nid, uint64_t now)
{
    // Rounded down, so that gossip cannot keep an advertisement alive.
    const uint64_t life_s = is_live(*record, now) ? (record->expires - now) / 1000 : 0;
    const auto age = uint64_t(int64_t(now) - record->since);

    *advert = {.nid = *nid,
               .age_ms = age > UINT32_MAX ? UINT32_MAX : uint32_t(age),
               .life_s = uint8_t(life_s),
               .down = record->down};
    return life_s != 0;
}

int32_t lnet_advert_fetch_delay(const lnet_advert *advert, lnet_advert_verdict verdict,
                                uint64_t *fetch_at, uint64_t now)
{
    if (!advert->more || *fetch_at > now)
        return -1;
    const bool at_once = verdict == LNET_ADVERT_NEWS || now >= *fetch_at + fetch_gap_ms;
    *fetch_at = at_once ? now : *fetch_at + fetch_gap_ms;
    return int32_t(*fetch_at - now);
}

uint32_t lnet_interest_key(const lnet_nid *primary)
{
    return uint32_t(lnet::mix(0, *primary) % LNET_INTEREST_BITS);
}

void lnet_interest_note(lnet_interest *interest, uint32_t key, uint64_t now)
{
    const uint64_t period = now / LNET_INTEREST_PERIOD_MS;
    auto &current = interest->bits[period % 2];

    if (period > interest->period + 1)
        __builtin_memset(interest->bits, 0, sizeof(interest->bits));
    else if (period > interest->period)
        __builtin_memset(current, 0, sizeof(current));
    if (period > interest->period)
        interest->period = period;
    current[key / 64] |= 1ULL << key % 64;
}

bool lnet_interest_has(const lnet_interest *interest, uint32_t key, uint64_t now)
{
    const uint64_t period = now / LNET_INTEREST_PERIOD_MS;

    if (period > interest->period + 1)
        return false;
    return has_bit(interest->bits[interest->period % 2], key) ||
           (period <= interest->period && has_bit(interest->bits[(interest->period + 1) % 2], key));
}
