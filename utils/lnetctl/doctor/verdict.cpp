// SPDX-License-Identifier: GPL-2.0
// A queue delays and drops packets too, but unevenly, and whatever their size.
#include "utils/lnetctl/doctor/verdict.hpp"

#include <algorithm>

namespace lnetctl {
namespace {

constexpr double ms = 1e-3;
constexpr double shortest_outage = 200 * ms;
constexpr double least_loss = 0.02;
constexpr size_t fewest_losses = 5;
// Rails may be unequal by design.
constexpr double beside_its_past = 2, beside_a_sibling = 20;
// Below this, the hosts' own work hides the wire's.
constexpr double least_wire_time = 0.2 * ms;

std::vector<double> answered(std::vector<double> times)
{
    std::erase(times, INFINITY);
    std::ranges::sort(times);
    return times;
}

std::string ms_text(double seconds)
{
    char text[32];
    snprintf(text, sizeof(text), seconds < 10 * ms ? "%.2f ms" : "%.0f ms", seconds / ms);
    return text;
}

std::string rate_text(double bytes_per_s)
{
    char text[32];
    snprintf(text, sizeof(text), "%.1f Mbit/s", bytes_per_s * 8e-6);
    return text;
}

struct Losses {
    size_t single = 0, runs = 0, tried = 0; // outside the outages
    int changes = 0;                        // between working and not
};

Losses count_losses(const Readings &readings)
{
    const std::vector<double> &times = readings.small;
    Losses losses{.tried = times.size()};

    for (auto first = times.begin(), end = first;
         (first = std::find(end, times.end(), INFINITY)) != times.end();) {
        end = std::find_if(first, times.end(), [](double time) { return std::isfinite(time); });
        if (double(end - first) * readings.interval < shortest_outage) {
            losses.single += end - first;
            losses.runs++;
        } else {
            losses.tried -= end - first;
            losses.changes += (first != times.begin()) + (end != times.end());
        }
    }
    return losses;
}

double usual_s_per_byte(const Readings &readings)
{
    return readings.peak_bytes_per_s > 0 ? 1 / readings.peak_bytes_per_s : INFINITY;
}

double slow_s_per_byte(const Readings &readings)
{
    return std::min(beside_its_past * usual_s_per_byte(readings),
                    readings.sibling_s_per_byte > 0 ? beside_a_sibling * readings.sibling_s_per_byte
                                                    : INFINITY);
}

bool lags_another_hop(const Readings &readings)
{
    return readings.net_s_per_byte > 0 && readings.s_per_byte() >= 8 * readings.net_s_per_byte;
}

bool is_slow(const Readings &readings)
{
    const std::vector<double> gaps = answered(readings.gaps);
    return readings.seems_slow() && gaps.size() > 2 && gaps[2] <= 1.1 * gaps[0];
}

// Even a queue that stands still grows and shrinks by a packet.
bool is_steadier_than_a_queue(const Readings &readings)
{
    const std::vector<double> times = answered(readings.small);
    return !times.empty() &&
           times[times.size() / 2] - times[0] < readings.s_per_byte() * readings.full_size / 20;
}

// A queue may look the same, but only a busy rail keeps one.
bool is_delayed(const Readings &readings)
{
    return readings.least_ever > 0 && readings.least() >= 4 * readings.least_ever + 10 * ms &&
           ((!readings.is_loaded() && !readings.shares_a_queue) ||
            is_steadier_than_a_queue(readings));
}

} // namespace

double Readings::least() const
{
    return small.empty() ? INFINITY : std::ranges::min(small);
}

bool Readings::is_unqueued() const
{
    const std::vector<double> times = answered(small);
    return !times.empty() && times[times.size() / 4] <= 1.01 * times[0] + 1 * ms;
}

bool Readings::passes_full() const
{
    return !answered(full).empty();
}

bool Readings::is_rail_busy() const
{
    constexpr double idle_bytes_per_s = 100e3;
    return rail_bytes_per_s >= std::max(peak_bytes_per_s / 2, idle_bytes_per_s);
}

double Readings::s_per_byte() const
{
    const std::vector<double> times = answered(gaps);
    return times.empty() ? 0 : std::max(times[0], 1e-6) / full_size;
}

bool Readings::seems_slow() const
{
    const double bound = slow_s_per_byte(*this);
    // Others' packets may come between a pair, so behind a queue the gap must be wider. A steady
    // load only doubles it, and more than that is enough if another hop bears it out.
    const bool borne_out = lags_another_hop(*this);

    if (has_company())
        return s_per_byte() >= (borne_out ? 1.25 : 2) * bound && s_per_byte() * full_size >= 1 * ms;
    // What it has carried may have been held back by the rest of a long path.
    return (s_per_byte() >= bound ||
            (borne_out && s_per_byte() >= 1.1 * usual_s_per_byte(*this))) &&
           std::ranges::min(full) - least() >= std::max(3 * least(), least_wire_time);
}

Verdict judge_losses(const Readings &readings)
{
    if (!readings.is_unqueued())
        return {};

    const Losses losses = count_losses(readings);
    if (losses.changes > 1)
        return {.fault = Code::flapping,
                .evidence = "echoes stopped or started again " + std::to_string(losses.changes) +
                            " times in " +
                            ms_text(double(readings.small.size()) * readings.interval)};
    if (losses.runs >= fewest_losses && double(losses.single) >= least_loss * double(losses.tried))
        return {.fault = Code::lossy,
                .evidence = std::to_string(losses.single) + " of " + std::to_string(losses.tried) +
                            " echoes were lost"};
    return {.sound = losses.tried == readings.small.size()};
}

static Verdict find_fault(const Readings &readings)
{
    Verdict verdict = judge_losses(readings);
    const std::string size = std::to_string(readings.full_size);

    if (verdict.fault)
        return verdict;
    if (readings.largest_passed)
        return {.fault = Code::swallows,
                .evidence = "packets of up to " + std::to_string(readings.largest_passed) +
                            " bytes pass, and this node sends " + size};
    if (is_slow(readings))
        // A few other senders can keep in step with the pairs, as other nodes' doctors do.
        return {.fault = Code::slow,
                .certain = readings.s_per_byte() >=
                           (lags_another_hop(readings) ? 1 : 2) * slow_s_per_byte(readings),
                .evidence =
                    "it passes echoes at " + rate_text(1 / readings.s_per_byte()) +
                    (readings.peak_bytes_per_s * readings.s_per_byte() > 1
                         ? ", and has carried " + rate_text(readings.peak_bytes_per_s)
                         : ", and another rail at " + rate_text(1 / readings.sibling_s_per_byte))};
    if (verdict.sound && is_delayed(readings))
        return {.fault = Code::delayed,
                .evidence = "every echo takes " + ms_text(readings.least()) +
                            ", where round trips have taken " + ms_text(readings.least_ever)};
    verdict.sound &= readings.s_per_byte() > 0 && !readings.seems_slow();
    return verdict;
}

Verdict judge(const Readings &readings)
{
    Verdict verdict = find_fault(readings);
    verdict.passes_full = readings.passes_full();
    verdict.queued = std::isfinite(readings.least()) && !readings.is_unqueued();
    verdict.least = readings.least();
    verdict.s_per_byte = readings.s_per_byte();
    return verdict;
}

} // namespace lnetctl
