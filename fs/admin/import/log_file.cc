#include "fs/admin/import/log_file.h"

#include <algorithm>

#include "gc/storj_piece.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr uint64_t kLargestPieceBytes = 64 * kMiB;  // Storj's largest has 2.3 MB

// Finds records for a caller that moves towards the start, where the kernel does not read ahead.
class BackwardReader {
 public:
  explicit BackwardReader(const File& log) : log_(log) {}

  // A record counts only straight after its own piece, because a piece's content can look like one.
  std::optional<TableRecord> record_ending_at(uint64_t end) {
    if (end < kTableSlotBytes) return std::nullopt;
    const uint64_t begin = end - kTableSlotBytes;
    if (begin < window_begin_ || end > window_begin_ + window_.size()) load_window(end);
    const std::string_view slot(&window_[begin - window_begin_], kTableSlotBytes);
    const auto record = decode_table_record(slot);
    if (!record || range_of(*record).end != end) return std::nullopt;
    return record;
  }

  const std::optional<std::string>& read_error() const { return read_error_; }

 private:
  static constexpr uint64_t kBlockBytes = 4 * kKiB;
  static constexpr uint64_t kWindowBytes = 32 * kKiB;

  void load_window(uint64_t end) {
    window_begin_ = end > kWindowBytes ? (end - kWindowBytes) / kBlockBytes * kBlockBytes : 0;
    window_.assign(end - window_begin_, '\0');
    if (try_read(window_begin_, window_)) return;
    // One bad block must not hide its neighbours. It stays zeros, which are no record.
    for (uint64_t at = 0; at < window_.size(); at += kBlockBytes) {
      const uint64_t size = std::min<uint64_t>(kBlockBytes, window_.size() - at);
      try_read(window_begin_ + at, {&window_[at], size});
    }
  }

  bool try_read(uint64_t offset, std::span<char> buffer) {
    try {
      log_.read_at(offset, buffer);
      return true;
    } catch (const Error& error) {
      if (error.code() != EIO) throw;
      read_error_ = error.what();
      return false;
    }
  }

  const File& log_;
  uint64_t window_begin_ = 0;
  std::string window_;
  std::optional<std::string> read_error_;
};

}  // namespace

LogScan scan_log(const File& log) {
  LogScan scan;
  BackwardReader reader(log);
  uint64_t scanned_from = log.size();
  uint64_t end = scanned_from;
  while (end > 0) {
    const auto record = reader.record_ending_at(end);
    if (!record) {
      --end;
      continue;
    }
    if (end < scanned_from) scan.gaps.push_back({end, scanned_from});
    scan.records.push_back(*record);
    scanned_from = record->offset;
    end = scanned_from;
  }
  if (scanned_from > 0) scan.gaps.push_back({0, scanned_from});
  std::reverse(scan.records.begin(), scan.records.end());
  std::reverse(scan.gaps.begin(), scan.gaps.end());
  scan.read_error = reader.read_error();
  return scan;
}

std::optional<TableRecord> last_log_record(const File& log) {
  return BackwardReader(log).record_ending_at(log.size());
}

std::optional<std::string> read_log_piece(const File& log, const TableRecord& record,
                                          std::string& bytes) {
  if (!log) return "its log is missing";
  if (record.length < kStorjHeaderBytes || record.length > kLargestPieceBytes) {
    return fmt::format("no piece is {} bytes long", record.length);
  }
  // In a log the header follows the content.
  const size_t content_bytes = record.length - kStorjHeaderBytes;
  bytes.resize(kStorjHeaderBytes + record.length);
  try {
    if (log.read_at(record.offset, {&bytes[kStorjHeaderBytes], record.length}) != record.length) {
      return "its log is cut short";
    }
  } catch (const Error& error) {
    if (error.code() != EIO) throw;
    return error.what();
  }
  std::copy_n(&bytes[kStorjHeaderBytes + content_bytes], kStorjHeaderBytes, bytes.begin());
  bytes.resize(record.length);
  return storj_piece_defect(bytes);
}

}  // namespace piecefs
