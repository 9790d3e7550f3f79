// Nothing that comes through .control/ may take more memory than the daemon has.
#include <unistd.h>

#include "fs/store/engine/engine.h"
#include "fs/sync/requests.h"
#include "fs/tree/control/commands.h"
#include "fs/tree/control/control.h"
#include "gc/filter/filter_file.h"
#include "tests/mount/daemon_memory.h"
#include "tests/mount/demo_namespace.h"
#include "tests/support/fake_clock.h"
#include "tools/cli/client/mount_client.h"
#include "util/hash.h"

namespace piecefs {
namespace {

// The cap is `ulimit -m`, which the daemon treats as it does a cgroup's limit. The kernel does not
// enforce it, so each test checks the daemon's peak.
class ControlMemory : public DemoNamespace {
 protected:
  static constexpr uint64_t kCapBytes = 128 * kMiB;

  void SetUp() override {
    DemoNamespace::SetUp();
    if (IsSkipped()) return;
    unmount();
    mount_capped();
  }

  void mount_capped() { mount("", fmt::format("prlimit --rss={} {}", kCapBytes, kNotingPid)); }
  // Sees only mapped pages, so the daemon must keep nothing in files in memory.
  uint64_t peak_bytes() const { return daemon_memory_bytes(scratch_, "VmHWM"); }

  // It keeps a and b.
  void make_filter(const std::string& name, uint64_t table_bytes) const {
    FilterFile file{BloomFilter({1, 4, table_bytes}), system_clock().now(), "demo", Duration()};
    file.filter.add(std::vector{sha256("a"), sha256("b")});
    write_file(scratch_ / name, encode_filter_file(file));
  }

  void expect_refused(const std::string& script, const std::string& cause) const {
    EXPECT_NE(run(script).status, 0) << script;
    const std::string refusals = status("/refusals");
    EXPECT_THAT(refusals.substr(refusals.rfind('{') + 1), HasSubstr(cause)) << script;
    EXPECT_THAT(files_below(mount_ / ".control"), IsEmpty()) << script;
  }

