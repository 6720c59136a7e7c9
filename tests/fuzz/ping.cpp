// SPDX-License-Identifier: GPL-2.0
// Ping data, with its trailer and the advertisements in that.
#include <lnet/logic/advert.h>
#include <lnet/logic/route.h>

#include "tests/fuzz/fuzz.hpp"

namespace {

constexpr uint32_t room = 8;

void check_adverts(const lnet_ping_info &info)
{
    lnet_advert advert{};
    size_t at = 0;
    while (const size_t size = lnet_advert_read(&advert, info.extra + at, info.extra_length - at)) {
        at += size;
        REQUIRE(at <= info.extra_length && lnet_nid_is_valid(&advert.nid));
    }
}

} // namespace

void fuzz(std::string_view input)
{
    std::vector<lnet_ping_entry> entries(room), entries_again(room);
    lnet_ping_info info{.entries = entries.data()}, again{.entries = entries_again.data()};
    if (lnet_ping_decode(&info, room, input.data(), input.size()) != LNET_PING_OK)
        return;
    REQUIRE(info.count <= room && info.extra_length <= LNET_PING_EXTRA_MAX);
    check_adverts(info);
    if (!info.count)
        return;
    lnet_route_interpret(&info, lnet_nid_net(&entries[0].nid), lnet_net_parse("tcp1", 4));

    std::vector<char> wire(LNET_PING_SIZE(info.count));
    const size_t size = lnet_ping_encode(&info, wire.data());
    REQUIRE(lnet_ping_decode(&again, room, wire.data(), size) == LNET_PING_OK);
    REQUIRE(again.count == info.count && again.capabilities == info.capabilities);
    REQUIRE(lnet_nid_equal(&entries[0].nid, &entries_again[0].nid));
    for (uint32_t i = 0; i < info.count; i++)
        REQUIRE(lnet_nid_is_valid(&entries[i].nid));
}
