// SPDX-License-Identifier: GPL-2.0
// What the kernel says of a traffic server or run, and how it is shown.
#pragma once

#include <uapi/lnet/traffic.h>

#include "utils/lnetctl/cli/netlink.hpp"
#include "utils/lnetctl/cli/output.hpp"

namespace lnetctl {

class TrafficStatus {
public:
    explicit TrafficStatus(Attributes attributes = {});

    int64_t operator[](lnet_traffic_figure figure) const { return figures_.u64(figure); }
    bool ended() const { return attributes_.has(LNET_TRAFFIC_A_ENDED); }

    // The rates are those of the @seconds that have passed since @before.
    std::string live_line(const TrafficStatus &before, double seconds) const;
    // Messages that are still in flight count as failed.
    void summarise(Node &summary, bool with_report) const;
    bool flawless(bool with_report) const;

private:
    int report_error() const { return attributes_.s32(LNET_TRAFFIC_A_REPORT_ERRNO); }
    int64_t unfinished() const
    {
        return (*this)[LNET_TRAFFIC_SENT] - (*this)[LNET_TRAFFIC_COMPLETED];
    }
    uint64_t bytes_by(const lnet_nid &rail) const;
    void add_errors(Node &errors) const;
    void add_rails(Node &rails, int type) const;

    Attributes attributes_, figures_;
};

} // namespace lnetctl
