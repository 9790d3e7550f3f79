#include "fs/store/pieces/checked_file.h"

#include "fs/store/content/file_scan.h"

namespace piecefs {

CheckedFile::CheckedFile(File file, const std::optional<Version>& stored, const SumTable& table,
                         std::atomic<uint64_t>& readers_bytes)
    : file_(std::move(file)), table_(table), cache_(readers_bytes) {
  if (stored) {
    size_ = stored->size;
    seq_ = stored->seq;
  } else {
    sums_.emplace();
  }
}

void CheckedFile::load_all_sums() {
  if (!seq_) return;
  sums_ = table_.load(*seq_, {0, size_});
  seq_.reset();
}

void CheckedFile::load_part_of(uint64_t chunk) {
  const uint64_t part = chunk / kChunksPerPart;
  if (!seq_ || loaded_part_ == part) return;
  sums_ = table_.load(*seq_, {part * kPartBytes, (part + 1) * kPartBytes});
  loaded_part_ = part;
}

std::optional<uint64_t> CheckedFile::sum_at(uint64_t chunk) {
  load_part_of(chunk);
  if (!sums_ || stale_.contains(chunk)) return std::nullopt;
  return sums_->at(chunk);
}

LoadedChunk CheckedFile::read_chunk(uint64_t chunk, uint64_t size) const {
  const uint64_t start = chunk * kChunkBytes;
  const size_t length = std::min(kChunkBytes, size - std::min(start, size));
  auto memory = std::make_unique_for_overwrite<char[]>(length);
  if (file_.read_at(start, {memory.get(), length}) < length) fail(EBADMSG, "its file is cut short");
  const std::string_view bytes(memory.get(), length);
  return {std::move(memory), bytes};
}

LoadedChunk CheckedFile::checked_chunk(uint64_t chunk) {
  const std::optional<uint64_t> sum = sum_at(chunk);
  LoadedChunk loaded = read_chunk(chunk, size_);
  if (sum && *sum != sum_of_chunk(chunk, loaded.bytes)) fail_sum("its file", chunk, *sum);
  return loaded;
}

void CheckedFile::read(uint64_t offset, std::span<char> buffer) {
  load_part_of(offset / kChunkBytes);
  if (sums_) {
    return cache_.read(offset, buffer, [this](uint64_t chunk) { return checked_chunk(chunk); });
  }
  if (file_.read_at(offset, buffer) < buffer.size()) fail(EBADMSG, "its file is cut short");
}

void CheckedFile::check_not_cut_short() const {
  if (file_.size() < size_) fail(EBADMSG, "its file is cut short");
}

bool CheckedFile::is_sound(uint64_t chunk) try {
  checked_chunk(chunk);
  return true;
} catch (const Error&) {
  return false;
}

void CheckedFile::check_all() {
  check_not_cut_short();
  const ChunkSums* sums = all_sums();
  if (sums != nullptr) sums_of_file(file_, size_).require_as_in(*sums, "its file");
}

void CheckedFile::begin_change(const FailedSum& failed) {
  check_not_cut_short();
  // A change would overwrite them, or make them part of the piece.
  if (file_.size() > size_) fail(EBADMSG, "its file has bytes beyond the piece's end");
  load_all_sums();
  if (!sums_ && failed.is_known) {
    // However long it takes, as the damage would otherwise pass for mended.
    sums_ = sums_of_file(file_, size_);
    sums_->reinstate(failed, size_);
  }
  if (!sums_) sums_ = sums_if_quick(file_, size_);
  file_ = File::open(file_.proc_path(), O_RDWR);
}

void CheckedFile::make_stale(File::Range bytes) {
  cache_.drop();
  if (!sums_ || bytes.start >= bytes.end) return;
  const uint64_t first = bytes.start / kChunkBytes;
  const uint64_t last = (bytes.end - 1) / kChunkBytes;
  const bool keeps_head = first * kChunkBytes < std::min(bytes.start, size_);
  const bool keeps_tail = bytes.end < std::min((last + 1) * kChunkBytes, size_);
  if (keeps_head && !stale_.contains(first)) checked_chunk(first);
  if (keeps_tail && !stale_.contains(last) && !(keeps_head && last == first)) checked_chunk(last);
  for (uint64_t chunk = first; chunk <= last; ++chunk) stale_.insert(chunk);
}

void CheckedFile::write(uint64_t offset, std::string_view bytes) {
  const uint64_t end = offset + bytes.size();
  make_stale({offset, end});
  try {
    file_.write_at(offset, bytes);
    if (sums_) hash_completed_chunks(offset, bytes);
  } catch (const Error&) {
    file_.truncate(size_);
    throw;
  }
  size_ = std::max(size_, end);
}

// A sequential writer never comes back to these, and they are still in memory.
void CheckedFile::hash_completed_chunks(uint64_t offset, std::string_view written) {
  const uint64_t end = offset + written.size();
  for (uint64_t chunk = offset / kChunkBytes; chunk < end / kChunkBytes; ++chunk) {
    const uint64_t start = chunk * kChunkBytes;
    if (start < offset) {
      sums_->add(start, read_chunk(chunk, end).bytes);
    } else {
      sums_->add(start, written.substr(start - offset, kChunkBytes));
    }
    stale_.erase(chunk);
  }
}

void CheckedFile::resize(uint64_t size) {
  const uint64_t chunks = chunk_count(size);
  make_stale({size, std::min(size_, chunks * kChunkBytes)});
  file_.truncate(size);
  size_ = size;
  if (sums_) sums_->drop_from(chunks);
  stale_.erase(stale_.lower_bound(chunks), stale_.end());
}

const ChunkSums* CheckedFile::all_sums() {
  load_all_sums();
  if (!sums_) return nullptr;
  for (const uint64_t chunk : stale_) {
    sums_->set(chunk, sum_of_chunk(chunk, read_chunk(chunk, size_).bytes));
  }
  stale_.clear();
  return &*sums_;
}

void CheckedFile::mark_stored(Seq seq) {
  stop_checking();
  seq_ = seq;
}

void CheckedFile::stop_checking() {
  seq_.reset();
  sums_.reset();
  loaded_part_.reset();
  stale_.clear();
  cache_.drop();
}

}  // namespace piecefs
