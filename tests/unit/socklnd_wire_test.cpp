// SPDX-License-Identifier: GPL-2.0
#include <gtest/gtest.h>
#include <random>

#include "klnds/socklnd/logic/wire.h"
#include "tests/unit/nid_text.hpp"

namespace {

using Bytes = std::vector<uint8_t>;

Bytes from_hex(const std::string &hex)
{
    Bytes bytes;

    for (size_t at = 0; at < hex.size(); at += 2)
        bytes.push_back(std::stoi(hex.substr(at, 2), nullptr, 16));
    return bytes;
}

// Captured between two little-endian nodes of Lustre 2.17.0.
const Bytes captured_request = from_hex("0071ceac01000000010412c602000200");
const Bytes captured_hello = from_hex("6369724503000000020412c602000200010412c602000200"
                                      "393000000000000058e91a9aac73f4180000000000000000"
                                      "0100000000000000");

// Feeds a decoder only the bytes that it asks for, in a buffer that ASan guards.
template <typename Result, typename Decoder>
socklnd_parse feed(Decoder decode, Result &result, const Bytes &stream, size_t &used)
{
    size_t needed = 0;

    for (used = 0;; used = needed) {
        const Bytes have(stream.begin(), stream.begin() + used);
        const socklnd_parse parse = decode(&result, have.data(), used, &needed);

        if (parse != SOCKLND_PARSE_MORE || needed > stream.size())
            return parse;
        EXPECT_GT(needed, used);
        EXPECT_LE(needed, SOCKLND_HELLO_MAX);
    }
}

socklnd_parse parse_hello(const Bytes &stream)
{
    socklnd_hello hello;
    size_t used;

    return feed(socklnd_hello_decode, hello, stream, used);
}

socklnd_parse parse_request(const Bytes &stream)
{
    lnet_nid target;
    size_t used;

    return feed(socklnd_request_decode, target, stream, used);
}

Bytes with(Bytes bytes, size_t at, uint8_t value)
{
    bytes.at(at) = value;
    return bytes;
}

struct RawFrame {
    uint32_t type, checksum;
    uint64_t first, second;
};

std::string describe(RawFrame raw, bool swapped = false)
{
    socklnd_frame frame;

    if (!socklnd_frame_decode(&frame, &raw, swapped))
        return "error";
    std::string text = frame.has_message ? "message" : "noop";
    if (frame.request)
        text += " asks " + std::to_string(frame.request);
    for (const socklnd_cookies &cookies : frame.acknowledged)
        if (cookies.count)
            text += " " + std::to_string(cookies.first) + "+" + std::to_string(cookies.count);
    return text;
}

} // namespace

TEST(SocklndWire, GreetsAsStockDoes)
{
    const socklnd_hello hello = {{nid_of("198.18.4.2@tcp2"), LNET_PID_LUSTRE},
                                 {nid_of("198.18.4.1@tcp2"), 0},
                                 0x18f473ac9a1ae958,
                                 SOCKLND_VERSION_NID4,
                                 SOCKLND_CONTROL};
    Bytes wire(SOCKLND_HELLO_MAX);

    wire.resize(socklnd_hello_encode(&hello, wire.data()));
    EXPECT_EQ(wire, captured_hello);
    wire.resize(socklnd_request_encode(&hello.dst.nid, wire.data()));
    EXPECT_EQ(wire, captured_request);
    wire.resize(socklnd_request_encode(nullptr, wire.data()));
    EXPECT_EQ(wire, from_hex("0071ceac010000000000000000000000"));
}

TEST(SocklndWire, CarriesLargeNids)
{
    const socklnd_hello sent = {{nid_of("fd00::1@tcp3"), 7},
                                {nid_of("fd00::2@tcp3"), 8},
                                9,
                                SOCKLND_VERSION_NID16,
                                SOCKLND_BULK_OUT};
    Bytes wire(200);
    socklnd_hello got;
    lnet_nid target;
    size_t used;

    EXPECT_EQ(socklnd_hello_encode(&sent, wire.data()), 80U);
    ASSERT_EQ(feed(socklnd_hello_decode, got, wire, used), SOCKLND_PARSE_DONE);
    EXPECT_EQ(used, 80U);
    EXPECT_EQ(text_of(got.src.nid), "fd00::1@tcp3");
    EXPECT_EQ(got.src.pid, 7U);
    EXPECT_EQ(got.incarnation, 9U);
    EXPECT_EQ(got.type, SOCKLND_BULK_OUT);

    EXPECT_EQ(socklnd_request_encode(&sent.dst.nid, wire.data()), 28U);
    ASSERT_EQ(feed(socklnd_request_decode, target, wire, used), SOCKLND_PARSE_DONE);
    EXPECT_EQ(used, 28U);
    EXPECT_EQ(text_of(target), "fd00::2@tcp3");
}

