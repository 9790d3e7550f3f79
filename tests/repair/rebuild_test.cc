#include <csignal>
#include <random>

#include "fs/admin/repair/rebuild.h"
#include "fs/admin/repair/row_sorter.h"
#include "tests/repair/repair_test.h"

namespace piecefs {
namespace {

using testing::Key;

class Rebuild : public RepairTest {
 protected:
  // Pieces of each kind, in two namespaces. Returns what the mount shows.
  FileContents fill() const {
    for (int i = 0; i < 30; ++i) put(storj_name(i), storj_file(i, i * 3001));
    put("ns/empty", "");
    put("ns/deep/er/\xff\n name", "odd");
    put("ns/large", sample_content(1, kLooseBytes));
    put("ns/appended", "packed, ");
    output_of(R"(echo then loose >>mnt/blobs/ns/appended
                 echo moved >mnt/ordinary; mv mnt/ordinary mnt/blobs/ns/moved
                 mkdir mnt/blobs/ns/links; ln -s ../large mnt/blobs/ns/links/large)");
    return digest_of(blobs_);
  }

  std::string rebuild() const { return output_of("umask 002; piecefs rebuild store"); }

  void expect_refusal_to_mount(const std::string& cause) const {
    const Outcome outcome = run("piecefs mount store mnt");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, HasSubstr(cause));
  }

