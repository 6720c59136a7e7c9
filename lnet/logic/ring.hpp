// SPDX-License-Identifier: GPL-2.0
// A queue of C structures that link themselves. Its owner keeps the head, which is null if empty.
#pragma once

namespace lnet {

template <typename T, auto link>
class Ring {
public:
    explicit Ring(T *&head) : head_(head) {}

    static T *after(const T *item) { return (item->*link).next; }

    void push_back(T *item)
    {
        if (!head_) {
            item->*link = {item, item};
            head_ = item;
        } else {
            insert_before(head_, item);
        }
    }

    static void insert_before(T *place, T *item)
    {
        item->*link = {place, (place->*link).previous};
        ((place->*link).previous->*link).next = item;
        (place->*link).previous = item;
    }

    void remove(T *item)
    {
        const auto [next, previous] = item->*link;

        (previous->*link).next = next;
        (next->*link).previous = previous;
        if (head_ == item)
            head_ = next == item ? nullptr : next;
    }

    void replace(T *item, T *by)
    {
        insert_before(item, by);
        if (head_ == item)
            head_ = by;
        remove(item);
    }

private:
    T *&head_;
};

} // namespace lnet
