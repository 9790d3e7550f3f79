#include "fs/store/scrub/file_check.h"

#include "fs/store/content/file_scan.h"

namespace piecefs {
namespace {

// Far above Storj's largest piece, so that such a piece is one stretch.
constexpr uint64_t kCheckedStretchBytes = 16 * kMiB;

}  // namespace

std::optional<Flaw> check_file(const File& file, const ExpectedFile& expected,
                               const std::function<void()>& after_read) try {
  if (const uint64_t found = file.size(); found != expected.size) {
    fail(EBADMSG, "its file loose/{} has {} bytes, not {}", expected.where.relative(), found,
         expected.size);
  }
  const bool checks_storj = expected.checks_storj_piece && expected.size <= kCheckedStretchBytes;
  const auto storj_flaw = [&](std::string_view content) {
    return checks_storj ? check_storj_piece(expected.seq, expected.where.path, content)
                        : std::nullopt;
  };
  if (expected.size == 0) return storj_flaw("");

  ChunkSums sums;
  std::optional<Flaw> flaw;
  const FileScan scan{.range = expected.range,
                      .stretch_bytes = kCheckedStretchBytes,
                      .skips_holes = !checks_storj && expected.digest == nullptr};
  scan_file(file, scan, [&](uint64_t offset, std::string_view bytes) {
    if (after_read && offset + bytes.size() == expected.range.end) after_read();
    if (expected.sums) sums.add(offset, bytes);
    if (expected.digest != nullptr) expected.digest->add(bytes);
    flaw = storj_flaw(bytes);
  });
  if (expected.sums) {
    sums.require_as_in(*expected.sums, "its file loose/" + expected.where.relative());
  }
  return flaw;
} catch (const Error& error) {
  return Flaw::of(expected.seq, error);
}

}  // namespace piecefs
