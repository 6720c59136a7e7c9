// SPDX-License-Identifier: GPL-2.0
// A site's configuration files, taken together.
#pragma once

#include <map>
#include <set>

#include "utils/lnetctl/config/config.hpp"
#include "utils/lnetctl/doctor/finding.hpp"

namespace lnetctl {

// Of nodes that do not route. Those with the same nets and routes are of one kind.
constexpr size_t max_site_kinds = 256;

class Site {
public:
    // A file is a node; or, if it gives no NIDs, any number of them. Throws a Failure.
    void add(const std::string &file, const Config &config);

    Findings examine() const;
    // A list: who can no longer talk to whom, for each router or net whose loss matters.
    Node single_failures() const;
    // For Graphviz.
    std::string graph() const;

private:
    using Nets = std::set<uint32_t>;

    struct Host {
        std::vector<std::string> files;
        bool routes = false;
        Nets nets;
        std::map<uint32_t, std::map<std::string, uint32_t>> gateways; // by remote net: NID, its net
    };

    struct Loss {
        const Host *router = nullptr;
        uint32_t net = 0;
    };

    // From a net of the sender's to a remote one: the routers that deliver on that.
    using Ways = std::map<std::pair<uint32_t, uint32_t>, std::set<const Host *>>;

    const Host *router_at(const std::string &nid) const;
    std::set<const Host *> last_routers(const Host *first, uint32_t net, Loss loss) const;
    Ways ways_from(const Host &host, Loss loss) const;
    std::set<std::pair<size_t, size_t>> talkers(Loss loss) const;
    void examine_routes(const Host &host, Findings &findings) const;
    void examine_returns(const Host &host, Findings &findings) const;
    void examine_symmetry(const Host &sender, const Host &receiver, const Ways::value_type &way,
                          Findings &findings) const;

    std::vector<Host> hosts_;
    size_t kinds_ = 0;
    struct Owner {
        size_t host;
        std::vector<std::string> files;
    };
    std::map<std::string, Owner> owners_; // by NID
};

} // namespace lnetctl
