#include "fs/admin/adoption/unpacker.h"

#include <unistd.h>

#include <algorithm>

#include "fs/store/base/disk.h"
#include "fs/store/catalog/adopted.h"
#include "fs/store/collect/ledger_scan.h"
#include "util/directory.h"
#include "util/log.h"

namespace piecefs {
namespace {

constexpr uint64_t kLargestBatchBytes = 256 * kMiB;
constexpr uint64_t kMostBatchPieces = 65536;
// An upload ends a moment after its last write, and a node's margin of 72 hours covers that.
constexpr Duration kHarmlessMtimeAge = std::chrono::hours(1);

SeqSet kept_versions(Catalog& catalog) {
  const ReadTransaction transaction(catalog.index);
  return catalog.kept();
}

}  // namespace

struct Unpacker::Departure {
  Version version;
  std::string path;    // below blobs/
  std::string day;     // empty if it is live
  std::string target;  // below the staging directory
  bool set_aside = false;
};

void apply_attributes(const File& directory, const std::string& name,
                      const Attributes& attributes) {
  const int at = directory.descriptor();
  const std::array times{timespec{.tv_nsec = UTIME_OMIT}, to_timespec(attributes.mtime)};
  // EPERM is for another user's file, or an owner that only root can give.
  const auto attempt = [&](int result) {
    if (errno != EPERM) check(result, "cannot describe {}/{}", directory.name(), name);
  };
  attempt(fchownat(at, name.c_str(), attributes.uid, attributes.gid, AT_SYMLINK_NOFOLLOW));
  attempt(fchmodat(at, name.c_str(), attributes.mode, AT_SYMLINK_NOFOLLOW));
  attempt(utimensat(at, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW));
}

Unpacker::Unpacker(Engine& store, EjectReport& report)
    : store_(store),
      report_(report),
      staging_(store.layout.root.make_directories(kStagingDirectory)),
      cursor_file_(staging_.open_below("cursor", O_RDWR | O_CREAT)),
      sync_each_file_(!syncfs_reaches_files(staging_)) {
  std::array<char, sizeof(Cursor)> saved{};
  cursor_file_.read_at(0, saved);
  cursor_ = load<Cursor>(saved.data());
}

void Unpacker::check_inodes(Engine& store) {
  ReadTransaction reading(store.index);
  uint64_t needed = 2 * store.catalog.directories.count();
  reading.end();
  visit_ledger(
      store.catalog, kept_versions(store.catalog),
      [&](const LedgerBlock& block, size_t row) { needed += block.location(row).loose() ? 0 : 1; });
  struct statvfs disk{};
  check(fstatvfs(store.layout.root.descriptor(), &disk), "cannot examine the store's disk");
  if (disk.f_files == 0 || disk.f_favail >= needed) return;
  fail(ENOSPC,
       "a file for each piece takes {} more inodes, and the disk has {} free; mount the store "
       "and copy its files to another disk instead",
       needed, disk.f_favail);
}

void Unpacker::run(const EjectProgress& progress) {
  const SeqSet versions = kept_versions(store_.catalog);
  const uint64_t total = versions.count();
  Catalog& catalog = store_.catalog;
  ReadTransaction reading(catalog.index);
  const SeqSet unaltered = catalog.live() - catalog.altered();
  reading.end();
  uint64_t done = 0;
  visit_ledger(catalog, versions, [&](const LedgerBlock& block, size_t row) {
    const Seq seq = block.seq(row);
    // Most of an adopted store, and knowing that from the ledger spares reading the name table.
    const bool untouched =
        block.location(row) == Location::in_slot(kAdoptedSlot) && unaltered.contains(seq);
    if (seq >= cursor_.durable && !untouched) {
      // The first batch is empty but for what an interrupted run had still to free.
      const uint64_t bytes = block.location(row).loose() ? 0 : block.bytes(row);
      if (batch_pieces_ >= kMostBatchPieces || batch_bytes_ + bytes >= most_batch_bytes_) {
        finish_batch(seq);
      }
      if (seq >= read_ahead_until_) read_ahead(block, row);
      release(block.row(row));
    }
    if (seq >= cursor_.freed) note_record(block.location(row), block.bytes(row));
    progress(++done, total);
  });
  finish_batch(UINT64_MAX);
}

// Packs are read at random elsewhere, so the kernel fetches no neighbours unless it is asked to.
void Unpacker::read_ahead(const LedgerBlock& block, size_t row) {
  const Location first = block.location(row);
  if (first.loose()) return;
  uint64_t blocks = 0;
  for (; row < block.size() && blocks * kBlockBytes < kMiB; ++row) {
    const Location next = block.location(row);
    if (next.loose() || next.place != first.place + blocks) break;
    blocks += record_blocks(next.header_bytes, block.bytes(row));
    read_ahead_until_ = block.seq(row) + 1;
  }
  if (const Packs::Pack pack = store_.contents.packs.find(first.place)) {
    posix_fadvise(pack->descriptor(), Packs::offset_in_pack(first.place), blocks * kBlockBytes,
                  POSIX_FADV_WILLNEED);
  }
}

void Unpacker::release(const LedgerRow& row) {
  Departure piece = plan(row);
  Attributes& attributes = piece.version.attributes;
  // A node takes the mtime for the upload time, and would collect a piece that only seems old.
  const bool as_adopted =
      is_adopted(row.location) && row.uploaded == upload_time_from(attributes.mtime);
  const Time uploaded =
      store_.catalog.timeline.corrected(std::max(row.uploaded, piece.version.uploaded));
  const bool raise =
      !as_adopted && is_storj_piece(piece.path) && attributes.mtime < uploaded - kHarmlessMtimeAge;
  if (raise) {
    attributes.mtime = uploaded;
    ++report_.mtimes_raised;
  }
  ++batch_pieces_;
  if (!row.location.loose()) return unpack(piece);
  // The daemon keeps every file readable and writable for itself, whatever the index says.
  const bool plain_mode =
      (attributes.mode & ~ACCESSPERMS) == 0 && (~attributes.mode & (S_IRUSR | S_IWUSR)) == 0;
  const bool at_home = row.location.place == home_slot(piece.day) && !piece.set_aside;
  if (at_home && plain_mode && !raise) return;

  const std::string source = LoosePath{row.location.place, piece.path}.relative();
  if (examine(store_.layout.loose, source)) {
    apply_attributes(store_.layout.loose, source, attributes);
    if (!at_home) move_loose(piece);
  } else if (!examine(staging_, piece.target) && !examine(staging_, aside_path(piece))) {
    log(Severity::kError,
        fmt::format("{} is lost: its file loose/{} is missing", piece.target, source));
    ++report_.missing;
  }
}

Unpacker::Departure Unpacker::plan(const LedgerRow& row) {
  Catalog& catalog = store_.catalog;
  const ReadTransaction transaction(catalog.index);
  const Versions versions = catalog.versions_of(row.name);
  const auto version = std::ranges::find(versions, row.seq, &Version::seq);
  if (version == versions.end()) fail(EIO, "the index lacks the name of {}", row.name.leaf);
  Departure piece{*version, catalog.directories.path_of(row.name)};
  piece.target = "blobs/" + piece.path;
  if (catalog.is_live(row.seq)) return piece;
  piece.day = catalog.sweeps.holding(row.seq)->day;
  piece.target = "trash/" + std::string(piece.path).insert(piece.path.find('/'), "/" + piece.day);
  // A day's directory has room for one version of a name.
  piece.set_aside = catalog.trashed_among(versions, piece.day)->seq != row.seq;
  return piece;
}

std::string Unpacker::aside_path(const Departure& piece) {
  return fmt::format("{}/{}/{}", kSetAsideDirectory, piece.version.seq, piece.target);
}

// Gives the directory that the piece goes into.
File Unpacker::make_target_directory(const Departure& piece) {
  // In the trash, one day can have a piece and a directory of the same name.
  if (!piece.set_aside) {
    try {
      File directory = staging_.make_directories(split_path(piece.target).first);
      const auto there = piece.day.empty() ? std::nullopt : examine(staging_, piece.target);
      if (!there || !S_ISDIR(there->st_mode)) return directory;
    } catch (const Error& error) {
      if (error.code() != ENOTDIR) throw;
    }
  }
  return staging_.make_directories(split_path(aside_path(piece)).first);
}

void Unpacker::move_loose(const Departure& piece) {
  move_entry(store_.layout.loose, LoosePath{piece.version.location.place, piece.path}.relative(),
             make_target_directory(piece), split_path(piece.path).second);
  ++report_.moved;
}

void Unpacker::unpack(Departure& piece) {
  const uint64_t size = piece.version.size;
  content_.assign(size, '\0');
  bool damaged = false;
  PackReader reader(store_.contents.packs, piece.version.location, size);
  for (uint64_t at = 0; at < size; at += kChunkBytes) {
    try {
      reader.read(at, std::span(content_).subspan(at, std::min(kChunkBytes, size - at)));
    } catch (const Error& error) {
      // One bad sector must not bar the way out, and a disk that is gone must not pass for one.
      if ((error.code() != EBADMSG && error.code() != EIO) || !takes_writes(staging_)) throw;
      log(Severity::kError,
          fmt::format("{}: {}; it is set aside, with zeros for what is unreadable", piece.target,
                      error.what()));
      damaged = piece.set_aside = true;
    }
  }
  report_.damaged += damaged ? 1 : 0;
  const File directory = make_target_directory(piece);
  const std::string leaf = split_path(piece.path).second;
  // An interrupted run may have left it, with a mode that forbids writing.
  directory.remove(leaf);
  File file = directory.open_below(leaf, O_WRONLY | O_CREAT | O_EXCL);
  file.write_at(0, content_);
  if (sync_each_file_) file.sync();
  file.close();
  apply_attributes(directory, leaf, piece.version.attributes);
  // With its last block, and perhaps a new directory's.
  batch_bytes_ += size + 2 * kBlockBytes;
  ++report_.unpacked;
}

void Unpacker::note_record(const Location& location, uint64_t size) {
  if (location.loose()) return;
  if (records_.empty() || records_.back().address + records_.back().blocks != location.place ||
      location.place % kPackBlocks == 0) {
    records_.push_back({location.place});
  }
  records_.back().blocks += record_blocks(location.header_bytes, size);
}

void Unpacker::finish_batch(Seq next) {
  sync_disk(staging_);
  cursor_.durable = next;
  cursor_file_.write_at(0, bytes_of(cursor_));
  cursor_file_.sync();
  Packs& packs = store_.contents.packs;
  for (const auto& [address, blocks] : records_) packs.punch(address, blocks);
  packs.sync();
  cursor_.freed = next;
  records_.clear();
  batch_pieces_ = batch_bytes_ = 0;
  most_batch_bytes_ = std::clamp<uint64_t>(available_bytes(staging_) / 2, 1, kLargestBatchBytes);
}

}  // namespace piecefs
