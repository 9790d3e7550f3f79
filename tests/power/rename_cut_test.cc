// Cuts the power at every moment of a directory's rename.
#include "fs/store/store.h"
#include "tests/power/inspection.h"
#include "tests/power/seam.h"

namespace piecefs {
namespace {

class RenameCuts : public ScratchTest, public testing::WithParamInterface<bool> {
 protected:
  static constexpr std::array kLeaves{"a", "b", "sub/c"};

  std::unique_ptr<Store> open(const Path& path) { return Store::open(path, {}, system_clock()); }

  static void upload(Store& store, const std::string& path) {
    const std::vector<Attributes> directories(3, {0755});
    const OpenPiece piece =
        store.create_piece(*store.make_directories_of(path, directories), {0644});
    piece->write(0, split_path(path).second);
    piece->flush();
  }

  // Returns whether the cut came only after the rename.
  bool rename_until_cut(uint64_t calls) {
    std::filesystem::remove_all(store_);
    std::filesystem::remove_all(remains_);
    Store::create(store_, {.packs = GetParam()});
    auto store = open(store_);
    for (const char* leaf : kLeaves) upload(*store, fmt::format("ns/old/{}", leaf));
    const DirectoryId ns = *store->find_path("ns").directory;
    store.reset();
    output_of("cd store/.piecefs/files/blobs; mkdir -p ns/old; ln -s a ns/old/link");

    SimulatedDisk disk(store_, calls, {.calls_before = calls}, "");
    bool returned = false;
    {
      const Seam seam(disk);
      store = open(store_);
      store->rename_directory({ns, "old"}, {ns, "new"}, [&] {
        const File others = store->places().files.open_below("blobs/ns", O_RDONLY);
        renameat(others.descriptor(), "old", others.descriptor(), "new");
        others.sync();
      });
      returned = !disk.is_cut();
      store.reset();
    }
    disk.write_remains(remains_);
    return returned;
  }

  const Path store_ = scratch_ / "store";
  const Path remains_ = scratch_ / "remains";
};

TEST_P(RenameCuts, LeaveEverythingUnderOneName) {
  std::set<std::string> outcomes;
  bool returned = false;
  for (uint64_t calls = 0; !returned; ++calls) {
    SCOPED_TRACE(calls);
    returned = rename_until_cut(calls);
    ASSERT_FALSE(returned && exists(remains_ / ".piecefs/renaming"));
    const auto store = open(remains_);
    const bool has_moved = store->find_path("ns/new").directory.has_value();
    ASSERT_NE(store->find_path("ns/old").directory.has_value(), has_moved);
    ASSERT_TRUE(has_moved || !returned);
    const std::string name = has_moved ? "new" : "old";
    outcomes.insert(name);
    for (const std::string leaf : kLeaves) {
      const auto piece = store->find_path(fmt::format("ns/{}/{}", name, leaf)).piece;
      ASSERT_TRUE(piece) << leaf;
      char content = 0;
      OpenPiece(piece, false)->read(0, {&content, 1});
      EXPECT_EQ(content, leaf.back());
    }
    EXPECT_TRUE(is_symlink(remains_ / ".piecefs/files/blobs/ns" / name / "link"));
    ASSERT_THAT(find_damage(*store), IsEmpty());
  }
  EXPECT_THAT(outcomes, ElementsAre("new", "old"));
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutPacks, RenameCuts, testing::Bool());

}  // namespace
}  // namespace piecefs
