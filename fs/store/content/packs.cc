#include "fs/store/content/packs.h"

#include <sys/uio.h>
#include <unistd.h>

#include <utility>

#include "fs/store/base/disk.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/hash.h"

namespace piecefs {
namespace {

constexpr size_t kMostOpenPacks = 256;
constexpr int kPunchHole = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;

void write_parts(const File& pack, uint64_t offset, const std::vector<std::string_view>& parts) {
  std::vector<iovec> vectors;
  vectors.reserve(parts.size());
  for (const auto part : parts) vectors.push_back({const_cast<char*>(part.data()), part.size()});
  size_t written = check(pwritev(pack.descriptor(), vectors.data(), vectors.size(), offset),
                         "cannot write {}", pack.name());
  // After a short write, writing the rest brings out the cause.
  for (const auto part : parts) {
    const size_t done = std::min(written, part.size());
    pack.write_at(offset + done, part.substr(done));
    written -= done;
    offset += part.size();
  }
}

// Has the disk take each stretch of a pack as it fills, so that little is left for a sync.
void start_writing_back(const File& pack, uint64_t address, uint64_t blocks) {
  constexpr uint64_t kStretchBlocks = 2 * kLargestPackedBytes / kBlockBytes;
  if (address % kStretchBlocks + blocks < kStretchBlocks) return;
  // A failure comes out at the next sync.
  sync_file_range(pack.descriptor(), Packs::offset_in_pack(address - address % kStretchBlocks),
                  kStretchBlocks * kBlockBytes, SYNC_FILE_RANGE_WRITE);
}

}  // namespace

std::string pack_name(uint64_t number) { return fmt::format("{:08x}", number); }

Packs::Packs(const Layout& layout)
    : layout_(layout),
      usable_(layout.packs_allowed ? small_holes_free_space(layout.root) : false) {}

bool Packs::usable() {
  const std::lock_guard lock(trial_mutex_);
  if (!usable_.has_value()) usable_ = small_holes_free_space(layout_.root);
  return usable_.value_or(false);
}

Packs::Pack Packs::find(uint64_t address) { return open(address / kPackBlocks, 0); }

std::optional<RecordHeader> Packs::fetch_header(uint64_t address, uint64_t blocks) try {
  const Pack pack = find(address);
  if (!pack) return std::nullopt;
  if (blocks > kHeaderBlocks) {
    const uint64_t bytes =
        std::min(blocks, kHeaderBlocks + kChunkBytes / kBlockBytes) * kBlockBytes;
    posix_fadvise(pack->descriptor(), offset_in_pack(address), bytes, POSIX_FADV_WILLNEED);
  }
  std::string header(std::min(blocks, kHeaderBlocks) * kBlockBytes, '\0');
  pack->read_at(offset_in_pack(address), header);
  return decode_record_header(header, salt(address));
} catch (const Error&) {
  return std::nullopt;  // reading the piece will report it
}

Packs::Pack Packs::open(uint64_t number, int flags) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = open_.find(number); found != open_.end()) return found->second;
  }
  File file = flags == 0 ? layout_.packs.find_below(pack_name(number), O_RDWR)
                         : layout_.packs.open_below(pack_name(number), O_RDWR | flags);
  if (!file) return nullptr;
  // A record's neighbours are unrelated to it, so the kernel must not read ahead into them.
  posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_RANDOM);
  const std::lock_guard lock(mutex_);
  if (flags != 0) directory_unsynced_ = true;
  if (open_.size() >= kMostOpenPacks) open_.erase(open_.begin());
  return open_.emplace(number, std::make_shared<File>(std::move(file))).first->second;
}

void Packs::mark_unsynced(const Pack& pack) {
  const std::lock_guard lock(mutex_);
  unsynced_.insert(pack);
}

void Packs::mark_unsynced(uint64_t address) {
  const Pack pack = find(address);
  if (!pack) return;
  mark_unsynced(pack);
  const std::lock_guard lock(mutex_);
  directory_unsynced_ = true;
}

void Packs::resume_at(uint64_t tail) {
  const std::lock_guard lock(append_mutex_);
  tail_ = tail;
}

