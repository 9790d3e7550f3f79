// LMDB's branch pages have no checksum, and steer every search.
#include <unistd.h>

#include "fs/store/index/database.h"
#include "tests/support/support.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

using Branches = ScratchTest;

// The offset of each key that is in a branch page.
std::vector<size_t> branch_keys(std::string_view file) {
  constexpr size_t kFlagsAt = 10;
  constexpr uint16_t kBranch = 1;
  std::vector<size_t> offsets;
  for (size_t at = file.find("row"); at != std::string::npos; at = file.find("row", at + 1)) {
    const size_t page = at - at % getpagesize();
    if (load<uint16_t>(&file[page + kFlagsAt]) == kBranch) offsets.push_back(at);
  }
  return offsets;
}

// Returns how many searches were refused.
int search_for_each(const File& directory, const Changes& rows) {
  const Database database(directory);
  int refused = 0;
  for (const auto& row : rows) {
    const std::string& key = row.first;
    const Error error = error_of([&] {
      EXPECT_EQ(Database::Reader(database).get(key), row.second);
      EXPECT_EQ(Database::Reader(database).seek(key.substr(0, 6)).value_or(Row{}).key, key);
    });
    refused += error.code() == EIO ? 1 : 0;
  }
  return refused;
}

TEST_F(Branches, NoFlippedKeyHidesARow) {
  const File directory = File::open(scratch_, O_RDONLY | O_DIRECTORY);
  Changes rows;
  for (int number = 100; number < 140; ++number) {
    rows[fmt::format("row{}x", number)] = std::string(getpagesize() / 10, 'v');
  }
  Database(directory).commit(batch_of(rows));
  const std::string sound = read_file(scratch_ / "data.mdb");
  const File file = directory.open_below("data.mdb", O_WRONLY);
  int refused = 0;
  for (const size_t key : branch_keys(sound)) {
    for (size_t bit = 0; bit < 8 * rows.begin()->first.size(); ++bit) {
      const size_t at = key + bit / 8;
      file.write_at(at, std::string(1, static_cast<char>(sound[at] ^ 1 << bit % 8)));
      refused += search_for_each(directory, rows);
      file.write_at(at, sound.substr(at, 1));
    }
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace piecefs
