// A test of `piecefs import-hashstore`, with a hashstore in the scratch directory.
#pragma once

#include "fs/admin/import/importer.h"
#include "tests/hashstore/sample_hashstore.h"
#include "tests/support/mount_test.h"
#include "util/bytes.h"
#include "util/text.h"

namespace piecefs {

inline Time day_start(uint32_t day) { return Time(std::chrono::days(day)); }

class ImportTest : public MountTest {
 protected:
  // Makes the store if there is none.
  Outcome import(const std::string& arguments = "hashstore") const {
    return run(
        "[ -e store/.piecefs ] || piecefs init store >/dev/null\n"
        "piecefs import-hashstore store " +
        arguments);
  }
  void expect_import(const std::string& arguments, int status, const std::string& text) const {
    const Outcome outcome = import(arguments);
    EXPECT_EQ(outcome.status, status) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(text));
  }

  // Runs an import that fails once it has stored `pieces`.
  void interrupt(
      int pieces, LogDeletion deletion, const std::function<void()>& last_act = [] {}) const {
    output_of("[ -e store/.piecefs ] || piecefs init store");
    const auto progress = [&](uint64_t, uint64_t) {
      if (--pieces > 0) return;
      last_act();
      fail(EINTR, "interrupted");
    };
    const ImportOptions options{store_, scratch_ / "hashstore", "", deletion};
    const ImportObserver observer{progress, [](const ImportProblem&) {}};
    EXPECT_EQ(error_of([&] { import_hashstore(options, system_clock(), observer); }).code(), EINTR);
  }
  // The last digit of each one's number.
  std::string logs_left() const {
    return output_of("find hashstore -name 'log-*' -printf '%f\\n' | cut -c 20 | sort | xargs");
  }

  // Without this file, all trash counts as restored.
  void write_restore_time(uint64_t seconds = 1) const {
    std::filesystem::create_directories(restore_.parent_path());
    write_file(restore_, sortable(seconds));
  }

  TableRecord live(uint64_t piece, uint64_t log = 1) const {
    return {.id = numbered_id(piece), .log = log, .created_day = today_ - 30};
  }
  TableRecord trashed(uint64_t piece, uint32_t days_ago, uint64_t log = 1) const {
    TableRecord record = live(piece, log);
    record.expiry_day = today_ - days_ago + 7;
    record.trashed = true;
    return record;
  }

  Path live_path(uint64_t piece) const {
    return blobs_ / kSatellite / storj_path(numbered_id(piece));
  }
  // Below .trash/.
  std::string trash_name(uint64_t piece, uint32_t days_ago) const {
    return fmt::format("{}/{}/{}", kSatellite, format_day(day_start(today_ - days_ago)),
                       storj_path(numbered_id(piece)));
  }
  // Exactly these are live, each with sample_piece's content.
  void expect_live(const std::vector<uint64_t>& pieces, size_t content_bytes = 1000) const {
    EXPECT_EQ(files_below(blobs_).size(), pieces.size());
    for (const uint64_t piece : pieces) {
      EXPECT_TRUE(read_file(live_path(piece)) == sample_piece(piece, content_bytes)) << piece;
    }
  }

  const uint32_t today_ = system_clock().now().time_since_epoch() / std::chrono::days(1);
  const Path satellite_ = scratch_ / "hashstore" / kSatelliteBase58;
  const Path restore_ = scratch_ / fmt::format("hashstore/meta/{}.restore", kSatelliteBase58);
  SampleStore s0_{satellite_ / "s0"};
  SampleStore s1_{satellite_ / "s1"};
};

}  // namespace piecefs
