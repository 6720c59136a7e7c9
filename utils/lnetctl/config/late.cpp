// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/config/late.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
#include <syslog.h>
#include <unistd.h>

#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/plan.hpp"

namespace lnetctl {
namespace {

bool is_among(const NiSpec &ni, const std::vector<NiSpec> &others)
{
    return std::ranges::any_of(others, [&](const NiSpec &other) { return ni.names(other); });
}

// Returns the names of what it took out.
std::vector<std::string> take_absent(Config &config, const std::vector<NiSpec> &running)
{
    const std::vector<HostAddress> addresses = host_addresses(true);
    std::vector<std::string> absent;
    std::set<uint32_t> nets;

    try {
        add_matched_nis(config);
    } catch (const Failure &) {
        absent.emplace_back("an address that ip2nets matches");
    }
    config.address_rules.clear();

    // The first NI to be added becomes the primary, so none goes before the file's first.
    const bool all_wait =
        running.empty() && !config.nis.empty() && !is_present(config.nis[0], addresses);
    std::erase_if(config.nis, [&](const NiSpec &ni) {
        const bool waits = all_wait || !(is_present(ni, addresses) || is_among(ni, running));
        if (waits)
            absent.push_back(ni.name());
        else
            nets.insert(ni.net);
        return waits;
    });
    if (!absent.empty())
        std::erase_if(config.routes, [&](const Route &route) {
            return !nets.contains(lnet_nid_net(&route.gateway));
        });
    return absent;
}

std::set<std::string> address_list()
{
    std::set<std::string> list;
    for (const HostAddress &address : host_addresses(true))
        list.insert(address.interface + " " + nid_text(address.nid));
    return list;
}

// The file may have changed, and what an administrator has deleted since must stay so. Returns
// whether anything is still absent.
bool add_what_has_come(Socket &socket, const std::string &file, std::vector<NiSpec> &seen)
{
    const State state = read_state(socket);
    Config whole = load_config(file), news;
    const bool more = !take_absent(whole, state.nis).empty();

    for (const NiSpec &ni : whole.nis)
        if (!is_among(ni, seen) && !state.find_ni(ni))
            news.nis.push_back(ni);
    for (const Route &route : whole.routes)
        if (std::ranges::count(news.nis, lnet_nid_net(&route.gateway), &NiSpec::net))
            news.routes.push_back(route);
    fit_to_node(news.nis, state.cpt_count);

    std::vector<Failure> failures;
    const Transaction plan = plan_import(news, state, failures);
    for (const Transaction::Step &step : plan.steps())
        syslog(LOG_INFO, "%s", step.what.c_str());
    failures = plan.commit_each(socket);
    for (const Failure &failure : failures)
        syslog(LOG_ERR, "%s", failure.description.c_str());
    for (const NiSpec &ni : read_ni_specs(socket))
        if (!is_among(ni, seen))
            seen.push_back(ni);
    return more || !failures.empty();
}

void watch(const std::string &file)
{
    // An RDMA device, or a tentative address, may not be ready at the first attempt.
    constexpr int attempts_after_a_change = 10;
    Socket socket;
    std::vector<NiSpec> seen = read_ni_specs(socket);
    std::set<std::string> addresses;

    for (int attempts = 0;; sleep(1)) {
        read_routing(socket); // Throws once LNet has stopped.
        if (std::set<std::string> now = address_list(); now != addresses) {
            addresses = std::move(now);
            attempts = attempts_after_a_change;
        }
        try {
            if (attempts && attempts-- && !add_what_has_come(socket, file, seen))
                return;
        } catch (const Failure &failure) {
            syslog(LOG_ERR, "%s", failure.description.c_str());
        }
    }
}

} // namespace

bool is_present(const NiSpec &ni, const std::vector<HostAddress> &addresses)
{
    return std::ranges::any_of(addresses, [&](const HostAddress &address) {
        return ni.interface.empty() ? !ni.nid || same_address(*ni.nid, address.nid)
                                    : is_on(address, ni.interface);
    });
}

bool put_off_absent(Config &config, const std::vector<NiSpec> &running)
{
    const std::vector<std::string> absent = take_absent(config, running);
    for (const std::string &name : absent)
        warn(name + " is put off until " +
             (config.nis.empty() ? "the first interface" : "its interface") + " is up");
    return !absent.empty();
}

void add_later(const std::string &file)
{
    const std::string path = std::filesystem::absolute(file);

    fflush(nullptr);
    const pid_t child = fork();
    if (child < 0)
        throw Failure{errno, std::string("cannot wait for the interfaces: ") + strerror(errno)};
    if (child)
        return;
    try {
        if (!daemon(0, 0))
            watch(path);
    } catch (const Failure &failure) {
        syslog(LOG_INFO, "no longer waiting for interfaces: %s", failure.description.c_str());
    }
    _exit(0);
}

} // namespace lnetctl
