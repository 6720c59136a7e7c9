// SPDX-License-Identifier: GPL-2.0
// Taking a rail, a router or a peer's NID out of use, and bringing it back.
#include <algorithm>
#include <unistd.h>

#include "utils/lnetctl/cli/clock.hpp"
#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/state.hpp"
#include "utils/lnetctl/model/counters.hpp"
#include "utils/lnetctl/model/drain.hpp"
#include "utils/lnetctl/model/path.hpp"
#include "utils/lnetctl/model/transaction.hpp"

namespace lnetctl {
namespace {

using Kind = Drain::Kind;

constexpr double calm_s = 2;
constexpr int64_t default_wait_s = 120;
constexpr unsigned between_looks_us = 200'000;

void add_rails(std::vector<Drain> &parts, const std::vector<NiSpec> &nis,
               const Arguments &arguments)
{
    const auto add = [&](const std::string &what, auto matches) {
        const size_t before = parts.size();
        for (const NiSpec &ni : nis)
            if (matches(ni))
                parts.push_back({Kind::rail, *ni.nid});
        if (parts.size() == before)
            throw Failure{ENOENT, "this node has no NI on " + quote(what)};
    };
    for (const std::string &list : arguments.all("if"))
        for (const std::string &name : split(list, ','))
            add(name, [&](const NiSpec &ni) { return ni.interface == name; });
    for (const std::string &name : arguments.all("net"))
        add(name, [net = parse_net("--net", name)](const NiSpec &ni) { return ni.net == net; });
}

std::vector<Drain> parts_named(Socket &socket, const Arguments &arguments)
{
    const std::vector<NiSpec> nis = read_ni_specs(socket);
    std::vector<Drain> parts;

    add_rails(parts, nis, arguments);
    for (const std::string &list : arguments.all("nid"))
        for (const lnet_nid &nid : parse_nids("--nid", list, 1024)) {
            const bool own = std::ranges::any_of(
                nis, [&](const NiSpec &ni) { return lnet_nid_equal(&*ni.nid, &nid); });
            parts.push_back({own ? Kind::rail : Kind::peer, nid});
        }
    if (arguments.has("routing"))
        parts.push_back({Kind::routing});
    if (parts.empty())
        throw Failure{EINVAL, "give --if, --net, --nid or --routing"};
    return parts;
}

void set_all(Socket &socket, const std::vector<Drain> &parts, bool drained)
{
    const std::vector<Drain> before = read_drains(socket);
    Transaction plan;

    for (const Drain &part : parts) {
        const bool was = std::ranges::any_of(
            before, [&](const Drain &drain) { return drain.name() == part.name(); });
        plan.add((drained ? "drain " : "restore ") + part.name(), part.request(drained),
                 {part.request(was)});
    }
    plan.commit(socket);
}

// What stands in the way of saying that it is done; each look is compared with the last.
class Watch {
public:
    Watch(Socket &socket, const Drain &part) : socket_(socket), part_(part) {}

    std::string use()
    {
        const std::string busy = part_.kind == Kind::rail   ? use_of_rail()
                                 : part_.kind == Kind::peer ? use_of_peer()
                                                            : use_of_router();
        return busy.empty() ? busy : part_.name() + " is still in use: " + busy;
    }

    std::string weakness()
    {
        if (part_.kind == Kind::rail && !ni().has(LNET_A_NI_UP))
            return part_.name() + " is still down";
        for (const Path &path : read_paths(socket_))
            if (part_.kind != Kind::routing && path.touches(nid_text(part_.nid)) &&
                path.state != LNET_PATH_GOOD)
                return "the path from " + path.name() + " is " + lnet_path_state_text(path.state);
        return {};
    }

private:
    Attributes ni() const
    {
        for (const Attributes &each : read_nis(socket_))
            if (nid_text(each.nid(LNET_A_NI_NID)) == nid_text(part_.nid))
                return each;
        throw Failure{ENOENT, part_.name() + " has been deleted"};
    }

    bool has_moved(int64_t count) { return std::exchange(count_, count) != count; }

    std::string use_of_rail()
    {
        const Attributes rail = ni();
        const bool sent =
            has_moved(message_count(rail.nest(LNET_A_NI_TRAFFIC), LNET_A_TRAFFIC_SENT));

        if (rail.has(LNET_A_NI_USER) && rail.u64(LNET_A_NI_UNUSED_MS) < between_looks_us / 500)
            return nid_text(rail.nid(LNET_A_NI_USER)) + " sends to it";
        if (sent || rail.s32(LNET_A_NI_FREE_CREDITS) < rail.s32(LNET_A_NI_CREDITS))
            return "this node sends by it, as it must where there is no other path";
        return use_of_paths();
    }

