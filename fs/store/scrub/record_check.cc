#include "fs/store/scrub/record_check.h"

#include <algorithm>

#include "fs/store/scrub/stored_rows.h"

namespace piecefs {
namespace {

constexpr uint64_t kWidestGapBlocks = 256 * kKiB / kBlockBytes;

}  // namespace

ExpectedRecord ExpectedRecord::of(Catalog& catalog, const LedgerRow& row) {
  return {row.seq, row.location.place, checksum(path_or_empty(catalog, row.name)),
          static_cast<uint32_t>(row.size), row.location.header_bytes};
}

RecordSpan take_span(RecordSpan& records) {
  const uint64_t first = records.front().address;
  const uint64_t limit = std::min(first + kSpanBlocks, (first / kPackBlocks + 1) * kPackBlocks);
  size_t count = 1;
  while (count < records.size() && records[count].end() <= limit &&
         records[count].address <= records[count - 1].end() + kWidestGapBlocks) {
    ++count;
  }
  const RecordSpan span = records.first(count);
  records = records.subspan(count);
  return span;
}

std::vector<Flaw> RecordCheck::check(const PackFile& pack, RecordSpan span,
                                     const std::function<void()>& after_read) {
  const uint64_t first = span.front().address;
  std::vector<Flaw> flaws;
  std::string_view raw;
  try {
    raw = pack.read(first, span.back().end() - first, raw_);
  } catch (const Error& error) {
    if (span.size() == 1) return {{span.front().seq, Flaw::Kind::kContent, error.what()}};
    // A bad sector must not condemn its neighbours.
    for (const ExpectedRecord& record : span) {
      std::ranges::move(check(pack, {&record, 1}), std::back_inserter(flaws));
    }
    return flaws;
  }
  if (after_read) after_read();
  for (const ExpectedRecord& record : span) {
    const size_t start = std::min<uint64_t>((record.address - first) * kBlockBytes, raw.size());
    if (auto flaw = check_record(pack, record, raw.substr(start))) {
      flaws.push_back(std::move(*flaw));
    }
  }
  return flaws;
}

std::optional<Flaw> RecordCheck::check_record(const PackFile& pack, const ExpectedRecord& record,
                                              std::string_view raw) {
  const auto damaged = [&](std::string_view how) {
    return Flaw{record.seq, Flaw::Kind::kContent,
                fmt::format("its record in {} {}", pack.describe(record.address), how)};
  };
  const uint64_t chunks = chunk_count(record.size);
  if (raw.size() < record.header_bytes + chunks * kChunkSumBytes + record.size) {
    return damaged("is cut short or missing");
  }
  const uint64_t salt = packs_.salt(record.address);
  const auto header = decode_record_header(raw.substr(0, record.header_bytes), salt);
  if (!header) return damaged("has a damaged header");
  if (header->size != record.size || checksum(header->path) != record.path_sum) {
    return damaged("is that of blobs/" + header->path);
  }
  content_.clear();
  for (uint64_t chunk = 0; chunk < chunks; ++chunk) {
    const uint64_t length = std::min(kChunkBytes, record.size - chunk * kChunkBytes);
    const std::string_view stored =
        raw.substr(chunk_offset(record.header_bytes, chunk), kChunkSumBytes + length);
    if (!is_whole_chunk(stored, chunk, salt)) return damaged("fails its checksum");
    if (checks_storj_pieces_) content_ += stored.substr(kChunkSumBytes);
  }
  if (!checks_storj_pieces_) return std::nullopt;
  return check_storj_piece(record.seq, header->path, content_);
}

}  // namespace piecefs
