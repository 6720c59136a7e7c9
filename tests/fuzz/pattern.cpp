// SPDX-License-Identifier: GPL-2.0
// NIDs, their lists and patterns, and lists of portals.
#include <udsp/rule.h>

#include "tests/fuzz/fuzz.hpp"

namespace {

void check_spelling(const lnet_nid &nid)
{
    char text[LNET_NID_TEXT_SIZE];
    lnet_nid again{};
    lnet_nid_format(&nid, text, sizeof(text));
    REQUIRE(lnet_nid_parse(&again, text, strlen(text)) && lnet_nid_equal(&again, &nid));
}

void check_nid(std::string_view text)
{
    lnet_nid nid{};
    lnet_text_error error{};
    if (lnet_nid_scan(&nid, text.data(), text.size(), &error))
        check_spelling(nid);
    else
        check_refusal(error, text);
}

std::vector<lnet_nid> expand(std::string_view text)
{
    constexpr uint32_t limit = 64;
    lnet_text_error error{};
    const long count = udsp_expand_nids(text.data(), text.size(), nullptr, limit, &error);
    if (count < 0) {
        check_refusal(error, text);
        return {};
    }
    std::vector<lnet_nid> nids(count);
    REQUIRE(count <= limit &&
            udsp_expand_nids(text.data(), text.size(), nids.data(), limit, &error) == count);
    for (const lnet_nid &nid : nids)
        check_spelling(nid);
    return nids;
}

// A list is also a pattern, which covers all of its NIDs.
void check_pattern(std::string_view text, const std::vector<lnet_nid> &listed)
{
    udsp_pattern pattern, again;
    lnet_text_error error{};
    if (!udsp_pattern_parse(&pattern, text.data(), text.size(), &error))
        return check_refusal(error, text);
    REQUIRE(udsp_pattern_parse(&again, pattern.text, strlen(pattern.text), &error));
    REQUIRE(udsp_pattern_equal(&again, &pattern));
    for (const lnet_nid &nid : listed)
        REQUIRE(udsp_pattern_covers(&pattern, &nid));
}

void check_portals(std::string_view text)
{
    uint64_t portals = 0, again = 0;
    lnet_text_error error{};
    char spelt[UDSP_PORTALS_TEXT_SIZE];
    if (!udsp_portals_parse(&portals, text.data(), text.size(), &error))
        return check_refusal(error, text);
    udsp_portals_format(portals, spelt, sizeof(spelt));
    REQUIRE(udsp_portals_parse(&again, spelt, strlen(spelt), &error) && again == portals);
}

} // namespace

void fuzz(std::string_view input)
{
    check_nid(input);
    check_pattern(input, expand(input));
    check_portals(input);
}
