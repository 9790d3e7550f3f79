// The pieces that logs hold and their table lacks.
#include <nlohmann/json.hpp>

#include "tests/hashstore/import_test.h"

namespace piecefs {
namespace {

class ImportRecoveryTest : public ImportTest {
 protected:
  // Log 1 gets pieces 0, 1 and 2, and the table lacks piece 1.
  TableRecord leave_one_out() {
    s0_.add(sample_piece(0), live(0));
    const TableRecord unlisted = s0_.append(sample_piece(1), live(1));
    s0_.add(sample_piece(2), live(2));
    return unlisted;
  }
  // After a compaction today, with log 1 still open unless the hint says otherwise.
  void stop_node(std::string_view hint = "largest: 1\nwritable: 1\n") const {
    s0_.write_table("hashtbl", today_);
    s0_.write_hint(hint);
  }
  void append_bytes(const Path& path, const std::string& bytes) const {
    write_file(path, read_file(path) + bytes);
  }
  void garble(uint64_t log, uint64_t offset) const {
    File::open(s0_.log_path(log), O_WRONLY).write_at(offset, "flaw");
  }
  // Log 1 lists piece 1, which is damaged, and piece 0. Log 2 lists piece 2, and has a copy of 1.
  void damage_the_listed_copy() {
    s0_.add(sample_piece(1), live(1, 1));
    s0_.add(sample_piece(0), live(0, 1));
    s0_.add(sample_piece(2), live(2, 2));
    s0_.append(sample_piece(1), trashed(1, 1, 2));
    stop_node();
    write_restore_time();
    garble(1, 10);
  }
  // Imports with --delete-logs, which must leave no log and exactly these pieces.
  void expect_moved(const std::vector<uint64_t>& pieces, const std::string& text = "") {
    expect_import("hashstore --delete-logs", 0, text);
    EXPECT_EQ(logs_left(), "\n");
    mount();
    expect_live(pieces);
  }
  // As expect_moved, but log 1 must stay.
  void expect_kept(const std::vector<uint64_t>& pieces, const std::string& text) {
    expect_import("hashstore --delete-logs", 4, text);
    EXPECT_EQ(logs_left(), "1\n");
    mount();
    expect_live(pieces);
  }

