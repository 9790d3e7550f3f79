// The hashstores that Storj's own code wrote.
#include <nlohmann/json.hpp>

#include "tests/hashstore/import_test.h"

namespace piecefs {
namespace {

class ArchiveTest : public ImportTest, public testing::WithParamInterface<const char*> {};

TEST_P(ArchiveTest, ImportsToTheKnownAnswers) {
  REQUIRE_STORJ_DATA();
  const std::string stem = storj_data() / fmt::format("hashstore-{}", GetParam());
  output_of(fmt::format("tar xzf {}.tar.gz", stem));
  write_restore_time();
  // Two days after the node wrote them.
  const std::string clock = "faketime 2027-01-04";
  output_of(clock + " piecefs init store");
  const Outcome outcome =
      run(clock + " piecefs import-hashstore store hashstore --delete-logs --json");
  ASSERT_EQ(outcome.status, 0) << outcome.output;
  const auto report = nlohmann::json::parse(outcome.output);
  EXPECT_EQ(report["live"]["pieces"], 109);
  EXPECT_EQ(report["trashed"]["pieces"], 5);
  EXPECT_EQ(report["recovered"]["pieces"], 0);
  EXPECT_EQ(output_of("ls hashstore"), "meta\n");

  mount("", clock);
  EXPECT_EQ(files_below(blobs_).size(), 109);
  EXPECT_EQ(files_below(mount_ / ".trash").size(), 5);
  for (const auto& answer : nlohmann::json::parse(read_file(stem + ".json"))) {
    const Path directory = answer["trash"]
                               ? mount_ / ".trash" / kSatellite /
                                     format_day(day_start(answer["expires_day"].get<int>() - 7))
                               : blobs_ / kSatellite;
    const Path path = directory / answer["path"].get<std::string>();
    EXPECT_EQ(to_hex(sha256(read_file(path))), answer["sha256"].get<std::string>());
    EXPECT_EQ(from_timespec(File::open(path, O_RDONLY).stat().st_ctim),
              day_start(answer["created_day"].get<int>() + 1));
  }
}

TEST_P(ArchiveTest, TheLogsAloneGiveEveryPiece) {
  REQUIRE_STORJ_DATA();
  const std::string stem = storj_data() / fmt::format("hashstore-{}", GetParam());
  output_of(fmt::format("tar xzf {}.tar.gz; rm hashstore/1*/s?/meta/hashtbl*", stem));
  expect_import("hashstore --tables-lost --delete-logs", 0, "Of those, recovered    114 pieces");
  mount();
  for (const auto& answer : nlohmann::json::parse(read_file(stem + ".json"))) {
    const Path path = blobs_ / kSatellite / answer["path"].get<std::string>();
    EXPECT_EQ(to_hex(sha256(read_file(path))), answer["sha256"].get<std::string>());
  }
}

INSTANTIATE_TEST_SUITE_P(Storj, ArchiveTest, testing::Values("hashtbl", "memtbl"));

}  // namespace
}  // namespace piecefs
