#include "fs/store/pieces/checked_file.h"

#include "fs/store/engine/engine.h"
#include "tests/support/support.h"

namespace piecefs {
namespace {

using UnsummedFile = ScratchTest;

TEST_F(UnsummedFile, KeepsTheSumThatItFailedThroughAChange) {
  Store::create(scratch_ / "store");
  Engine store(scratch_ / "store", {}, system_clock());
  for (const uint64_t size : {kMiB, 17 * kMiB}) {
    write_file(scratch_ / "file", std::string(size, 'x'));
    CheckedFile file(File::open(scratch_ / "file", O_RDONLY), Version{.seq = 1, .size = size},
                     store.catalog.sums, store.contents.packs.readers_bytes);
    file.begin_change({.is_known = true, .chunk = 1, .sum = 123});
    file.write(size, "more");
    EXPECT_TRUE(file.is_sound(0));
    EXPECT_FALSE(file.is_sound(1));
  }
}

}  // namespace
}  // namespace piecefs
