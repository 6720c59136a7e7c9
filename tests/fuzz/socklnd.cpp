// SPDX-License-Identifier: GPL-2.0
// The TCP driver's connection requests, hellos and frames.
#include "klnds/socklnd/logic/wire.h"
#include "tests/fuzz/fuzz.hpp"

namespace {

// As the driver does: it reads exactly what is asked for, into a buffer of @limit bytes.
template <typename Result, typename Decoder>
bool read_stream(Result &result, Decoder decode, std::string_view input, size_t limit)
{
    for (size_t size = 0, needed = 0; size <= input.size(); size = needed) {
        const socklnd_parse state = decode(&result, first_bytes(input, size).data(), size, &needed);
        if (state != SOCKLND_PARSE_MORE)
            return state == SOCKLND_PARSE_DONE;
        REQUIRE(needed > size && needed <= limit);
    }
    return false;
}

void check_request(std::string_view input)
{
    lnet_nid target{}, again{};
    char wire[SOCKLND_REQUEST_MAX];
    if (!read_stream(target, socklnd_request_decode, input, sizeof(wire)))
        return;
    REQUIRE(lnet_nid_is_valid(&target));
    const size_t size = socklnd_request_encode(&target, wire);
    REQUIRE(read_stream(again, socklnd_request_decode, {wire, size}, sizeof(wire)));
    REQUIRE(lnet_nid_equal(&again, &target));
}

void check_hello(std::string_view input)
{
    socklnd_hello hello{}, again{};
    char wire[SOCKLND_HELLO_MAX];
    if (!read_stream(hello, socklnd_hello_decode, input, sizeof(wire)))
        return;
    const size_t size = socklnd_hello_encode(&hello, wire);
    REQUIRE(read_stream(again, socklnd_hello_decode, {wire, size}, sizeof(wire)));
    REQUIRE(lnet_nid_equal(&again.src.nid, &hello.src.nid) && again.type == hello.type);
    REQUIRE(again.incarnation == hello.incarnation);
}

void check_frame(std::string_view input, bool swapped)
{
    socklnd_frame frame{};
    if (input.size() < SOCKLND_FRAME_SIZE ||
        !socklnd_frame_decode(&frame, first_bytes(input, SOCKLND_FRAME_SIZE).data(), swapped))
        return;
    for (const socklnd_cookies &cookies : frame.acknowledged)
        REQUIRE(!cookies.count || cookies.first + (cookies.count - 1) >= cookies.first);
}

} // namespace

void fuzz(std::string_view input)
{
    check_request(input);
    check_hello(input);
    check_frame(input, false);
    check_frame(input, true);
}
