#include "tests/support/support.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include "util/bytes.h"
#include "util/file.h"

namespace piecefs {

Path source_directory() { return PIECEFS_SOURCE_DIR; }

Path storj_data() { return source_directory().parent_path() / "shared" / "storj-data"; }

PieceId numbered_id(uint64_t number) { return sha256(std::to_string(number)); }

std::string sample_content(uint64_t seed, size_t size) {
  std::mt19937_64 random(seed);
  std::string content(size + 8, '\0');
  for (char *at = content.data(), *end = at + size; at < end; at += 8) {
    const uint64_t word = random();
    std::memcpy(at, &word, 8);
  }
  content.resize(size);
  return content;
}

uint64_t from_environment(const char* name, uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

LoadedFilter loaded_filter(std::string_view bytes, std::string file_name) {
  return {std::make_shared<LeasedBytes>(bytes), std::move(file_name)};
}

std::string read_file(const Path& path) { return File::open(path, O_RDONLY).read_all(); }

void write_file(const Path& path, std::string_view content) {
  File file = File::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  file.write_at(0, content);
  file.close();
}

Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return {0, "no error"};
}

ScratchTest::ScratchTest()
    : scratch_(std::filesystem::temp_directory_path() /
               fmt::format("piecefs-test-{:016x}", random_number())) {
  std::filesystem::create_directory(scratch_);
}

ScratchTest::~ScratchTest() { std::filesystem::remove_all(scratch_); }

pid_t ScratchTest::start(const std::string& script, int descriptor) const {
  const std::string program =
      fmt::format("cd '{}'; PATH='{}':$PATH; exec </dev/null\n{}", scratch_.string(),
                  Path(PIECEFS_COMMAND).parent_path().string(), script);
  const std::array<const char*, 7> words{"bash", "-e", "-o", "pipefail", "-c", program.c_str()};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, descriptor, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, descriptor, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  errno = posix_spawnp(&child, words[0], &actions, &attributes, const_cast<char**>(words.data()),
                       environ);
  check(-errno, "cannot run bash");
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return child;
}

Outcome ScratchTest::run(const std::string& script) const {
  // A file and not a pipe, which a daemon that the script starts might keep open.
  const File output(check(memfd_create("output", MFD_CLOEXEC), "memfd_create"), "output");
  check(fcntl(output.descriptor(), F_SETFL, O_APPEND), "fcntl");
  int status = 0;
  check(waitpid(start(script, output.descriptor()), &status, 0), "waitpid");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(output.proc_path())};
}

std::string ScratchTest::output_of(const std::string& script) const {
  const Outcome outcome = run(script);
  EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.output;
  return outcome.output;
}

}  // namespace piecefs
