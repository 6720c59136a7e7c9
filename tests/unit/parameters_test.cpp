// SPDX-License-Identifier: GPL-2.0
#include "lnet/setup/syntax.h"
#include <gtest/gtest.h>
#include <random>

#include "tests/unit/nid_text.hpp"

namespace {

std::string net_name(uint32_t net)
{
    char buffer[16];
    return lnet_net_format(net, buffer, sizeof(buffer));
}

std::string refused(const lnet_text_error &error)
{
    return "refused at " + std::to_string(error.offset);
}

std::string networks(const std::string &text)
{
    std::vector<lnet_networks_item> items(LNET_NETWORKS_ITEMS_MAX);
    lnet_text_error error{};
    const long count = lnet_networks_parse(text.data(), text.size(), items.data(), &error);
    EXPECT_EQ(lnet_networks_parse(text.data(), text.size(), nullptr, &error), count);
    std::string all;
    for (long i = 0; i < count; i++)
        all += net_name(items[i].net) + "/" + items[i].name + "/" + std::to_string(items[i].cpts) +
               " ";
    return count < 0 ? refused(error) : all;
}

std::string routes(const std::string &text)
{
    std::vector<lnet_routes_item> items(16);
    lnet_text_error error{};
    const long count = lnet_routes_parse(text.data(), text.size(), items.data(), 16, &error);
    std::string all;
    for (long i = 0; i < count; i++)
        all += net_name(items[i].net) + "/" + text_of(items[i].gateway) + "/" +
               std::to_string(items[i].hops) + "/" + std::to_string(items[i].priority) + " ";
    return count < 0 ? refused(error) : all;
}

std::string selected(const std::string &text)
{
    const lnet_nid addresses[] = {nid_of("10.0.0.4@tcp"), nid_of("192.168.7.1@tcp")};
    lnet_ip2nets result;
    lnet_text_error error{};
    return lnet_ip2nets_select(&result, text.data(), text.size(), addresses, 2, &error)
               ? result.networks
               : refused(error);
}

TEST(Parameters, Networks)
{
    EXPECT_EQ(networks("tcp"), "tcp//0 ");
    EXPECT_EQ(networks("lo,tcp0(eth0[0], eth1:1) [1-2] , o2ib3(ib0)"),
              "tcp/eth0/1 tcp/eth1:1/6 o2ib3/ib0/0 ");
    EXPECT_EQ(networks("tcp(eth0"), "refused at 8");
    EXPECT_EQ(networks("tcp(eth0),foo"), "refused at 10");
    EXPECT_EQ(networks("tcp(a_name_of_sixteen)"), "refused at 4");
    EXPECT_EQ(networks("tcp[1-0]"), "refused at 4");
    EXPECT_EQ(networks("tcp[64]"), "refused at 4");
}

TEST(Parameters, RoutesPairEveryNetWithEveryGateway)
{
    EXPECT_EQ(routes("tcp[1,2] 2 10.0.0.[1-3/2]@o2ib:1"),
              "tcp1/10.0.0.1@o2ib/2/1 tcp1/10.0.0.3@o2ib/2/1 "
              "tcp2/10.0.0.1@o2ib/2/1 tcp2/10.0.0.3@o2ib/2/1 ");
    EXPECT_EQ(
        routes("o2ib 10.0.0.1:4 fd00::1@[tcp1,tcp2] # none; \n;gni 7@kfi"),
        "o2ib/10.0.0.1@tcp/-1/4 o2ib/fd00::1@tcp1/-1/0 o2ib/fd00::1@tcp2/-1/0 gni/7@kfi/-1/0 ");
    EXPECT_EQ(routes("tcp1 256 10.0.0.1"), "refused at 5");
    EXPECT_EQ(routes("tcp1 2"), "refused at 6");
    EXPECT_EQ(routes("tcp1 10.0.0.[1-17]"), "refused at 5");
    EXPECT_EQ(routes("tcp1 [0-65535].[0-65535].[0-65535].[0-65535]").substr(0, 7), "refused");
}

TEST(Parameters, EveryMatchingEntryOfIp2netsCounts)
{
    EXPECT_EQ(
        selected("tcp(eth1) 10.0.0.[1-9/2]; tcp1(a,b) 1.1.1.1 10.0.0.[2-8/2] # x;o2ib 192.168.*.*"),
        "tcp1(a,b),o2ib");
    EXPECT_EQ(selected("tcp 172.16.*.*"), "");
    EXPECT_EQ(selected("tcp 10.*.*.*; tcp1"), "refused at 18");
    EXPECT_EQ(selected("tcp 10.*.*.*; foo 1.1.1.1"), "refused at 14");
}

TEST(Parameters, ARefusalPointsIntoTheText)
{
    const char *const pieces[] = {"tcp", "1", "10.0.0.", "[", "]", "-", ",", "/", "(",
                                  ")",   " ", "@",       ":", ";", "#", "*", "9"};
    std::mt19937 random(1);
    for (int round = 0; round < 3000; round++) {
        std::string text = "tcp ";
        for (size_t left = random() % 12; left; left--)
            text += pieces[random() % std::size(pieces)];
        for (const std::string &result : {networks(text), routes(text), selected(text)}) {
            const size_t offset = result.starts_with("refused") ? std::stoul(result.substr(11)) : 0;
            EXPECT_LE(offset, text.size()) << text;
        }
    }
}

} // namespace
