// Filters on their way into .control/.
#include <unistd.h>

#include "fs/store/engine/engine.h"
#include "fs/tree/control/written_ranges.h"
#include "gc/filter/filter_file.h"
#include "tests/gc/hashless_filter.h"
#include "tests/mount/demo_namespace.h"
#include "util/file.h"
#include "util/text.h"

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
           "scp -D /usr/lib/openssh/sftp-server ab.filter here:mnt/.control/scp",
           "scp -p -D /usr/lib/openssh/sftp-server ab.filter here:mnt/.control/",
           "mkdir out; cp ab.filter out/deep; rsync -a out/ mnt/.control/",
           "cp ab.filter copy; mv copy mnt/.control/",
           "cp ab.filter mnt/inside; mv mnt/inside mnt/.control/; test ! -e mnt/inside",
           "dd if=ab.filter of=mnt/.control/ab.filter bs=100 conv=notrunc,fsync",
           "cd mnt/.control; cp ../../ab.filter .hid; test -e ../blobs/demo/sub/c; mv .hid shown",
       }) {
    output_of(drop);
    EXPECT_THAT(live(), ElementsAre("a", "b")) << drop;
    EXPECT_EQ(files_below(mount_ / ".status/sweeps").size(), ++sweeps) << drop;
    output_of("touch mnt/.control/restore");
  }
  EXPECT_EQ(status("/refusals"), "[]");
  EXPECT_THAT(files_below(mount_ / ".control"),
              ElementsAre("ab.filter", "by-rsync", "copy", "deep", "in-place", "inside", "scp",
                          "shown", "weekly"));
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
  EXPECT_NE(run("scp -D /usr/lib/openssh/sftp-server bad here:mnt/.control/").status, 0);
  for (const std::string from : {"mnt/.control/.bad", "mnt/bad"}) {
    EXPECT_THAT(run(fmt::format("cp bad {0}; mv {0} mnt/.control/bad", from)).output,
                HasSubstr("Bad message"));
  }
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

TEST_F(Control, ANameThatIsNearlyACommandFails) {
  output_of("cp ab.filter mnt/.control/restore.filter");
  for (const std::string name : {"restore-all", "restore_1", "restore1", "restore-", "Restore",
                                 "confirm", "purge", "purge-1x", "verify"}) {
    EXPECT_NE(run("touch mnt/.control/" + name).status, 0) << name;
    EXPECT_NE(run("cp ab.filter mnt/.control/" + name).status, 0) << name;
    EXPECT_NE(run("rsync ab.filter mnt/.control/" + name).status, 0) << name;
    EXPECT_THAT(summary(), testing::ContainsRegex(name + " at [^ ]* it is no command"));
  }
  output_of("cp ab.filter mnt/.control/purge-2027.filter");
  EXPECT_THAT(files_below(mount_ / ".control"), ElementsAre("purge-2027.filter", "restore.filter"));
  EXPECT_THAT(files_below(mount_ / ".status/sweeps"), ElementsAre("1", "2"));
  EXPECT_EQ(status("/sweeps/0/state"), "trashed");
}

TEST_F(Control, ARepeatedRsyncAfterARemountDoesNotUndoARestore) {
  const std::string describe = "stat -c '%a %y' ";
  output_of(R"(
    chmod 640 ab.filter; touch -d '2020-01-02 03:04:05.678' ab.filter
    rsync -a ab.filter mnt/.control/renamed; rsync -a --inplace ab.filter mnt/.control/in-place
    cp ab.filter mnt/.control/later; chmod 640 mnt/.control/later
    touch -r ab.filter mnt/.control/later; touch mnt/.control/restore)");
  remount();
  for (const std::string path :
       {"mnt/.control/renamed", "mnt/.control/in-place", "mnt/.control/later"}) {
    EXPECT_EQ(output_of(describe + path), output_of(describe + "ab.filter")) << path;
    output_of("rsync -a ab.filter " + path);
  }
  EXPECT_EQ(live().size(), 3);
  const std::string arrival = "stat -c %x store/.piecefs/control/later";
  const std::string before = output_of(arrival);
  output_of("cmp ab.filter mnt/.control/later");
  EXPECT_EQ(output_of(arrival), before);
}

TEST_F(Control, ASweepThatTrashedNothingHasNoExpiry) {
  sweep_keeping("demo", "a b sub/c");
  EXPECT_THAT(report(1), Not(HasSubstr("expires")));
  EXPECT_THAT(summary(), Not(HasSubstr("expires")));
  EXPECT_EQ(output_of("piecefs restore mnt"), "Nothing was in the trash to restore.\n");
}

TEST_F(Control, AmbiguousOrMalformedArgumentsAreUsageErrors) {
  for (const std::string time : {"1M", "'1 M'", "1M2d", "'1d 2M '"}) {
    const Outcome outcome = run("piecefs mount no-store nowhere --retention " + time);
    EXPECT_EQ(outcome.status, 2) << time;
    EXPECT_THAT(outcome.output, HasSubstr("minutes or months"));
  }
  for (const char* minute : {"1m", "1Min", "1 MINUTE", "60000MS"}) {
    EXPECT_EQ(parse_duration(minute), std::chrono::minutes(1));
  }
  for (const std::string number : {"x", "''", "1x", "99999999999999999999"}) {
    const Outcome outcome = run("piecefs restore mnt " + number);
    EXPECT_EQ(outcome.status, 2) << number;
    EXPECT_THAT(outcome.output, HasSubstr("not a sweep's number"));
  }
}

