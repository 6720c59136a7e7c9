// SPDX-License-Identifier: GPL-2.0
// What the fuzzers share. Each is one file, whose fuzz() is given every input.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

#include <lnet/logic/nid.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            abort();                                                                               \
        }                                                                                          \
    } while (false)

void fuzz(std::string_view input);

// A copy of exactly that size, so that ASan sees a read past its end.
inline std::vector<char> first_bytes(std::string_view input, size_t size)
{
    return {input.begin(), input.begin() + size};
}

// A refusal says why, and points into the text.
inline void check_refusal(const lnet_text_error &error, std::string_view text)
{
    REQUIRE(error.reason && error.offset <= text.size());
}

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer includes this once.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz({reinterpret_cast<const char *>(data), size});
    return 0;
}
