// SPDX-License-Identifier: GPL-2.0
// A loaded module's parameters.
#pragma once

#include <cstdint>
#include <string>

namespace lnetctl {

// Throws a Failure.
int64_t module_parameter(const std::string &module, const std::string &name);

} // namespace lnetctl
