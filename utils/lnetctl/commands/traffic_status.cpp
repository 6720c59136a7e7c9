// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/commands/traffic_status.hpp"

#include <cstring>

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

constexpr struct {
    const char *name;
    lnet_traffic_figure figure;
} latencies[] = {
    {"min", LNET_TRAFFIC_MIN_NS}, {"mean", LNET_TRAFFIC_MEAN_NS}, {"p50", LNET_TRAFFIC_P50_NS},
    {"p90", LNET_TRAFFIC_P90_NS}, {"p99", LNET_TRAFFIC_P99_NS},   {"p999", LNET_TRAFFIC_P999_NS},
};

double rate(int64_t amount, double seconds)
{
    return seconds > 0 ? double(amount) / seconds : 0;
}

} // namespace

TrafficStatus::TrafficStatus(Attributes attributes)
    : attributes_(std::move(attributes)), figures_(attributes_.nest(LNET_TRAFFIC_A_FIGURES))
{
}

uint64_t TrafficStatus::bytes_by(const lnet_nid &rail) const
{
    for (const Attributes &each : attributes_.nests(LNET_TRAFFIC_A_RAIL))
        if (const lnet_nid nid = each.nid(LNET_TRAFFIC_A_NID); lnet_nid_equal(&nid, &rail))
            return each.u64(LNET_TRAFFIC_A_BYTES);
    return 0;
}

std::string TrafficStatus::live_line(const TrafficStatus &before, double seconds) const
{
    const TrafficStatus &now = *this;
    const int64_t bytes = now[LNET_TRAFFIC_BYTES] - before[LNET_TRAFFIC_BYTES];
    char rates[80];

    snprintf(rates, sizeof(rates), ", %.0f msg/s, %.2f MB/s",
             rate(now[LNET_TRAFFIC_COMPLETED] - before[LNET_TRAFFIC_COMPLETED], seconds),
             rate(bytes, seconds) / 1e6);
    std::string line = "sent " + std::to_string(now[LNET_TRAFFIC_SENT]) + ", completed " +
                       std::to_string(now[LNET_TRAFFIC_COMPLETED]) + ", failed " +
                       std::to_string(now[LNET_TRAFFIC_FAILED]) + rates;
    for (const Attributes &rail : attributes_.nests(LNET_TRAFFIC_A_RAIL)) {
        const lnet_nid nid = rail.nid(LNET_TRAFFIC_A_NID);
        const uint64_t carried = rail.u64(LNET_TRAFFIC_A_BYTES) - before.bytes_by(nid);
        const uint64_t percent = bytes ? (100 * carried + bytes / 2) / bytes : 0;
        line += ", " + nid_text(nid) + ' ' + std::to_string(percent) + '%';
    }
    return line;
}

void TrafficStatus::add_errors(Node &errors) const
{
    const Attributes counts = attributes_.nest(LNET_TRAFFIC_A_ERRORS);
    const int64_t in_flight = unfinished() - (*this)[LNET_TRAFFIC_FAILED];

    for (int error = 1; error <= EHWPOISON; error++)
        if (const int64_t count = counts.u64(error) + (error == ECANCELED ? in_flight : 0))
            errors.number(strerrorname_np(error) ? strerrorname_np(error) : std::to_string(error),
                          count);
}

void TrafficStatus::add_rails(Node &rails, int type) const
{
    for (const Attributes &rail : attributes_.nests(type))
        rails.number(nid_text(rail.nid(LNET_TRAFFIC_A_NID)), rail.u64(LNET_TRAFFIC_A_BYTES));
}

void TrafficStatus::summarise(Node &summary, bool with_report) const
{
    const TrafficStatus &figure = *this;
    const double seconds = figure[LNET_TRAFFIC_ELAPSED_NS] / 1e9;

    summary.number("sent", figure[LNET_TRAFFIC_SENT])
        .number("completed", figure[LNET_TRAFFIC_COMPLETED])
        .number("failed", unfinished());
    if (unfinished())
        add_errors(summary.map("errors"));
    summary.number("corrupt", figure[LNET_TRAFFIC_CORRUPT])
        .number("bytes", figure[LNET_TRAFFIC_BYTES])
        .decimal("seconds", seconds, 3)
        .decimal("messages_per_s", rate(figure[LNET_TRAFFIC_COMPLETED], seconds), 1)
        .decimal("MB_per_s", rate(figure[LNET_TRAFFIC_BYTES], seconds) / 1e6, 3);
    Node &latency = summary.map("latency_us");
    for (const auto &each : latencies)
        latency.decimal(each.name, figure[each.figure] / 1e3, 1);
    summary.decimal("worst_s", figure[LNET_TRAFFIC_WORST_NS] / 1e9, 6)
        .decimal("stall_s", figure[LNET_TRAFFIC_STALL_NS] / 1e9, 6);

    if (with_report && report_error())
        summary.text("receiver_error", strerror(report_error()));
    else if (with_report)
        summary.map("receiver")
            .number("received", figure[LNET_TRAFFIC_RECEIVED])
            .number("missing", figure[LNET_TRAFFIC_SENT] - figure[LNET_TRAFFIC_RECEIVED])
            .number("duplicated", figure[LNET_TRAFFIC_RECEIVED_TWICE])
            .number("corrupt", figure[LNET_TRAFFIC_RECEIVED_CORRUPT]);
    add_rails(summary.map("rails"), LNET_TRAFFIC_A_RAIL);
    add_rails(summary.map("peer_rails"), LNET_TRAFFIC_A_PEER_RAIL);
}

bool TrafficStatus::flawless(bool with_report) const
{
    const TrafficStatus &figure = *this;

    if (unfinished() || figure[LNET_TRAFFIC_CORRUPT])
        return false;
    return !with_report ||
           (!report_error() && figure[LNET_TRAFFIC_RECEIVED] == figure[LNET_TRAFFIC_SENT] &&
            !figure[LNET_TRAFFIC_RECEIVED_TWICE] && !figure[LNET_TRAFFIC_RECEIVED_CORRUPT]);
}

} // namespace lnetctl
