// What every test program shares.
#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "gc/filter/filter_file.h"
#include "gc/piece_id.h"
#include "util/error.h"

namespace piecefs {

using Path = std::filesystem::path;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Path source_directory();
// Files that Storj's own code wrote, with the right answers. They are not part of this project.
Path storj_data();
#define REQUIRE_STORJ_DATA() \
  if (!std::filesystem::exists(storj_data())) GTEST_SKIP() << "needs " << storj_data()

// The id that Storj's data gives piece `number`.
PieceId numbered_id(uint64_t number);
// Bytes that depend only on the arguments.
std::string sample_content(uint64_t seed, size_t size);

// For the length of a soak.
uint64_t from_environment(const char* name, uint64_t otherwise);

LoadedFilter loaded_filter(std::string_view bytes, std::string file_name);

std::string read_file(const Path& path);
void write_file(const Path& path, std::string_view content);

// The Error that `action` throws, or one with code 0 if it throws none.
Error error_of(const std::function<void()>& action);

struct Outcome {
  int status = 0;
  std::string output;  // stdout and stderr together
};

// A test with an empty directory of its own, which is removed afterwards.
class ScratchTest : public testing::Test {
 protected:
  ScratchTest();
  ~ScratchTest() override;

  // Runs a bash script in the directory, stopping at its first failure. `piecefs` is on the PATH.
  Outcome run(const std::string& script) const;
  // As run, but the script must succeed.
  std::string output_of(const std::string& script) const;
  // Starts such a script as the leader of a process group, with its output at `descriptor`.
  pid_t start(const std::string& script, int descriptor = 2) const;

  const Path scratch_;
};

}  // namespace piecefs
