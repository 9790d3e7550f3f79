// Look-ups that the locator answers, without the name's row.
#include "tests/store/store_test.h"
#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

class ColdLookup : public StoreTest {
 protected:
  // Leaves every name in a block on the disk, and none in memory or in the kernel's cache.
  void make_cold() {
    settings_.memory_bytes = 1;
    reopen();
    store_->index.checkpoint();
    settings_.memory_bytes.reset();
    store_.reset();
    const File index = File::open(scratch_ / ".piecefs/index/data.mdb", O_RDONLY);
    posix_fadvise(index.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
    reopen();
    ASSERT_TRUE(eventually([&] { return store_->statistics().located_share == 1; }));
  }

  // Each pushes its neighbours onto pages of their own.
  void upload_among_others(const std::string& path) {
    upload(path, "content of " + path);
    for (int i = 0; i < 120; ++i)
      upload(fmt::format("{}.{}{}", path, i, std::string(200, 'x')), "");
  }

  std::string describe(const std::string& path) {
    const Found found = store_->find(name(path));
    if (!found.piece) return found.swept ? "swept" : "absent";
    const PieceStatus status = found.piece->status();
    return fmt::format("{} {} {:o} {} {} {} {}", found.piece->inode(),
                       found.piece->seq().value_or(0), status.attributes.mode,
                       status.attributes.uid, to_nanos(status.attributes.mtime),
                       to_nanos(status.uploaded), read({found.piece, false}));
  }

  bool has_read_row(const std::string& path) {
    return store_->index.is_cached(name_key(name(path)));
  }
};

TEST_F(ColdLookup, GivesWhatTheRowGivesAndReadsItOnlyIfItMust) {
  create();
  const std::vector<std::string> by_record{"ns/plain", "ns/rewritten", "ns/renamed", "ns/deleted",
                                           "ns/moved"};
  const std::vector<std::string> by_row{"ns/chmod", "ns/loose", "ns/trashed"};
  for (const char* leaf :
       {"a", "chmod", "deleted", "loose", "moved", "plain", "rewritten", "trashed"}) {
    upload_among_others(fmt::format("ns/{}", leaf));
    clock_.advance(std::chrono::seconds(1));
  }
  upload("ns/rewritten", "anew");
  open("ns/moved", false)->rename(name("ns/renamed"), false);
  store_->remove_piece(name("ns/deleted"));
  open("ns/chmod", false)->change_attributes([](Attributes& attributes) {
    attributes.mode = 0400;
  });
  const auto append = [](const OpenPiece& piece) { piece->write(20, "more"); };
  append(open("ns/loose", true));
  open("ns/trashed", false)->move_to_trash(name("ns/2026-01-01/trashed", kTrashRoot), false);
  std::map<std::string, std::string> warm;
  for (const auto& paths : {by_record, by_row}) {
    for (const std::string& path : paths) warm[path] = describe(path);
  }

  make_cold();
  if (has_read_row("ns/plain")) GTEST_SKIP() << "this filesystem keeps its files in memory";
  for (const std::string& path : by_record) {
    EXPECT_EQ(describe(path), warm[path]);
    EXPECT_FALSE(has_read_row(path)) << path;
  }
  upload("ns/plain.new", "an upload reads no name");
  EXPECT_FALSE(has_read_row("ns/plain.new"));
  for (const std::string& path : by_row) {
    EXPECT_EQ(describe(path), warm[path]);
    EXPECT_TRUE(has_read_row(path)) << path;
  }
}

}  // namespace
}  // namespace piecefs
