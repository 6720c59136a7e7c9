// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/transaction.hpp"

#include <unistd.h>

namespace lnetctl {
namespace {

constexpr size_t batch_size = 32768;

class Stager {
public:
    // With no @socket, it only counts.
    explicit Stager(Socket *socket) : socket_(socket) {}

    void put_with_undo(const Transaction::Step &step)
    {
        put(step.request, false);
        for (const Request &undo : step.undo)
            put(undo, true);
    }

    void put(const Request &request, bool undo)
    {
        batch_.nest(LNET_A_TRANSACTION_STEP, Request()
                                                 .u8(LNET_A_STEP_COMMAND, request.command())
                                                 .nest(LNET_A_STEP_ATTRIBUTES, request)
                                                 .flag(LNET_A_STEP_UNDO, undo));
        count_++;
        if (batch_.payload().size() >= batch_size)
            flush();
    }

    void flush()
    {
        bytes_ += LNET_STAGE_OVERHEAD + batch_.payload().size();
        if (bytes_ > LNET_TRANSACTION_BYTES_MAX)
            throw Failure{E2BIG, "the changes pass 128 MiB; `lnetctl import` makes them in parts"};
        if (socket_)
            socket_->call(batch_, "cannot prepare the changes");
        batch_ = Request(LNET_CMD_STAGE);
    }

    void commit(std::optional<uint32_t> generation)
    {
        flush();
        Request request(LNET_CMD_COMMIT);
        request.u32(LNET_A_TRANSACTION_STEPS, count_);
        if (generation)
            request.u32(LNET_A_TRANSACTION_GENERATION, *generation);
        socket_->call(request, "");
    }

private:
    Socket *socket_;
    size_t bytes_ = 0;
    Request batch_{LNET_CMD_STAGE};
    uint32_t count_ = 0;
};

// A line on a terminal, for work that lasts.
class Progress {
public:
    explicit Progress(size_t total) : total_(total), shown_(total > 2000 && isatty(STDERR_FILENO))
    {
    }
    Progress(const Progress &) = delete;
    Progress &operator=(const Progress &) = delete;

    ~Progress()
    {
        if (shown_)
            fputs("\r\033[K", stderr);
    }

    void show(size_t done) const
    {
        if (shown_)
            fprintf(stderr, "\r%zu of %zu changes", done, total_);
    }

private:
    size_t total_;
    bool shown_;
};

} // namespace

void Transaction::add(std::string what, Request request, std::vector<Request> undo)
{
    steps_.push_back({std::move(what), std::move(request), std::move(undo)});
}

void Transaction::check_size() const
{
    Stager counter(nullptr);
    for (const Step &step : steps_)
        counter.put_with_undo(step);
    counter.flush();
}

void Transaction::commit(Socket &socket, std::optional<uint32_t> generation) const
{
    if (steps_.empty())
        return;
    if (steps_.size() == 1 && !generation) {
        socket.call(steps_[0].request, "cannot " + steps_[0].what);
        return;
    }

    Stager stager(&socket);
    for (const Step &step : steps_)
        stager.put_with_undo(step);
    try {
        stager.commit(generation);
    } catch (Failure &failure) {
        const Attributes &outcome = socket.last_reply();
        if (!outcome.has(LNET_A_TRANSACTION_FAILED_STEP))
            throw;
        const Step *step = steps_.data();
        for (size_t left = outcome.u32(LNET_A_TRANSACTION_FAILED_STEP); left; step++)
            left -= 1 + step->undo.size();
        failure.description = "cannot " + step->what + ": " + failure.description;
        if (const uint32_t count = outcome.u32(LNET_A_TRANSACTION_NOT_UNDONE))
            failure.description += "; " + std::to_string(count) + " of the changes before it " +
                                   "could not be taken back";
        throw;
    }
}

// In batches, which start small again after a failure so that many failures stay cheap.
std::vector<Failure> Transaction::commit_each(Socket &socket) const
{
    constexpr size_t largest_batch = 512;
    const Progress progress(steps_.size());
    std::vector<Failure> failures;
    size_t batch = largest_batch;

    for (size_t next = 0; next < steps_.size();) {
        const size_t end = std::min(next + batch, steps_.size());
        Stager stager(&socket);
        for (size_t i = next; i < end; i++)
            stager.put(steps_[i].request, false);
        try {
            stager.commit(std::nullopt);
            next = end;
            batch = std::min(2 * batch, largest_batch);
        } catch (const Failure &failure) {
            if (!socket.last_reply().has(LNET_A_TRANSACTION_FAILED_STEP))
                throw;
            next += socket.last_reply().u32(LNET_A_TRANSACTION_FAILED_STEP);
            failures.push_back(
                {failure.error, "cannot " + steps_[next++].what + ": " + failure.description});
            batch = 1;
        }
        progress.show(next);
    }
    return failures;
}

} // namespace lnetctl
