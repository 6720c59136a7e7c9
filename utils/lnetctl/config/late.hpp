// SPDX-License-Identifier: GPL-2.0
// Interfaces that a file names, and that are not there yet.
#pragma once

#include "utils/lnetctl/config/config.hpp"

namespace lnetctl {

bool is_present(const NiSpec &ni, const std::vector<HostAddress> &addresses);

// Takes out of @config the NIs that cannot be added yet, with the routes that need them, and says
// so. Returns whether there were any.
bool put_off_absent(Config &config, const std::vector<NiSpec> &running);
// Leaves a process behind, which adds the file's other NIs and routes as their interfaces appear.
// It ends when all have, or LNet stops.
void add_later(const std::string &file);

} // namespace lnetctl
