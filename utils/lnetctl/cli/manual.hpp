// SPDX-License-Identifier: GPL-2.0
#pragma once

namespace lnetctl {

// Prints the man page, and returns the exit status.
int print_manual();

} // namespace lnetctl
