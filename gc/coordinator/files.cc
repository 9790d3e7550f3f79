#include "gc/coordinator/files.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

File standard_stream(int descriptor, const std::string& name) {
  return {check(fcntl(descriptor, F_DUPFD_CLOEXEC, 3), "cannot use {}", name), name};
}

bool is_same_file(const std::string& path, int descriptor) {
  struct stat named{};
  struct stat opened{};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

// Through a pipe, a full disk fails this process, and not a writer that may take no notice.
File copy_of(const File& stream) {
  const std::string directory = std::filesystem::temp_directory_path();
  File copy(check(open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600),
                  "cannot keep the list in {}", directory),
            stream.name());
  std::string part(kMiB, '\0');
  uint64_t offset = 0;
  while (const size_t count = check(read(stream.descriptor(), part.data(), part.size()),
                                    "cannot read {}", stream.name())) {
    copy.write_at(offset, {part.data(), count});
    offset += count;
  }
  return copy;
}

pid_t start_command(const std::vector<std::string>& words, const File& output) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  pid_t child = 0;
  const int result =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (result != 0) {
    fail(result, "cannot run {}: {}", words.front(), std::generic_category().message(result));
  }
  return child;
}

}  // namespace

File rereadable(File list) {
  return S_ISREG(list.stat().st_mode) ? std::move(list) : copy_of(list);
}

File output_of_command(const std::vector<std::string>& words) {
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC), "cannot run {}", words.front());
  const File output(ends[0], "the output of " + words.front());
  const pid_t child = start_command(words, File(ends[1], output.name()));
  File list = copy_of(output);
  int status = 0;
  check(waitpid(child, &status, 0), "cannot wait for {}", words.front());
  if (WIFSIGNALED(status)) {
    fail(EIO, "{} was killed by signal {}, so nothing is swept", words.front(), WTERMSIG(status));
  }
  if (status != 0) {
    fail(EIO, "{} exited with {}, so nothing is swept", words.front(), WEXITSTATUS(status));
  }
  return list;
}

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
