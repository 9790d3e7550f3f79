#include "fs/store/index/waiting_rows.h"

#include "fs/store/codec.h"
#include "fs/store/index/keys.h"
#include "fs/store/index/seals.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

// Each costs a mount one read.
constexpr uint64_t kMostSegments = 256;

// These numbers are stored.
enum class LogEntry { kPut = 0, kErase = 1, kMerged = 2 };

std::string segment_key(uint64_t number) { return key_in(Table::kWaitingLog, sortable(number)); }

Row row_of(const Changes::value_type& change) {
  const auto& [key, value] = change;
  return {key, value ? *value : std::string_view()};
}

std::string entry_for(const Row& row) {
  if (row.value.empty()) return encode(LogEntry::kErase, row.key);
  return encode(LogEntry::kPut, row.key, row.value);
}

}  // namespace

void WaitingRows::load(const Database& database) {
  Database::Reader reader(database);
  for (auto row = reader.seek(key_in(Table::kWaitingLog));
       row && is_in(Table::kWaitingLog, row->key); row = reader.next()) {
    const std::string_view segment = unseal(*row);
    const uint64_t number = load_sortable(&row->key[1]);
    if (log_bytes_ == 0) first_segment_ = number;
    next_segment_ = number + 1;
    log_bytes_ += segment.size();
    replay(segment);
  }
}

void WaitingRows::replay(std::string_view segment) {
  for (Decoder decoder(segment); !decoder.rest().empty();) {
    LogEntry entry{};
    Row row;
    decoder(entry, row.key);
    if (entry == LogEntry::kMerged) {
      KeyRange merged{std::string(row.key)};
      decoder(merged.end);
      forget(merged);
      continue;
    }
    if (entry == LogEntry::kPut) decoder(row.value);
    rows_.put(row);
  }
}

bool WaitingRows::is_log_overgrown() const {
  return next_segment_ - first_segment_ >= kMostSegments ||
         log_bytes_ > 2 * rows_.bytes() + kLargeValueBytes;
}

void WaitingRows::log(const std::optional<KeyRange>& merged, const Changes& fresh,
                      Changes& stored) {
  std::string segment;
  const auto finish_segment = [&] {
    const std::string key = segment_key(next_segment_++);
    stored[key] = seal(key, segment);
    log_bytes_ += segment.size();
    segment.clear();
  };
  const auto append = [&](const std::string& entry) {
    if (!segment.empty() && segment.size() + entry.size() > kLargeValueBytes) finish_segment();
    segment += entry;
  };

  if (is_log_overgrown()) {
    for (; first_segment_ < next_segment_; ++first_segment_) {
      stored[segment_key(first_segment_)].reset();
    }
    log_bytes_ = 0;
    PackedRows::Cursor cursor(rows_, "");
    while (const auto row = cursor.next()) append(entry_for(*row));
  }
  if (merged) append(encode(LogEntry::kMerged, merged->start, merged->end));
  for (const auto& change : fresh) {
    if (is_kept_in_blocks(change.first)) append(entry_for(row_of(change)));
  }
  if (!segment.empty()) finish_segment();
}

Changes WaitingRows::absorb(Changes& fresh, size_t most_rows) {
  Changes taken;
  while (taken.size() < most_rows && !fresh.empty()) {
    const auto change = taken.insert(taken.end(), fresh.extract(fresh.begin()));
    if (is_kept_in_blocks(change->first)) rows_.put(row_of(*change));
  }
  return taken;
}

CommittedCursor::CommittedCursor(Database::Reader& reader, const WaitingRows& waiting,
                                 const KeyRange& range)
    : end_(range.end), stored_rows_(reader, range), waiting_rows_(waiting.rows(), range.start) {
  advance_waiting();
}

void CommittedCursor::advance_waiting() {
  waiting_ = waiting_rows_.next();
  if (waiting_ && waiting_->key >= end_) waiting_.reset();
}

std::optional<Row> CommittedCursor::next() {
  while (true) {
    if (stored_is_spent_) stored_ = stored_rows_.next();
    if (!waiting_ || (stored_ && stored_->key < waiting_->key)) {
      stored_is_spent_ = stored_.has_value();
      return stored_;
    }
    const Row row = *waiting_;
    stored_is_spent_ = stored_ && stored_->key == row.key;
    advance_waiting();
    if (!row.value.empty()) return row;
  }
}

}  // namespace piecefs
