// SPDX-License-Identifier: GPL-2.0
// The parser of one term, which patterns, NID lists and portal lists share.
#pragma once

#include <lnet/logic/address.hpp>
#include <udsp/pattern.h>

namespace udsp {

using lnet::Scanner;

// Where a parser puts the ranges that it finds.
struct RangePool {
    udsp_range *range;
    uint32_t capacity;
    uint32_t used = 0;
};

// Takes the next item of a list, and the comma or spaces after it.
[[nodiscard]] bool take_item(Scanner &list, Scanner &item);

// N, A-B or A-B/S.
[[nodiscard]] bool scan_range(Scanner &in, uint32_t max, udsp_range &range);

// What a term without '@' is.
enum class Bare {
    net,
    address,
};

// Consumes all of @in. @term starts as zeroes.
[[nodiscard]] bool scan_term(Scanner &in, Bare bare, RangePool &pool, udsp_term &term);

} // namespace udsp
