#include "fs/store/index/journal.h"

#include <optional>

#include "util/bytes.h"
#include "util/hash.h"

namespace piecefs {
namespace {

struct Frame {
  uint64_t length;
  uint64_t checksum;
};

std::string whole_file(const File& file) {
  std::string bytes(file.size(), '\0');
  bytes.resize(file.read_at(0, bytes));
  return bytes;
}

// Unchecked, and empty if `bytes` end too soon.
std::optional<std::string_view> framed_record(std::string_view bytes) {
  if (bytes.size() < sizeof(Frame)) return std::nullopt;
  const uint64_t length = load<Frame>(bytes.data()).length;
  if (length > bytes.size() - sizeof(Frame)) return std::nullopt;
  return bytes.substr(sizeof(Frame), length);
}

// Takes the first record off `rest`, if it continues `chain`.
std::optional<std::string_view> take_record(std::string_view& rest, uint64_t& chain) {
  const auto record = framed_record(rest);
  if (!record) return std::nullopt;
  const uint64_t stored = load<Frame>(rest.data()).checksum;
  if (checksum(*record, chain) != stored) return std::nullopt;
  chain = stored;
  rest.remove_prefix(sizeof(Frame) + record->size());
  return record;
}

}  // namespace

Journal::Journal(const File& directory)
    : files_{directory.open_below("journal-0", O_RDWR | O_CREAT),
             directory.open_below("journal-1", O_RDWR | O_CREAT)} {}

bool Journal::empty() const { return files_[0].size() == 0 && files_[1].size() == 0; }

void Journal::replay(const Mark& start, const std::function<bool(std::string_view)>& apply) const {
  uint64_t chain = start.chain;
  for (const uint64_t turn : {start.turn, start.turn + 1}) {
    const std::string bytes = whole_file(files_[turn % 2]);
    std::string_view rest = bytes;
    while (const auto record = take_record(rest, chain)) {
      if (!apply(*record)) return;
    }
  }
}

Journal::Survey Journal::survey(const Mark& start) const {
  constexpr size_t kLongestShortRecordBytes = 24;
  Survey found;
  uint64_t chain = start.chain;
  for (const uint64_t turn : {start.turn, start.turn + 1}) {
    const std::string bytes = whole_file(files_[turn % 2]);
    std::string_view rest = bytes;
    while (take_record(rest, chain)) continue;
    found.replayed_bytes[turn - start.turn] = bytes.size() - rest.size();
    for (; !rest.empty(); rest.remove_prefix(1)) {
      const std::string_view record = framed_record(rest).value_or("");
      if (record.empty() || record.size() > kLongestShortRecordBytes) continue;
      found.records_past_break.emplace_back(record);
    }
  }
  return found;
}

void Journal::restart(const Mark& start) {
  for (const File& file : files_) file.truncate(0);
  for (std::atomic<bool>& unsynced : unsynced_) unsynced = true;
  turn_ = start.turn;
  chain_ = start.chain;
  offset_ = 0;
}

void Journal::append(std::string_view record) {
  const Frame frame{record.size(), checksum(record, chain_)};
  const std::string framed = std::string(bytes_of(frame)).append(record);
  files_[turn_ % 2].write_at(offset_, framed);
  unsynced_[turn_ % 2] = true;
  offset_ += framed.size();
  chain_ = frame.checksum;
}

void Journal::sync() {
  // The earlier turn first, or a power cut could leave a record of a sync beyond a torn one.
  const uint64_t turn = turn_;
  for (const size_t i : {(turn + 1) % 2, turn % 2}) {
    if (unsynced_[i].exchange(false)) files_[i].sync_data();
  }
}

Journal::Mark Journal::next_turn() {
  offset_ = 0;
  return {++turn_, chain_};
}

void Journal::discard_before(const Mark& mark) { files_[(mark.turn + 1) % 2].truncate(0); }

}  // namespace piecefs
