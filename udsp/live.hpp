// SPDX-License-Identifier: GPL-2.0
// The facts about a path that other CPUs change while they are being read.
#pragma once

#include <udsp/table.h>

namespace udsp {

template <typename T>
T read_once(const T &value)
{
    return *static_cast<const volatile T *>(&value);
}

template <typename T>
void write_once(T &place, T value)
{
    *static_cast<volatile T *>(&place) = value;
}

inline uint32_t is_down(const udsp_interface &peers)
{
    return read_once(*peers.down) | read_once(peers.condition->link_failed);
}

inline bool is_up(const udsp_path &path)
{
    return !(read_once(path.source.condition->link_failed) | is_down(path.hop) |
             is_down(path.destination) | path.last_resort);
}

inline uint32_t health_of(const udsp_interface &end)
{
    return uint32_t(read_once(end.condition->health));
}

inline uint32_t least_health(const udsp_path &path)
{
    const uint32_t near = health_of(path.source), hop = health_of(path.hop);
    const uint32_t far = health_of(path.destination), first = near < hop ? near : hop;

    return first < far ? first : far;
}

} // namespace udsp
