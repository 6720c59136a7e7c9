// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <udsp/pattern.h>

#include "tests/unit/nid_text.hpp"

namespace {

udsp_pattern pattern_of(const std::string &text)
{
    udsp_pattern pattern;
    lnet_text_error error;
    if (!udsp_pattern_parse(&pattern, text.data(), text.size(), &error))
        throw std::invalid_argument(text + ": " + error.reason);
    return pattern;
}

bool covers(const std::string &text, const std::string &nid_text)
{
    const udsp_pattern pattern = pattern_of(text);
    const lnet_nid nid = nid_of(nid_text);
    return udsp_pattern_covers(&pattern, &nid);
}

// The text, with a caret before the character at fault.
std::string blame(std::string text)
{
    udsp_pattern pattern;
    lnet_text_error error;
    return udsp_pattern_parse(&pattern, text.data(), text.size(), &error)
               ? text
               : text.insert(error.offset, "^");
}

std::string expand(std::string text, uint32_t limit = 100)
{
    std::vector<lnet_nid> nids(limit);
    lnet_text_error error;
    const long count = udsp_expand_nids(text.data(), text.size(), nids.data(), limit, &error);
    if (count < 0)
        return text.insert(error.offset, "^");

    std::string all;
    for (long i = 0; i < count; i++)
        all += (i ? " " : "") + text_of(nids[i]);
    return all;
}

} // namespace

TEST(Pattern, Matches)
{
    const char *const cases[][3] = {
        // The pattern, a NID that it covers, and one that it does not.
        {"tcp", "1.1.1.1@tcp", "1.1.1.1@tcp1"},
        {"tcp*", "::1@tcp9", "1.1.1.1@o2ib"},
        {"tcp[1,3-9/3]", "1.1.1.1@tcp6", "1.1.1.1@tcp4"},
        {"*@o2ib1", "1.1.1.1@o2ib1", "1.1.1.1@o2ib"},
        {"*.*.*.*@tcp", "1.1.1.1@tcp", "101:101::@tcp"},
        {"10.0.[1-4].*@tcp", "10.0.4.9@tcp", "10.0.5.9@tcp"},
        {"10.0.0.[1-9/2]@tcp", "10.0.0.9@tcp", "10.0.0.8@tcp"},
        {"10.1.2.3/15@tcp", "10.0.255.1@tcp", "10.2.0.0@tcp"},
        {"0.0.0.0/0@tcp", "9.9.9.9@tcp", "::1@tcp"},
        {"fd00:8::/29@tcp[0-1]", "fd00:f::1@tcp1", "fd00:7::1@tcp1"},
        {"fd00::1@tcp", "fd00::1@tcp", "fd00::2@tcp"},
        {"[100-4000000000]@gni", "3000000000@gni", "99@gni"},
        {"1.1.1.1@tcp, o2ib 2.2.2.2@tcp", "2.2.2.2@tcp", "3.3.3.3@tcp"},
    };
    for (const auto &[pattern, inside, outside] : cases) {
        EXPECT_TRUE(covers(pattern, inside)) << pattern;
        EXPECT_FALSE(covers(pattern, outside)) << pattern;
    }
    EXPECT_TRUE(covers("*", "7@kfi3"));
}

TEST(Pattern, ErrorsPointAtTheCharacter)
{
    for (std::string marked : {"^",
                               "^tpc",
                               "tcp^x",
                               "tcp[1^",
                               "tcp[1,^]",
                               "tcp[3-^1]",
                               "tcp[1-3/^0]",
                               "tcp^70000",
                               "10.0.0.1^",
                               "10.0.^@tcp",
                               "10.0.0^@tcp",
                               "10.0.0.[1-^256]@tcp",
                               "10.0.0.[1-3^@tcp",
                               "10.0.0.1@^",
                               "10.0.0.0/^33@tcp",
                               "10.0.0.*^/8@tcp",
                               "fd00::^[1-2]@tcp",
                               "fd00::^g@tcp",
                               "tcp,^",
                               "tcp,^,o2ib",
                               "^::1@gip"}) {
        std::string text = marked;
        EXPECT_EQ(blame(text.erase(text.find('^'), 1)), marked);
    }
}

TEST(Pattern, HasLimits)
{
    std::string items = "tcp";
    for (int i = 1; i < UDSP_PATTERN_TERMS_MAX; i++)
        items += ",tcp";
    EXPECT_EQ(blame(items), items);
    EXPECT_EQ(blame(items + ",tcp"), items + ",^tcp");

    std::string ranges = "tcp[1";
    for (int i = 1; i < UDSP_PATTERN_RANGES_MAX; i++)
        ranges += ",1";
    EXPECT_EQ(blame(ranges + "]"), ranges + "]");
    EXPECT_EQ(blame(ranges + ",2]"), ranges + ",^2]");

    const std::string longest = "tcp" + std::string(UDSP_PATTERN_TEXT_MAX - 3, '0');
    EXPECT_EQ(blame(longest), longest);
    EXPECT_EQ(blame(longest + "0"), longest + "^0");
}

TEST(Pattern, IsComparedAsParsed)
{
    const udsp_pattern plain = pattern_of("tcp");
    const udsp_pattern zero = pattern_of("tcp0");
    const udsp_pattern nids = pattern_of("*@tcp");

    EXPECT_TRUE(udsp_pattern_equal(&plain, &zero));
    EXPECT_FALSE(udsp_pattern_equal(&plain, &nids));
}

TEST(NidList, IsMultipliedOutInOrder)
{
    EXPECT_EQ(expand("10.0.[2,1].[1-4/2]@tcp,::1@tcp1,[7-8]@kfi,1.1.1.1"),
              "10.0.2.1@tcp 10.0.2.3@tcp 10.0.1.1@tcp 10.0.1.3@tcp ::1@tcp1 7@kfi 8@kfi "
              "1.1.1.1@tcp");
    EXPECT_EQ(expand("1.1.1.[1-2]@tcp", 2), "1.1.1.1@tcp 1.1.1.2@tcp");
    EXPECT_EQ(expand("1.1.1.[1-3]@tcp", 2), "^1.1.1.[1-3]@tcp");
    EXPECT_EQ(expand("[0-4294967295]@gni"), "^[0-4294967295]@gni");
    EXPECT_EQ(expand("1.1.1.*@tcp"), "1.1.1.^*@tcp");
    EXPECT_EQ(expand("1.1.1.0/24@tcp"), "1.1.1.0^/24@tcp");
    EXPECT_EQ(expand("tcp"), "^tcp");
    EXPECT_EQ(expand("0@lo9"), "0@lo^9");
    EXPECT_EQ(expand("[7]@lo"), "[^7]@lo");
}