Location Packs::append(const RecordHeader& header, std::string_view content,
                       const std::function<void(const Location&)>& publish) {
  static constexpr std::array<char, kBlockBytes> kZeros{};
  std::vector<uint64_t> sums = hash_chunks(content);
  const uint32_t header_bytes = record_header_bytes(header);
  const uint64_t blocks = record_blocks(header_bytes, content.size());

  std::unique_lock lock(append_mutex_);
  const uint64_t left_in_pack = kPackBlocks - tail_ % kPackBlocks;
  const uint64_t address = blocks <= left_in_pack ? tail_ : tail_ + left_in_pack;
  const uint64_t record_salt = salt(address);
  const std::string encoded_header = encode_record_header(header, record_salt);
  std::vector<std::string_view> parts{encoded_header};
  for (size_t chunk = 0; chunk < sums.size(); ++chunk) {
    sums[chunk] = chunk_sum(sums[chunk], chunk, record_salt);
    parts.push_back(bytes_of(sums[chunk]));
    parts.push_back(content.substr(chunk * kChunkBytes, kChunkBytes));
  }
  parts.emplace_back(kZeros.data(), blocks * kBlockBytes - header_bytes -
                                        sums.size() * kChunkSumBytes - content.size());

  const Pack pack = open(address / kPackBlocks, O_CREAT);
  try {
    write_parts(*pack, offset_in_pack(address), parts);
    mark_unsynced(pack);
    publish({address, header_bytes});
  } catch (const Error&) {
    pack->truncate(offset_in_pack(address));
    throw;
  }
  tail_ = address + blocks;
  lock.unlock();
  start_writing_back(*pack, address, blocks);
  return {address, header_bytes};
}

void Packs::punch(uint64_t address, uint64_t blocks) {
  // A crash may have come between removing an empty pack and recording that.
  const Pack pack = find(address);
  if (!pack) return;
  check(fallocate(pack->descriptor(), kPunchHole, offset_in_pack(address), blocks * kBlockBytes),
        "cannot free space in {}", pack->name());
  mark_unsynced(pack);
}

void Packs::remove_if_empty(uint64_t address) {
  const uint64_t number = address / kPackBlocks;
  if (const std::lock_guard lock(append_mutex_); number >= tail_ / kPackBlocks) return;
  const Pack pack = find(address);
  if (!pack || lseek(pack->descriptor(), 0, SEEK_DATA) >= 0 || errno != ENXIO) return;
  layout_.packs.remove(pack_name(number));
  const std::lock_guard lock(mutex_);
  open_.erase(number);
}

void Packs::sync() {
  const std::lock_guard sync_lock(sync_mutex_);
  std::unique_lock lock(mutex_);
  const std::set<Pack> packs = std::exchange(unsynced_, {});
  const bool directory = std::exchange(directory_unsynced_, false);
  lock.unlock();
  for (const Pack& pack : packs) pack->sync_data();
  if (directory) layout_.packs.sync();
}

PackReader::PackReader(Packs& packs, const Location& location, uint64_t size)
    : pack_(packs.find(location.place)),
      location_(location),
      size_(size),
      salt_(packs.salt(location.place)),
      cache_(packs.readers_bytes) {}

std::optional<LoadedChunk> PackReader::load_chunk(uint64_t chunk) {
  if (!pack_) return std::nullopt;
  const uint64_t record = Packs::offset_in_pack(location_.place);
  const uint64_t start = record + chunk_offset(location_.header_bytes, chunk);
  // A second chunk means a download and not an audit, so fetch the rest in few requests.
  if (last_chunk_.value_or(chunk) != chunk && !reading_ahead_) {
    reading_ahead_ = true;
    const uint64_t end = record + record_blocks(location_.header_bytes, size_) * kBlockBytes;
    for (uint64_t at = start; at < end; at += kMiB) {
      posix_fadvise(pack_->descriptor(), at, std::min(kMiB, end - at), POSIX_FADV_WILLNEED);
    }
  }
  last_chunk_ = chunk;
  const size_t length = std::min(kChunkBytes, size_ - chunk * kChunkBytes);
  const size_t stored_bytes = kChunkSumBytes + length;
  auto memory = std::make_unique_for_overwrite<char[]>(stored_bytes);
  if (pack_->read_at(start, {memory.get(), stored_bytes}) != stored_bytes) return std::nullopt;
  const std::string_view stored(memory.get(), stored_bytes);
  if (!is_whole_chunk(stored, chunk, salt_)) return std::nullopt;
  return LoadedChunk{std::move(memory), stored.substr(kChunkSumBytes)};
}

void PackReader::read(uint64_t offset, std::span<char> buffer) {
  cache_.read(offset, buffer, [this](uint64_t chunk) {
    if (auto loaded = load_chunk(chunk)) return std::move(*loaded);
    fail(EBADMSG, "its record in pack {} is damaged or missing",
         pack_name(location_.place / kPackBlocks));
  });
}

bool PackReader::intact() {
  if (!pack_) return false;
  std::string header(location_.header_bytes, '\0');
  pack_->read_at(Packs::offset_in_pack(location_.place), header);
  bool whole = decode_record_header(header, salt_).has_value();
  for (uint64_t chunk = 0; whole && chunk < chunk_count(size_); ++chunk) {
    whole = load_chunk(chunk).has_value();
  }
  return whole;
}

}  // namespace piecefs