TEST(SocklndWire, ReadsTheOtherByteOrderAndSkipsAddresses)
{
    const Bytes wire = from_hex("457269630000000300020002c612040200020002c6120401"
                                "000030390000000000000000000000050000000000000000"
                                "00000002000000020a0000010a000002ffff");
    socklnd_hello hello;
    size_t used;

    ASSERT_EQ(feed(socklnd_hello_decode, hello, wire, used), SOCKLND_PARSE_DONE);
    EXPECT_EQ(used, 64U);
    EXPECT_TRUE(hello.swapped);
    EXPECT_EQ(text_of(hello.src.nid), "198.18.4.2@tcp2");
    EXPECT_EQ(hello.incarnation, 5U);
    EXPECT_EQ(hello.type, SOCKLND_BULK_IN);
    EXPECT_EQ(describe({0xc1000000, 0, 2ULL << 56, 0}, true), "message asks 2");
}

TEST(SocklndWire, TellsGarbageFromAnotherVersion)
{
    EXPECT_EQ(parse_request(from_hex("47455420")), SOCKLND_PARSE_GARBAGE);
    EXPECT_EQ(parse_request(with(captured_request, 4, 3)), SOCKLND_PARSE_VERSION);
    EXPECT_EQ(parse_request(captured_hello), SOCKLND_PARSE_VERSION);
    EXPECT_EQ(parse_hello(captured_request), SOCKLND_PARSE_GARBAGE);
    EXPECT_EQ(parse_hello(with(captured_hello, 4, 2)), SOCKLND_PARSE_VERSION);
    EXPECT_EQ(parse_hello(with(captured_hello, 4, 5)), SOCKLND_PARSE_VERSION);
    EXPECT_EQ(parse_hello(with(captured_hello, 14, 0xff)), SOCKLND_PARSE_GARBAGE) << "wildcard";
    EXPECT_EQ(parse_hello(with(captured_hello, 48, 5)), SOCKLND_PARSE_GARBAGE) << "type";
    EXPECT_EQ(parse_hello(with(captured_hello, 52, 17)), SOCKLND_PARSE_GARBAGE) << "addresses";
    EXPECT_EQ(parse_hello(with(captured_hello, 52, 16)), SOCKLND_PARSE_MORE);
}

TEST(SocklndWire, NeverReadsPastWhatItAskedFor)
{
    std::mt19937 random(1);
    int accepted = 0;

    for (int round = 0; round < 5000; round++) {
        Bytes wire = captured_hello;

        wire.resize(SOCKLND_HELLO_MAX);
        for (int change = 0; change < 3; change++)
            wire[random() % captured_hello.size()] = random() % 2 ? random() : random() % 18;
        accepted += parse_hello(wire) == SOCKLND_PARSE_DONE;
    }
    EXPECT_GT(accepted, 1000);
    EXPECT_LT(accepted, 4000);
}

TEST(SocklndWire, KnowsEveryUseOfCookies)
{
    EXPECT_EQ(describe({0xc1, 0, 0, 0}), "message");
    EXPECT_EQ(describe({0xc1, 0, 7, 9}), "message asks 7 9+1");
    EXPECT_EQ(describe({0xc0, 0, 0, 1}), "noop");
    EXPECT_EQ(describe({0xc0, 0, 77, 0}), "noop");
    EXPECT_EQ(describe({0xc0, 0, 0, 5}), "noop 5+1");
    EXPECT_EQ(describe({0xc0, 0, 5, 5}), "noop 5+1");
    EXPECT_EQ(describe({0xc0, 0, 9, 5}), "noop 5+1 9+1");
    EXPECT_EQ(describe({0xc0, 0, 5, 9}), "noop 5+5");
    EXPECT_EQ(describe({0xc0, 0, 1, 9}), "error");
    EXPECT_EQ(describe({0xc1, 1, 0, 0}), "error");
    EXPECT_EQ(describe({0xc2, 0, 0, 0}), "error");

    RawFrame raw;
    socklnd_frame_encode_message(3, &raw);
    EXPECT_EQ(describe(raw), "message asks 3");
    socklnd_frame_encode_noop(3, &raw);
    EXPECT_EQ(describe(raw), "noop 3+1");
}
