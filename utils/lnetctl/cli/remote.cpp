// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/cli/remote.hpp"

#include <cstring>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "utils/lnetctl/cli/failure.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {

Remote::Remote(const std::string &shell, const lnet_nid &node, const std::string &arguments)
{
    const std::string nid = nid_text(node);
    const std::string command =
        shell + " " + nid.substr(0, nid.find('@')) + " lnetctl " + arguments;
    const char *words[] = {"sh", "-c", command.c_str(), nullptr};
    posix_spawn_file_actions_t actions;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        throw Failure{errno, "cannot reach " + nid + ": " + strerror(errno)};
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    const int error =
        posix_spawnp(&child_, words[0], &actions, nullptr, const_cast<char **>(words), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
    if (error) {
        close(socket_);
        throw Failure{error, "cannot reach " + nid + ": " + strerror(error)};
    }
}

Remote::~Remote()
{
    shutdown(socket_, SHUT_WR);
    waitpid(child_, nullptr, 0);
    close(socket_);
}

const std::string &Remote::read_until(const char *mark)
{
    char buffer[4096];
    for (ssize_t length; (!mark || output_.find(mark) == output_.npos) &&
                         (length = read(socket_, buffer, sizeof(buffer))) > 0;)
        output_.append(buffer, size_t(length));
    return output_;
}

} // namespace lnetctl
