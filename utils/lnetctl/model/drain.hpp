// SPDX-License-Identifier: GPL-2.0
// What is taken out of use for maintenance.
#pragma once

#include "utils/lnetctl/model/peer.hpp"
#include "utils/lnetctl/model/route.hpp"

namespace lnetctl {

struct Drain {
    enum class Kind {
        rail,
        peer,
        routing,
    };

    Kind kind;
    lnet_nid nid = {}; // but for routing

    const char *kind_text() const;
    // As "the rail 10.0.0.1@tcp".
    std::string name() const;
    Request request(bool drained) const;
};

std::vector<Drain> find_drains(const std::vector<Attributes> &nis, const std::vector<Peer> &peers,
                               const Routing &routing);
std::vector<Drain> read_drains(Socket &socket);
// The list under `drained:`.
Node describe_drains(const std::vector<Drain> &drains);

} // namespace lnetctl