TEST_F(Control, AQueuedFilterThatCannotBeReadIsCancelled) {
  unmount();
  {
    Engine store(store_, {}, system_clock());
    store.sweeper->stop();
    store.sweeper->submit(loaded_filter(read_file(scratch_ / "ab.filter"), "ab.filter"), {});
  }
  // A directory opens and then fails to be read, as a file with a bad sector does.
  output_of("cd store/.piecefs/queue; rm 1; mkdir -p 1/content");
  mount();
  EXPECT_THAT(report(1), HasSubstr("its filter cannot be read"));
  EXPECT_EQ(live().size(), 3);
}

class HashlessFilter : public DemoNamespace {
 protected:
  void SetUp() override {
    DemoNamespace::SetUp();
    if (IsSkipped()) return;
    std::filesystem::create_directory(blobs_ / kSatellite);
  }
  size_t sweeps() const { return files_below(mount_ / ".status/sweeps").size(); }

  const std::string filter_ = hashless_filter(20'000, 30'000);
  const Path dropped_ = mount_ / ".control" / (std::string(kSatellite) + "-1.pb");
};

TEST_F(HashlessFilter, IsRefusedUntilEveryByteIsWritten) {
  File drop = File::open(dropped_, O_WRONLY | O_CREAT);
  drop.truncate(filter_.size());
  drop.write_at(701, filter_.substr(701));
  drop.write_at(0, filter_.substr(0, 700));
  EXPECT_EQ(error_of([&] { File(dup(drop.descriptor()), "copy").close(); }).code(), EINVAL);
  EXPECT_THAT(summary(), HasSubstr("byte 700 of"));
  EXPECT_EQ(sweeps(), 0);
  drop.write_at(700, filter_.substr(700, 1));
  drop.close();
  EXPECT_EQ(sweeps(), 1);
  EXPECT_EQ(status("/refusals"), "[]");
}

TEST_F(HashlessFilter, IsNotCompletedByTheOneThatItOverwrites) {
  write_file(dropped_, hashless_filter(20'000, 10'000));
  File drop = File::open(dropped_, O_WRONLY);
  drop.write_at(0, filter_.substr(0, 700));
  EXPECT_EQ(error_of([&] { drop.close(); }).code(), EINVAL);
  EXPECT_EQ(sweeps(), 1);
}

TEST_F(HashlessFilter, IsNotRenamedInHalfWritten) {
  const Path download = mount_ / "download";
  for (const char* extend : {"truncate -s", "fallocate -l"}) {
    write_file(download, filter_.substr(0, filter_.size() - 200));
    output_of(fmt::format("{} {} mnt/download", extend, filter_.size()));
    EXPECT_THAT(run("mv mnt/download " + dropped_.string()).output, HasSubstr("Bad message"));
    EXPECT_THAT(summary(), HasSubstr("part of its table is blank"));
  }
  EXPECT_EQ(sweeps(), 0);
}

TEST_F(HashlessFilter, IsNotSealedHalfWritten) {
  write_file(scratch_ / "half.pb", filter_.substr(0, 10'000));
  std::filesystem::resize_file(scratch_ / "half.pb", filter_.size());
  const Outcome outcome = run(fmt::format("piecefs sweep mnt half.pb --namespace {}", kSatellite));
  EXPECT_THAT(outcome.output, HasSubstr("part of its table is blank"));
  EXPECT_EQ(sweeps(), 0);
}

TEST_F(HashlessFilter, IsNotMixedWithAnOverlappingCopy) {
  const std::string other = hashless_filter(20'000, 30'000, 1);
  File first = File::open(dropped_, O_WRONLY | O_CREAT | O_TRUNC);
  first.write_at(0, other.substr(0, 10'000));
  File second = File::open(dropped_, O_WRONLY | O_CREAT | O_TRUNC);
  second.write_at(0, filter_);
  EXPECT_EQ(error_of([&] { first.write_at(10'000, other.substr(10'000)); }).code(), EBUSY);
  EXPECT_EQ(error_of([&] { first.close(); }).code(), EBUSY);
  second.close();
  EXPECT_EQ(read_file(dropped_), filter_);
  EXPECT_EQ(sweeps(), 1);
}

TEST_F(HashlessFilter, IsNotMixedWithACopyInPlace) {
  File first = File::open(dropped_, O_WRONLY | O_CREAT | O_TRUNC);
  first.write_at(0, filter_.substr(0, 200));
  const File second = File::open(dropped_, O_WRONLY);
  second.write_at(0, hashless_filter(20'000, 30'000, 1).substr(0, 200));
  first.write_at(200, filter_.substr(200));
  EXPECT_EQ(error_of([&] { first.close(); }).code(), EINVAL);
  EXPECT_THAT(summary(), HasSubstr("written twice"));
  EXPECT_EQ(sweeps(), 0);
}

TEST_F(HashlessFilter, IsRenamedInWithTheHolesOfANearlyEmptyTable) {
  write_file(mount_ / "download", hashless_filter(1'000'000, 5));
  output_of("fallocate --dig-holes mnt/download; mv mnt/download " + dropped_.string());
  EXPECT_EQ(sweeps(), 1);
}

TEST(WrittenRanges, ForgetsWhatIsCutOffOrTooScattered) {
  constexpr uint64_t kTracked = 2 * WrittenRanges::kMostRanges;
  WrittenRanges written;
  for (uint64_t at = 1; at <= kTracked + 1; at += 2) written.add(at, at + 1);
  EXPECT_EQ(written.first_gap(), 0);
  for (uint64_t at = 0; at <= kTracked; at += 2) written.add(at, at + 1);
  EXPECT_EQ(written.first_gap(), kTracked + 1);
  written.add(3, 5);
  EXPECT_EQ(written.first_gap(), kTracked + 1);
  written.truncate(10);
  EXPECT_EQ(written.first_gap(), 10);
}

}  // namespace
}  // namespace piecefs
