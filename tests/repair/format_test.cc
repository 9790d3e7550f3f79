// Stores that each format version wrote. make_format_store.sh adds the current one.
#include <unistd.h>

#include "fs/store/base/layout.h"
#include "tests/repair/repair_test.h"
#include "util/clock.h"
#include "util/text.h"

namespace piecefs {
namespace {

class Format : public RepairTest, public testing::WithParamInterface<int> {
 protected:
  void unpack(int version) const {
    output_of(fmt::format("tar xpf '{}/tests/repair/formats/{}.tar.gz'",
                          source_directory().string(), version));
  }
};

TEST_P(Format, ItsStoreOpensWhole) {
  if (getpagesize() != 4096) GTEST_SKIP() << "its index has pages of 4 KiB";
  unpack(GetParam());
  mount("--retention 36500d");
  const std::string expected = read_file(scratch_ / "expected");
  EXPECT_EQ(output_of("bash describe.sh"), expected);
  expect_no_damage();
  remount("--retention 36500d");
  EXPECT_EQ(output_of("bash describe.sh"), expected);
  output_of("piecefs restore mnt");
  EXPECT_THAT(files_below(mount_ / ".trash"), ElementsAre(testing::EndsWith("/again")));
  expect_no_damage();
}

TEST_P(Format, ItsTrashOutlastsAFirstMountWithTheDefaultRetention) {
  if (getpagesize() != 4096) GTEST_SKIP() << "its index has pages of 4 KiB";
  unpack(GetParam());
  for (const char* clock : {"now", "6 days"}) {
    mount("", fmt::format("faketime '{}'", clock));
    output_of("piecefs purge mnt 1");  // waits for the janitor's pass
    EXPECT_EQ(status("/sweeps/1/state"), "trashed") << clock;
    unmount();
  }
  EXPECT_THAT(read_file(store_ / ".piecefs/format"),
              testing::StartsWith(fmt::format("piecefs {}\nid ", kFormatVersion)));
}

TEST_F(Format, AWrongClockAtTheMigrationDoesNotKeepTheTrashForAYear) {
  if (getpagesize() != 4096) GTEST_SKIP() << "its index has pages of 4 KiB";
  unpack(1);
  mount("", "faketime '1 year'");
  remount();
  EXPECT_LT(parse_time(status("/sweeps/1/expires")), system_clock().now() + std::chrono::days(8));
}

TEST_F(Format, DamageToAJournalOfTheFirstFormatIsNoticed) {
  if (getpagesize() != 4096) GTEST_SKIP() << "its index has pages of 4 KiB";
  unpack(1);
  // A byte that breaks the chain, and beyond it that format's record of a sync.
  output_of(R"sh(cd store/.piecefs/index
                 printf '?\3\0\0\0\0\0\0\0checksum\3\1\0' >>"$(find journal-? -size +0)")sh");
  mount();
  EXPECT_THAT(status("/attention"), HasSubstr("the journal was damaged"));
}

TEST_P(Format, ItsPacksAndLooseFilesRebuildAnIndex) {
  unpack(GetParam());
  output_of("rm -r store/.piecefs/index; piecefs rebuild store");
  mount();
  output_of(R"(cd mnt; grep -E '^\w{64}  ' ../expected | grep -v '\.trash/.*/again$' |
                 sed -E 's|\.trash/(\w+)/[-0-9]+/|blobs/\1/|' | sha256sum --check --quiet)");
  expect_no_damage();
}

INSTANTIATE_TEST_SUITE_P(Versions, Format, testing::Range(1, kFormatVersion + 1));

}  // namespace
}  // namespace piecefs
