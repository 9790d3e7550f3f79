#include "fs/admin/import/log_survey.h"

#include <algorithm>

#include "fs/admin/import/log_file.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"

namespace piecefs {
namespace {

// An upload that was cut off leaves less than one piece, and Storj's largest has 2.3 MB.
constexpr uint64_t kLongestTornTailBytes = 4 * kMiB;

// `listed` is in order of offset, here and below.
bool is_listed(const TableRecord& record, std::span<const TableRecord> listed) {
  auto other = std::ranges::lower_bound(listed, record.offset, {}, &TableRecord::offset);
  for (; other != listed.end() && other->offset == record.offset; ++other) {
    if (other->id == record.id && other->length == record.length) return true;
  }
  return false;
}

// The parts of `gaps` that no listed piece takes up.
std::vector<LogRange> unlisted_parts(const std::vector<LogRange>& gaps,
                                     std::span<const TableRecord> listed) {
  std::vector<LogRange> parts;
  auto next = listed.begin();
  uint64_t listed_end = 0;
  for (const LogRange& gap : gaps) {
    for (; next != listed.end() && next->offset < gap.end; ++next) {
      const uint64_t begin = std::max(gap.begin, listed_end);
      if (begin < next->offset) parts.push_back({begin, next->offset});
      listed_end = std::max(listed_end, range_of(*next).end);
    }
    const uint64_t begin = std::max(gap.begin, listed_end);
    if (begin < gap.end) parts.push_back({begin, gap.end});
  }
  return parts;
}

// Whether `gap` is the start of an upload that never finished.
bool is_torn_tail(const File& file, const LogRange& gap) {
  if (gap.end != file.size() || gap.size() > kLongestTornTailBytes) return false;
  if (gap.size() < kTableSlotBytes) return true;
  // A whole piece before a garbled record did finish.
  const TableRecord whole{.offset = gap.begin,
                          .length = static_cast<uint32_t>(gap.size() - kTableSlotBytes)};
  std::string bytes;
  const std::optional<std::string> defect = read_log_piece(file, whole, bytes);
  return defect.has_value();
}

void add_damage(LogSurvey& survey, const File& file, const LogScan& scan) {
  std::vector<LogRange> gaps = unlisted_parts(scan.gaps, survey.listed);
  if (scan.read_error) {
    survey.faults.push_back(*scan.read_error);
  } else if (!gaps.empty() && is_torn_tail(file, gaps.back())) {
    log(Severity::kWarning, fmt::format("{} ends with {} bytes of an unfinished upload",
                                        file.name(), gaps.back().size()));
    gaps.pop_back();
  }
  if (gaps.empty()) return;
  uint64_t bytes = 0;
  for (const LogRange& gap : gaps) bytes += gap.size();
  survey.faults.push_back(fmt::format(
      "{} damaged bytes belong to no known piece, the first at offset {}", bytes, gaps[0].begin));
}

// An unclean stop loses moments, which may cross one midnight.
bool is_days_newer(const TableRecord& record, const HashTable& table) {
  return record.created_day > table.last_day() + 1;
}

// Whether a log can be seen, without a scan, to hold nothing unlisted that is newer than the table.
bool has_no_recent_stray(const File& file, std::span<const TableRecord> listed,
                         const HashTable& table) {
  uint64_t listed_bytes = 0;
  for (const TableRecord& record : listed) listed_bytes += range_of(record).size();
  if (listed_bytes == file.size()) return true;
  // Old pieces are appended only by a compaction, so they never follow one that is newer than it.
  const auto last = last_log_record(file);
  return last && last->created_day <= table.created_day();
}

LogSurvey survey_log(const LogStore& store, uint64_t number, std::span<const TableRecord> listed) {
  LogSurvey survey{.number = number, .listed = {listed.begin(), listed.end()}};
  const File file = store.open_log(number);
  if (!file) return survey;
  const HashTable& table = store.table;
  // A compaction deletes a log with no live piece, so one that the table does not know is suspect.
  const bool vouched = !listed.empty() && table.is_whole() && store.hint.vouches_for(number);
  if (vouched && has_no_recent_stray(file, listed, table)) return survey;

  const LogScan scan = scan_log(file);
  bool table_is_outdated = false;
  for (TableRecord record : scan.records) {
    if (is_listed(record, listed)) continue;
    if (vouched && record.created_day <= table.created_day()) continue;
    if (table.is_whole() && is_days_newer(record, table)) table_is_outdated = true;
    record.log = number;
    survey.strays.push_back({record});
  }
  if (table_is_outdated) {
    survey.faults.emplace_back(
        "it has pieces that are days newer than the table; is --tables missing?");
  }
  // A stray in a log that the hint vouches for shows that the hint is wrong.
  if (!vouched || !survey.strays.empty() || scan.read_error) add_damage(survey, file, scan);
  return survey;
}

void look_up_strays(const HashTable& table, std::vector<LogSurvey>& surveys) {
  std::vector<StrayPiece*> strays;
  for (LogSurvey& survey : surveys) {
    for (StrayPiece& stray : survey.strays) strays.push_back(&stray);
  }
  if (strays.empty()) return;
  const auto id_of = [](const StrayPiece* stray) -> const PieceId& { return stray->record.id; };
  std::ranges::sort(strays, {}, id_of);
  table.for_each_listed([&](const TableRecord& record) {
    auto stray = std::ranges::lower_bound(strays, record.id, {}, id_of);
    for (; stray != strays.end() && id_of(*stray) == record.id; ++stray) (*stray)->listed = record;
  });
}

}  // namespace

void survey_logs(const LogStore& store, const std::set<uint64_t>& numbers,
                 const std::function<void(const LogSurvey&)>& visit, size_t batch_bytes) {
  std::vector<LogSurvey> waiting;
  size_t waiting_bytes = 0;
  const auto visit_waiting = [&] {
    look_up_strays(store.table, waiting);
    for (const LogSurvey& survey : waiting) visit(survey);
    waiting.clear();
    waiting_bytes = 0;
  };
  const auto survey_one = [&](uint64_t number, std::span<const TableRecord> listed) {
    LogSurvey survey = survey_log(store, number, listed);
    if (survey.strays.empty()) {
      visit(survey);
      return;
    }
    waiting_bytes += survey.listed.capacity() * sizeof(TableRecord);
    waiting_bytes += survey.strays.capacity() * sizeof(StrayPiece);
    waiting.push_back(std::move(survey));
    if (waiting_bytes >= batch_bytes) visit_waiting();
  };

  HashTable::Logs known;
  for (const uint64_t number : numbers) {
    const auto found = store.table.logs().find(number);
    if (found == store.table.logs().end()) {
      survey_one(number, {});
    } else {
      known.insert(*found);
    }
  }
  store.table.for_each_log(known, survey_one);
  visit_waiting();
}

}  // namespace piecefs
