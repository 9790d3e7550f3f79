#include "fs/store/content/file_scan.h"

#include <memory>

#include "util/error.h"

namespace piecefs {
namespace {

constexpr uint64_t kLargestQuickBytes = 16 * kMiB;

}  // namespace

void scan_file(const File& file, const FileScan& scan,
               const std::function<void(uint64_t offset, std::string_view bytes)>& visit) {
  const auto [start, end] = scan.range;
  if (file.size() < end) fail(EBADMSG, "its file is cut short");
  // What the kernel reads ahead could not be dropped while it is on its way.
  if (!scan.stays_cached) posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_RANDOM);
  const auto buffer =
      std::make_unique_for_overwrite<char[]>(std::min(end - start, scan.stretch_bytes));
  for (uint64_t at = start; at < end;) {
    const auto data = scan.skips_holes ? file.next_data(at) : File::Range{at, end};
    if (!data || data->start >= end) return;
    at = data->start - data->start % kChunkBytes;
    const uint64_t whole = std::min(chunk_count(data->end - at) * kChunkBytes, scan.stretch_bytes);
    const std::span stretch(buffer.get(), std::min(whole, end - at));
    const size_t count = file.read_at(at, stretch);
    if (!scan.stays_cached) posix_fadvise(file.descriptor(), at, whole, POSIX_FADV_DONTNEED);
    if (count < stretch.size()) fail(EBADMSG, "its file is cut short");
    visit(at, {stretch.data(), count});
    at += count;
  }
}

ChunkSums sums_of_file(const File& file, uint64_t size, ChunkSums known, uint64_t known_bytes) {
  const uint64_t first_chunk = known_bytes / kChunkBytes;
  known.drop_from(first_chunk);
  scan_file(file,
            {.range = {first_chunk * kChunkBytes, size},
             .stretch_bytes = kChunkBytes,
             .stays_cached = true},
            [&](uint64_t offset, std::string_view bytes) { known.add(offset, bytes); });
  return known;
}

std::optional<ChunkSums> sums_if_quick(const File& file, uint64_t size, ChunkSums known,
                                       uint64_t known_bytes) try {
  if (size - known_bytes > kLargestQuickBytes) return std::nullopt;
  return sums_of_file(File::open(file.proc_path(), O_RDONLY), size, std::move(known), known_bytes);
} catch (const Error&) {
  return std::nullopt;  // the next attempt, in the background, reports it
}

}  // namespace piecefs