  // The store opens whole, takes uploads, and loses nothing by that.
  void expect_to_mount_with(const FileContents& pieces) {
    mount();
    put("ns/later", "an upload");
    remount();
    std::filesystem::remove(blobs_ / "ns/later");
    EXPECT_EQ(digest_of(blobs_), pieces);
    expect_no_damage();
  }
};

class RebuildFromLoss : public Rebuild, public testing::WithParamInterface<const char*> {};

// storj/storj#7714
TEST_P(RebuildFromLoss, MountingIsRefusedAndEveryPieceComesBack) {
  output_of(fmt::format("piecefs init store {}", GetParam()));
  mount();
  const FileContents pieces = fill();
  unmount();
  output_of("piecefs init other");
  for (const char* loss : {
           "truncate -s 12288 $index/data.mdb",
           "truncate -s 100 $index/data.mdb",
           "truncate -s 0 $index/data.mdb",
           "size=$(stat -c %s $index/data.mdb); head -c $size /dev/zero >$index/data.mdb",
           "rm $index/data.mdb",
           "rm -r $index",
           "cp other/.piecefs/index/data.mdb $index/",
       }) {
    SCOPED_TRACE(loss);
    output_of(fmt::format("index=$(realpath store/.piecefs/index); {}", loss));
    expect_refusal_to_mount("piecefs rebuild");
    EXPECT_THAT(damage_found(), HasSubstr("piecefs rebuild"));
    rebuild();
    mount();
    EXPECT_EQ(digest_of(blobs_), pieces);
    expect_no_damage();
    unmount();
  }
  expect_to_mount_with(pieces);
}

INSTANTIATE_TEST_SUITE_P(Layouts, RebuildFromLoss, testing::Values("", "--no-packs --index ssd"));

TEST_F(Rebuild, KeepsAttributesAndNeverMakesAPieceOlder) {
  mount();
  output_of(R"(mkdir mnt/blobs/ns; echo 1 >packed; head -c 5M /dev/zero >loose
               chmod 640 packed loose; touch -d 2001-02-03 packed loose
               cp -p packed loose mnt/blobs/ns)");
  const std::string describe = "cd mnt/blobs/ns; stat -c '%a %u %g %y %s' *; stat -c %z packed";
  const auto loose_upload = [&] { return output_of("stat -c %.9Z mnt/blobs/ns/loose"); };
  const std::string before = output_of(describe);
  const std::string uploaded = loose_upload();
  unmount();
  rebuild();
  mount();
  EXPECT_EQ(output_of(describe), before);
  EXPECT_GE(loose_upload(), uploaded);
}

TEST_F(Rebuild, ARebuiltStoreSweepsAndFreesAsEver) {
  mount();
  for (int i = 0; i < 20; ++i) put(fmt::format("ns/{}", i), sample_content(i, 50'000));
  sweep_keeping("ns", "0 2 4 6 8 10 12 14 16 18");
  output_of("piecefs purge mnt 1");
  sweep_keeping("ns", "0 2 4 6 8");
  unmount();
  EXPECT_EQ(output_of("piecefs rebuild store --json | jq -c '[.problems, .live, .sweeps]'"),
            "[0,{\"pieces\":10,\"bytes\":500000},[]]\n");
  mount();
  sweep_keeping("ns", "0 2 4");
  output_of("piecefs purge mnt 1");
  EXPECT_EQ(files_below(blobs_ / "ns"), (Names{"0", "2", "4"}));
  EXPECT_LT(std::stoull(output_of("du -B1 store/.piecefs/packs/00000000")), 4 * 53'248);
  expect_no_damage();
}

TEST_F(Rebuild, TheNewestOfANameWinsAndTheOthersAreHeld) {
  mount();
  const auto upload_each = [&](const std::string& content, bool first_loose, bool second_loose) {
    for (const auto& [name, loose] : {std::pair("a", first_loose), {"b", second_loose}}) {
      write_file(loose ? mount_ / "ordinary" : blobs_ / "ns" / name, content);
      if (loose) std::filesystem::rename(mount_ / "ordinary", blobs_ / "ns" / name);
    }
    put("ns/c", content);
    put("ns/d", content + sample_content(1, kLooseBytes));
  };
  put("ns/kept", "1");
  upload_each("old", true, false);
  sweep_keeping("ns", "kept");
  const FileContents old = digest_of(trash_day("ns"));
  upload_each("new", false, true);
  const FileContents pieces = digest_of(blobs_);
  unmount();
  EXPECT_THAT(rebuild(), HasSubstr("4 replaced or unfinished versions"));
  mount();
  EXPECT_EQ(digest_of(blobs_), pieces);
  EXPECT_EQ(digest_of(trash_day("ns")), old);
  EXPECT_EQ(status("/sweeps/0/state"), "held");
  std::filesystem::rename(blobs_ / "ns/kept", trash_day("ns") / "kept");
  EXPECT_EQ(status("/sweeps/0/state"), "held");
  output_of("rm mnt/blobs/ns/a; piecefs restore mnt");
  EXPECT_EQ(read_file(blobs_ / "ns/a"), "old");
  EXPECT_EQ(read_file(blobs_ / "ns/b"), "new");
  expect_no_damage();
}

TEST_F(Rebuild, OfAFileAndADirectoryOfOneNameTheNewerWins) {
  mount();
  put("ns/kept", "1");
  put("ns/was-file", "old file");
  put("ns/was-directory/below/piece", "old piece");
  sweep_keeping("ns", "kept");
  output_of("rm -r mnt/blobs/ns/was-directory");
  put("ns/was-file/below/piece", "new piece");
  put("ns/was-directory", "new file");
  const FileContents pieces = digest_of(blobs_);
  unmount();
  rebuild();
  mount();
  EXPECT_EQ(digest_of(blobs_), pieces);
  EXPECT_EQ(read_file(trash_day("ns") / "was-file"), "old file");
  EXPECT_EQ(read_file(trash_day("ns") / "was-directory/below/piece"), "old piece");
  expect_no_damage();
  output_of("rm mnt/blobs/ns/was-directory; piecefs restore mnt");
  EXPECT_EQ(read_file(blobs_ / "ns/was-directory/below/piece"), "old piece");
  expect_no_damage();
}

TEST_F(Rebuild, AfterAKillWhatWasClosedBeatsWhatWasNot) {
  mount();
  put("ns/closed", "old");
  put("ns/closed", sample_content(1, kLooseBytes));
  put("ns/open", "acknowledged");
  put("ns/torn", "acknowledged");
  const FileContents pieces = digest_of(blobs_);
  // An open reader keeps the first record from being freed.
  const File reader = File::open(blobs_ / "ns/torn", O_RDONLY);
  put("ns/torn", "a power cut tore this");
  const File replacing = File::open(blobs_ / "ns/open", O_WRONLY | O_TRUNC);
  const File fresh = File::open(blobs_ / "ns/never-closed", O_WRONLY | O_CREAT);
  replacing.write_at(0, sample_content(2, kLooseBytes));
  fresh.write_at(0, sample_content(3, kLooseBytes));
  kill_daemon();
  output_of("piecefs unmount mnt");
  flip_in_pack("tore this");
  rebuild();
  mount();
  EXPECT_EQ(digest_of(blobs_), pieces);
  EXPECT_EQ(std::filesystem::file_size(trash_day("ns") / "never-closed"), kLooseBytes);
}

TEST_F(Rebuild, GoesPastDamagedRecordsAndCutsNothingOff) {
  mount();
  put("ns/first", "1");
  put("ns/headless", read_file(pack_) + sample_content(1, 30'000));
  put("ns/flipped", "a bit flips here");
  put("ns/whole", "2");
  put("ns/last", "3");
  unmount();
  flip_in_pack("ns/headless");
  flip_in_pack("ns/last");
  flip_in_pack("flips here");
  const std::string pack = read_file(pack_);
  const Outcome outcome = run("piecefs rebuild store");
  EXPECT_EQ(outcome.status, kDamageStatus);
  EXPECT_THAT(outcome.output, HasSubstr("packs/00000000 at byte 4096: "));
  mount();
  put("ns/later", "4");
  EXPECT_EQ(files_below(blobs_ / "ns"), (Names{"first", "flipped", "later", "whole"}));
  EXPECT_EQ(read_file(blobs_ / "ns/whole"), "2");
  EXPECT_EQ(error_of([&] { read_file(blobs_ / "ns/flipped"); }).code(), EIO);
  EXPECT_TRUE(read_file(pack_).starts_with(pack));
}

TEST_F(Rebuild, CrossesAHoleOfGigabytesIntoTheNextPack) {
  mount();
  put("ns/first", "1");
  unmount();
  output_of("truncate -s $((2 ** 32 - 8192)) store/.piecefs/packs/00000000");
  rebuild();
  mount();
  put("ns/last", "fits");
  put("ns/next", sample_content(1, 10'000));
  const FileContents pieces = digest_of(blobs_);
  unmount();
  ASSERT_EQ(files_below(root_ / "packs").size(), 2);
  rebuild();
  expect_to_mount_with(pieces);
}

TEST_F(Rebuild, MendsAnIndexWhosePagesAreGarbage) {
  output_of("piecefs init store --index ssd");
  mount();
  const FileContents pieces = fill();
  unmount();
  const File index = File::open(scratch_ / "ssd/data.mdb", O_WRONLY);
  index.write_at(8192, sample_content(1, index.size() - 8192));
  EXPECT_THAT(damage_found(), HasSubstr("piecefs rebuild"));
  rebuild();
  expect_to_mount_with(pieces);
}

TEST_F(Rebuild, InterruptedAtAnyStageItRefusesToMountAndRunsAgain) {
  mount();
  const FileContents pieces = fill();
  unmount();
  for (const RebuildStage last :
       {RebuildStage::kPacks, RebuildStage::kLooseFiles, RebuildStage::kNames}) {
    const auto die = [last](RebuildStage stage, uint64_t, uint64_t) {
      if (stage == last) raise(SIGKILL);
    };
    EXPECT_EXIT(rebuild_index(store_, system_clock(), {die}), testing::KilledBySignal(SIGKILL), "");
    expect_refusal_to_mount("`piecefs rebuild` has not finished");
  }
  rebuild();
  expect_to_mount_with(pieces);
}

TEST_F(Rebuild, TheOldIndexIsRefusedIfItsDiskComesBack) {
  output_of("piecefs init store --index ssd/index");
  mount();
  put("ns/before", "1");
  remount();
  remount();
  unmount();
  output_of("mv ssd unplugged");
  rebuild();
  mount();
  put("ns/after", "2");
  unmount();
  output_of("rm -r ssd; mv unplugged ssd");
  expect_refusal_to_mount("older than the store");
  rebuild();
  mount();
  EXPECT_THAT(digest_of(blobs_), ElementsAre(Key("ns/after"), Key("ns/before")));
}

TEST_F(Rebuild, AnIndexOnAnotherDiskServesOnlyOneCopyOfItsStore) {
  output_of("piecefs init store --index ssd");
  mount();
  put("ns/a", "live");
  output_of("cp -a store early");
  unmount();
  EXPECT_THAT(run("piecefs mount early other").output, HasSubstr("another copy"));

  output_of(R"(cp -a store late; piecefs verify late; piecefs verify store
               piecefs mount late other; rm other/blobs/ns/a; piecefs unmount other)");
  EXPECT_THAT(run("piecefs mount store mnt").output, HasSubstr("another copy"));
  rebuild();
  mount();
  EXPECT_EQ(read_file(blobs_ / "ns/a"), "live");
}

TEST_F(Rebuild, KeepsTheIndexOfAnotherStore) {
  output_of(R"(piecefs init store --index ours; piecefs init other --index theirs
               cp theirs/data.mdb before; mv ours swap; mv theirs ours; mv swap theirs)");
  EXPECT_THAT(rebuild(), HasSubstr("belongs to another store"));
  output_of("cmp before ours/foreign-*/data.mdb");
}

TEST_F(Rebuild, MendsADamagedStoreId) {
  mount();
  put("ns/a", "packed");
  unmount();
  const std::string sound = read_file(root_ / "format");
  const size_t digit = sound.find("id ") + 8;
  std::string damaged = sound;
  damaged[digit] = 'x';
  write_file(root_ / "format", damaged);
  EXPECT_THAT(run("piecefs rebuild store").output, HasSubstr("format is damaged"));

  damaged[digit] = sound[digit] == '0' ? '1' : '0';
  write_file(root_ / "format", damaged);
  EXPECT_THAT(run("piecefs mount store mnt").output, HasSubstr("piecefs rebuild"));
  EXPECT_THAT(run("strace -f -o /dev/null -P $PWD/store/.piecefs/packs/00000000 "
                  "-e inject=pread64:signal=KILL piecefs rebuild store || echo $?")
                  .output,
              HasSubstr("137"));
  rebuild();
  EXPECT_EQ(read_file(root_ / "format"), sound);
  mount();
  EXPECT_EQ(read_file(blobs_ / "ns/a"), "packed");
}

TEST_F(Rebuild, RefusesAMountedStoreAndWhatIsNoStore) {
  mount();
  EXPECT_THAT(run("piecefs rebuild store").output, HasSubstr("unmount it first"));
  EXPECT_THAT(run("mkdir plain; piecefs rebuild plain").output, HasSubstr("not a piecefs store"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch_ / "plain"));
}

TEST_F(Rebuild, WorksOnAFullDisk) {
  REQUIRE_LOOP_DEVICES();
  mount_image("store", "64M");
  mount();
  const FileContents pieces = fill();
  unmount();
  output_of("cat /dev/zero >store/filler || sync -f store; cat /dev/zero >store/rest || true");
  rebuild();
  mount();
  EXPECT_EQ(digest_of(blobs_), pieces);
}

using Sorter = ScratchTest;

TEST_F(Sorter, MergesRunsThatAreLongerThanItsBuffers) {
  std::mt19937_64 random(1);
  RowSorter sorter(File::open(scratch_, O_RDONLY), 1000);
  std::multimap<std::string, std::string> expected;
  for (int i = 0; i < 5500; ++i) {
    const std::string key = sample_content(random(), 8);
    sorter.add(key, expected.emplace(key, std::string(random() % 600, key[0]))->second);
  }
  std::vector<std::pair<const std::string, std::string>> sorted;
  sorter.drain([&](const Row& row) { sorted.emplace_back(row.key, row.value); });
  EXPECT_TRUE(std::ranges::equal(sorted, expected));
  EXPECT_TRUE(std::filesystem::is_empty(scratch_));
}

}  // namespace
}  // namespace piecefs
