// SPDX-License-Identifier: GPL-2.0
// Making the node match a file, and taking that back unless it is confirmed.
#include <algorithm>
#include <csignal>
#include <poll.h>
#include <unistd.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/late.hpp"
#include "utils/lnetctl/config/plan.hpp"
#include "utils/lnetctl/config/refusals.hpp"
#include "utils/lnetctl/config/rehearsal.hpp"

namespace lnetctl {
namespace {

constexpr int status_differs = 2;

bool interfaces_are_up(Config config)
{
    try {
        add_matched_nis(config);
    } catch (const Failure &) {
        return false;
    }
    const std::vector<HostAddress> addresses = host_addresses();
    return std::ranges::all_of(config.nis,
                               [&](const NiSpec &ni) { return is_present(ni, addresses); });
}

// If the time runs out, the change that needs the interface says so.
void await_interfaces(const Config &config, int64_t seconds)
{
    constexpr int checks_per_second = 5;
    const Config nets{.nis = config.nis, .address_rules = config.address_rules};
    for (int64_t left = seconds * checks_per_second; left && !interfaces_are_up(nets); left--)
        usleep(1000000 / checks_per_second);
}

Transaction match(Socket &socket, Config config, bool prune, bool dry_run)
{
    constexpr int attempts = 5;
    for (int attempt = 1;; attempt++) {
        const State state = read_state(socket);
        for (NiSpec &ni : config.nis)
            ni.choose_interface();
        fit_to_node(config.nis, state.cpt_count);
        if (!prune)
            refuse_if_fragment_deletes(config, state);
        // Only a real change may make the kernel look for a driver.
        if (dry_run)
            refuse_if_driverless({.nis = config.nis}, state.nis);
        Transaction plan = plan_apply(config, state);
        rehearse_here(plan, state);
        try {
            if (!dry_run)
                plan.commit(socket, state.generation);
            return plan;
        } catch (const Failure &failure) {
            if (failure.error != EAGAIN || attempt == attempts)
                throw;
        }
    }
}

void print_changes(const Transaction &plan)
{
    Node root;
    Node &changes = root.list("changes");
    for (const Transaction::Step &step : plan.steps())
        changes.text({}, step.what);
    print(root, Layout::compact);
}

// A change that cuts the administrator off ends their session, and must still be taken back.
class Trial {
public:
    Trial()
    {
        sigset_t held;
        sigemptyset(&held);
        for (const int number : signals) {
            sigaddset(&held, number);
            handlers_.push_back(signal(number, [](int) {}));
        }
        sigprocmask(SIG_BLOCK, &held, &usual_);
    }
    Trial(const Trial &) = delete;
    Trial &operator=(const Trial &) = delete;

    ~Trial()
    {
        sigprocmask(SIG_SETMASK, &usual_, nullptr);
        for (size_t i = 0; i < handlers_.size(); i++)
            signal(signals[i], handlers_[i]);
    }

    bool is_confirmed(const Transaction &plan, int64_t seconds) const
    {
        try {
            print_changes(plan);
            warn("type yes within " + std::to_string(seconds) + " seconds to keep these changes");
        } catch (const Failure &) {
            return false;
        }
        pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
        const timespec timeout{.tv_sec = seconds};
        char line[64];
        if (ppoll(&input, 1, &timeout, &usual_) != 1)
            return false;
        const ssize_t length = read(STDIN_FILENO, line, sizeof(line));
        const std::string answer(line, size_t(std::max<ssize_t>(length, 0)));
        return lower_case(answer.substr(0, answer.find_first_of("\r\n"))) == "yes";
    }

private:
    static constexpr int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGTSTP, SIGTTIN};

    sigset_t usual_{};
    std::vector<sighandler_t> handlers_;
};

int try_out(Socket &socket, const Config &config, bool prune, int64_t seconds)
{
    Config before = parse_config(
        describe_node(socket, {.blocks = configuration_blocks}, true).yaml(Layout::wide));
    before.blocks |= block_net;
    const Trial trial;
    const Transaction plan = match(socket, config, prune, false);
    if (plan.steps().empty())
        print_changes(plan);
    if (plan.steps().empty() || trial.is_confirmed(plan, seconds))
        return 0;
    try {
        match(socket, before, true, false);
    } catch (Failure &failure) {
        failure.description = "the changes were not confirmed, but stay: " + failure.description;
        throw;
    }
    throw Failure{ECANCELED, "the changes were not confirmed, and have been taken back"};
}

// Peers know the node by it, so nothing changes it while LNet runs.
bool warn_of_primary(Socket &socket, const Config &config)
{
    const std::vector<NiSpec> running = read_ni_specs(socket);
    const auto is_first = [&](const NiSpec &ni) {
        return ni.net == config.nis[0].net && ni.interface == config.nis[0].interface;
    };

    if (config.nis.empty() || std::ranges::none_of(running, is_first) || is_first(running[0]))
        return false;
    warn("the primary NID is " + nid_text(*running[0].nid) +
         ", but after a restart it will be that of " + config.nis[0].name());
    return true;
}

int apply(const Arguments &arguments)
{
    const std::optional<int64_t> confirm = arguments.optional_number("confirm", 1, 86400);
    if (confirm && (arguments.has("dry-run") || arguments.file() == "-"))
        throw Failure{EINVAL, "--confirm needs a named file, and no --dry-run"};
    if (arguments.has("exit-code") && !arguments.has("dry-run"))
        throw Failure{EINVAL, "--exit-code needs --dry-run"};
    if (arguments.has("late") && (confirm || arguments.file() == "-"))
        throw Failure{EINVAL, "--late needs a named file, and no --confirm"};
    Config config = load_config(arguments.file());
    refuse_if_empty(config);
    Socket socket;
    await_interfaces(config, arguments.optional_number("wait", 0, 86400).value_or(0));
    const bool incomplete = arguments.has("late") && put_off_absent(config, read_ni_specs(socket));
    add_matched_nis(config);
    if (confirm)
        return try_out(socket, config, arguments.has("prune"), *confirm);

    const Transaction plan =
        match(socket, config, arguments.has("prune"), arguments.has("dry-run"));
    print_changes(plan);
    if (incomplete && !arguments.has("dry-run"))
        add_later(arguments.file());

    const bool differs = warn_of_primary(socket, config) || incomplete || !plan.steps().empty();
    return arguments.has("exit-code") && differs ? status_differs : 0;
}

const Commands commands{
    {.name = "apply",
     .run = apply,
     .summary = "Make the node match a file, all or nothing\nOnly what differs is touched, and "
                "the changes are listed.",
     .errors = {"configure", "apply"},
     .options = {{"dry-run", 'n', {}, "only list the changes, or say why they would be refused"},
                 {"exit-code", 0, {}, "with --dry-run: exit with 2 if there are any"},
                 {"confirm", 'c', "SECONDS", "take them back unless `yes` is typed in time"},
                 {"late", 0, {}, "add absent interfaces when they appear, from the background"},
                 {"prune", 0, {}, "delete what the file leaves out, even if it has no nets"},
                 {"wait", 'w', "SECONDS", "wait this long for the file's interfaces to come up"}},
     .operands = "[FILE]",
     .example = "--dry-run /etc/lnet.conf"},
};

} // namespace
} // namespace lnetctl
