#include "fs/admin/import/intake.h"

#include "gc/storj_piece.h"

namespace piecefs {
namespace {

// The header holds the order of one upload, so two good copies of a piece may differ there.
bool has_same_content(Engine& store, const std::string& path, const Version& version,
                      std::string_view bytes) {
  if (version.size != bytes.size()) return false;
  std::string stored(version.size, '\0');
  try {
    Body(store.contents, store.space, store.catalog.sums, path, version, {}).read(0, stored);
  } catch (const Error& error) {
    if (error.code() != EBADMSG) throw;
    return false;
  }
  return stored == bytes ||
         (std::string_view(stored).substr(kStorjHeaderBytes) == bytes.substr(kStorjHeaderBytes) &&
          !storj_piece_defect(stored));
}

void put_in_trash(Engine& store, const PieceName& name, const Version& version,
                  Time trashed) IN_WRITE_TRANSACTION {
  store.catalog.trash_renamed(name, version, format_day(trashed));
  // The retention counts from now, or for a piece that was trashed today, from the end of the day.
  Sweep& sweep = *store.catalog.sweeps.holding(version.seq);
  sweep.grace = std::clamp<Duration>(trashed - sweep.swept_at, {}, std::chrono::days(1));
  store.catalog.sweeps.save(sweep);
}

void add_version(Engine& store, const PieceName& name, const std::string& path,
                 const IncomingPiece& piece, const Versions& replaced) {
  Catalog& catalog = store.catalog;
  Version version{.size = piece.bytes.size(),
                  .uploaded = piece.uploaded,
                  .attributes = {piece.directory.mode & DEFFILEMODE, piece.directory.uid,
                                 piece.directory.gid, piece.uploaded}};
  store.space.admit_new_piece();
  Body body(store.contents, store.space, store.catalog.sums, path, std::nullopt, [&] {
    const ReadTransaction transaction(store.index);
    return store.registry.slots_of(name);
  });
  body.write(0, piece.bytes);
  body.store(version, [&](const Location& location, const ChunkSums* sums) {
    const WriteTransaction transaction(store.index);
    if (store.registry.is_taken(name)) throw Refusal(EEXIST, fmt::format("{} exists", path));
    for (const Version& old : replaced) {
      if (catalog.is_trashed(old.seq)) catalog.remove(name, old);
    }
    version.location = location;
    catalog.publish(name, version, Header::kAgrees, sums);
    if (piece.trashed) put_in_trash(store, name, version, *piece.trashed);
    return version.seq;
  });
}

}  // namespace

Taken import_piece(Engine& store, const IncomingPiece& piece) {
  Catalog& catalog = store.catalog;
  const std::string relative = storj_path(piece.id);
  const std::string path = fmt::format("{}/{}", piece.namespace_name, relative);
  // A client's look-up, which also finds adopted pieces that are not indexed yet.
  const Found found = store.find_path(path);
  if (found.directory || found.blocked) return Taken::kNameTaken;
  const std::array by_depth{piece.directory, piece.directory};
  const PieceName name = store.make_directories_of(path, by_depth).value();

  catalog.warm(name);
  std::optional<Version> live;
  std::vector<std::pair<Version, std::string>> trashed;  // each with its day
  {
    const ReadTransaction transaction(store.index);
    for (const Version& version : catalog.versions_of(name)) {
      if (catalog.is_live(version.seq)) {
        live = version;
      } else if (const Sweep* sweep = catalog.sweeps.holding(version.seq)) {
        trashed.emplace_back(version, sweep->day);
      }
    }
  }
  if (live) {
    return has_same_content(store, path, *live, piece.bytes) ? Taken::kPresent : Taken::kNameTaken;
  }
  Versions replaced;
  for (const auto& [version, day] : trashed) {
    if (!has_same_content(store, path, version, piece.bytes)) continue;
    if (piece.trashed && day >= format_day(*piece.trashed)) return Taken::kPresent;
    replaced.push_back(version);
  }
  add_version(store, name, path, piece, replaced);
  return Taken::kStored;
}

}  // namespace piecefs