  void move_store_to_a_full_disk() {
    unmount();
    mount_image("disk", "64M");
    output_of("cp -a store disk/; rm -r store; ln -s disk/store store");
    mount_capped();
    EXPECT_THAT(run("cat /dev/zero > disk/filler").output, HasSubstr("No space"));
  }
};

TEST_F(ControlMemory, AKeepListIsRefusedAtItsFirstBytesHoweverItComes) {
  output_of("seq 2000 > list; truncate -s 400M list; cp list mnt/list");
  for (const char* script :
       {"cp list mnt/.control/", "cat list > mnt/.control/list", "rsync list mnt/.control/",
        "cat list > mnt/.control/.waits", "mv mnt/list mnt/.control/"}) {
    expect_refused(script, "looks like a keep-list; `piecefs filter build`");
  }
  for (const std::string options : {"", "--dry-run", "--namespace demo"}) {
    EXPECT_THAT(run("ulimit -d 65536; piecefs sweep mnt list " + options).output,
                HasSubstr("looks like a keep-list"));
  }
  const File drop = File::open(mount_ / ".control/endless", O_WRONLY | O_CREAT);
  EXPECT_EQ(error_of([&] { drop.write_at(0, std::string(4096, 'x')); }).code(), EINVAL);
  EXPECT_TRUE(std::filesystem::exists(mount_ / "list"));
  EXPECT_LT(peak_bytes(), kCapBytes / 2);
}

TEST_F(ControlMemory, OtherJunkIsRefusedOnceItShows) {
  const std::string date = R"(\x0a\x06\x08\x80\xa4\xb8\xd8\x06)";
  for (const auto& [start, cause] : std::map<std::string, std::string>{
           {"true", "not a filter file"},
           {"gzip < ab.filter", "not a filter file"},
           {"cat ab.filter", "more data follows its end"},
           // Storj's message with a table of 256 MiB, 2 GiB and 1 MiB, and with another long field.
           {"printf '" + date + R"(\x12\x80\x80\x80\x80\x01\x01\x00\x04')", "of memory"},
           {"printf '" + date + R"(\x12\x80\x80\x80\x80\x08\x01\x00\x04')", "limit of 1 GiB"},
           {"printf '" + date + R"(\x12\x80\x80\x40\x07\x00\x04')", "unknown version 7"},
           {"printf '" + date + R"(\x4a\x80\x80\x80\x80\x01')", "no table starts"}}) {
    output_of(start + " > junk; truncate -s 400M junk");
    expect_refused("cat junk > mnt/.control/junk", cause);
    EXPECT_THAT(run("piecefs sweep mnt junk").output, HasSubstr(cause));
  }
  EXPECT_LT(peak_bytes(), kCapBytes / 2);
}

TEST_F(ControlMemory, HolesTakeNoMemory) {
  expect_refused("echo x | dd of=mnt/.control/far bs=1 seek=900M", "of memory");
  File drop = File::open(mount_ / ".control/long", O_WRONLY | O_CREAT);
  const Error error = error_of([&] {
    drop.truncate(900 * kMiB);
    drop.close();
  });
  EXPECT_EQ(error.code(), ENOMEM);
  EXPECT_LT(peak_bytes(), kCapBytes / 2);
}

TEST_F(ControlMemory, AWriterThatIgnoresARefusalSweepsNothingUntilItStartsAfresh) {
  const std::string filter = read_file(scratch_ / "ab.filter");
  File drop = File::open(mount_ / ".control/stubborn", O_WRONLY | O_CREAT);
  EXPECT_EQ(error_of([&] { drop.write_at(2 * kGiB, "x"); }).code(), EFBIG);
  EXPECT_EQ(error_of([&] { drop.write_at(0, filter); }).code(), EFBIG);
  drop.truncate(0);
  drop.write_at(0, filter);
  drop.close();
  EXPECT_THAT(live(), ElementsAre("a", "b"));
}

TEST_F(ControlMemory, AFilterMayBeWrittenOverAnotherAndInAnyOrder) {
  make_filter("larger", 200 * kKiB);
  output_of(R"(
    cp ab.filter mnt/.control/weekly
    dd if=larger of=mnt/.control/weekly bs=1000 conv=notrunc; touch mnt/.control/restore)");
  const std::string filter = read_file(scratch_ / "larger");
  File drop = File::open(mount_ / ".control/backwards", O_WRONLY | O_CREAT);
  drop.write_at(10, filter.substr(10));
  drop.write_at(0, filter.substr(0, 10));
  drop.close();
  EXPECT_THAT(live(), ElementsAre("a", "b"));
  output_of("cmp larger mnt/.control/weekly; cmp larger mnt/.control/backwards");
}

TEST_F(ControlMemory, AFilterMayBeWrittenTailFirstOverASmallerOne) {
  make_filter("larger", 200 * kKiB);
  const std::string filter = read_file(scratch_ / "larger");
  output_of("cp ab.filter mnt/.control/weekly");
  File drop = File::open(mount_ / ".control/weekly", O_WRONLY);
  drop.write_at(100 * kKiB, filter.substr(100 * kKiB));
  drop.write_at(0, filter.substr(0, 100 * kKiB));
  drop.close();
  output_of("cmp larger mnt/.control/weekly");
}

TEST_F(ControlMemory, ManyFiltersWaitAndSweepWithinTheCap) {
  make_filter("large", 16 * kMiB);
  output_of("for i in $(seq 9); do cp large mnt/.control/.$i; done");
  EXPECT_LT(peak_bytes(), kCapBytes / 2);
  output_of("mv mnt/.control/.9 mnt/.control/renamed");
  EXPECT_TRUE(eventually([&] { return live().size() == 2; }));
}

TEST_F(ControlMemory, FiltersAtOnceTakeTurnsAndGiveTheirMemoryBack) {
  make_filter("large", 24 * kMiB);
  output_of("seq 6 | xargs -P 6 -I N cp large mnt/.control/N");
  EXPECT_EQ(files_below(mount_ / ".status/sweeps").size(), 6);
  EXPECT_TRUE(eventually([&] { return daemon_memory_bytes(scratch_, "RssAnon") < 20 * kMiB; }));
}

TEST_F(ControlMemory, OnlySoManyFilesWaitForARename) {
  for (int i = 0; i < 64; ++i) write_file(mount_ / fmt::format(".control/.{}", i), "x");
  EXPECT_EQ(error_of([&] { write_file(mount_ / ".control/.more", "x"); }).code(), EDQUOT);
  EXPECT_THAT(summary(), HasSubstr("wait for a rename"));
  output_of("cp ab.filter mnt/.control/");
  EXPECT_THAT(run("mv mnt/.control/ab.filter mnt/.control/.more").output, HasSubstr("quota"));
  output_of("mv mnt/.control/.0 mnt/.control/.renamed");
  output_of("mv mnt/.control/ab.filter mnt/.control/.2");
  output_of("rm mnt/.control/.1; rsync ab.filter mnt/.control/again");
  EXPECT_THAT(live(), ElementsAre("a", "b"));
}

TEST_F(ControlMemory, AFileWaitsAnHourForItsRename) {
  unmount();
  FakeClock clock;
  Engine store(store_, {}, clock);
  Refusals refusals(clock);
  ControlDirectory control(store, refusals);
  control.create(".left", {S_IRWXU}, O_WRONLY).handle->write(0, "x");
  const Created still_open = control.create(".open", {S_IRWXU}, O_WRONLY);
  clock.advance(std::chrono::minutes(59));
  EXPECT_NE(control.find(".left"), nullptr);
  clock.advance(std::chrono::minutes(2));
  EXPECT_EQ(control.find(".left"), nullptr);
  EXPECT_NE(control.find(".open"), nullptr);
}

TEST_F(ControlMemory, ARequestThatTheSystemRefusesMemoryIsAnswered) {
  make_filter("large", 48 * kMiB);
  const MountClient client(mount_);
  const std::string filter = read_file(scratch_ / "large");
  for (size_t at = 0; at < filter.size(); at += kMiB) {
    client.ask({verb::kFilterPart, filter.substr(at, kMiB)});
  }
  output_of(fmt::format("prlimit --pid $(cat daemon.pid) --data={}:",
                        daemon_memory_bytes(scratch_, "VmData") + 32 * kMiB));
  EXPECT_THAT(error_of([&] { client.ask({verb::kSweep, "large"}); }).what(),
              HasSubstr("the system refuses"));
  EXPECT_EQ(live().size(), 3);
}

TEST_F(ControlMemory, AValidFilterThatCannotFitIsRefusedAndNotResumed) {
  make_filter("huge", 70 * kMiB);
  expect_refused("cp huge mnt/.control/", "of memory");
  EXPECT_THAT(run("piecefs sweep mnt huge").output, HasSubstr("of memory"));
  EXPECT_THAT(run("prlimit --rss=100000000 piecefs sweep mnt huge --namespace demo").output,
              HasSubstr("reading it takes"));
  EXPECT_LT(peak_bytes(), kCapBytes / 2);

  unmount();
  {
    Engine uncapped(store_, {}, system_clock());
    uncapped.sweeper->stop();
    uncapped.sweeper->submit(loaded_filter(read_file(scratch_ / "huge"), "huge"), {});
  }
  mount_capped();
  EXPECT_THAT(report(1), HasSubstr("no longer fits"));
  EXPECT_EQ(live().size(), 3);
  EXPECT_LT(peak_bytes(), kCapBytes);
}

TEST_F(ControlMemory, AFullDiskTakesARealFilterAndBoundsTheRest) {
  REQUIRE_LOOP_DEVICES();
  move_store_to_a_full_disk();
  make_filter("real", 25 * kMiB);
  output_of("cp real mnt/.control/");
  EXPECT_THAT(live(), ElementsAre("a", "b"));
  EXPECT_THAT(output_of("piecefs restore mnt; piecefs sweep mnt real"),
              testing::ContainsRegex("Trashed: +1 piece"));

  EXPECT_NE(run("for i in $(seq 9); do cp real mnt/.control/.$i; done").status, 0);
  EXPECT_THAT(summary(), HasSubstr("other filters and requests have"));
  output_of("rm mnt/.control/.[0-9]");
  EXPECT_TRUE(eventually([&] { return run("cp real mnt/.control/").status == 0; }));
  EXPECT_LT(peak_bytes(), kCapBytes);
}

TEST_F(ControlMemory, OnAFullDiskAFilterTakesItsSizeOnce) {
  REQUIRE_LOOP_DEVICES();
  move_store_to_a_full_disk();
  make_filter("large", 45 * kMiB);
  output_of("cp large mnt/.control/");
  EXPECT_THAT(live(), ElementsAre("a", "b"));
  EXPECT_GT(peak_bytes(), 45 * kMiB);
  EXPECT_LT(peak_bytes(), 90 * kMiB);
  make_filter("huge", 70 * kMiB);
  expect_refused("cp huge mnt/.control/", "allow more memory");
}

TEST_F(ControlMemory, OnAFullDiskFiltersAtOnceDoNotBlockEachOther) {
  REQUIRE_LOOP_DEVICES();
  move_store_to_a_full_disk();
  make_filter("third", 17 * kMiB);
  std::vector<File> drops;
  for (const char* name : {"1", "2", "3"}) {
    drops.push_back(File::open(mount_ / ".control" / name, O_WRONLY | O_CREAT));
    drops.back().write_at(0, read_file(scratch_ / "third"));
  }
  EXPECT_GT(peak_bytes(), 3 * 17 * kMiB);
  for (File& drop : drops) drop.close();
  EXPECT_EQ(files_below(mount_ / ".status/sweeps").size(), 3);
}

TEST_F(ControlMemory, SyncRequestsShareTheBound) {
  std::vector<File> requests;
  const std::string junk(15 * kMiB, 'x');
  const Error error = error_of([&] {
    for (int i = 0; i < 10; ++i) {
      requests.push_back(File::open(mount_ / ".control" / kSyncRequest, O_RDWR | O_CREAT));
      requests.back().write_at(0, junk);
    }
  });
  EXPECT_EQ(error.code(), ENOMEM);
  requests.front().write_at(0, encode(SyncVerb::kName) + std::string(kMiB, '\0'));
  EXPECT_THAT(requests.front().read_all(), HasSubstr("over 1024 items"));
  EXPECT_LT(peak_bytes(), kCapBytes);
}

}  // namespace
}  // namespace piecefs
