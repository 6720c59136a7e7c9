// SPDX-License-Identifier: GPL-2.0
// A traffic server or run in the kernel. It lasts as long as the socket that started it.
#pragma once

#include <cmath>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/commands/traffic_status.hpp"

namespace lnetctl {

constexpr uint32_t default_portal = 40;
constexpr uint64_t ns_per_s = 1'000'000'000, ns_per_ms = 1'000'000;

class Job {
public:
    Job(const Request &request, const std::string &context) { socket_.call(request, context); }

    TrafficStatus status()
    {
        return TrafficStatus(
            socket_.call(Request(LNET_TRAFFIC_CMD_STATUS), "cannot read the counts"));
    }
    void stop() { socket_.call(Request(LNET_TRAFFIC_CMD_STOP), "cannot stop"); }
    // Returns early on a signal, or when the job ends.
    void wait(double seconds) { socket_.receive(seconds > 0 ? int(std::ceil(seconds * 1e3)) : 0); }

private:
    Socket socket_{LNET_TRAFFIC_FAMILY, "lnet_traffic"};
};

uint32_t parse_bytes(std::string_view what, const std::string &text, uint32_t min, uint32_t max);
// In nanoseconds.
uint64_t parse_time(const Arguments &arguments, const std::string &option, uint64_t unit,
                    uint64_t otherwise = 0);

} // namespace lnetctl
