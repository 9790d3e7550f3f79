// What open and sparse pieces cost in memory and on disk.
#include "tests/mount/daemon_memory.h"
#include "tests/support/mount_test.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {
namespace {

class PieceCosts : public MountTest {
 protected:
  uint64_t disk_bytes() const { return std::stoull(output_of("du -sB1 store/.piecefs/loose")); }
};

TEST_F(PieceCosts, SlowDownloadsShareABoundedMemory) {
  constexpr int kDownloads = 500;
  const std::string content = sample_content(1, 300'000);
  mount();
  output_of("mkdir mnt/blobs/ns");
  for (int i = 0; i < kDownloads; ++i) write_file(blobs_ / "ns" / std::to_string(i), content);
  unmount();
  mount("", kNotingPid);

  std::vector<File> downloads;
  std::string part(4 * kKiB, '\0');
  for (int i = 0; i < kDownloads; ++i) {
    downloads.push_back(File::open(blobs_ / "ns" / std::to_string(i), O_RDONLY));
    downloads.back().read_at(0, part);
  }
  EXPECT_LT(daemon_memory_bytes(scratch_, "RssAnon"), 48 * kMiB);
  for (const File& download : downloads) EXPECT_TRUE(download.read_all() == content);
}

TEST_F(PieceCosts, ASparsePieceKeepsItsHolesWhenItIsRenamedOrCopiedToBeChanged) {
  mount();
  output_of(
      R"(cd mnt/blobs; mkdir ns; cd ns; truncate -s 50M a; printf middle >>a; truncate -s 99M a
               mv a b; printf x | dd of=b conv=notrunc status=none)");
  EXPECT_LT(disk_bytes(), kMiB);
  // As an adopted file may have.
  output_of(R"(ln store/.piecefs/loose/0/ns/b second-link
               printf y | dd of=mnt/blobs/ns/b conv=notrunc status=none)");
  EXPECT_LT(disk_bytes(), kMiB);
  remount();
  EXPECT_EQ(
      output_of(R"(tr -d '\0' <mnt/blobs/ns/b; stat -c %s mnt/blobs/ns/b; head -c 1 second-link)"),
      "ymiddle103809024\nx");
}

}  // namespace
}  // namespace piecefs
