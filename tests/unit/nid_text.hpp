// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <lnet/logic/nid.h>
#include <stdexcept>
#include <string>

inline lnet_nid nid_of(const std::string &text)
{
    lnet_nid nid;
    if (!lnet_nid_parse(&nid, text.data(), text.size()))
        throw std::invalid_argument(text);
    return nid;
}

inline std::string text_of(const lnet_nid &nid)
{
    char buffer[LNET_NID_TEXT_SIZE];
    return lnet_nid_format(&nid, buffer, sizeof(buffer));
}
