// SPDX-License-Identifier: GPL-2.0
//
// Runs commands and reads files for the lab, in any named network namespace. As a guest's init it
// first mounts the build machine's files, read-only under a tmpfs overlay, and talks over a virtio
// port, or with a virtual clock over kernel/port.c. Elsewhere it talks over its standard input and
// output.
//
// Each frame is a line "KIND ID LENGTH" and that many bytes; channel.py is the other end.

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr long ns_per_s = 1'000'000'000;

long now_ns()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void must(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
}

void mount_at(const char *path, const char *type, const char *source, const char *options = "",
              unsigned long flags = 0)
{
    mkdir(path, 0755);
    must(mount(source, path, type, flags, options), path);
}

std::vector<std::string> matching(const char *pattern)
{
    glob_t found{};
    glob(pattern, 0, nullptr, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

// Returns the port to the lab.
int boot(const std::string &stage, bool virtual_clock)
{
    for (const auto &module : matching("/*.ko"))
        must(syscall(SYS_finit_module, open(module.c_str(), O_RDONLY | O_CLOEXEC), "", 0),
             module.c_str());

    if (virtual_clock)
        mount_at("/lower", "hostfs", "files", "", MS_RDONLY);
    else
        mount_at("/lower", "9p", "files", "trans=virtio,cache=loose,msize=262144", MS_RDONLY);
    mount_at("/scratch", "tmpfs", "scratch");
    mkdir("/scratch/upper", 0755);
    mkdir("/scratch/work", 0755);
    mount_at("/merged", "overlay", "root",
             "lowerdir=/lower,upperdir=/scratch/upper,workdir=/scratch/work");
    must(chdir("/merged"), "chdir");
    must(mount(".", "/", nullptr, MS_MOVE, nullptr), "moving the root");
    must(chroot("."), "chroot");

    mount_at("/proc", "proc", "proc");
    mount_at("/sys", "sysfs", "sysfs");
    mount_at("/sys/kernel/debug", "debugfs", "debugfs");
    mount_at("/dev", "devtmpfs", "devtmpfs");
    mount_at("/dev/pts", "devpts", "devpts");
    mount_at("/run", "tmpfs", "run");
    // A guest of another architecture cannot run the build machine's programs.
    if (const char *programs = getenv("LAB_USR"))
        mount_at("/usr", "none", programs, "", MS_BIND);
    mount_at("/lib/modules", "none", (stage + "/lib/modules").c_str(), "", MS_BIND);
    must(symlink("/proc/self/fd", "/dev/fd"), "/dev/fd");
    must(symlink("fd/0", "/dev/stdin"), "/dev/stdin");
    must(symlink("fd/1", "/dev/stdout"), "/dev/stdout");
    must(symlink("fd/2", "/dev/stderr"), "/dev/stderr");
    setenv("PATH", (stage + "/bin:/usr/bin:/usr/sbin").c_str(), 1);

    for (;; usleep(20000))
        for (const auto &path : matching(virtual_clock ? "/dev/lab_port" : "/dev/vport*p1"))
            if (const int port = open(path.c_str(), O_RDWR | O_CLOEXEC); port >= 0)
                return port;
}

bool write_all(int fd, const std::string &data)
{
    for (size_t done = 0; done < data.size();) {
        const ssize_t wrote = write(fd, data.data() + done, data.size() - done);
        if (wrote < 0)
            return false;
        done += wrote;
    }
    return true;
}

ssize_t read_more(int fd, std::string &data)
{
    static std::array<char, 65536> buffer;
    const ssize_t got = read(fd, buffer.data(), buffer.size());
    if (got > 0)
        data.append(buffer.data(), got);
    return got;
}

std::string take_field(std::string &request)
{
    std::string field = request.c_str();
    request.erase(0, field.size() + 1);
    return field;
}

class Agent {
public:
    Agent(int requests, int replies) : requests_(requests), replies_(replies)
    {
        sigset_t child;
        sigemptyset(&child);
        sigaddset(&child, SIGCHLD);
        sigprocmask(SIG_BLOCK, &child, nullptr);
        exits_ = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    }

    void serve()
    {
        for (std::string pending;;) {
            if (watch_jobs(requests_, nullptr) && read_more(requests_, pending) <= 0)
                break;
            while (take_request(pending)) {
            }
        }
        for (const auto &job : jobs_)
            kill(-job.first, SIGKILL);
    }

    // Reading a request stops the whole guest, so jobs run only while one asks for time to pass.
    void serve_in_lockstep()
    {
        for (std::string pending; read_more(requests_, pending) > 0;)
            while (take_request(pending))
                reply("time", 0, std::to_string(now_ns()));
    }

private:
    struct Stream {
        long id;
        const char *kind;
    };

    // Waits for something to happen, and passes on what jobs did. Returns whether fd can be read.
    bool watch_jobs(int fd, const timespec *timeout)
    {
        std::vector<pollfd> watched{{fd, POLLIN, 0}, {exits_, POLLIN, 0}};
        for (const auto &entry : streams_)
            watched.push_back({entry.first, POLLIN, 0});
        ppoll(watched.data(), watched.size(), timeout, nullptr);

        for (size_t i = 2; i < watched.size(); i++)
            if (watched[i].revents)
                forward(watched[i].fd);
        if (watched[1].revents)
            reap();
        return watched[0].revents != 0;
    }

    // Ends early with the job, unless that is 0.
    void pass_time(long ns, long job)
    {
        const auto awaited = [job](const auto &entry) { return entry.second == job; };

        for (const long end = now_ns() + ns; ns > 0; ns = end - now_ns()) {
            if (job != 0 && std::ranges::none_of(jobs_, awaited))
                break;
            const timespec left{ns / ns_per_s, ns % ns_per_s};
            watch_jobs(-1, &left);
        }
    }

    void reply(const std::string &kind, long id, const std::string &data) const
    {
        const auto head = kind + ' ' + std::to_string(id) + ' ' + std::to_string(data.size());
        if (!write_all(replies_, head + '\n' + data))
            err(1, "replying");
    }

    void finish(long id, int status) const { reply("exit", id, std::to_string(status)); }

    // One read empties a pipe.
    void forward(int fd)
    {
        std::string data;
        const ssize_t got = read_more(fd, data);
        if (got > 0) {
            reply(streams_[fd].kind, streams_[fd].id, data);
        } else if (got == 0) {
            streams_.erase(fd);
            close(fd);
        }
    }

    void reap()
    {
        std::string ignored;
        read_more(exits_, ignored);

        int status = 0;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
            const auto job = jobs_.extract(pid);
            if (!job)
                continue;
            for (const auto &[fd, stream] : std::map(streams_))
                if (stream.id == job.mapped())
                    forward(fd);
            finish(job.mapped(), WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
        }
    }

    bool take_request(std::string &pending)
    {
        const size_t line_end = pending.find('\n');
        if (line_end == std::string::npos)
            return false;
        const std::string kind = pending.substr(0, pending.find(' '));
        char *rest = nullptr;
        const long id = strtol(pending.c_str() + kind.size(), &rest, 10);
        const size_t length = strtoul(rest, nullptr, 10);
        if (pending.size() < line_end + 1 + length)
            return false;
        std::string request = pending.substr(line_end + 1, length);
        pending.erase(0, line_end + 1 + length);

        if (kind == "signal") {
            for (const auto &[pid, job] : jobs_)
                if (job == id)
                    kill(-pid, std::stoi(request));
        } else if (kind == "pass") {
            pass_time(std::stol(request), id);
        } else if (const int error = in_namespace(kind, id, request)) {
            reply("err", id, strerror(error));
            finish(id, 127);
        }
        return true;
    }

    // This and the three below return an errno.
    int in_namespace(const std::string &kind, long id, std::string &request)
    {
        const std::string name = take_field(request);
        if (!name.empty()) {
            const int space = open(("/run/netns/" + name).c_str(), O_RDONLY | O_CLOEXEC);
            if (space < 0)
                return errno;
            must(setns(space, CLONE_NEWNET), "entering a namespace");
            close(space);
        }
        const int error = kind == "spawn"  ? spawn(id, request)
                          : kind == "read" ? read_file(id, request)
                                           : write_file(id, request);
        if (!name.empty())
            must(setns(home_, CLONE_NEWNET), "leaving a namespace");
        return error;
    }

    int read_file(long id, const std::string &path) const
    {
        const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return errno;
        std::string data;
        ssize_t got = 0;
        while ((got = read_more(fd, data)) > 0) {
        }
        const int error = got < 0 ? errno : 0;
        close(fd);
        if (!error) {
            reply("out", id, data);
            finish(id, 0);
        }
        return error;
    }

    int write_file(long id, std::string &request) const
    {
        const int fd =
            open(take_field(request).c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
        if (fd < 0)
            return errno;
        const int error = write_all(fd, request) ? 0 : errno;
        close(fd);
        if (!error)
            finish(id, 0);
        return error;
    }

    // Returns the end that the job writes to.
    int open_stream(long id, const char *kind)
    {
        std::array<int, 2> ends{};
        must(pipe2(ends.data(), O_CLOEXEC), "pipe");
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        streams_[ends[0]] = {id, kind};
        return ends[1];
    }

    // The request is a count, that many arguments, and then the job's standard input.
    int spawn(long id, std::string &request)
    {
        std::vector<std::string> words(std::stoul(take_field(request)));
        std::vector<char *> argv;
        for (auto &word : words) {
            word = take_field(request);
            argv.push_back(word.data());
        }
        argv.push_back(nullptr);

        const std::array fds{memfd_create("input", MFD_CLOEXEC), open_stream(id, "out"),
                             open_stream(id, "err")};
        write_all(fds[0], request);
        lseek(fds[0], 0, SEEK_SET);

        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        for (int target = 0; const int fd : fds)
            posix_spawn_file_actions_adddup2(&actions, fd, target++);

        sigset_t none;
        sigemptyset(&none);
        posix_spawnattr_t attributes;
        posix_spawnattr_init(&attributes);
        posix_spawnattr_setsigmask(&attributes, &none);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

        pid_t pid = 0;
        const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
        posix_spawn_file_actions_destroy(&actions);
        std::ranges::for_each(fds, close);
        if (!error)
            jobs_[pid] = id;
        return error;
    }

    int requests_;
    int replies_;
    int exits_;
    int home_ = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    std::map<pid_t, long> jobs_;
    std::map<int, Stream> streams_;
};

} // namespace

int main()
{
    if (const char *stage = getenv("LAB_STAGE")) {
        const bool virtual_clock = getenv("LAB_CLOCK") != nullptr;
        const int port = boot(stage, virtual_clock);
        Agent agent(port, port);
        if (virtual_clock)
            agent.serve_in_lockstep();
        else
            agent.serve();
    } else {
        Agent(STDIN_FILENO, STDOUT_FILENO).serve();
    }
}
