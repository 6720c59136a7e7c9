// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/doctor/site.hpp"

#include <algorithm>

#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

std::string name_of(const std::vector<std::string> &files)
{
    return files[0] +
           (files.size() > 1 ? " (and " + std::to_string(files.size() - 1) + " like it)" : "");
}

// Graphviz knows no escapes but these.
std::string dot_text(const std::string &text)
{
    std::string quoted = "\"";
    for (const char c : printable(text))
        quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return quoted + '"';
}

} // namespace

void Site::add(const std::string &file, const Config &config)
{
    Host host{.files = {file}, .routes = config.routing.value_or(false)};
    for (const NiSpec &ni : config.nis)
        host.nets.insert(ni.net);
    for (const AddressRule &rule : config.address_rules)
        host.nets.insert(rule.common.net);
    if (host.nets.empty())
        throw Failure{EINVAL, quote(file) + " has no nets, so its place in the site is unknown"};
    for (const Route &route : config.routes)
        host.gateways[route.net][nid_text(route.gateway)] = lnet_nid_net(&route.gateway);

    const auto alike = std::ranges::find_if(hosts_, [&](const Host &other) {
        return !host.routes && !other.routes && host.nets == other.nets &&
               host.gateways == other.gateways;
    });
    const size_t index = size_t(alike - hosts_.begin());
    if (alike != hosts_.end())
        alike->files.push_back(file);
    else if (!host.routes && ++kinds_ > max_site_kinds)
        throw Failure{E2BIG, "more than 256 files that do not route differ in nets or routes"};
    else
        hosts_.push_back(std::move(host));

    for (const NiSpec &ni : config.nis)
        if (ni.nid)
            owners_.try_emplace(nid_text(*ni.nid), Owner{index})
                .first->second.files.push_back(file);
}

const Site::Host *Site::router_at(const std::string &nid) const
{
    const auto owner = owners_.find(nid);
    return owner != owners_.end() && hosts_[owner->second.host].routes ? &hosts_[owner->second.host]
                                                                       : nullptr;
}

std::set<const Site::Host *> Site::last_routers(const Host *first, uint32_t net, Loss loss) const
{
    std::set<const Host *> last, seen;
    for (std::vector<const Host *> next{first}; !next.empty();) {
        const Host *router = next.back();
        next.pop_back();
        if (!router || router == loss.router || net == loss.net || !seen.insert(router).second)
            continue;
        if (router->nets.contains(net))
            last.insert(router);
        else if (router->gateways.contains(net))
            for (const auto &[nid, near] : router->gateways.at(net))
                if (near != loss.net)
                    next.push_back(router_at(nid));
    }
    return last;
}

Site::Ways Site::ways_from(const Host &host, Loss loss) const
{
    Ways ways;
    for (const auto &[net, gateways] : host.gateways)
        for (const auto &[nid, near] : gateways)
            if (near != loss.net)
                for (const Host *last : last_routers(router_at(nid), net, loss))
                    ways[{near, net}].insert(last);
    return ways;
}

void Site::examine_routes(const Host &host, Findings &findings) const
{
    std::set<std::string> told;
    for (const auto &[net, gateways] : host.gateways) {
        for (const auto &[nid, near] : gateways) {
            const std::string routes = name_of(host.files) + " routes through " + nid;
            const auto owner = owners_.find(nid);
            const Host *router = router_at(nid);
            if (router && last_routers(router, net, {}).empty())
                findings.push_back({Severity::error,
                                    Code::dead_end,
                                    {host.files[0], nid},
                                    routes + ", which does not lead to " + net_text(net),
                                    "give " + router->files[0] + " that net, or a route to it"});
            else if (router || !told.insert(nid).second)
                continue;
            else if (owner == owners_.end())
                findings.push_back(
                    {Severity::error,
                     Code::no_gateway,
                     {host.files[0], nid},
                     routes + ", which no file has",
                     "correct the gateway, or give that `nid` in its router's file"});
            else
                findings.push_back({Severity::error,
                                    Code::not_routing,
                                    {host.files[0], nid},
                                    routes + ", but " + owner->second.files[0] + " has routing off",
                                    "add `routing: {enable: 1}` to that file"});
        }
    }
}

