// The first mount of a store of format 1, when something goes wrong.
#include <unistd.h>

#include "fs/store/catalog/ledger_block.h"
#include "fs/store/catalog/names.h"
#include "fs/store/index/database.h"
#include "tests/repair/repair_test.h"

namespace piecefs {
namespace {

class FirstFormat : public RepairTest {
 protected:
  void SetUp() override {
    RepairTest::SetUp();
    if (getpagesize() != 4096) GTEST_SKIP() << "its index has pages of 4 KiB";
  }

  void unpack(const char* name) const {
    output_of(fmt::format("tar xpf '{}/tests/repair/formats/{}.tar.gz'",
                          source_directory().string(), name));
  }

  void expect_whole_adoption() {
    mount("--retention 36500d");
    EXPECT_EQ(output_of("find mnt/blobs -type f | wc -l; find mnt/.trash -type f | wc -l"),
              "5608\n701\n");
    EXPECT_EQ(output_of("cat mnt/blobs/ns/{a,h}/b"), "store/blobs/ns/a\nstore/blobs/ns/h\n");
    expect_no_damage();
    unmount();
  }

  // Returns the mount's output.
  std::string killed_at_sync(int count) const {
    const Outcome outcome = run(fmt::format(
        "strace -f -o /dev/null -e inject=fdatasync:signal=KILL:when={} piecefs mount -f "
        "--memory 1M store mnt",
        count));
    EXPECT_NE(outcome.status, 0);
    return outcome.output;
  }

  bool has_first_format() const { return read_file(root_ / "format").starts_with("piecefs 1"); }

  // Commits the journal, which leaves the format alone, and then changes the rows of `prefix`.
  void damage_rows(std::string_view prefix, const std::function<void(std::string&)>& damage) const {
    unpack("1");
    ASSERT_TRUE(killed_at_sync_of("next/data.mdb"));
    output_of("rm -r store/.piecefs/index/next");
    Database database(File::open(root_ / "index", O_RDONLY));
    Changes changes;
    {
      Database::Reader reader(database);
      for (auto row = reader.seek(prefix); row && row->key.starts_with(prefix);
           row = reader.next()) {
        damage(changes[std::string(row->key)].emplace(row->value));
      }
    }
    database.commit(batch_of(changes));
  }

  bool killed_at_sync_of(const std::string& file) const {
    run(
        fmt::format("strace -f -o /dev/null -P $PWD/store/.piecefs/index/{} "
                    "-e inject=fdatasync:signal=KILL piecefs mount -f store mnt",
                    file));
    return has_first_format();
  }

  void expect_refusal_and_rebuild(const std::string& cause) {
    const Outcome outcome = run("piecefs mount store mnt");
    EXPECT_THAT(outcome.output, testing::AllOf(HasSubstr(cause), HasSubstr("piecefs rebuild")));
    EXPECT_TRUE(has_first_format());
    output_of("piecefs rebuild store");
    mount();
    output_of(R"(cd mnt; grep -E '^\w{64}  blobs' ../expected | sha256sum --check --quiet)");
  }
};

TEST_F(FirstFormat, KilledInMidAdoptionOpensWhole) {
  unpack("1-adopting");
  expect_whole_adoption();
  EXPECT_THAT(read_file(scratch_ / "daemon.log"), HasSubstr("pieces to format 2: 0% done"));
}

TEST_F(FirstFormat, AMigrationGoesOnAfterEachKill) {
  unpack("1-adopting");
  // Each try gets one commit further, so it would never end if it started again.
  std::set<std::string> reports;
  int tries = 0;
  while (has_first_format()) {
    const std::string output = killed_at_sync(3);
    const size_t end = output.find("% done");
    if (end != std::string::npos) reports.insert(output.substr(end - 2, 2));
    ASSERT_LT(++tries, 40);
  }
  EXPECT_GE(reports.size(), 3) << "it resumes after the ledger and within the names";
  expect_whole_adoption();
}

TEST_F(FirstFormat, AKillBetweenTheNewNumberAndTheNewIndexLosesNothing) {
  unpack("1");
  run("strace -f -o /dev/null -P $PWD/store/.piecefs/format -e inject=fsync:signal=KILL "
      "piecefs mount -f store mnt");
  ASSERT_FALSE(has_first_format());
  ASSERT_TRUE(std::filesystem::exists(root_ / "index/next/data.mdb"));
  mount("--retention 36500d");
  EXPECT_EQ(output_of("bash describe.sh"), read_file(scratch_ / "expected"));
}

TEST_F(FirstFormat, WithoutRoomItIsRefusedBeforeAnythingChanges) {
  REQUIRE_LOOP_DEVICES();
  std::filesystem::create_directory(store_);
  mount_image("store", "64M");
  unpack("1");
  const std::string state = "cat store/.piecefs/{format,index/{data.mdb,journal-?}} | sha256sum";
  const std::string before = output_of(state);
  output_of("fallocate -l $(($(df -B1 --output=avail store | tail -1) - 6000000)) store/filler");
  EXPECT_THAT(run("piecefs mount store mnt").output, HasSubstr("its new index needs"));
  EXPECT_EQ(output_of(state), before);
  output_of("rm store/filler");
  mount("--retention 36500d");
  EXPECT_EQ(output_of("bash describe.sh"), read_file(scratch_ / "expected"));
}

TEST_F(FirstFormat, ADamagedIdIsNotGivenAChecksum) {
  damage_rows("L", [](std::string& block) {
    block[reinterpret_cast<const char*>(LedgerBlock(block, 1).ids().data()) - block.data()] ^= 1;
  });
  expect_refusal_and_rebuild("a piece's id is not that of its name");
}

TEST_F(FirstFormat, ADamagedAddressIsNotGivenAChecksum) {
  damage_rows("N", [](std::string& row) {
    Versions versions = decode_versions(row);
    versions.front().location.place ^= 2;
    row = encode_versions(versions);
  });
  expect_refusal_and_rebuild("its names disagree with its ledger");
}

TEST_F(FirstFormat, ADamagedNamespaceIsNotGivenAChecksum) {
  damage_rows("D", [](std::string& row) {
    if (const size_t name = row.find("sizes"); name != std::string::npos) row[name] ^= 1;
  });
  expect_refusal_and_rebuild("a piece is outside its namespace");
}

TEST_F(FirstFormat, ADirectoryThatDamageHidesIsNotGivenAChecksum) {
  damage_rows("D", [](std::string& row) {
    if (row.contains("names")) row[row.size() - 2] ^= 1;
  });
  expect_refusal_and_rebuild("a live piece's directory was removed");
}

TEST_F(FirstFormat, ATornNewIndexIsBegunAgain) {
  unpack("1");
  output_of("cd store/.piecefs/index; mkdir next; truncate -s 8K next/data.mdb");
  mount("--retention 36500d");
  EXPECT_EQ(output_of("bash describe.sh"), read_file(scratch_ / "expected"));
  EXPECT_THAT(read_file(mount_ / ".status/summary"), testing::Not(HasSubstr("damaged")));
}

TEST_F(FirstFormat, ADamagedSetIsNotGivenAChecksum) {
  damage_rows("B\4live", [](std::string& bits) { bits[0] ^= 1; });
  expect_refusal_and_rebuild("its pieces do not add up");
}

}  // namespace
}  // namespace piecefs
