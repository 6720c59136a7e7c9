// SPDX-License-Identifier: GPL-2.0
// Testing a fabric. The kernel's job lasts as long as the socket that started it.
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <list>
#include <poll.h>

#include "utils/lnetctl/cli/clock.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/commands/traffic_job.hpp"

namespace lnetctl {
namespace {

volatile sig_atomic_t interruptions;

void count_interruptions()
{
    struct sigaction action = {};

    action.sa_handler = [](int) { interruptions = interruptions + 1; };
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
}

uint32_t parse_size(const std::string &text)
{
    return parse_bytes("--size", text, 0, LNET_MTU);
}

uint32_t parse_offset(const std::string &text)
{
    return parse_bytes("--offset", text, 0, LNET_TRAFFIC_MAX_OFFSET);
}

uint32_t parse_portal(const std::string &text)
{
    return parse_number("--portal", text, LNET_TRAFFIC_FIRST_PORTAL, LNET_PORTALS - 1);
}

uint32_t parse_op(const std::string &text)
{
    if (text == "put")
        return LNET_TRAFFIC_PUT;
    if (text == "put-noack")
        return LNET_TRAFFIC_PUT_NOACK;
    if (text == "get")
        return LNET_TRAFFIC_GET;
    throw Failure{EINVAL, "--op: " + quote(text) + " is not put, put-noack or get"};
}

std::vector<uint32_t> parse_list(const Arguments &arguments, const std::string &option,
                                 uint32_t (*parse)(const std::string &), uint32_t otherwise)
{
    std::vector<uint32_t> values;

    if (!arguments.has(option))
        return {otherwise};
    for (const std::string &item : split(arguments.text(option), ','))
        values.push_back(parse(item));
    if (values.empty() || values.size() > LNET_TRAFFIC_MAX_LIST)
        throw Failure{EINVAL, "--" + option + ": give 1 to 256 values"};
    return values;
}

Request job_request(uint8_t command, uint32_t portal, const Arguments &arguments)
{
    Request request(command);

    request.u32(LNET_TRAFFIC_A_PORTAL, portal);
    if (const auto node = arguments.optional_number("numa-node", 0, INT32_MAX))
        request.u32(LNET_TRAFFIC_A_NUMA_NODE, *node);
    return request;
}

Request serve_request(uint32_t portal, const Arguments &arguments)
{
    Request request = job_request(LNET_TRAFFIC_CMD_SERVE, portal, arguments);

    if (const auto budget = arguments.optional_number("budget", 1, LNET_TRAFFIC_MAX_BUDGET))
        request.u32(LNET_TRAFFIC_A_BUDGET, *budget);
    if (arguments.has("service-time"))
        request.u64(LNET_TRAFFIC_A_SERVICE_NS, parse_time(arguments, "service-time", ns_per_ms));
    return request.u32(
        LNET_TRAFFIC_A_BUFFERS,
        arguments.optional_number("buffers", 1, LNET_TRAFFIC_MAX_BUFFERS).value_or(16));
}

int serve(const Arguments &arguments)
{
    const double duration = double(parse_time(arguments, "duration", ns_per_s)) / 1e9;
    std::list<Job> servers;

    count_interruptions();
    for (const uint32_t portal : parse_list(arguments, "portal", parse_portal, default_portal))
        servers.emplace_back(serve_request(portal, arguments),
                             "cannot serve portal " + std::to_string(portal));
    fputs("ready\n", stderr);

    const double end = duration > 0 ? now_s() + duration : INFINITY;
    pollfd input{.fd = arguments.has("until-input") ? 0 : -1, .events = POLLIN};
    while (!interruptions && now_s() < end && !input.revents)
        poll(&input, 1, int(std::ceil(1e3 * std::fmax(0, std::fmin(1, end - now_s())))));

    int64_t totals[LNET_TRAFFIC_FIGURES] = {};
    for (Job &server : servers) {
        const TrafficStatus status = server.status();
        for (int figure = 0; figure < LNET_TRAFFIC_FIGURES; figure++)
            totals[figure] += status[lnet_traffic_figure(figure)];
    }
    Node root;
    root.map("traffic")
        .number("received", totals[LNET_TRAFFIC_RECEIVED])
        .number("duplicated", totals[LNET_TRAFFIC_RECEIVED_TWICE])
        .number("corrupt", totals[LNET_TRAFFIC_RECEIVED_CORRUPT])
        .number("bytes", totals[LNET_TRAFFIC_BYTES]);
    print(root, Layout::classic);
    return 0;
}

Request run_request(const Arguments &arguments, const lnet_nid &to)
{
    Request request = job_request(LNET_TRAFFIC_CMD_RUN,
                                  arguments.has("portal") ? parse_portal(arguments.text("portal"))
                                                          : default_portal,
                                  arguments);
    const auto add_list = [&](int type, const std::vector<uint32_t> &values) {
        request.bytes(type, values.data(), values.size() * sizeof(uint32_t));
    };
    const auto add_time = [&](int type, uint64_t ns) {
        if (ns)
            request.u64(type, ns);
    };

    add_list(LNET_TRAFFIC_A_OPS, parse_list(arguments, "op", parse_op, LNET_TRAFFIC_PUT));
    add_list(LNET_TRAFFIC_A_SIZES, parse_list(arguments, "size", parse_size, 4096));
    add_list(LNET_TRAFFIC_A_OFFSETS, parse_list(arguments, "offset", parse_offset, 0));
    add_time(LNET_TRAFFIC_A_DURATION_NS, parse_time(arguments, "duration", ns_per_s,
                                                    arguments.has("count") ? 0 : 10 * ns_per_s));
    add_time(LNET_TRAFFIC_A_PAUSE_NS, parse_time(arguments, "pause", ns_per_ms));
    add_time(LNET_TRAFFIC_A_TIMEOUT_NS, parse_time(arguments, "timeout", ns_per_s));
    if (arguments.has("source"))
        request.nid(LNET_TRAFFIC_A_SOURCE, parse_nid("--source", arguments.text("source")));
    if (arguments.has("fragment"))
        request.u32(LNET_TRAFFIC_A_FRAGMENT, parse_bytes("--fragment", arguments.text("fragment"),
                                                         1, LNET_TRAFFIC_MAX_OFFSET + 1));
    if (const auto count = arguments.optional_number("count", 1, INT64_MAX))
        request.u64(LNET_TRAFFIC_A_COUNT, *count);
    return request.nid(LNET_TRAFFIC_A_TO, to)
        .u32(LNET_TRAFFIC_A_WINDOW,
             arguments.optional_number("window", 1, LNET_TRAFFIC_MAX_WINDOW).value_or(8))
        .flag(LNET_TRAFFIC_A_EXPEDITE, arguments.has("expedite"))
        .flag(LNET_TRAFFIC_A_NO_CHECK, arguments.has("no-check"))
        .flag(LNET_TRAFFIC_A_NO_REPORT, arguments.has("no-report"));
}

// Returns at the run's end, or at a second signal.
TrafficStatus follow(Job &job, bool quiet)
{
    const double start = now_s();
    double shown_at = 0;
    TrafficStatus shown;

    for (;;) {
        const double next_line = std::floor(shown_at) + 1;

        job.wait(start + next_line - now_s());
        if (interruptions)
            job.stop();
        TrafficStatus status = job.status();
        if (status.ended() || interruptions > 1)
            return status;
        if (const double elapsed = now_s() - start; elapsed >= next_line) {
            if (!quiet)
                fprintf(stderr, "%.0fs: %s\n", std::floor(elapsed),
                        status.live_line(shown, elapsed - shown_at).c_str());
            shown = std::move(status);
            shown_at = elapsed;
        }
    }
}

int run(const Arguments &arguments)
{
    const lnet_nid to = parse_nid("--to", arguments.text("to"));
    const Request request = run_request(arguments, to);
    const bool with_report = !arguments.has("no-report");

    count_interruptions();
    Job job(request, "cannot send to " + nid_text(to));
    const TrafficStatus status = follow(job, arguments.has("quiet"));

    Node root;
    status.summarise(root.map("traffic").text("to", nid_text(to)), with_report);
    print(root, Layout::classic);
    return status.flawless(with_report) ? 0 : 1;
}

const Commands commands{
    {.name = "traffic serve",
     .run = serve,
     .summary = "Receive and count test traffic",
     .errors = {"serve", "traffic"},
     .options = {{"portal", 0, "P[,P...]", "the portals to serve, 34 to 63 (40)"},
                 {"duration", 0, "SECONDS", "when to stop (at Ctrl-C)"},
                 {"until-input", 0, {}, "stop when standard input has something, or ends"},
                 {"buffers", 0, "N", "1 MiB receive buffers for each portal (16)"},
                 {"service-time", 0, "MS", "serve PUTs one at a time, each for this long"},
                 {"budget", 0, "N", "the PUTs that all clients share (follows the delay)"},
                 {"numa-node", 0, "N", "where the buffers are"}}},
    {.name = "traffic run",
     .run = run,
     .summary = "Send numbered, checked messages to `traffic serve`",
     .errors = {"run", "traffic"},
     .options = {{"to", 0, "NID", "the server"},
                 {"op", 0, "OP[,OP...]", "put, put-noack or get (put)"},
                 {"size", 0, "BYTES[,BYTES...]", "0 to 1M (4k)"},
                 {"offset", 0, "BYTES[,BYTES...]", "where in a page the data starts (0)"},
                 {"fragment", 0, "BYTES", "use only this much of each page"},
                 {"window", 0, "N", "messages in flight (8)"},
                 {"duration", 0, "SECONDS", "when to stop sending; 0 is at Ctrl-C (10)"},
                 {"count", 0, "N", "stop after this many messages"},
                 {"pause", 0, "MS", "the least time between two sends"},
                 {"timeout", 0, "SECONDS", "give a message up after this long"},
                 {"portal", 0, "P", "the server's portal (40)"},
                 {"source", 0, "NID", "the local NI to prefer"},
                 {"numa-node", 0, "N", "where the buffers are"},
                 {"expedite", 0, {}, "pass ordinary messages"},
                 {"no-check", 0, {}, "neither fill nor check payloads"},
                 {"no-report", 0, {}, "do not ask the server for its counts"},
                 {"quiet", 0, {}, "no line each second"}},
     .example = "--to 10.0.0.2@tcp --size 1M --duration 10"},
};

} // namespace
} // namespace lnetctl
