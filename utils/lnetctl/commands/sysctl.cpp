// SPDX-License-Identifier: GPL-2.0
// The kernel settings that a large fabric needs, and taking them back.
#include <cstring>
#include <fcntl.h>
#include <unistd.h>

#include "utils/lnetctl/cli/command.hpp"
#include "utils/lnetctl/cli/text.hpp"
#include "utils/lnetctl/config/file.hpp"
#include "utils/lnetctl/model/parameter.hpp"

namespace lnetctl {
namespace {

constexpr char wanted_path[] = "/etc/lnet-sysctl.conf";
constexpr char backup_path[] = "/etc/lnet-sysctl.bak";

struct Sysctl {
    std::string name, value;
};

std::string trimmed(const std::string &text)
{
    constexpr char spaces[] = " \t\r\n";
    const size_t first = text.find_first_not_of(spaces);
    return first == text.npos ? "" : text.substr(first, text.find_last_not_of(spaces) + 1 - first);
}

// As in sysctl(8), a slash stands for a dot in an interface's name.
std::string path_of(std::string name)
{
    for (char &c : name)
        c = c == '.' ? '/' : c == '/' ? '.' : c;
    return "/proc/sys/" + name;
}

// A setting that this kernel lacks, as with IPv6 turned off, is named and left out.
std::vector<Sysctl> read_sysctls(const std::string &file)
{
    std::vector<Sysctl> sysctls;
    size_t number = 0;
    for (const std::string &raw : split(read_file(file), '\n')) {
        const std::string line = trimmed(raw);
        const std::string place = file + ":" + std::to_string(++number) + ": ";
        if (line.empty() || line[0] == '#' || line[0] == ';')
            continue;
        const size_t equals = line.find('=');
        const std::string name = trimmed(line.substr(0, equals));
        if (equals == line.npos || name.empty() || path_of(name).find("..") != name.npos)
            throw Failure{EINVAL, place + "expected NAME = VALUE"};
        if (access(path_of(name).c_str(), F_OK))
            warn(place + "this kernel has no " + quote(name));
        else
            sysctls.push_back({name, trimmed(line.substr(equals + 1))});
    }
    return sysctls;
}

// Returns an errno.
int write_sysctl(const Sysctl &sysctl)
{
    const std::string line = sysctl.value + "\n";
    const int file = open(path_of(sysctl.name).c_str(), O_WRONLY | O_CLOEXEC);
    const int error = file < 0 || write(file, line.data(), line.size()) < 0 ? errno : 0;
    if (file >= 0)
        close(file);
    return error;
}

std::vector<Sysctl> present_values(std::vector<Sysctl> sysctls)
{
    for (Sysctl &sysctl : sysctls)
        sysctl.value = trimmed(read_file(path_of(sysctl.name)));
    return sysctls;
}

// All or none.
void write_sysctls(const std::vector<Sysctl> &sysctls)
{
    const std::vector<Sysctl> before = present_values(sysctls);
    for (size_t i = 0; i < sysctls.size(); i++) {
        if (const int error = write_sysctl(sysctls[i])) {
            for (size_t done = i; done--;)
                write_sysctl(before[done]);
            throw Failure{error, "cannot set " + quote(sysctls[i].name) + " to " +
                                     quote(sysctls[i].value) + ": " + strerror(error)};
        }
    }
}

// A second run must not save the first one's values as the originals.
void back_up(const std::vector<Sysctl> &wanted)
{
    std::string text =
        access(backup_path, F_OK) ? "# What setup-sysctl restores.\n" : read_file(backup_path);
    for (const Sysctl &sysctl : present_values(wanted))
        if (text.find("\n" + sysctl.name + "=") == text.npos)
            text += sysctl.name + "=" + sysctl.value + "\n";
    replace_file(backup_path, text);
}

int set_up(const Arguments &)
{
    if (module_parameter("lnet", "enable_sysctl_setup")) {
        const std::vector<Sysctl> wanted = read_sysctls(wanted_path);
        back_up(wanted);
        write_sysctls(wanted);
    } else if (!access(backup_path, F_OK)) {
        write_sysctls(read_sysctls(backup_path));
        unlink(backup_path);
    }
    return 0;
}

const Commands commands{
    {.name = "setup-sysctl",
     .run = set_up,
     .summary = "Apply /etc/lnet-sysctl.conf, or take it back\nThe module parameter "
                "enable_sysctl_setup says which.",
     .errors = {"manage", "setup-sysctl"}},
};

} // namespace
} // namespace lnetctl
