#include "gc/coordinator/files.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "util/error.h"

namespace piecefs {
namespace {

File standard_stream(int descriptor, const std::string& name) {
  return {check(fcntl(descriptor, F_DUPFD_CLOEXEC, 3), "cannot use {}", name), name};
}

bool is_same_file(const std::string& path, int descriptor) {
  struct stat named {};
  struct stat opened {};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

}  // namespace

File open_list(const std::string& path) {
  if (!path.empty() && path != "-") return File::open(path, O_RDONLY);
  if (path.empty() && isatty(STDIN_FILENO) != 0) {
    fail(EINVAL, "no list: name a file, pipe one in, or give - to type it");
  }
  return standard_stream(STDIN_FILENO, "standard input");
}

Time list_date(const File& list) {
  const struct stat status = list.stat();
  const Time now = system_clock().now();
  return S_ISREG(status.st_mode) ? std::min(now, from_timespec(status.st_mtim)) : now;
}

bool is_standard_output(const std::string& path) {
  return path == "-" || is_same_file(path, STDOUT_FILENO);
}

Output::Output(const std::string& path) : path_(path) {
  namespace fs = std::filesystem;
  if (is_standard_output(path)) {
    if (isatty(STDOUT_FILENO) != 0) fail(EINVAL, "a filter is binary; give -o a file or a pipe");
    stream_ = standard_stream(STDOUT_FILENO, "standard output");
  } else if (path.empty() || path.ends_with('/') || fs::is_directory(path)) {
    fail(EISDIR, "'{}' is not a file's name; try {}", path,
         (fs::path(path) / "weekly.filter").string());
  } else if (fs::is_other(path)) {
    stream_ = File::open(path, O_WRONLY);
  } else {
    const auto [directory, name] = split_path(fs::weakly_canonical(path).string());
    directory_ = File::open(directory, O_RDONLY | O_DIRECTORY);
    name_ = name;
  }
}

void Output::check_is_not(const File& input) const {
  if (directory_ && is_same_file(path_, input.descriptor())) {
    fail(EINVAL, "{} is the input too; give -o another name", path_);
  }
}

void Output::write(std::string_view content) const {
  if (stream_) {
    while (!content.empty()) {
      content.remove_prefix(check(::write(stream_.descriptor(), content.data(), content.size()),
                                  "cannot write {}", stream_.name()));
    }
    return;
  }
  try {
    replace_file(directory_, name_, content);
  } catch (const Error& error) {
    const auto [mount, leaf] = split_path(directory_.name());
    if (leaf != ".control") throw;
    fail(error.code(), "{}; {}/.status/summary says why a filter was refused", error.what(), mount);
  }
}

}  // namespace piecefs
