// SPDX-License-Identifier: GPL-2.0
// Trying the first hops of the paths that are in use.
#pragma once

#include <map>

#include "utils/lnetctl/doctor/verdict.hpp"
#include "utils/lnetctl/model/path.hpp"

namespace lnetctl {

// By the NIDs of this node and of its neighbour.
using Verdicts = std::map<std::pair<std::string, std::string>, Verdict>;

// Tries at most 64, the likeliest to be at fault. Without privilege, it tries none.
Verdicts try_first_hops(Socket &socket, const std::vector<Path> &paths);

} // namespace lnetctl
