#include "gc/filter/filter_file.h"
#include "tests/filter_commands/filter_command_test.h"

namespace piecefs {
namespace {

class FilterBuild : public FilterCommandTest {
 protected:
  FilterBuild() { write_file(scratch_ / "keep", "a.jpg\nb.jpg\n"); }
  FilterFile built() const { return read_filter_file(scratch_ / "f"); }

  const std::string build_ = "piecefs filter build --namespace demo ";
};

TEST_F(FilterBuild, KeepsExactlyASmallList) {
  EXPECT_THAT(output_of("cat keep | " + build_ + "--margin 0s -o f"), HasSubstr("entries:   "));
  EXPECT_EQ(report("piecefs filter show f", "[.namespace, .margin_seconds, .table_bytes >= 4096]"),
            R"(["demo",0,true])");
  EXPECT_EQ(report("piecefs filter test f keep", "[.kept, .missing]"), "[2,0]");
  EXPECT_EQ(report("seq 1000 | piecefs filter test f", "[.kept, .first_missing[1]]"),
            R"([0,{"line":2,"entry":"2"}])");
  const Outcome outcome =
      run("echo c.jpg | cat keep - | piecefs filter test f --missing 2>/dev/null");
  EXPECT_EQ(outcome.output, "c.jpg\n");
  EXPECT_EQ(outcome.status, 3);
}

TEST_F(FilterBuild, IsDatedNoLaterThanItsList) {
  output_of("touch -d 2020-02-03T04:05:06Z keep");
  EXPECT_EQ(report(build_ + "keep -o f", ".date"), "2020-02-03T04:05:06Z");
  EXPECT_EQ(report(build_ + "-o f <keep", ".date"), "2020-02-03T04:05:06Z");
  EXPECT_EQ(report(build_ + "keep -o f --as-of 2019-01-01", ".date"), "2019-01-01T00:00:00Z");
  EXPECT_FALSE(built().margin);

  const Time before = system_clock().now();
  // More than a pipe holds, so the command has started when `late` is made.
  output_of("{ seq 30000; date +%s%N >late; } | " + build_ + "-o f");
  EXPECT_GE(built().date, before);
  EXPECT_LT(to_nanos(built().date), std::stoll(read_file(scratch_ / "late")));

  output_of("touch -d tomorrow keep; " + build_ + "keep -o f");
  EXPECT_LE(built().date, system_clock().now());
}

TEST_F(FilterBuild, DrawsANewSeedEachTime) {
  EXPECT_GT(std::stoi(output_of("for i in 1 2 3 4 5 6; do " + build_ +
                                "keep -o f | grep seed; done | sort -u | wc -l")),
            1);
}

TEST_F(FilterBuild, IsSizedForTheListHoweverItArrives) {
  write_ids("even", 0, 30'000);
  output_of("{ cat even; seq 30000; } >uneven");
  for (const auto& [input, count] :
       {std::pair{"<even", 30'000}, {"uneven", 60'000}, {"<(cat uneven)", 60'000}}) {
    output_of(build_ + input + " -o f --false-positives 1% --seed 0");
    EXPECT_NEAR(built().filter.shape().table_bytes, count * 1.196, count * 0.015) << input;
    EXPECT_EQ(report(std::string("piecefs filter test f ") + input, ".kept"),
              std::to_string(count));
  }
  EXPECT_EQ(report(build_ + "keep -o f --size 100", ".table_bytes"), "100");
  EXPECT_EQ(report(build_ + "keep -o f --count 1M --seed 0", ".table_bytes"), "5381524");
  EXPECT_EQ(report(build_ + "even -o f --max-size 5000 --seed 0", ".table_bytes"), "5000");
}

TEST_F(FilterBuild, AnEmptyListNeedsTheFlag) {
  expect_failure("echo | " + build_ + "-o f", "--allow-empty");
  EXPECT_EQ(output_of("ls -A"), "keep\n");
  EXPECT_EQ(report("echo | " + build_ + "-o f --allow-empty", "[.entries, .fill]"), "[0,0]");
}

TEST_F(FilterBuild, APieceThatLooksLikeAHeaderIsKept) {
  for (const std::string name : {"piece", "name", "id", "# a"}) {
    write_file(scratch_ / "one", name + "\n");
    // A query without rows prints the same.
    expect_failure(build_ + "one -o f", "--literal");
    for (const std::string input : {"one --allow-empty", "one --literal", "<(cat one keep)"}) {
      output_of(build_ + input + " -o f");
      EXPECT_TRUE(built().filter.contains(piece_id(name))) << name << " in " << input;
    }
  }
}

TEST_F(FilterBuild, AFailureLeavesTheOldFilterAndNothingElse) {
  output_of(build_ + "keep -o f");
  const std::string old = read_file(scratch_ / "f");
  expect_failure("echo /etc/x | " + build_ + "-o f", "standard input, line 1");
  expect_failure("trap '' XFSZ; ulimit -f 1; " + build_ + "keep -o f", "File too large");
  expect_failure(build_ + "keep -o keep", "is the input too");
  expect_failure(build_ + "keep -o .", "not a file's name");
  expect_failure(build_ + "keep -o gone/f", "No such file");
  expect_failure(build_ + ". -o f", "Is a directory");
  EXPECT_EQ(read_file(scratch_ / "f"), old);
  EXPECT_EQ(output_of("ls -A; cat keep"), "f\nkeep\na.jpg\nb.jpg\n");
}

TEST_F(FilterBuild, WritesThroughPipesAndLinks) {
  for (const std::string script : {"-o - 2>/dev/null | cat >f", "-o /dev/stdout >f 2>/dev/null",
                                   "-o >(cat >f); wait $!", "-o link; test -L link"}) {
    output_of("echo >f; ln -sf f link; " + build_ + "keep " + script);
    EXPECT_TRUE(built().filter.contains(piece_id("a.jpg"))) << script;
  }
}

TEST_F(FilterBuild, AnEndlessLineIsRefused) {
  expect_failure(build_ + "-o f < <(yes 2>&- | tr -d '\\n' 2>&-)",
                 "line 1: it is longer than the limit");
}

TEST_F(FilterBuild, BadOptionsAreNamed) {
  for (const std::string option :
       {"--false-positives 10", "--false-positives 0", "--false-positives 0,1", "--margin 3",
        "--as-of yesterday", "--seed 256", "--size 0", "--count 1,5M", "--count 1.500", "--count x",
        "--size 2GiB", "--column 0", "--node-column 0 --by-node", "--counts keep",
        "--node-column 1", "--node-column 2 --column 2 --by-node"}) {
    expect_failure(build_ + "keep -o f " + option, option.substr(0, option.find(' ')), 2);
  }
  expect_failure(build_ + "keep --by-node -o -", "needs a directory", 2);
  expect_failure(build_ + "keep --by-node --shard 1/2 --seed 1 -o d", "give --counts", 2);
  expect_failure("piecefs filter show keep", "keep is not a usable filter");
}

TEST_F(FilterBuild, NamesCannotForgeOutput) {
  output_of(build_ + "keep -o f");
  EXPECT_EQ(
      run(R"(printf 'x\e[2J\n' | piecefs filter test f --literal --missing 2>/dev/null)").output,
      "x\\x1b[2J\n");
}

TEST_F(FilterBuild, EveryCommandHasAnExample) {
  for (const std::string command :
       {"build", "show", "test", "merge", "plan", "counting", "counting create", "counting add",
        "counting remove", "counting show", "counting sum", "counting export"}) {
    EXPECT_THAT(output_of("piecefs filter " + command + " --help"),
                HasSubstr("Examples:\n  piecefs filter " + command));
  }
}

}  // namespace
}  // namespace piecefs
