// An open loose file and its sums. If it has sums, no stored byte is read or kept unchecked.
//
// A change makes its chunks stale: they have no sum until they are hashed again. A chunk that keeps
// some of its bytes is checked first, so that no new sum covers old damage.
#pragma once

#include <set>

#include "fs/store/catalog/sum_table.h"
#include "fs/store/content/chunk_cache.h"

namespace piecefs {

// Not thread-safe. Damage is EBADMSG.
class CheckedFile {
 public:
  // Without a `stored` version, the file is empty and ready for changes.
  CheckedFile(File file, const std::optional<Version>& stored, const SumTable& table,
              std::atomic<uint64_t>& readers_bytes);

  const File& file() const { return file_; }

  // The range must lie within the content.
  void read(uint64_t offset, std::span<char> buffer);
  void check_not_cut_short() const;
  // False only if it has a sum and fails it, or cannot be read.
  bool is_sound(uint64_t chunk);
  // Holes too, which a copy does not read.
  void check_all();

  // Call before the first change to a stored version, with the sum that it is known to have failed.
  void begin_change(const FailedSum& failed);
  void write(uint64_t offset, std::string_view bytes);
  void resize(uint64_t size);

  // Of the content as it is now, or null if there are none. They last until the next call.
  const ChunkSums* all_sums();
  void mark_stored(Seq seq);
  // For a file that others may write from now on.
  void stop_checking();

 private:
  void load_all_sums();
  void load_part_of(uint64_t chunk);
  std::optional<uint64_t> sum_at(uint64_t chunk);
  LoadedChunk read_chunk(uint64_t chunk, uint64_t size) const;
  LoadedChunk checked_chunk(uint64_t chunk);
  // For bytes that are about to change.
  void make_stale(File::Range bytes);
  void hash_completed_chunks(uint64_t offset, std::string_view written);

  File file_;
  const SumTable& table_;
  ChunkCache cache_;
  uint64_t size_ = 0;

  std::optional<Seq> seq_;  // while the table has the sums that count
  // While seq_ is set, a reader has one part of the sums here. Otherwise these are all of them.
  std::optional<ChunkSums> sums_;
  std::optional<uint64_t> loaded_part_;
  std::set<uint64_t> stale_;
};

}  // namespace piecefs
