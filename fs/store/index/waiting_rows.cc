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

uint64_t size_of(const Changes::value_type& change) {
  return change.first.size() + (change.second ? change.second->size() : 0);
}

std::string entry_for(const Changes::value_type& change) {
  const auto& [key, value] = change;
  return value ? encode(LogEntry::kPut, key, *value) : encode(LogEntry::kErase, key);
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
    std::string key;
    decoder(entry, key);
    if (entry == LogEntry::kMerged) {
      KeyRange merged{std::move(key)};
      decoder(merged.end);
      forget(merged);
      continue;
    }
    Changes one;
    std::optional<std::string>& value = one[std::move(key)];
    if (entry == LogEntry::kPut) decoder(value.emplace());
    absorb(one, 1);
  }
}

uint64_t WaitingRows::memory_bytes() const {
  return row_bytes_ + rows_.size() * kMemoryBytesPerChange;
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

  const bool starts_anew = next_segment_ - first_segment_ >= kMostSegments ||
                           log_bytes_ > 2 * row_bytes_ + kLargeValueBytes;
  if (starts_anew) {
    for (; first_segment_ < next_segment_; ++first_segment_)
      stored[segment_key(first_segment_)].reset();
    log_bytes_ = 0;
    for (const auto& change : rows_) {
      const bool is_merged = merged && change.first >= merged->start && change.first < merged->end;
      if (!is_merged) append(entry_for(change));
    }
  } else if (merged) {
    append(encode(LogEntry::kMerged, merged->start, merged->end));
  }
  for (const auto& change : fresh) {
    if (is_kept_in_blocks(change.first)) append(entry_for(change));
  }
  if (!segment.empty()) finish_segment();
}

Changes WaitingRows::forget(const KeyRange& merged) {
  Changes forgotten;
  for (auto at = rows_.lower_bound(merged.start); at != rows_.end() && at->first < merged.end;) {
    row_bytes_ -= size_of(*at);
    forgotten.insert(forgotten.end(), rows_.extract(at++));
  }
  return forgotten;
}

Changes WaitingRows::absorb(Changes& fresh, size_t most_rows) {
  Changes unneeded;
  for (size_t count = 0; count < most_rows && !fresh.empty(); ++count) {
    const uint64_t bytes = size_of(*fresh.begin());
    auto change = fresh.extract(fresh.begin());
    if (!is_kept_in_blocks(change.key())) {
      unneeded.insert(unneeded.end(), std::move(change));
      continue;
    }
    row_bytes_ += bytes;
    auto outcome = rows_.insert(std::move(change));
    if (outcome.inserted) continue;
    row_bytes_ -= size_of(*outcome.position);
    outcome.position->second = std::move(outcome.node.mapped());
  }
  return unneeded;
}

}  // namespace piecefs
