// Filters on their way into .control/.
#include <unistd.h>

#include "gc/filter/filter_file.h"
#include "gc/support/file.h"
#include "tests/mount/demo_namespace.h"

namespace piecefs {
namespace {

using Control = DemoNamespace;

TEST_F(Control, EveryWayOfCopyingSweepsOnce) {
  int sweeps = 0;
  for (const char* drop : {
           "cp ab.filter mnt/.control/",
           "cp -p ab.filter mnt/.control/",
           "cat ab.filter > mnt/.control/weekly",
           "install -m 600 ab.filter mnt/.control/",
           "rsync ab.filter mnt/.control/by-rsync",
           "rsync -a --inplace ab.filter mnt/.control/in-place",
           "mkdir out; cp ab.filter out/deep; rsync -a out/ mnt/.control/",
           "cp ab.filter copy; mv copy mnt/.control/",
           "cp ab.filter mnt/inside; mv mnt/inside mnt/.control/; test ! -e mnt/inside",
           "dd if=ab.filter of=mnt/.control/ab.filter bs=100 conv=notrunc,fsync",
           "cp ab.filter mnt/.control/.hidden; test -e mnt/blobs/demo/sub/c; cd mnt/.control; "
           "mv .hidden shown",
       }) {
    output_of(drop);
    EXPECT_THAT(live(), ElementsAre("a", "b")) << drop;
    EXPECT_EQ(files_below(mount_ / ".status/sweeps").size(), ++sweeps) << drop;
    output_of("touch mnt/.control/restore");
  }
  EXPECT_EQ(status("/refusals"), "[]");
  EXPECT_THAT(files_below(mount_ / ".control"),
              ElementsAre("ab.filter", "by-rsync", "copy", "deep", "in-place", "inside", "shown",
                          "weekly"));
}

TEST_F(Control, AnIncompleteFilterFailsOneCloseAndIsJudgedAgain) {
  const std::string filter = read_file(scratch_ / "ab.filter");
  File drop = File::open(mount_ / ".control/slow", O_WRONLY | O_CREAT);
  drop.write_at(0, filter.substr(0, 100));
  EXPECT_EQ(error_of([&] { File(dup(drop.descriptor()), "copy").close(); }).code(), EINVAL);
  EXPECT_EQ(live().size(), 3);
  drop.write_at(100, filter.substr(100));
  drop.close();
  EXPECT_THAT(live(), ElementsAre("a", "b"));
  EXPECT_EQ(status("/refusals"), "[]");
}

TEST_F(Control, ABadFilterFailsTheCopyAndNamesItsCause) {
  const std::string build = "echo a | piecefs filter build -o bad --margin 0s";
  for (const auto& [make, cause] : std::map<std::string, std::string>{
           {"head -c -1 ab.filter > bad", "cut short"},
           {"cp ab.filter bad; printf '\\377' | dd of=bad bs=1 seek=999 conv=notrunc", "hash"},
           {"echo 'a.jpg' > bad", "not a filter file"},
           {"printf '\\x12\\x04\\x01\\x00\\x01\\x00' > bad", "no date"},
           {"printf '\\x0a\\x02\\x08\\x01\\x12\\x04\\x01\\x00\\x01\\x00' > bad",
            "gives a namespace"},
           {build + " --namespace other", "unknown namespace other"},
           {"echo a | faketime -f +2h piecefs filter build -o bad --namespace demo", "ahead"},
           {"rm bad; truncate -s 1025M bad", "limit of 1 GiB"}}) {
    output_of("touch bad; " + make);
    EXPECT_NE(run("cp bad mnt/.control/").status, 0) << make;
    EXPECT_THAT(summary(), HasSubstr(cause));
    EXPECT_THAT(read_file(scratch_ / "daemon.log"), HasSubstr(cause));
    EXPECT_THAT(files_below(mount_ / ".control"), IsEmpty());
  }
  EXPECT_NE(run("echo junk > bad; rsync bad mnt/.control/").status, 0);
  EXPECT_EQ(status("/sweeps"), "[]");
  EXPECT_EQ(live().size(), 3);
}

TEST_F(Control, AnEmptyFileIsRefusedInTheStatus) {
  output_of("touch mnt/.control/restroe");
  EXPECT_THAT(summary(), HasSubstr("restroe"));
  EXPECT_THAT(files_below(mount_ / ".control"), IsEmpty());
}

TEST_F(Control, AnOlderFilterIsRefusedWhileTheNewerSweepStands) {
  sweep_keeping("demo", "a sub/c");
  EXPECT_NE(run("cp ab.filter mnt/.control/").status, 0);
  EXPECT_THAT(summary(), HasSubstr("older than the filter of sweep 1"));
  output_of("touch mnt/.control/restore-1; cp ab.filter mnt/.control/");
  EXPECT_THAT(live(), ElementsAre("a", "b"));
}

TEST_F(Control, TwoFiltersInARowAreBothAccountedFor) {
  output_of("cp ab.filter mnt/.control/");
  sweep_keeping("demo", "a");
  EXPECT_THAT(live(), ElementsAre("a"));
  EXPECT_EQ(status("/sweeps/0/pieces"), "1");
  EXPECT_EQ(status("/sweeps/1/pieces"), "1");
}

TEST_F(Control, AnAcceptedFilterStaysListedAndNeverRunsByItself) {
  output_of("cp ab.filter mnt/.control/; touch mnt/.control/restore");
  EXPECT_NE(run("echo junk | cat > mnt/.control/ab.filter").status, 0);
  remount();
  output_of("cmp ab.filter mnt/.control/ab.filter");
  EXPECT_EQ(live().size(), 3);
  output_of("cp ab.filter mnt/.control/again; rm mnt/.control/again");
  EXPECT_THAT(live(), ElementsAre("a", "b"));
  remount("--retention 1ms");
  EXPECT_THAT(files_below(mount_ / ".control"), IsEmpty());
}

TEST_F(Control, ADryRunChangesNothingAndSaysSo) {
  const std::string output = output_of("piecefs sweep mnt ab.filter --dry-run");
  EXPECT_THAT(output, testing::StartsWith("DRY RUN"));
  EXPECT_THAT(output, testing::ContainsRegex("Would trash: +1 piece \\(6 B\\)"));
  EXPECT_EQ(live().size(), 3);
  EXPECT_EQ(status("/sweeps"), "[]");
  EXPECT_THAT(read_file(scratch_ / "daemon.log"), Not(HasSubstr("trashed")));
}

TEST_F(Control, TheReportAccountsForEveryPiece) {
  write_file(demo_ / "recent", "1234567");
  const std::string output = output_of("piecefs sweep mnt ab.filter");
  EXPECT_EQ(output, report(1));
  for (const char* line :
       {"Examined: +4 pieces \\(17 B\\)", "Kept: +2 pieces \\(4 B\\)",
        "Spared as too recent: +1 piece \\(7 B\\)", "Trashed: +1 piece \\(6 B\\)",
        "Filter's date: +20", "False-positive rate: +under", "Trash expires: +20"}) {
    EXPECT_THAT(output, testing::ContainsRegex(line));
  }
}

TEST_F(Control, TheMountsMarginSparesNewPiecesAndTheReportSaysWhatToDo) {
  output_of("echo a | piecefs filter build --namespace demo -o mnt/.control/weekly");
  EXPECT_EQ(live().size(), 3);
  EXPECT_THAT(report(1), HasSubstr("--margin 0s"));
}

TEST_F(Control, APieceThatIsOpenForWritingIsSpared) {
  const File writer = File::open(demo_ / "sub/c", O_WRONLY);
  output_of("cp ab.filter mnt/.control/");
  EXPECT_EQ(live().size(), 3);
  EXPECT_EQ(status("/sweeps/0/spared/pieces"), "1");
}

TEST_F(Control, AFilterThatIsTooSmallIsAppliedWithAWarning) {
  FilterFile crowded{BloomFilter({1, 4, 10'000}), system_clock().now(), "demo", Duration()};
  for (uint64_t number = 0; number < 50'000; ++number) crowded.filter.add({{numbered_id(number)}});
  write_file(mount_ / ".control/crowded", encode_filter_file(crowded));
  // (1 - exp(-4 * 50,000 / 80,000))^4 is 71%.
  EXPECT_THAT(report(1), testing::ContainsRegex("lets about 7[01][0-9.]*% of the garbage through"));
}

}  // namespace
}  // namespace piecefs
