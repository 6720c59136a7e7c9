// SPDX-License-Identifier: GPL-2.0
// Values as users type them. A parser throws a Failure that starts with @what, such as "--nid".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <lnet/logic/nid.h>

namespace lnetctl {

// Decimal, 0x hexadecimal or 0 octal.
int64_t parse_number(std::string_view what, std::string_view text, int64_t min, int64_t max);
uint32_t parse_net(std::string_view what, std::string_view text);
// The address may be a host's name, in both of these.
lnet_nid parse_nid(std::string_view what, std::string_view text);
// Multiplies out a list such as "10.0.0.[1-4]@tcp,10.0.1.1@tcp1".
std::vector<lnet_nid> parse_nids(std::string_view what, std::string_view text, uint32_t limit);
[[noreturn]] void refuse_text(std::string_view what, std::string_view text,
                              const lnet_text_error &error);

std::string nid_text(const lnet_nid &nid);
std::string net_text(uint32_t net);

std::string lower_case(std::string text);
// In single quotes, and shortened if it is long.
std::string quote(std::string_view text);
// At each @separator outside square brackets.
std::vector<std::string> split(std::string_view text, char separator);
// "; did you mean 'x'?", or nothing if no word is close.
std::string suggestion(std::string_view word, const std::vector<std::string> &known);

// In UTC, to the millisecond.
std::string time_text(uint64_t nanoseconds);
// The same, for so long ago.
std::string since_text(uint64_t age_us);

} // namespace lnetctl
