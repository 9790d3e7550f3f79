// Which pieces an import brings, and in what state.
#include "fs/store/engine/engine.h"
#include "tests/hashstore/import_test.h"

namespace piecefs {
namespace {

TEST_F(ImportTest, TheCurrentTableAndItsLaterRecordDecide) {
  s0_.add(sample_piece(9), live(9));
  s0_.write_table("hashtbl-f");
  s0_.write_table("hashtbl-11.tmp");
  SampleStore current(satellite_ / "s0");
  current.add(sample_piece(100), live(1, 2));
  current.add(sample_piece(1), live(1, 1));
  current.list(current.append(sample_piece(2), trashed(2, 3)));
  current.add(sample_piece(2), live(2));
  current.add(sample_piece(3), live(3));
  current.add(sample_piece(3), trashed(3, 2));
  current.write_table("hashtbl-10", today_);
  current.write_hint("largest: 2\n");
  write_restore_time();
  const std::string before = output_of("tar c hashstore | sha256sum");

  expect_import("hashstore", 0, "2 pieces");
  EXPECT_EQ(output_of("tar c hashstore | sha256sum"), before);
  mount();
  expect_live({1, 2});
  EXPECT_THAT(files_below(mount_ / ".trash"), ElementsAre(trash_name(3, 2)));
}

TEST_F(ImportTest, OfTwoStoresTheLiveCopyWinsAndThenTheLaterTrash) {
  for (const uint64_t piece : {1, 2}) {
    (piece == 1 ? s0_ : s1_).add(sample_piece(piece), live(piece));
    (piece == 1 ? s1_ : s0_).add(sample_piece(piece), trashed(piece, 1));
  }
  s0_.add(sample_piece(3), trashed(3, 5));
  s1_.add(sample_piece(3), trashed(3, 1));
  s0_.add(sample_piece(4), trashed(4, 1));
  s1_.add(sample_piece(4), trashed(4, 5));
  // A second upload has the same content under another header.
  s0_.add(sample_piece(5), live(5));
  s1_.add(sample_piece(5).replace(36, 2, "\x08\x01").replace(1, 1, "\x24"), live(5));
  s0_.write_table();
  s1_.write_table();
  write_restore_time();

  expect_import("hashstore --delete-logs", 0, "2 deleted, 0 kept");
  mount();
  expect_live({1, 2, 5});
  EXPECT_EQ(files_below(mount_ / ".trash"), (Names{trash_name(3, 1), trash_name(4, 1)}));
}

TEST_F(ImportTest, ASatellitesRestoreIsRoundedUpToADay) {
  for (const uint64_t piece : {1, 2, 3}) s0_.add(sample_piece(piece), trashed(piece, piece));
  s0_.write_table();
  const uint64_t midnight = (today_ - 3) * uint64_t{86400};
  write_restore_time(midnight);
  expect_import("hashstore", 0, "Live                   1 pieces");

  write_restore_time(midnight + 1);
  expect_import("hashstore", 0, "");
  mount();
  expect_live({2, 3});
  EXPECT_THAT(files_below(mount_ / ".trash"), ElementsAre(trash_name(1, 1)));
}

TEST_F(ImportTest, AllTrashIsLiveIfTheTimeOfTheLastRestoreIsUnknown) {
  s0_.add(sample_piece(1), trashed(1, 0));
  s0_.write_table();
  expect_import("hashstore", 0, "Live                   1 pieces");
  write_restore_time();
  for (const std::string& damaged : {std::string(), std::string("123"), sortable(0)}) {
    output_of("rm -r store");
    write_file(restore_, damaged);
    const Outcome outcome = import();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.output, HasSubstr(".restore is damaged"));
    EXPECT_THAT(outcome.output, HasSubstr("Live                   1 pieces"));
  }
}

TEST_F(ImportTest, APiecePastItsTimeToLiveGoesToTheTrash) {
  for (const uint64_t piece : {1, 2}) {
    TableRecord record = live(piece);
    record.expiry_day = piece == 1 ? today_ + 1 : today_ - 1;
    s0_.add(sample_piece(piece), record);
  }
  s0_.write_table();
  expect_import("hashstore", 0, "Expired, to the trash  1 pieces");
  mount();
  expect_live({1});
  EXPECT_THAT(files_below(mount_ / ".trash"), ElementsAre(trash_name(2, 1)));
}

TEST_F(ImportTest, TrashStaysAtLeastAsLongAsInTheHashstore) {
  for (const uint32_t days_ago : {0, 6, 20}) {
    s0_.add(sample_piece(days_ago), trashed(days_ago, days_ago));
  }
  s0_.write_table();
  write_restore_time();
  const Time started = system_clock().now();
  expect_import("hashstore", 0, "3 pieces");

  Engine store(store_, {}, system_clock());
  ReadTransaction reading(store.index);
  const auto sweeps = store.catalog.sweeps.all();
  reading.end();
  ASSERT_EQ(sweeps.size(), 3);
  for (const auto& [number, sweep] : sweeps) {
    const Time end_of_last_day = parse_time(sweep.day) + std::chrono::days(8) - Duration(1);
    EXPECT_GE(*store.trash.expiry_of(sweep),
              std::max(end_of_last_day, started + std::chrono::days(7)));
  }
}

TEST_F(ImportTest, AFilterSparesPiecesUntilTheirUploadDayHasEnded) {
  for (const uint64_t piece : {0, 1, 2, 3}) {
    TableRecord record = live(piece);
    record.created_day = today_ - piece;
    s0_.add(sample_piece(piece), record);
  }
  s0_.write_table();
  const Time started = system_clock().now();
  expect_import("hashstore", 0, "");
  mount();
  EXPECT_GE(from_timespec(File::open(live_path(0), O_RDONLY).stat().st_ctim),
            std::min(started, day_start(today_ + 1)));
  output_of(fmt::format(
      "echo {} | piecefs filter build --namespace {} --as-of {} --margin 0s -o mnt/.control/f",
      storj_path(numbered_id(3)), kSatellite,
      format_time(day_start(today_) - std::chrono::seconds(1))));
  expect_live({0, 1, 3});
}

TEST_F(ImportTest, FillsAStoreWithoutPacksFromItsOwnHashstore) {
  s0_.add(sample_piece(1), trashed(1, 1));
  s0_.add(sample_piece(2), trashed(2, 1));
  s1_.add(sample_piece(1), live(1));
  s0_.write_table();
  s1_.write_table();
  write_restore_time();
  output_of("piecefs init store --no-packs");
  expect_import("", 1, "no hashstore/ of its own");
  mount();
  output_of("cp -r hashstore mnt/");
  expect_import("", 1, "unmount it first");
  unmount();

  expect_import("--delete-logs", 0, "2 deleted");
  mount();
  expect_live({1});
  EXPECT_EQ(read_file(mount_ / ".trash" / trash_name(2, 1)), sample_piece(2));
  EXPECT_THAT(files_below(mount_ / "hashstore"), ElementsAre(HasSubstr(".restore")));
}

TEST_F(ImportTest, PiecesBelongToTheNodesUser) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  s0_.add(sample_piece(1), live(1));
  s0_.write_table();
  output_of("chown -R 1000:1001 hashstore; chmod 750 hashstore/*");
  expect_import("hashstore", 0, "");
  mount();
  EXPECT_EQ(output_of("stat -c '%u %g %a' mnt/blobs/* mnt/blobs/*/* mnt/blobs/*/*/*"),
            "1000 1001 750\n1000 1001 750\n1000 1001 640\n");
}

}  // namespace
}  // namespace piecefs