    std::string use_of_peer()
    {
        for (const Peer &peer : read_peers(socket_, 1, &part_.nid))
            for (const Attributes &each : peer.nis)
                if (each.u8(LNET_A_PEER_DRAINED) &&
                    nid_text(each.nid(LNET_A_PEER_NID)) == nid_text(part_.nid) &&
                    has_moved(message_count(each.nest(LNET_A_PEER_TRAFFIC), LNET_A_TRAFFIC_SENT)))
                    return "this node sends to it, as it must where there is no other path";
        return use_of_paths();
    }

    std::string use_of_paths() const
    {
        for (const Path &path : read_paths(socket_))
            if (path.in_flight && path.touches(nid_text(part_.nid)))
                return "messages are on their way from " + path.name();
        return {};
    }

    std::string use_of_router()
    {
        const Routing routing = read_routing(socket_);
        const std::vector<NamedValue> counters = read_counters(socket_);

        if (has_moved(find_value(counters, "route_count")->number))
            return "it forwards messages";
        for (const Pool &pool : {routing.tiny, routing.small, routing.large})
            if (pool.credits < int64_t(pool.buffers))
                return "it holds messages";
        return {};
    }

    Socket &socket_;
    const Drain part_;
    int64_t count_ = -1;
};

void await_calm(Socket &socket, const std::vector<Drain> &parts, int64_t seconds,
                std::string (Watch::*obstacle)())
{
    std::vector<Watch> watches;
    watches.reserve(parts.size());
    for (const Drain &part : parts)
        watches.emplace_back(socket, part);

    const double deadline = now_s() + double(seconds);
    for (double calm_since = now_s(); now_s() < calm_since + calm_s; usleep(between_looks_us))
        for (Watch &watch : watches) {
            const std::string why = (watch.*obstacle)();
            if (!why.empty() && now_s() > deadline)
                throw Failure{ETIMEDOUT, why};
            if (!why.empty())
                calm_since = now_s();
        }
}

int change(Socket &socket, const Arguments &arguments, const std::vector<Drain> &parts,
           bool drained)
{
    const std::optional<int64_t> timeout = arguments.optional_number("timeout", 1, 86400);
    if (timeout && !arguments.has("wait"))
        throw Failure{EINVAL, "--timeout needs --wait"};

    set_all(socket, parts, drained);
    if (arguments.has("wait"))
        await_calm(socket, parts, timeout.value_or(default_wait_s),
                   drained ? &Watch::use : &Watch::weakness);
    return 0;
}

int drain(const Arguments &arguments)
{
    Socket socket;
    if (arguments.has("routing") && !read_routing(socket).enabled)
        throw Failure{EINVAL, "this node is not a router"};
    return change(socket, arguments, parts_named(socket, arguments), true);
}

int restore(const Arguments &arguments)
{
    Socket socket;
    return change(socket, arguments,
                  arguments.has("all") ? read_drains(socket) : parts_named(socket, arguments),
                  false);
}

int show(const Arguments &)
{
    Socket socket;
    print(Node().add("drained", describe_drains(read_drains(socket))), Layout::compact);
    return 0;
}

constexpr Option by_interface{"if", 'i', "INTERFACES", "this node's rails on these"};
constexpr Option by_net{"net", 'n', "NET", "all of its rails on this net"};
constexpr Option by_nid{"nid", 0, "NIDS", "rails of its own, or peers' NIDs"};
constexpr Option by_role{"routing", 'r', {}, "this node as a router"};
constexpr Option timeout{"timeout", 't', "SECONDS", "how long --wait tries; 120 by default"};

const Commands commands{
    {.name = "drain",
     .run = drain,
     .summary = "Move traffic off a rail, a router or a peer's NID",
     .errors = {"manage", "drain"},
     .options = {by_interface,
                 by_net,
                 by_nid,
                 by_role,
                 {"wait", 'w', {}, "return once nothing has used it for two seconds"},
                 timeout},
     .example = "--if eth1 --wait"},
    {.name = "restore",
     .run = restore,
     .summary = "Bring back what was drained",
     .errors = {"manage", "restore"},
     .options = {by_interface,
                 by_net,
                 by_nid,
                 by_role,
                 {"all", 'a', {}, "everything"},
                 {"wait", 'w', {}, "return once it is up, and its paths are good"},
                 timeout},
     .example = "--if eth1 --wait"},
    {.name = "drain show",
     .run = show,
     .summary = "List what is drained",
     .errors = {"show", "drain"}},
};

} // namespace
} // namespace lnetctl
