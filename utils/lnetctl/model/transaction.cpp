// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/model/transaction.hpp"

namespace lnetctl {
namespace {

constexpr size_t batch_size = 32768;

class Stager {
public:
    explicit Stager(Socket &socket) : socket_(socket) {}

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
        socket_.call(batch_, "cannot prepare the changes");
        batch_ = Request(LNET_CMD_STAGE);
    }

    uint32_t count() const { return count_; }

private:
    Socket &socket_;
    Request batch_{LNET_CMD_STAGE};
    uint32_t count_ = 0;
};

} // namespace

void Transaction::add(std::string what, Request request, std::vector<Request> undo)
{
    steps_.push_back({std::move(what), std::move(request), std::move(undo)});
}

void Transaction::commit(Socket &socket, std::optional<uint32_t> generation) const
{
    if (steps_.empty())
        return;
    if (steps_.size() == 1 && !generation) {
        socket.call(steps_[0].request, "cannot " + steps_[0].what);
        return;
    }

    Stager stager(socket);
    for (const Step &step : steps_) {
        stager.put(step.request, false);
        for (const Request &undo : step.undo)
            stager.put(undo, true);
    }
    stager.flush();

    Request commit(LNET_CMD_COMMIT);
    commit.u32(LNET_A_TRANSACTION_STEPS, stager.count());
    if (generation)
        commit.u32(LNET_A_TRANSACTION_GENERATION, *generation);
    try {
        socket.call(commit, "");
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

} // namespace lnetctl