void Site::examine_symmetry(const Host &sender, const Host &receiver, const Ways::value_type &way,
                            Findings &findings) const
{
    const uint32_t near = way.first.first;
    std::set<const Host *> unknown = way.second;
    for (const auto &[nid, net] : receiver.gateways.at(near))
        unknown.erase(router_at(nid));

    std::set<std::string> files;
    for (const Host *router : unknown)
        files.insert(router->files[0]);
    if (!files.empty())
        findings.push_back({Severity::warning,
                            Code::asymmetric,
                            {receiver.files[0], sender.files[0]},
                            name_of(sender.files) + " reaches " + name_of(receiver.files) + " by " +
                                list_text({files.begin(), files.end()}, "and") +
                                ", but no route back to " + net_text(near) + " goes that way",
                            "give both ends routes through the same routers"});
}

// A node that is only a client of that net needs no way back, so one alone is a warning.
void Site::examine_returns(const Host &host, Findings &findings) const
{
    for (const Ways::value_type &way : ways_from(host, {})) {
        const auto [near, far] = way.first;
        std::vector<const Host *> deaf;
        bool answered = false;
        for (const Host &other : hosts_) {
            if (other.routes || !other.nets.contains(far) || other.nets.contains(near))
                continue;
            answered = answered || other.gateways.contains(near);
            if (other.gateways.contains(near))
                examine_symmetry(host, other, way, findings);
            else
                deaf.push_back(&other);
        }
        for (const Host *other : deaf)
            findings.push_back({answered ? Severity::warning : Severity::error,
                                Code::no_return,
                                {other->files[0], host.files[0]},
                                name_of(host.files) + " reaches " + name_of(other->files) +
                                    ", which has no route back to " + net_text(near),
                                "add that route, unless the two never talk"});
    }
}

Findings Site::examine() const
{
    Findings findings;
    for (const auto &[nid, owner] : owners_)
        if (owner.files.size() > 1)
            findings.push_back({Severity::error,
                                Code::duplicate_nid,
                                {nid},
                                list_text(owner.files, "and") + " have the same NID, " + nid,
                                "give each node its own, or leave `nid` out of a shared file"});
    for (const Host &host : hosts_) {
        examine_routes(host, findings);
        if (!host.routes)
            examine_returns(host, findings);
    }
    return findings;
}

// The pairs of hosts that do not route, and that have a way there and back.
std::set<std::pair<size_t, size_t>> Site::talkers(Loss loss) const
{
    std::map<size_t, Ways> ways;
    for (size_t i = 0; i < hosts_.size(); i++)
        if (!hosts_[i].routes)
            ways[i] = ways_from(hosts_[i], loss);

    std::set<std::pair<size_t, size_t>> pairs;
    for (auto one = ways.begin(); one != ways.end(); ++one)
        for (auto other = std::next(one); other != ways.end(); ++other)
            for (const uint32_t near : hosts_[one->first].nets)
                for (const uint32_t far : hosts_[other->first].nets)
                    if (near == far ? near != loss.net
                                    : one->second.contains({near, far}) &&
                                          other->second.contains({far, near}))
                        pairs.emplace(one->first, other->first);
    return pairs;
}

Node Site::single_failures() const
{
    const std::set<std::pair<size_t, size_t>> before = talkers({});
    Node list = Node::new_list();
    const auto consider = [&](const char *key, const std::string &name, Loss loss) {
        const std::set<std::pair<size_t, size_t>> after = talkers(loss);
        if (after.size() == before.size())
            return;
        Node &cut = list.item().text(key, name).list("cuts off");
        for (const auto &pair : before)
            if (!after.contains(pair))
                cut.text({}, name_of(hosts_[pair.first].files) + " from " +
                                 name_of(hosts_[pair.second].files));
    };

    Nets nets;
    for (const Host &host : hosts_) {
        nets.insert(host.nets.begin(), host.nets.end());
        if (host.routes)
            consider("router", host.files[0], {.router = &host});
    }
    for (const uint32_t net : nets)
        consider("net", net_text(net), {.net = net});
    return list;
}

std::string Site::graph() const
{
    std::string text = "graph site {\n";
    for (size_t i = 0; i < hosts_.size(); i++) {
        const std::string id = "    host" + std::to_string(i);
        text += id + " [label=" + dot_text(name_of(hosts_[i].files)) +
                (hosts_[i].routes ? ", shape=diamond];\n" : ", shape=box];\n");
        for (const uint32_t net : hosts_[i].nets)
            text += id + " -- " + dot_text(net_text(net)) + ";\n";
        for (const auto &[net, gateways] : hosts_[i].gateways)
            for (const auto &[nid, near] : gateways)
                text += id + " -- " +
                        (owners_.contains(nid) ? "host" + std::to_string(owners_.at(nid).host)
                                               : dot_text(nid)) +
                        " [style=dashed, dir=forward, label=" + dot_text(net_text(net)) + "];\n";
    }
    return text + "}\n";
}

} // namespace lnetctl
