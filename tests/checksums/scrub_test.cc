// The background scrub.
#include <sys/mman.h>
#include <unistd.h>

#include "fs/store/engine/engine.h"
#include "tests/checksums/checksums_test.h"
#include "tests/support/fake_clock.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

class Scrub : public ChecksumsTest {
 protected:
  void await_round() const {
    EXPECT_TRUE(eventually([&] { return status("/scrub/last_finished") != "null"; }));
  }
};

// LMDB's free pages may have older copies.
void flip_in_each_copy(const Path& index, std::string_view value, size_t offset) {
  const std::string bytes = read_file(index);
  for (size_t at = bytes.find(value); at != std::string::npos; at = bytes.find(value, at + 1)) {
    flip_bit(index, at + offset);
  }
}

size_t cached_pages(const Path& path) {
  const File file = File::open(path, O_RDONLY);
  std::vector<unsigned char> flags(file.size() / getpagesize() + 1);
  void* pages = mmap(nullptr, file.size(), PROT_READ, MAP_SHARED, file.descriptor(), 0);
  mincore(pages, file.size(), flags.data());
  munmap(pages, file.size());
  return std::ranges::count_if(flags, [](unsigned char page) { return (page & 1) != 0; });
}

TEST_F(Scrub, FindsDamageInRecordsAndFilesAndSaysSo) {
  mount();
  upload("packed", sample_content(1, 9000));
  upload("loose", sample_content(2, kLarge));
  upload("lost", sample_content(3, kLarge));
  upload("sound", sample_content(4, kLarge));
  unmount();
  flip_bit(root_ / "packs/00000000", 5000);
  flip_bit(loose("loose"), kLarge - 1);
  std::filesystem::remove(loose("lost"));
  mount("-o scrub=1m");
  await_round();
  remount("--scrub off");
  EXPECT_EQ(status("/scrub/last_damaged_pieces"), "3");
  const std::string summary = read_file(mount_ / ".status/summary");
  for (const char* part : {"ns/packed: its record", "ns/loose: its file", "ns/lost: its file",
                           "Scrub: off. The last round finished", "found 3 damaged"}) {
    EXPECT_THAT(summary, HasSubstr(part));
  }
  EXPECT_THAT(read_file(mount_ / ".status/metrics"),
              testing::ContainsRegex("piecefs_scrub_last_damaged_pieces[^ ]* 3\n"));
}

TEST_F(Scrub, FindsDamageInABlockOfTheIndex) {
  if (getpagesize() != 4096) GTEST_SKIP() << "its index has pages of 4 KiB";
  output_of(fmt::format("tar xpf '{}/tests/repair/formats/1.tar.gz'", source_directory().string()));
  Engine(store_, Settings::for_task("test"), system_clock()).close();
  const Path index = root_ / "index/data.mdb";
  FakeClock clock;
  Engine store(store_, {.read_only = true}, clock);
  store.scrubber->stop();
  // Another commit could copy the block's page just before the flip.
  store.janitor->stop();
  store.sum_maker.reset();
  store.index.checkpoint();
  ReadTransaction reading(store.index);
  auto snapshot = store.index.snapshot(KeyRange::under(key_in(Table::kBlockBodies)));
  reading.end();
  const std::string body(snapshot.sealed_rows().at(0).value);
  flip_in_each_copy(index, body, 200);  // past the table of contents
  clock.advance(1h);
  EXPECT_THAT(error_of([&] { store.scrubber->step(); }).what(), HasSubstr("fails its checksum"));
}

TEST_F(Scrub, VerifyAlsoReadsTheBlocksThatNoPieceNeeds) {
  mount("--memory 64K");
  output_of("mkdir -p mnt/blobs/ns/{1..2000}-of-the-empty-directories");
  unmount();
  std::string body;
  {
    Engine store(store_, {.memory_bytes = 0}, system_clock());
    store.index.checkpoint();
    ReadTransaction reading(store.index);
    auto snapshot = store.index.snapshot(KeyRange::under(key_in(Table::kBlockBodies)));
    reading.end();
    body = snapshot.sealed_rows().at(0).value;
  }
  flip_in_each_copy(root_ / "index/data.mdb", body, 50'000);
  const Outcome outcome = run("piecefs verify store");
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.output, HasSubstr("piecefs rebuild"));
}