  const Path table_ = satellite_ / "s0/meta/hashtbl";
};

TEST_F(ImportRecoveryTest, TakesInWhatAnUncleanStopLeftOutOfTheTable) {
  s0_.add(sample_piece(0), live(0, 1));
  s0_.append(sample_piece(1), live(1, 1));
  s0_.add(sample_piece(2), live(2, 2));
  s0_.append(sample_piece(3), live(3, 2));
  stop_node();
  const Outcome outcome = import("hashstore --json");
  ASSERT_EQ(outcome.status, 0) << outcome.output;
  auto report = nlohmann::json::parse(outcome.output);
  EXPECT_EQ(report["live"]["pieces"], 4);
  EXPECT_EQ(report["recovered"]["pieces"], 2);
  EXPECT_EQ(report["recovered"]["bytes"], 2 * sample_piece(1).size());
  expect_moved({0, 1, 2, 3}, "In the store already   4 pieces");
}

TEST_F(ImportRecoveryTest, LeavesOutWhatACompactionDroppedFromAClosedLog) {
  leave_one_out();
  stop_node("largest: 1\n");
  s0_.write_hint("largest: 0\n", "hint-0");
  s0_.write_hint("", "hint-2.tmp");
  expect_moved({0, 2}, "Of those, recovered    0 pieces");
}

TEST_F(ImportRecoveryTest, ScansEveryLogWithoutAHint) {
  leave_one_out();
  s0_.write_table("hashtbl", today_);
  expect_moved({0, 1, 2}, "Of those, recovered    1 pieces");
}

TEST_F(ImportRecoveryTest, TrustsNoOlderHintIfTheNewestIsDamaged) {
  leave_one_out();
  stop_node("largest: 1\n");
  s0_.write_hint("largest: 1\nwrit", "hint-a");
  expect_moved({0, 1, 2}, "hint-a is damaged, so every log is scanned: line 2 is cut short");
}

TEST_F(ImportRecoveryTest, ADamagedSlotOverrulesTheHint) {
  leave_one_out();
  stop_node("largest: 1\n");
  append_bytes(table_, std::string(kTableSlotBytes, 'x'));
  expect_moved({0, 1, 2}, "1 damaged slots");
}

TEST_F(ImportRecoveryTest, APieceThatIsNewerThanItsTableIsNotDead) {
  leave_one_out();
  TableRecord recent = live(3);
  recent.created_day += 1;
  s0_.append(sample_piece(3), recent);
  s0_.write_table("hashtbl", live(0).created_day);
  s0_.write_hint("largest: 1\n");
  expect_moved({0, 2, 3});
}

TEST_F(ImportRecoveryTest, ScansALogThatTheTableDoesNotKnowWhateverTheHint) {
  s0_.append(sample_piece(1), live(1));
  stop_node("largest: 1\n");
  expect_moved({1});
}

TEST_F(ImportRecoveryTest, ScansLogsWithoutATableOnlyWhenTold) {
  leave_one_out();
  stop_node("largest: 1\n");
  std::filesystem::remove(table_);
  expect_import("hashstore --delete-logs", 1, "--tables-lost");
  expect_import("hashstore --delete-logs --tables-lost", 0, "1 deleted");
  mount();
  expect_live({0, 1, 2});
}

TEST_F(ImportRecoveryTest, RefusesAnUnknownKindOfTableBeforeAnythingChanges) {
  leave_one_out();
  stop_node();
  write_file(table_, table_header(today_, 2));
  const std::string before = output_of("tar c hashstore | sha256sum");
  expect_import("hashstore --delete-logs", 1, "unknown kind 2");
  EXPECT_EQ(output_of("tar c hashstore | sha256sum"), before);
  mount();
  expect_live({});
}

TEST_F(ImportRecoveryTest, ARecoveredPieceHasTheStateOfItsRecord) {
  TableRecord expired = live(3);
  expired.expiry_day = today_ - 2;
  s0_.append(sample_piece(1), trashed(1, 1));
  s0_.append(sample_piece(2), trashed(2, 5));
  s0_.append(sample_piece(3), expired);
  stop_node();
  write_restore_time((today_ - 4) * uint64_t{86400});
  expect_moved({2}, "Of those, recovered    3 pieces");
  EXPECT_EQ(files_below(mount_ / ".trash"), (Names{trash_name(1, 1), trash_name(3, 2)}));
}

TEST_F(ImportRecoveryTest, OfTwoCopiesTheListedOneCountsAndElseTheLater) {
  s0_.append(sample_piece(77), live(1, 1));
  s0_.append(sample_piece(78), live(3, 1));
  s0_.append(sample_piece(3), live(3, 1));
  s0_.add(sample_piece(1), live(1, 2));
  s0_.add(sample_piece(2), trashed(2, 1, 2));
  s0_.append(sample_piece(2), trashed(2, 3, 2));
  s0_.append(sample_piece(4), live(4, 2));
  stop_node();
  write_restore_time();
  expect_kept({1, 3, 4}, "Not imported           1 pieces");
  EXPECT_THAT(files_below(mount_ / ".trash"), ElementsAre(trash_name(2, 1)));
}

TEST_F(ImportRecoveryTest, ALiveCopyInAnyLogBeatsListedTrash) {
  s0_.add(sample_piece(1), trashed(1, 1, 1));
  s0_.append(sample_piece(1), live(1, 1));
  s0_.add(sample_piece(2), trashed(2, 1, 2));
  s0_.append(sample_piece(2), live(2, 1));
  stop_node("largest: 2\nwritable: 1\n");
  write_restore_time();
  expect_moved({1, 2});
  EXPECT_THAT(files_below(mount_ / ".trash"), IsEmpty());
}

TEST_F(ImportRecoveryTest, AnUnlistedCopyStandsInForADamagedOne) {
  damage_the_listed_copy();
  expect_kept({0, 1, 2}, "Of those, recovered    1 pieces");
}

TEST_F(ImportRecoveryTest, AnUnlistedCopyStandsInThoughTheDamagedLogIsDeleted) {
  damage_the_listed_copy();
  expect_import("hashstore --delete-damaged-logs", 4, "Of those, recovered    1 pieces");
  EXPECT_EQ(logs_left(), "\n");
  mount();
  expect_live({0, 1, 2});
}

TEST_F(ImportRecoveryTest, AnUnlistedCopyStandsInAfterAnInterruptionToo) {
  damage_the_listed_copy();
  interrupt(3, LogDeletion::kAll);
  ASSERT_EQ(logs_left(), "2\n");
  expect_import("hashstore --delete-damaged-logs", 4, "Of those, recovered    1 pieces");
  EXPECT_EQ(logs_left(), "\n");
  mount();
  expect_live({0, 1, 2});
}

TEST_F(ImportRecoveryTest, ATornTailIsNoDamage) {
  leave_one_out();
  stop_node();
  append_bytes(s0_.log_path(1), sample_content(9, 777));
  expect_moved({0, 1, 2}, "777 bytes of an unfinished upload");
}

TEST_F(ImportRecoveryTest, KeepsALogWhoseTailIsLongerThanAPiece) {
  leave_one_out();
  stop_node();
  append_bytes(s0_.log_path(1), std::string(5 * kMiB, '\0'));
  expect_kept({0, 1, 2}, "5242880 damaged bytes");
}

TEST_F(ImportRecoveryTest, KeepsALogThatEndsWithAWholePieceAndAGarbledRecord) {
  leave_one_out();
  const TableRecord last = s0_.append(sample_piece(3), live(3));
  stop_node();
  garble(1, last.offset + last.length);
  expect_kept({0, 1, 2}, fmt::format("the first at offset {}", last.offset));
}

TEST_F(ImportRecoveryTest, ReadsPastDamageAndKeepsTheLog) {
  s0_.append(sample_piece(5), live(5));
  const TableRecord lost = leave_one_out();
  stop_node();
  garble(1, lost.offset + lost.length);
  expect_kept({0, 2, 5}, fmt::format("1576 damaged bytes belong to no known piece, the first at "
                                     "offset {}",
                                     lost.offset));
  unmount();
  expect_import("hashstore --delete-damaged-logs", 4, "1 deleted");
}

TEST_F(ImportRecoveryTest, AGarbledRecordAfterAListedPieceIsNoLoss) {
  const TableRecord listed = s0_.add(sample_piece(5), live(5));
  leave_one_out();
  stop_node();
  garble(1, listed.length);
  expect_moved({0, 1, 2, 5});
}

TEST_F(ImportRecoveryTest, KeepsALogWhoseUnlistedPieceFailsItsHash) {
  const TableRecord unlisted = leave_one_out();
  stop_node();
  garble(1, unlisted.offset);
  expect_kept({0, 2}, storj_path(unlisted.id));
}

TEST_F(ImportRecoveryTest, KeepsALogWhoseTailCannotBeRead) {
  s0_.add(sample_piece(0), live(0));
  s0_.append(sample_piece(1), live(1));
  stop_node();
  // The first two reads are the scan's: of its window, and then of the one block in it.
  const Path log = SampleStore(satellite_.string() + ".aside-1/s0").log_path(1);
  const Outcome outcome =
      run(fmt::format("piecefs init store\n"
                      "strace -o trace -P {} -e inject=pread64:error=EIO:when=1..2 "
                      "piecefs import-hashstore store hashstore --delete-logs",
                      log.string()));
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.output, HasSubstr("Input/output error"));
  expect_moved({0, 1});
}

TEST_F(ImportRecoveryTest, ResumesAmongRecoveredPieces) {
  for (uint64_t piece = 0; piece < 6; ++piece) {
    s0_.append(sample_piece(piece), live(piece, piece / 2));
  }
  stop_node();
  interrupt(3, LogDeletion::kImported);
  EXPECT_EQ(logs_left(), "1 2\n");
  expect_moved({0, 1, 2, 3, 4, 5});
}

TEST_F(ImportRecoveryTest, AnInterruptedCopyNoticesALogThatHasGrownWithoutItsTable) {
  s0_.add(sample_piece(0), live(0, 1));
  s0_.add(sample_piece(1), live(1, 2));
  stop_node();
  interrupt(2, LogDeletion::kNone);
  s0_.append(sample_piece(2), live(2, 1));
  expect_import("hashstore", 0, "");
  mount();
  expect_live({0, 1, 2});
}

TEST_F(ImportRecoveryTest, ABookmarkAloneDeletesNoLog) {
  s0_.add(sample_piece(0), live(0));
  stop_node();
  std::filesystem::rename(satellite_, satellite_.string() + ".aside-1");
  expect_import("hashstore", 0, "1 kept");
  mount();
  std::filesystem::remove(live_path(0));
  unmount();
  expect_moved({0});
}

}  // namespace
}  // namespace piecefs
