#include "fs/store/index/database.h"
#include "tests/support/support.h"
#include "util/text.h"

namespace piecefs {
namespace {

using Growth = ScratchTest;

TEST_F(Growth, HasRoomSetAsideIfTheDiskCanSpareIt) {
  Database database(File::open(scratch_, O_RDONLY | O_DIRECTORY));
  Changes rows;
  for (int number = 0; number < 40; ++number) {
    rows[std::to_string(number)] = std::string(kLargeValueBytes, 'v');
  }
  database.commit(batch_of(rows));
  const File file = File::open(scratch_ / "data.mdb", O_RDONLY);
  const uint64_t size = file.size();
  const uint64_t allocated = file.allocated_bytes();
  database.keep_room_to_grow(kMiB);
  EXPECT_EQ(file.allocated_bytes(), allocated);
  database.keep_room_to_grow(kGiB);
  EXPECT_GT(file.allocated_bytes(), size + size / 5);
  EXPECT_EQ(file.size(), size);
}

}  // namespace
}  // namespace piecefs
