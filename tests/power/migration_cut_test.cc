// Cuts the power at each sync of a migration from format 1.
#include <unistd.h>

#include "tests/power/inspection.h"
#include "tests/power/seam.h"

namespace piecefs {
namespace {

class MigrationCuts : public ScratchTest {
 protected:
  void unpack() const {
    output_of(fmt::format("rm -rf store remains; tar xpf '{}/tests/repair/formats/1.tar.gz'",
                          source_directory().string()));
  }

  std::unique_ptr<Store> open(const char* name) const {
    return Store::open(scratch_ / name,
                       {.retention = std::chrono::years(100), .memory_bytes = 4 * kKiB},
                       system_clock());
  }

  // Returns false if the migration was over before the moment came.
  bool migrate_until(CutMoment moment, uint64_t seed) const {
    SimulatedDisk disk(scratch_ / "store", seed, moment, "");
    bool was_cut = false;
    {
      const Seam seam(disk);
      const auto store = open("store");
      was_cut = disk.is_cut();
    }
    disk.write_remains(scratch_ / "remains");
    return was_cut;
  }
};

TEST_F(MigrationCuts, LeaveAStoreThatOpensWhole) {
  if (getpagesize() != 4096) GTEST_SKIP() << "its index has pages of 4 KiB";
  unpack();
  const auto expected = read_all_pieces(*open("store"));
  ASSERT_GT(expected.size(), 15);

  uint64_t syncs = 0;
  for (bool was_cut = true; was_cut; ++syncs) {
    SCOPED_TRACE(syncs);
    unpack();
    was_cut = migrate_until({.calls_before = syncs, .counts_only_syncs = true},
                            from_environment("PIECEFS_SEED", 1) + syncs);
    const auto store = open("remains");
    EXPECT_TRUE(read_all_pieces(*store) == expected);
    EXPECT_THAT(find_damage(*store), testing::IsEmpty());
  }
  EXPECT_GT(syncs, 8);
}

}  // namespace
}  // namespace piecefs
