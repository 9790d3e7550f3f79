// Pack files: one space of addresses, counted in blocks and cut into files of 4 GiB.
//
// Records are only ever appended, and an address is used once. Space comes back as holes, so no
// live record moves.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "fs/store/base/layout.h"
#include "fs/store/content/chunk_cache.h"

namespace piecefs {

constexpr uint64_t kPackBlocks = 4 * kGiB / kBlockBytes;

std::string pack_name(uint64_t number);

// Thread-safe.
class Packs {
 public:
  using Pack = std::shared_ptr<const File>;

  explicit Packs(const Layout& layout);

  // False if the store was made without packs, or holes free no space on its filesystem.
  bool usable();
  uint64_t salt(uint64_t address) const { return record_salt(layout_.store_id, address); }
  static uint64_t offset_in_pack(uint64_t address) { return address % kPackBlocks * kBlockBytes; }
  // The pack that holds `address`, or null if there is no such file.
  Pack find(uint64_t address);
  // Reads the header of a record of that many blocks, and with the same request its first chunk
  // into the kernel's cache. Empty if the header is not whole or cannot be read.
  std::optional<RecordHeader> fetch_header(uint64_t address, uint64_t blocks);

  // Appends from `tail` on, which must lie past all that the packs have.
  void resume_at(uint64_t tail);
  // Writes a record, and calls `publish` with its place. Appends take turns, so
  // every record below a published tail was published. If `publish` throws, the record is undone.
  Location append(const RecordHeader& header, std::string_view content,
                  const std::function<void(const Location&)>& publish);

  // Frees the blocks from `address` on, which lie in one pack. Durable after sync().
  void punch(uint64_t address, uint64_t blocks);
  // Deletes the pack that holds `address` if it is finished and all holes.
  void remove_if_empty(uint64_t address);
  // Has the next sync() cover the pack that holds `address`.
  void mark_unsynced(uint64_t address);
  void sync();

  std::atomic<uint64_t> readers_bytes = 0;  // of the chunks that readers hold, loose ones too

 private:
  Pack open(uint64_t number, int flags);
  void mark_unsynced(const Pack& pack);

  const Layout& layout_;

  std::mutex trial_mutex_;      // guards usable_
  std::optional<bool> usable_;  // empty while the disk is too full to try

  std::mutex append_mutex_;  // guards tail_; taken before the index's lock
  uint64_t tail_ = 0;

  std::mutex sync_mutex_;  // a sync must not return while another still works on its packs

  std::mutex mutex_;  // guards the members below
  std::map<uint64_t, Pack> open_;
  std::set<Pack> unsynced_;
  bool directory_unsynced_ = false;
};

// Reads one record's content, and never returns a byte that it has not checked. Not thread-safe.
class PackReader {
 public:
  PackReader(Packs& packs, const Location& location, uint64_t size);

  // The range must lie within the content. Damage is EBADMSG.
  void read(uint64_t offset, std::span<char> buffer);
  // Whether the header and every chunk are whole.
  bool intact();

 private:
  // Empty if it is not whole.
  std::optional<LoadedChunk> load_chunk(uint64_t chunk);

  const Packs::Pack pack_;
  const Location location_;
  const uint64_t size_;
  const uint64_t salt_;
  std::optional<uint64_t> last_chunk_;  // that was read
  bool reading_ahead_ = false;
  ChunkCache cache_;
};

}  // namespace piecefs
