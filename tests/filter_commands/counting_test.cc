#include "gc/filter/filter_file.h"
#include "tests/filter_commands/filter_command_test.h"

namespace piecefs {
namespace {

class Counting : public FilterCommandTest {
 protected:
  Counting() {
    write_ids("old", 0, 5000);
    write_ids("live", 5000, 10'000);
    output_of(counting_ + "create c --namespace demo --count 10k --seed 9");
  }

  std::string export_command(const std::string& list) const {
    return counting_ + "export c -o f --sum " +
           report(counting_ + "sum --namespace demo " + list, ".sum");
  }

  const std::string counting_ = "piecefs filter counting ";
};

TEST_F(Counting, ExportsWhatAFreshBuildGives) {
  output_of("touch -d 2026-01-01 live\n" + counting_ + "add c old\n" + counting_ + "add c live\n" +
            counting_ + "remove c old\n" + export_command("live"));
  output_of(
      "piecefs filter build live --namespace demo --count 10k --seed 9 -o fresh --false-positives "
      "10%");
  const FilterFile exported = read_filter_file(scratch_ / "f");
  const FilterFile fresh = read_filter_file(scratch_ / "fresh");
  EXPECT_TRUE(exported.filter.encoded() == fresh.filter.encoded());
  EXPECT_EQ(exported.date, fresh.date);
  EXPECT_THAT(exported.entries.value_or(EntryCount()).total(),
              testing::AllOf(testing::Gt(9500), testing::Le(10'000)));
  EXPECT_EQ(report(counting_ + "show c", ".ids"), "10000");
}

TEST_F(Counting, ARefusedUpdateChangesNothing) {
  output_of(counting_ + "add c old; cp c before");
  expect_failure("head -3 old | cat - <(echo x.jpg) | " + counting_ + "remove c",
                 "line 4: the filter lacks 'x.jpg'");
  expect_failure("echo a%20b | cat live - | " + counting_ + "add c",
                 "line 10001: 'a%20b' can be read");
  expect_failure("echo name | " + counting_ + "add c", "--literal");
  expect_failure("trap '' XFSZ; ulimit -f 8; " + counting_ + "add c live", "File too large");
  expect_failure(counting_ + "create c --namespace demo --count 1", "exists already");
  expect_failure(counting_ + "export c --sum 0 -o c", "is the input too");
  expect_failure(counting_ + "add old live", "not a counting filter");
  EXPECT_EQ(output_of("cmp c before; ls -A"), "before\nc\nlive\nold\n");
}

TEST_F(Counting, AWrongRemovalThatPassesStopsTheExport) {
  output_of(counting_ + "add c live\n" + export_command("live"));
  const BloomFilter filter = read_filter_file(scratch_ / "f").filter;
  int stranger = 0;
  while (!filter.contains(numbered_id(stranger))) ++stranger;
  write_ids("stranger", stranger, 1);
  output_of("rm f; " + counting_ + "remove c stranger");
  expect_failure(export_command("live"), "is not the coordinator's");
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "f"));
}

TEST_F(Counting, UpdatesAtTheSameTimeAllCount) {
  output_of("split -n l/12 live part; for part in part*; do " + counting_ +
            "add c $part & done; wait\n" + export_command("live"));
  EXPECT_EQ(report("piecefs filter test f live", ".missing"), "0");
}

TEST_F(Counting, AnEmptyOneNeedsTheFlag) {
  expect_failure(counting_ + "export c --sum 0 -o f", "--allow-empty");
  EXPECT_EQ(report(counting_ + "export c --sum -18446744073709551616 -o f --allow-empty", ".fill"),
            "0");
}

}  // namespace
}  // namespace piecefs
