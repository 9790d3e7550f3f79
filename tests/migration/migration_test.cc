#include "tests/migration/migration_test.h"

namespace piecefs {

std::string MigrationTest::piece_path(uint64_t number) {
  return fmt::format("{}/{}", kSatellite, storj_path(numbered_id(number)));
}

void MigrationTest::put_file(const Path& path, std::string_view content) {
  std::filesystem::create_directories(path.parent_path());
  write_file(path, content);
}

void MigrationTest::make_node(uint64_t live_pieces) const {
  for (uint64_t number = 0; number < live_pieces + 3; ++number) {
    put_file(number < live_pieces
                 ? store_ / "blobs" / piece_path(number)
                 : store_ / "trash" / kSatellite / kOldDay / storj_path(numbered_id(number)),
             piece_content(number));
  }
  output_of(R"(cd store; mkdir temp; echo id >storage-dir-verification; echo rows >info.db
               touch trash/.trash-uses-day-dirs-indicator
               find . -mindepth 1 -exec touch -d '2026-10-01 12:00:00.123456789 UTC' {} +)");
}

void MigrationTest::add_oddities() const {
  const std::string bare = piece_path(900);
  put_file(store_ / "blobs" / bare.substr(0, bare.size() - kStorjSuffix.size()), "no suffix");
  output_of(fmt::format(R"(cd store/blobs; echo top >README; ln -s nowhere link; mkdir empty
    cd {0}; mkdir -p aa/sub/deeper zz; echo junk >aa/$'odd\n\xff name'; echo deep >aa/sub/deeper/f
    ln aa/sub/deeper/f aa/twin; ln -s ../../README aa/link; mkfifo aa/sub/pipe; : >aa/nothing
    chmod 400 aa/twin; chmod 2750 aa/sub
    cd ../../trash/{0}; echo note >note; mkdir 2026-10-21; ln -s x {1}/link
    cd ../..; find blobs trash -exec touch -h -d '2026-10-01 12:00:00.5 UTC' {{}} +)",
                        kSatellite, kOldDay));
}

std::string MigrationTest::tree_of(const std::string& directory) const {
  return output_of(fmt::format(R"(cd {}
    find . -mindepth 1 -printf '%p %y %m %U:%G %T@ %l\n' | LC_ALL=C sort
    find . -type f -print0 | LC_ALL=C sort -z | xargs -0r md5sum)",
                               directory));
}

void MigrationTest::await_indexing() const {
  ASSERT_TRUE(eventually([&] { return status("/adopting") == "false"; }));
}

std::string MigrationTest::killed_at(const std::string& call, int count) {
  // The C library chooses between the two by architecture.
  const std::string calls = call == "rename" ? "?renameat,renameat2" : call;
  return fmt::format("strace -f -o /dev/null -e 'trace={0}' -e 'inject={0}:signal=KILL:when={1}'",
                     calls, count);
}

}  // namespace piecefs
