// SPDX-License-Identifier: GPL-2.0
// Files that are well formed, and yet not to be applied. All of these throw a Failure.
#pragma once

#include "utils/lnetctl/config/state.hpp"

namespace lnetctl {

void refuse_if_empty(const Config &config);
// A file with no nets is more likely a fragment than the whole of a node's configuration.
void refuse_if_fragment_deletes(const Config &config, const State &state);
// A driver from elsewhere counts if one of the @running NIs shows that the node has it.
void refuse_if_driverless(const Config &config, const std::vector<NiSpec> &running);

} // namespace lnetctl