TEST_F(Scrub, LeavesNoContentInTheCache) {
  REQUIRE_LOOP_DEVICES();
  mount_image("store", "128M");
  mount();
  upload("packed", sample_content(1, 3 * kMiB));
  upload("loose", sample_content(2, kLarge));
  unmount();
  const std::array files{root_ / "packs/00000000", loose("loose")};
  for (const Path& file : files) {
    posix_fadvise(File::open(file, O_RDONLY).descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  }
  mount("--scrub 1m");
  await_round();
  for (const Path& file : files) EXPECT_EQ(cached_pages(file), 0) << file;
}

// A store of four sparse pieces of 1 GiB, whose scrub the test drives.
class ScrubSchedule : public ScratchTest {
 protected:
  ScrubSchedule() {
    Store::create(scratch_ / "store");
    reopen();
    const Attributes attributes{S_IRWXU};
    const DirectoryId directory = store_->make_directory({kBlobsRoot, "ns"}, attributes).id;
    for (const char* name : {"a", "b", "c", "d"}) {
      store_->create_piece({directory, name}, attributes)->resize(kGiB);
    }
  }

  void reopen(const Settings& settings = {}) {
    store_.reset();
    store_.emplace(scratch_ / "store", settings, clock_);
    store_->scrubber->stop();
  }

  // Lets the time pass, and gives the state after any burst that is due then.
  ScrubStatus after(Duration time) {
    clock_.advance(time);
    while (store_->scrubber->step() == Duration()) continue;
    return store_->statistics().scrub;
  }

  FakeClock clock_;
  std::optional<Engine> store_;
};

TEST_F(ScrubSchedule, ItWaitsAtFirstWorksInBurstsAndResumes) {
  EXPECT_EQ(after(20min).share, 0);
  EXPECT_EQ(after(20min).share, 0.25);
  EXPECT_EQ(after(days(20)).share, 0.25);
  reopen();
  EXPECT_EQ(after(1h).share, 0.25);
  EXPECT_EQ(after(days(3)).share, 0.5);
  store_.reset();
  clock_.jump(days(23));
  reopen();
  EXPECT_EQ(after(1min).share, 0.5);
  EXPECT_EQ(after(1h).share, 0.75);
}

TEST_F(ScrubSchedule, ARoundTakesItsIntervalWhateverTheClockDoes) {
  int rounds = 0;
  std::optional<Time> last;
  for (int day = 0; day < 365; ++day) {
    if (day % 50 == 7) clock_.jump(days(day % 100 == 7 ? 4000 : -4000));
    const auto finished = after(days(1)).last_finished;
    if (finished != std::exchange(last, finished)) ++rounds;
  }
  EXPECT_EQ(rounds, 4);
}

TEST_F(ScrubSchedule, AClockInTheWrongYearAtMountingNeitherStallsNorRushesIt) {
  EXPECT_EQ(after(1h).share, 0.25);
  for (const auto& [jump, share] : {std::pair(days(9000), 0.5), {days(-18000), 0.75}}) {
    store_.reset();
    clock_.jump(jump);
    reopen();
    EXPECT_EQ(after(1h).share, 0.5);
    EXPECT_EQ(after(days(10)).share, share);
  }
}

TEST_F(ScrubSchedule, ACommandOrAMountWithoutItReadsNothing) {
  for (const Settings& settings : {Settings::for_task("test"), Settings{.scrub_interval = {}}}) {
    reopen(settings);
    EXPECT_EQ(after(days(100)).share, 0);
  }
}

}  // namespace
}  // namespace piecefs
