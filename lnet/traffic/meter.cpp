// SPDX-License-Identifier: GPL-2.0
#include "lnet/traffic/meter.h"

namespace {

constexpr uint32_t precision_bits = 5;
constexpr uint32_t steps = 1 << precision_bits;
constexpr uint32_t errno_io = 5;

void raise_to(uint64_t &maximum, uint64_t value)
{
    if (value > maximum)
        maximum = value;
}

uint32_t bucket_of(uint64_t latency)
{
    const uint32_t shift = 63 - __builtin_clzll(latency | steps) - precision_bits;
    return shift * steps + (latency >> shift);
}

uint64_t ceiling_of(uint32_t bucket)
{
    const uint32_t shift = bucket < steps ? 0 : bucket / steps - 1;
    return (uint64_t(bucket - shift * steps + 1) << shift) - 1;
}

uint64_t percentile(const traffic_meter &meter, uint32_t per_thousand)
{
    const uint64_t rank = (meter.completed * per_thousand + 999) / 1000;
    uint32_t bucket = 0;

    for (uint64_t seen = meter.latencies[0]; seen < rank;)
        seen += meter.latencies[++bucket];
    return ceiling_of(bucket) < meter.worst ? ceiling_of(bucket) : meter.worst;
}

void credit(traffic_rails &rails, const lnet_nid &nid, uint32_t bytes)
{
    uint32_t index = 0;

    while (index < rails.count && !lnet_nid_equal(&rails.nid[index], &nid))
        index++;
    if (index == TRAFFIC_RAILS || lnet_nid_is_any(&nid))
        return;
    if (index == rails.count)
        rails.nid[rails.count++] = nid;
    rails.bytes[index] += bytes;
}

bool in_flight(const traffic_meter &meter)
{
    return meter.sent > meter.completed + meter.failed;
}

} // namespace

void traffic_meter_sent(traffic_meter *meter, uint64_t now)
{
    if (!meter->sent++)
        meter->first_sent_at = now;
    if (!meter->waiting_since)
        meter->waiting_since = now;
}

void traffic_meter_ended(traffic_meter *meter, const traffic_outcome *outcome)
{
    const uint64_t latency = outcome->ended_at - outcome->sent_at;

    meter->last_ended_at = outcome->ended_at;
    raise_to(meter->worst, latency);
    raise_to(meter->stall, outcome->ended_at - meter->waiting_since);
    if (outcome->error) {
        meter->failed++;
        meter->errors[outcome->error < TRAFFIC_ERRNOS ? outcome->error : errno_io]++;
        return;
    }

    if (!meter->completed++ || latency < meter->fastest)
        meter->fastest = latency;
    meter->waiting_since = in_flight(*meter) ? outcome->ended_at : 0;
    meter->corrupt += outcome->corrupt;
    meter->bytes += outcome->size;
    meter->latency_sum += latency;
    meter->latencies[bucket_of(latency)]++;
    credit(meter->rails, outcome->rail, outcome->size);
    credit(meter->peer_rails, outcome->peer_rail, outcome->size);
}

void traffic_meter_failed_late(traffic_meter *meter, uint32_t error, uint64_t count)
{
    meter->failed_late += count;
    meter->errors[error < TRAFFIC_ERRNOS ? error : errno_io] += count;
}

void traffic_meter_read(const traffic_meter *meter, uint64_t now, uint64_t *figures)
{
    figures[LNET_TRAFFIC_SENT] = meter->sent;
    figures[LNET_TRAFFIC_COMPLETED] = meter->completed - meter->failed_late;
    figures[LNET_TRAFFIC_FAILED] = meter->failed + meter->failed_late;
    figures[LNET_TRAFFIC_CORRUPT] = meter->corrupt;
    figures[LNET_TRAFFIC_BYTES] = meter->bytes;
    figures[LNET_TRAFFIC_MIN_NS] = meter->fastest;
    figures[LNET_TRAFFIC_MEAN_NS] = meter->completed ? meter->latency_sum / meter->completed : 0;
    figures[LNET_TRAFFIC_P50_NS] = percentile(*meter, 500);
    figures[LNET_TRAFFIC_P90_NS] = percentile(*meter, 900);
    figures[LNET_TRAFFIC_P99_NS] = percentile(*meter, 990);
    figures[LNET_TRAFFIC_P999_NS] = percentile(*meter, 999);
    figures[LNET_TRAFFIC_WORST_NS] = meter->worst;
    figures[LNET_TRAFFIC_STALL_NS] = meter->stall;
    figures[LNET_TRAFFIC_ELAPSED_NS] = meter->last_ended_at - meter->first_sent_at;
    if (in_flight(*meter)) {
        figures[LNET_TRAFFIC_ELAPSED_NS] = now - meter->first_sent_at;
        raise_to(figures[LNET_TRAFFIC_STALL_NS], now - meter->waiting_since);
    }
}
