// The bytes of an open piece.
//
// New content gathers in memory and is stored as one packed record. It goes to a loose file instead
// when it outgrows that, and when stored content is changed: a loose file can change in place.
// New content that left memory only for want of room there is packed after all.
#pragma once

#include <functional>
#include <optional>

#include "fs/store/base/space.h"
#include "fs/store/content/contents.h"
#include "fs/store/pieces/checked_file.h"

namespace piecefs {

// Not thread-safe.
class Body {
 public:
  // The slots that the name's other versions hold.
  using Slots = std::vector<uint64_t>;
  // Tells the index where the bytes are, and a loose file's sums if it has any. Gives the new seq.
  using Publish = std::function<Seq(const Location& location, const ChunkSums* sums)>;

  // A new piece has no `stored` version, and starts out changed.
  Body(Contents& contents, Space& space, const SumTable& sums, std::string path,
       const std::optional<Version>& stored, std::function<Slots()> reserved_slots);
  Body(const Body&) = delete;
  // Discards what was not stored.
  ~Body();

  const std::string& path() const { return path_; }
  uint64_t size() const { return size_; }
  bool changed() const { return changed_; }
  // Whether its bytes lie elsewhere than any stored version's.
  bool is_draft() const { return buffer_ || file_is_draft_; }

  size_t read(uint64_t offset, std::span<char> buffer);
  void write(uint64_t offset, std::string_view bytes);
  void resize(uint64_t size);

  // Stores the changes as `version`. `early` is as in a RecordHeader.
  void store(const Version& version, const Publish& publish, bool early = false);
  // Stores unchanged content under another path, and goes by that path afterwards.
  void store_renamed(const std::string& path, const Slots& reserved, const Version& version,
                     const Publish& publish);
  // Makes sure that the content is in a file with no other name. A copy is a change.
  void make_own_file();
  // Renames that file, once stored, to an ordinary one. `publish` then tells the index.
  void move_out(const File& directory, const std::string& name, bool may_replace,
                const Attributes& attributes, const std::function<void()>& publish);

 private:
  // No byte before `offset` will change.
  void prepare_change(uint64_t offset, uint64_t new_size);
  void start_empty();
  void move_to_new_file();
  void copy_into(CheckedFile& copy);
  void discard_draft() noexcept;
  void store_record(const RecordHeader& header, std::string_view content, const Publish& publish);
  // Returns false if there is no room for it.
  bool pack_draft(const RecordHeader& header, const Publish& publish);
  void store_file(const Version& version, const Publish& publish, bool early);
  void begin_change_in_place();
  void review_failed_sum();
  void publish_file(uint64_t slot, const Publish& publish);
  void mark_stored();
  void rename_file(const std::string& path, const Slots& reserved, Time now,
                   const Publish& publish);

  Contents& contents_;
  Space& space_;
  const SumTable& sums_;
  std::string path_;
  const std::function<Slots()> reserved_slots_;

  uint64_t size_ = 0;
  uint64_t stored_size_ = 0;
  bool changed_ = false;
  Share growth_;    // of the store's used bytes
  Share buffered_;  // of all buffers

  // The content is in the first of these that is set.
  std::optional<std::string> buffer_;
  std::unique_ptr<CheckedFile> file_;
  std::optional<PackReader> reader_;  // made from packed_ at the first read
  Location packed_;

  LooseFiles::Placed placed_;  // where file_ is, and its note while it is changed
  bool file_is_draft_ = false;
  bool draft_is_copy_ = false;  // of stored bytes
  bool draft_may_be_packed_ = false;
  bool note_is_synced_ = false;
};

}  // namespace piecefs
