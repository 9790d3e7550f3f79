// Reading logs and hints.
#include "fs/admin/import/log_file.h"

#include <random>

#include "fs/admin/import/log_survey.h"
#include "tests/hashstore/sample_hashstore.h"

namespace piecefs {
namespace {

class LogFileTest : public ScratchTest {
 protected:
  SampleStore logs_{scratch_ / "s0"};
};

TEST_F(LogFileTest, AScanFindsEveryRecordAmongDamageOfAnyLength) {
  std::mt19937_64 random(1);
  std::string bytes;
  std::vector<LogRange> pieces;
  std::vector<LogRange> gaps;
  for (uint64_t i = 0; i < 200; ++i) {
    const std::string piece = sample_piece(i, random() % 5000);
    const TableRecord record{numbered_id(i), 1, bytes.size(), static_cast<uint32_t>(piece.size())};
    bytes += log_entry(piece, record);
    pieces.push_back(range_of(record));
    if (i % 3 == 0) continue;
    const uint64_t damage = i % 50 == 0 ? 40'000 : i;
    gaps.push_back({bytes.size(), bytes.size() + damage});
    bytes += sample_content(i, damage);
  }
  write_file(scratch_ / "log", bytes);

  const LogScan scan = scan_log(File::open(scratch_ / "log", O_RDONLY));
  std::vector<LogRange> found;
  found.reserve(scan.records.size());
  for (const TableRecord& record : scan.records) found.push_back(range_of(record));
  EXPECT_EQ(found, pieces);
  EXPECT_EQ(scan.gaps, gaps);
}

TEST_F(LogFileTest, ARecordInsideAPiecesContentIsNoRecord) {
  logs_.append(sample_piece(1), {numbered_id(1), 1});
  const std::string entry = read_file(logs_.log_path(1));
  write_file(logs_.log_path(1), entry + entry);
  const LogScan scan = scan_log(File::open(logs_.log_path(1), O_RDONLY));
  EXPECT_EQ(scan.records.size(), 1);
  EXPECT_THAT(scan.gaps, ElementsAre(LogRange{entry.size(), 2 * entry.size()}));
}

TEST_F(LogFileTest, ASurveyLooksUpStraysWhateverTheBatch) {
  LogStore store;
  for (uint64_t log = 0; log < 6; ++log) {
    logs_.add(sample_piece(log), {numbered_id(log), log});
    logs_.append(sample_piece(log + 1), {numbered_id(log + 1), log});
    store.logs[log] = logs_.log_path(log).lexically_relative(scratch_ / "s0");
  }
  logs_.write_table();
  store.directory = File::open(scratch_ / "s0", O_RDONLY | O_DIRECTORY);
  store.table = HashTable(File::open(scratch_ / "s0/meta/hashtbl", O_RDONLY), 2);

  for (const size_t batch_bytes : {1, 700, 100'000}) {
    std::string listed_in;
    const auto note = [&](const LogSurvey& survey) {
      for (const StrayPiece& stray : survey.strays) {
        listed_in += stray.listed ? std::to_string(stray.listed->log) : "-";
      }
    };
    survey_logs(store, {0, 1, 2, 3, 4, 5}, note, batch_bytes);
    EXPECT_EQ(listed_in, "12345-") << batch_bytes;
  }
}

TEST(LogHint, VouchesForClosedLogsUpToTheLargest) {
  const LogHint hint = parse_log_hint("largest: 0000000000000010\nwritable: 000000000000000a\n");
  EXPECT_TRUE(hint.vouches_for(9));
  EXPECT_FALSE(hint.vouches_for(10));
  EXPECT_TRUE(hint.vouches_for(16));
  EXPECT_FALSE(hint.vouches_for(17));
  EXPECT_FALSE(LogHint().vouches_for(0));
}

TEST(LogHint, RefusesWhatANodeWouldNotWrite) {
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"", "no line `largest"},
                                          {"writable: 1\n", "no line `largest"},
                                          {"largest: 20\nwritable: 1", "line 2 is cut short"},
                                          {"largest: 2\nlargest: 3\n", "line 2 repeats"},
                                          {"largest: 2\nwrisable: 1\n", "line 2 is neither"},
                                          {"largest: 10000000000000000\n", "line 1 is neither"}}) {
    const std::string_view hint = text;
    EXPECT_THAT(error_of([&] { parse_log_hint(hint); }).what(), HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace piecefs
