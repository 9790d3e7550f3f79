#include "fs/sync/replica.h"

#include <sys/statvfs.h>

#include <nlohmann/json.hpp>

#include "fs/sync/protocol.h"
#include "util/directory.h"

namespace piecefs {

static_assert(kMostOffers <= kMostNamedAtOnce);

namespace {

void require_complete_store(const std::string& mount) {
  const File status = File::open(mount, O_PATH).find_below(".status/status.json", O_RDONLY);
  if (!status) fail(ENOENT, "{} is not a piecefs mount point; sync copies whole stores", mount);
  if (nlohmann::json::parse(status.read_all()).at("adopting").get<bool>()) {
    fail(EAGAIN,
         "{0} is still adopting its files, so its inventory is incomplete; `piecefs status {0}` "
         "shows when that is done",
         mount);
  }
}

// The upload time and size as the daemon has them now, whatever the kernel remembers.
auto current_stamp(const File& piece) {
  struct statx status{};
  check(statx(piece.descriptor(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS,
              &status),
        "cannot examine {}", piece.name());
  return std::tuple(status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec, status.stx_size);
}

}  // namespace

Replica::Replica(const std::string& mount) : mount_(mount) {
  require_complete_store(mount);
  try {
    requests_ = File::open(fmt::format("{}/.control/{}", mount, kSyncRequest), O_RDWR | O_CREAT);
  } catch (const Error& error) {
    if (error.code() == EACCES) fail(EACCES, "only the owner of its store may sync {}", mount);
    throw;
  }
  blobs_ = File::open(mount + "/blobs", O_RDONLY | O_DIRECTORY);
}

std::string_view Replica::ask(const std::string& request) {
  requests_.write_at(0, request);
  size_t filled = 0;
  // The kernel pins all the pages of a read, so a short answer must not get a long buffer.
  for (size_t wanted = 4 * kKiB;; wanted += 4 * kMiB) {
    if (answer_.size() < wanted) answer_.resize(wanted);
    filled += requests_.read_at(filled, std::span(answer_).first(wanted).subspan(filled));
    if (filled < wanted) break;
  }
  Decoder decoder(std::string_view(answer_).substr(0, filled));
  if (const int code = decoder.varint(); code != 0) fail(code, "{}: {}", mount_, decoder.rest());
  return decoder.rest();
}

void Replica::scan(uint64_t salt, bool by_content, const std::vector<CellRange>& ranges,
                   const EntrySink& sink, const Progress& progress) {
  const auto total =
      decode<uint64_t>(ask(encode(SyncVerb::kStartList, salt).append(array_bytes(ranges))));
  for (uint64_t done = 0; done < total;) {
    Decoder decoder(ask(encode(SyncVerb::kListMore)));
    const uint64_t looked_at = decoder.varint();
    auto entries = load_array<InventoryEntry>(decoder.rest());
    for (size_t at = 0; by_content && at < entries.size(); at += kMostOffers) {
      add_contents(std::span(entries).subspan(at, std::min(kMostOffers, entries.size() - at)));
      progress(done + looked_at * at / entries.size(), total);
    }
    sink(entries);
    progress(done += looked_at, total);
  }
}

void Replica::add_contents(std::span<InventoryEntry> entries) {
  std::vector<uint64_t> handles;
  for (const InventoryEntry& entry : entries) handles.push_back(entry.handle);
  auto entry = entries.begin();
  for (const NamedPiece& named : name(handles)) {
    while (entry->handle != named.handle) ++entry;
    uint64_t hash = 0;
    try {
      if (const File piece = open_piece(named.path)) hash = read_parts(piece);
    } catch (const Error&) {
      // It now matches nothing, so it is offered, and the damage is reported then.
      hash = random_number();
    }
    entry->fingerprint = with_detail(entry->fingerprint, hash);
  }
}

std::vector<NamedPiece> Replica::name(std::span<const uint64_t> handles) {
  const std::vector<uint64_t> seqs(handles.begin(), handles.end());
  return decode_items<NamedPiece>(ask(encode(SyncVerb::kName).append(array_bytes(seqs))));
}

Occupant Replica::examine(std::string_view path) {
  return decode<Occupant>(ask(encode(SyncVerb::kExamine, path)));
}

File Replica::open_piece(const std::string& path) {
  return examine(path) == Occupant::kLivePiece ? blobs_.find_below(path, O_RDONLY) : File();
}

PieceDescription Replica::describe(const std::string& path, const File& piece) const {
  const struct stat status = piece.stat();
  PieceDescription description{static_cast<uint64_t>(status.st_size)};
  for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
    const File directory = blobs_.open_below(path.substr(0, slash), O_PATH);
    description.attributes.push_back(attributes_of(directory.stat()));
  }
  description.attributes.push_back(attributes_of(status));
  return description;
}

uint64_t Replica::free_bytes() const {
  struct statvfs space{};
  check(fstatvfs(blobs_.descriptor(), &space), "cannot examine {}", mount_);
  return space.f_bavail * space.f_frsize;
}

void Replica::stage(uint64_t offset, std::string_view bytes) {
  ask(encode(SyncVerb::kStage, offset).append(bytes));
}

Occupant Replica::deliver(std::string_view path, const PieceDescription& piece,
                          std::string_view tail) {
  return decode<Occupant>(ask(encode(SyncVerb::kDeliver, path, piece).append(tail)));
}

uint64_t read_parts(const File& piece, const std::function<void(std::string_view)>& take) {
  const auto stamp = current_stamp(piece);
  const uint64_t size = std::get<2>(stamp);
  uint64_t hash = 0;
  std::string part;
  for (uint64_t at = 0; at < size; at += part.size()) {
    part.resize(std::min(kPartBytes, size - at));
    if (piece.read_at(at, part) < part.size()) fail(EIO, "{} is cut short", piece.name());
    hash = hash_next_part(hash, part);
    if (take) take(part);
  }
  if (current_stamp(piece) != stamp) fail(EAGAIN, "{} changed while it was read", piece.name());
  return hash;
}

}  // namespace piecefs
