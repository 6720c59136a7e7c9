// SPDX-License-Identifier: GPL-2.0
// Whole files. Both calls throw a Failure.
#pragma once

#include <string>
#include <string_view>

namespace lnetctl {

// "-" is standard input.
std::string read_file(const std::string &path);
// A failure leaves a regular file as it was.
void replace_file(const std::string &path, std::string_view text);

} // namespace lnetctl
