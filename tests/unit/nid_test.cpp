// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <random>

#include "tests/unit/nid_text.hpp"

TEST(Nid, IsSpeltAsLustreSpellsIt)
{
    for (const char *text : {"10.0.0.1@tcp", "10.0.0.1@tcp65535", "1.2.3.4@o2ib7", "0@lo", "<?>",
                             "402@kfi", "4294967295@gni2", "fd00::1@tcp1", "::@tcp", "1::@tcp",
                             "1:0:2:3:4:5:6:7@tcp", "1::2:0:0:3:4@tcp", "::ffff:1.2.3.4@tcp"})
        EXPECT_EQ(text_of(nid_of(text)), text);
    EXPECT_EQ(text_of(nid_of("10.0.0.1")), "10.0.0.1@tcp");
    EXPECT_EQ(text_of(nid_of("10.0.0.1@tcp0")), "10.0.0.1@tcp");
    EXPECT_EQ(text_of(nid_of("FD00:0:0:0:0:0:0:01@tcp")), "fd00::1@tcp");

    const lnet_nid nid = nid_of("10.0.0.1@tcp");
    EXPECT_EQ(lnet_nid_to_nid4(&nid), 0x000200000a000001U);
}

TEST(Nid, RefusesWhatIsNotOne)
{
    for (std::string text : {"",
                             "@tcp",
                             "1.2.3@tcp",
                             "1.2.3.4.5@tcp",
                             "1.2.3.256@tcp",
                             "1.2.3.4@",
                             "1.2.3.4@foo",
                             "1.2.3.4@tcp65536",
                             "1.2.3.4@tcp1x",
                             "1.2.3.4@tcp ",
                             "4294967296@gni",
                             "1@lo",
                             "0@lo1",
                             "1::2::3@tcp",
                             ":1@tcp",
                             "1:@tcp",
                             "::1:@tcp",
                             "12345::@tcp",
                             "1:2:3:4:5:6:7@tcp",
                             "1:2:3:4:5:6:7:8:9@tcp",
                             "1:2:3:4:5:6:7:8::@tcp",
                             "::1@gip",
                             "1.2.3.4@gni"}) {
        lnet_nid nid;
        EXPECT_FALSE(lnet_nid_parse(&nid, text.data(), text.size())) << text;
    }
}

TEST(Nid, Ipv6AgreesWithTheCLibrary)
{
    std::mt19937 random(1);

    for (int round = 0; round < 2000; round++) {
        lnet_nid nid = nid_of("1::@tcp");
        for (int i = 2; i < 16; i += 2) {
            const uint32_t group = random() % 2 ? random() >> random() % 32 : 0;
            nid.addr[i] = uint8_t(group >> 8);
            nid.addr[i + 1] = uint8_t(group);
        }
        char expected[INET6_ADDRSTRLEN];
        inet_ntop(AF_INET6, nid.addr, expected, sizeof(expected));
        ASSERT_EQ(text_of(nid), std::string(expected) + "@tcp");

        const lnet_nid parsed = nid_of(text_of(nid));
        ASSERT_TRUE(lnet_nid_equal(&parsed, &nid));
    }
}

TEST(Nid, IsCutToTheBuffer)
{
    const lnet_nid nid = nid_of("10.0.0.1@tcp");
    char buffer[5];

    EXPECT_STREQ(lnet_nid_format(&nid, buffer, sizeof(buffer)), "10.0");
}
