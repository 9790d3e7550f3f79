#include "fs/store/index/journal.h"

#include "gc/support/bytes.h"
#include "gc/support/hash.h"

namespace piecefs {
namespace {

struct Frame {
  uint64_t length;
  uint64_t checksum;
};

}  // namespace

Journal::Journal(const File& directory)
    : files_{directory.open_below("journal-0", O_RDWR | O_CREAT),
             directory.open_below("journal-1", O_RDWR | O_CREAT)} {}

bool Journal::empty() const { return files_[0].size() == 0 && files_[1].size() == 0; }

void Journal::replay(const Mark& start, const std::function<bool(std::string_view)>& apply) const {
  uint64_t chain = start.chain;
  for (const uint64_t turn : {start.turn, start.turn + 1}) {
    const File& file = files_[turn % 2];
    std::string bytes(file.size(), '\0');
    std::string_view rest(bytes.data(), file.read_at(0, bytes));
    while (rest.size() >= sizeof(Frame)) {
      const auto frame = load<Frame>(rest.data());
      const std::string_view record = rest.substr(sizeof(Frame), frame.length);
      if (record.size() != frame.length || checksum(record, chain) != frame.checksum) break;
      if (!apply(record)) return;
      chain = frame.checksum;
      rest.remove_prefix(sizeof(Frame) + record.size());
    }
  }
}

void Journal::restart(const Mark& start) {
  for (const File& file : files_) file.truncate(0);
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
  for (size_t i = 0; i < files_.size(); ++i) {
    if (unsynced_[i].exchange(false)) files_[i].sync_data();
  }
}

Journal::Mark Journal::next_turn() {
  offset_ = 0;
  return {++turn_, chain_};
}

void Journal::discard_before(const Mark& mark) { files_[(mark.turn + 1) % 2].truncate(0); }

}  // namespace piecefs
