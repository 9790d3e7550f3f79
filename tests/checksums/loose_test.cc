// The sums of loose files, from the write to the read.
#include <unistd.h>

#include <random>

#include "fs/store/engine/engine.h"
#include "tests/checksums/checksums_test.h"

namespace piecefs {
namespace {

using std::filesystem::rename;

class LooseSums : public ChecksumsTest {};

TEST_F(LooseSums, DamageGivesEioForItsChunkAloneAndIsRemembered) {
  mount();
  upload("a", sample_content(1, kLarge));
  unmount();
  EXPECT_TRUE(read_file(loose("a")) == sample_content(1, kLarge));
  flip_bit(loose("a"), 9 * kChunk + 5);
  mount();
  EXPECT_EQ(read_error("a", 9 * kChunk + 100'000), EIO);
  EXPECT_EQ(read_error("a", 0), 0);
  EXPECT_EQ(read_error("a", kLarge - 1), 0);
  remount();
  EXPECT_THAT(status("/attention"), HasSubstr("blobs/ns/a: its file fails its checksum"));
  EXPECT_THAT(verify_damaged(), HasSubstr("blobs/ns/a: its file loose/0/ns/a fails its checksum"));
}

TEST_F(LooseSums, FollowRandomWritesTruncationsAndRenames) {
  output_of("piecefs init store --no-packs");
  mount();
  std::mt19937_64 random(1);
  // Often at the edge of a chunk.
  const auto position = [&] { return random() % 6 * kChunk + random() % 3 * (random() % kChunk); };
  std::string content = "start";
  std::string name = "0";
  upload(name, content);
  for (int round = 1; round <= 40; ++round) {
    File file = File::open(piece(name), O_RDWR);
    for (int change = 0; change < 4; ++change) {
      const uint64_t offset = position();
      if (random() % 4 == 0) {
        file.truncate(offset);
        content.resize(offset);
        continue;
      }
      const size_t length = 1 + position() / 3;
      const std::string bytes =
          random() % 4 == 0 ? std::string(length, '\0') : sample_content(random(), length);
      file.write_at(offset, bytes);
      content.resize(std::max(content.size(), offset + length));
      content.replace(offset, length, bytes);
    }
    file.close();
    rename(piece(name), piece(std::to_string(round)));
    name = std::to_string(round);
    ASSERT_TRUE(read_file(piece(name)) == content) << round;
  }
  remount();
  expect_sound();
  EXPECT_EQ(status("/unsummed_pieces"), "0");
  expect_checked(name, content, loose(name));
}

TEST_F(LooseSums, NoChangeLaundersDamage) {
  mount();
  upload("a", sample_content(1, kLarge));
  unmount();
  flip_bit(loose("a"), kChunk + 5);
  flip_bit(loose("a"), kLarge - 5);
  mount();
  {
    const File file = File::open(piece("a"), O_WRONLY);
    EXPECT_EQ(error_of([&] { file.write_at(kChunk + 9000, "x"); }).code(), EIO);
    EXPECT_EQ(error_of([&] { file.write_at(kChunk - 1, "xx"); }).code(), EIO);
    EXPECT_EQ(error_of([&] { file.write_at(kLarge, "x"); }).code(), EIO);
    EXPECT_EQ(error_of([&] { file.truncate(kChunk + 9000); }).code(), EIO);
    file.write_at(0, "sound");
    file.truncate(2 * kLarge);
  }
  rename(piece("a"), piece("b"));
  remount();
  EXPECT_EQ(read_error("b", kChunk), EIO);
  EXPECT_EQ(read_error("b", kLarge - 1), EIO);
  EXPECT_EQ(read_error("b", 0), 0);
}

TEST_F(LooseSums, NoCrashLaundersDamage) {
  const std::string content = sample_content(1, kLarge);
  mount();
  for (const char* name : {"renamed", "appended", "open", "overwritten"}) upload(name, content);
  unmount();
  for (const char* name : {"renamed", "appended", "open", "overwritten"}) flip_bit(loose(name), 5);
  mount();
  EXPECT_EQ(read_error("overwritten", 0), EIO);  // of the others, the store knows nothing
  upload("new", content);
  flip_bit(loose("new"), 5);
  rename(piece("renamed"), piece("b"));
  File::open(piece("appended"), O_WRONLY).write_at(kLarge, "x");
  File::open(piece("overwritten"), O_WRONLY).write_at(kChunk, "x");
  {
    const File file = File::open(piece("open"), O_WRONLY);
    file.write_at(kLarge, "x");
    kill_daemon();
  }
  mount();
  await_sums();
  for (const char* name : {"b", "appended", "open", "overwritten", "new"}) {
    EXPECT_EQ(read_error(name, 0), EIO) << name;
  }
  EXPECT_EQ(read_error("overwritten", 2 * kChunk), 0);
  for (const char* name : {"appended", "open"}) EXPECT_EQ(read_error(name, kLarge), 0) << name;
}

TEST_F(LooseSums, ALargeFileKeepsTheLastSumThatItFailed) {
  mount();
  upload("a", sample_content(1, 17 * kMiB));
  remount();
  flip_bit(loose("a"), 5);
  EXPECT_EQ(read_error("a", 0), EIO);
  flip_bit(loose("a"), 5);
  flip_bit(loose("a"), 8 * kMiB);
  EXPECT_EQ(read_error("a", 8 * kMiB), EIO);
  {
    const File file = File::open(piece("a"), O_WRONLY);
    file.write_at(4 * kMiB, "x");
    kill_daemon();
  }
  mount();
  EXPECT_EQ(read_error("a", 8 * kMiB), EIO);
  EXPECT_EQ(read_error("a", 0), 0);
}

TEST_F(LooseSums, AWriterThatMendsAChunkMayBeKilled) {
  mount();
  for (const char* name : {"overwritten", "cut"}) upload(name, sample_content(1, kLarge));
  remount();
  flip_bit(loose("overwritten"), 5);
  flip_bit(loose("cut"), kLarge - 5);
  EXPECT_EQ(read_error("overwritten", 0), EIO);
  EXPECT_EQ(read_error("cut", kLarge - 1), EIO);
  {
    const File overwritten = File::open(piece("overwritten"), O_WRONLY);
    overwritten.write_at(0, sample_content(2, kChunk));
    const File cut = File::open(piece("cut"), O_WRONLY);
    cut.truncate(4 * kMiB);
    cut.write_at(4 * kMiB, "x");
    kill_daemon();
  }
  mount();
  await_sums();
  EXPECT_EQ(read_error("overwritten", 0), 0);
  EXPECT_EQ(read_error("cut", 4 * kMiB), 0);
}

TEST_F(LooseSums, NoRebuildLaundersKnownDamage) {
  mount();
  upload("a", sample_content(1, kLarge));
  unmount();
  flip_bit(loose("a"), 5);
  verify_damaged();
  output_of("piecefs rebuild store");
  verify_damaged();
  mount();
  EXPECT_EQ(read_error("a", 0), EIO);
  EXPECT_EQ(read_error("a", kChunk), 0);
}

TEST_F(LooseSums, AListOfDamageThatCannotBeSavedHoldsUpOnlyDamagedPieces) {
  mount();
  for (const char* name : {"damaged", "sound"}) upload(name, sample_content(1, kLarge));
  remount();
  flip_bit(loose("damaged"), 5);
  output_of("mkdir -p store/.piecefs/damage/in-the-way");
  ASSERT_EQ(read_error("damaged", 0), EIO);
  EXPECT_THAT(run("echo more >>mnt/blobs/ns/damaged").output, HasSubstr("No space left"));
  output_of("for i in {1..200}; do echo more; done >>mnt/blobs/ns/sound");
  EXPECT_LT(std::stoi(output_of("grep -c 'not saved' daemon.log")), 20);
}

TEST_F(LooseSums, KnownDamageCostsNoPieceThatWasMended) {
  const std::string content = sample_content(1, kLarge);
  const std::string other = sample_content(2, 17 * kMiB);
  const std::array names{"restored", "rewritten", "replaced"};
  mount();
  for (const char* name : names) upload(name, content);
  unmount();
  for (const char* name : {"rewritten", "replaced"}) flip_bit(loose(name), 5);
  flip_bit(loose("restored"), kLarge - 5);
  verify_damaged();
  flip_bit(loose("restored"), kLarge - 5);
  mount();
  File::open(piece("rewritten"), O_WRONLY).write_at(0, other.substr(0, kChunk));
  write_file(mount_ / "other", other);
  rename(piece("replaced"), mount_ / "damaged");
  rename(mount_ / "other", piece("replaced"));
  await_sums();
  {
    const File file = File::open(piece("restored"), O_WRONLY);
    file.write_at(kLarge, "x");
    kill_daemon();
  }
  for (const bool is_rebuilt : {false, true}) {
    if (is_rebuilt) output_of("piecefs rebuild store");
    mount();
    await_sums();
    EXPECT_TRUE(read_file(piece("restored")) == content + "x");
    EXPECT_TRUE(read_file(piece("rewritten")) == other.substr(0, kChunk) + content.substr(kChunk));
    EXPECT_TRUE(read_file(piece("replaced")) == other);
    unmount();
  }
}

TEST_F(LooseSums, GrowingUncoversNoForeignBytes) {
  mount();
  upload("a", sample_content(1, kLarge));
  unmount();
  output_of("echo junk >> store/.piecefs/loose/0/ns/a");
  mount();
  EXPECT_EQ(error_of([&] { File::open(piece("a"), O_WRONLY).truncate(kLarge + 5); }).code(), EIO);
  unmount();
  output_of("piecefs rebuild store");
  mount();
  await_sums();
  EXPECT_EQ(read_file(piece("a")).substr(kLarge), "junk\n");
}

TEST_F(LooseSums, ACopyIsCheckedAndSoAreItsHoles) {
  mount();
  upload("a", sample_content(1, kLarge));
  unmount();
  output_of("ln store/.piecefs/loose/0/ns/a backup; fallocate -p -o 1M -l 1M backup");
  mount();
  EXPECT_EQ(error_of([&] { File::open(piece("a"), O_WRONLY).write_at(0, "x"); }).code(), EIO);
}

TEST_F(LooseSums, AHugeSparseFileHasThemToo) {
  constexpr uint64_t kFar = 900 * kGiB;
  mount();
  upload("a", "");
  File::open(piece("a"), O_WRONLY).write_at(kFar, "far");
  remount();
  expect_sound();
  flip_bit(loose("a"), kFar / 2);
  EXPECT_EQ(read_error("a", kFar / 2), EIO);
  EXPECT_EQ(read_error("a", kFar), 0);
  EXPECT_THAT(verify_damaged(), HasSubstr("fails its checksum"));
}

TEST_F(LooseSums, AFileThatAKillCaughtInAChangeGetsNewOnes) {
  mount();
  std::string content = sample_content(1, kLarge);
  upload("a", content);
  const auto mtime = std::filesystem::last_write_time(loose("a"));
  {
    const File file = File::open(piece("a"), O_WRONLY);
    file.write_at(kChunk, "changed");
    kill_daemon();
  }
  content.replace(kChunk, 7, "changed");
  std::filesystem::last_write_time(loose("a"), mtime);
  expect_sound();
  mount();
  EXPECT_TRUE(read_file(piece("a")) == content);
  await_sums();
  expect_checked("a", content, loose("a"));
}

TEST_F(LooseSums, FilesThatAreRenamedInGetThemAndTheirWritersCarryOn) {
  mount();
  upload("first", "");
  for (const uint64_t size : {kChunk, 17 * kMiB}) {
    std::string content = sample_content(size, size);
    write_file(mount_ / "closed", content);
    rename(mount_ / "closed", piece(fmt::format("closed-{}", size)));
    if (size == kChunk) {
      EXPECT_EQ(status("/unsummed_pieces"), "0");
    }
    File writer = File::open(mount_ / "open", O_WRONLY | O_CREAT);
    writer.write_at(0, content);
    rename(mount_ / "open", piece(fmt::format("open-{}", size)));
    writer.write_at(1, "later");
    writer.close();
    remount();
    await_sums();
    for (const char* kind : {"closed", "open"}) {
      const std::string name = fmt::format("{}-{}", kind, size);
      expect_checked(name, content, loose(name));
      content.replace(1, 5, "later");
    }
  }
}

TEST_F(LooseSums, ARebuildHasThemMadeAnewButNotForASharedFile) {
  mount();
  const std::string content = sample_content(1, kLarge);
  upload("a", content);
  upload("shared", content);
  unmount();
  output_of("ln store/.piecefs/loose/0/ns/shared other; piecefs rebuild store");
  mount();
  await_sums();
  flip_bit(scratch_ / "other", 0);
  expect_sound();
  expect_checked("a", content, loose("a"));
}

TEST_F(LooseSums, TheFilesOfTheFirstFormatGetThem) {
  if (getpagesize() != 4096) GTEST_SKIP() << "its index has pages of 4 KiB";
  output_of(fmt::format("tar xpf '{}/tests/repair/formats/1.tar.gz'", source_directory().string()));
  mount("--retention 36500d");
  await_sums();
  unmount();
  expect_sound();
  size_t flipped = 0;
  for (const std::string& name : files_below(root_ / "loose")) {
    if (file_size(root_ / "loose" / name) == 0) continue;
    flip_bit(root_ / "loose" / name, 0);
    ++flipped;
  }
  EXPECT_THAT(verify_damaged(), HasSubstr(fmt::format("Problems: {}.", flipped)));
}

TEST_F(LooseSums, AnAdoptedFileGetsThemOnlyOnceItIsWritten) {
  output_of("mkdir -p store/blobs/ns; echo old | tee store/blobs/ns/{written,untouched}");
  output_of("piecefs init --adopt store");
  mount();
  output_of("echo new >>mnt/blobs/ns/written");
  await_sums();
  const Path adopted = root_ / "loose/1000000/ns";
  expect_checked("written", "old\nnew\n", adopted / "written");
  flip_bit(adopted / "untouched", 0);
  EXPECT_EQ(read_error("untouched", 0), 0);
}

TEST_F(LooseSums, TheirRowsGoWithTheirVersions) {
  mount();
  upload("kept", sample_content(1, kLarge));
  upload("gone", sample_content(2, kLarge));
  output_of("cd mnt/blobs/ns; echo more >>kept; echo far | dd of=gone bs=1G seek=1; rm gone");
  EXPECT_TRUE(eventually([&] { return status("/freeing_pieces") == "0"; }));
  unmount();
  Engine store(store_, Settings::for_task("test"), system_clock());
  std::vector<std::pair<std::string, std::string>> rows;
  ReadTransaction reading(store.index);
  store.index.for_each(Table::kSums, [&](const Row& row) {
    rows.emplace_back(key_in(Table::kSums, row.key), row.value);
  });
  reading.end();
  store.catalog.prune(rows);
  EXPECT_EQ(std::ranges::count_if(rows, [](const auto& row) { return !row.second.empty(); }), 1);
}

TEST_F(LooseSums, UploadsThatLeftMemoryArePackedAtTheirClose) {
  mount("--memory 16MiB");
  upload("first", "");
  const std::string content = sample_content(1, 3 * kMiB);
  std::vector<File> files;
  for (int number = 0; number < 4; ++number) {
    files.push_back(File::open(piece(std::to_string(number)), O_WRONLY | O_CREAT));
    files.back().write_at(0, content);
  }
  EXPECT_THAT(files_below(root_ / "loose"), Not(IsEmpty()));
  for (File& file : files) file.close();
  EXPECT_THAT(files_below(root_ / "loose"), IsEmpty());
  kill_daemon();
  mount();
  for (int number = 0; number < 4; ++number) {
    EXPECT_TRUE(read_file(piece(std::to_string(number))) == content);
  }
  expect_sound();
}

}  // namespace
}  // namespace piecefs
