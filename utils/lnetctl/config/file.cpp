// SPDX-License-Identifier: GPL-2.0
#include "utils/lnetctl/config/file.hpp"

#include <climits>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "utils/lnetctl/cli/failure.hpp"
#include "utils/lnetctl/cli/text.hpp"

namespace lnetctl {
namespace {

constexpr size_t max_file_size = size_t(512) << 20;

// Returns an errno.
int read_all(int file, std::string &text)
{
    struct stat status {};
    if (!fstat(file, &status) && size_t(status.st_size) > max_file_size)
        return EFBIG;
    text.reserve(size_t(status.st_size));
    char buffer[1 << 16];
    for (;;) {
        const ssize_t length = read(file, buffer, sizeof(buffer));
        if (length <= 0)
            return length ? errno : 0;
        if (text.size() + size_t(length) > max_file_size)
            return EFBIG;
        text.append(buffer, size_t(length));
        // No text has three zero bytes running, not even UTF-16: let the parser say so now.
        if (memmem(buffer, size_t(length), "\0\0\0", 3))
            return 0;
    }
}

} // namespace

std::string read_file(const std::string &path)
{
    constexpr int status_unreadable = 254;
    const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        throw Failure{errno, "cannot open " + quote(path) + ": " + strerror(errno),
                      status_unreadable};
    std::string text;
    const int error = read_all(file, text);
    close(file);
    if (error)
        throw Failure{error, "cannot read " + quote(path) + ": " +
                                 (error == EFBIG ? "it is larger than 512 MiB" : strerror(error))};
    return text;
}

void replace_file(const std::string &path, std::string_view text)
{
    char target[PATH_MAX];
    struct stat old {};
    const bool exists = realpath(path.c_str(), target) && !stat(target, &old);
    const bool in_place = exists ? !S_ISREG(old.st_mode) : !access(path.c_str(), F_OK);
    const std::string final_path = exists ? target : path;
    const std::string written = in_place ? path : final_path + ".new" + std::to_string(getpid());

    FILE *file = fopen(written.c_str(), in_place ? "we" : "wxe");
    bool done = file && fwrite(text.data(), 1, text.size(), file) == text.size() && !fflush(file);
    if (done && exists && !in_place)
        done = (!fchown(fileno(file), old.st_uid, old.st_gid) || errno == EPERM) &&
               !fchmod(fileno(file), old.st_mode);
    if (done && !in_place)
        done = !fsync(fileno(file)) && !rename(written.c_str(), final_path.c_str());
    const int error = errno;
    if (file)
        fclose(file);
    if (file && !done && !in_place)
        unlink(written.c_str());
    if (!done)
        throw Failure{error, "cannot write " + quote(path) + ": " + strerror(error)};
}

} // namespace lnetctl
