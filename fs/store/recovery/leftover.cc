#include "fs/store/recovery/leftover.h"

#include <algorithm>

#include "util/log.h"

namespace piecefs {
namespace {

std::string packed_content(Packs& packs, const Version& version) {
  std::string content(version.size, '\0');
  PackReader(packs, version.location, version.size).read(0, content);
  return content;
}

struct RenameSource {
  PieceName name;
  Version version;
};

// The live version that the record is a copy of, byte for byte.
std::optional<RenameSource> find_rename_source(const OpeningStore& store,
                                               const Leftover& record) try {
  if (record.renamed_from.empty()) return std::nullopt;
  Catalog& catalog = store.catalog;
  ReadTransaction transaction(store.index);
  const auto name = catalog.directories.name_at(PiecePath(record.renamed_from));
  if (!name) return std::nullopt;
  const auto live = catalog.live_among(catalog.versions_of(*name));
  transaction.end();
  if (!live || live->location.loose()) return std::nullopt;
  Packs& packs = store.contents.packs;
  if (packed_content(packs, *live) != packed_content(packs, record.version)) return std::nullopt;
  return RenameSource{*name, *live};
} catch (const Error&) {
  return std::nullopt;  // both names stay
}

// Nothing describes a directory whose making was lost, and the piece's owner must be able to use
// it.
Attributes directory_attributes(Catalog& catalog, const Attributes& piece) IN_TRANSACTION {
  const mode_t mode = catalog.directories.find(kBlobsRoot)->attributes.mode | S_IRWXU;
  return {mode, piece.uid, piece.gid, catalog.clock.now()};
}

// What came after a leftover, for those who go from the newest to the oldest.
class Successors {
 public:
  // Whether the leftover is still needed. If so, it counts for the earlier ones.
  bool keep(const Leftover& leftover) {
    const bool whole = leftover.standing == Leftover::Standing::kWhole;
    const bool has_content = leftover.version.size > 0;
    const auto [entry, is_last] = by_path_.try_emplace(leftover.path);
    Later& later = entry->second;
    // Only whole ones replace a whole one.
    const int replacements = whole ? later.whole : later.with_content;
    const bool is_renamed_on = rename_sources_.erase(leftover.path) > 0;
    const bool is_recent = has_content && replacements < kVersionsKept;
    if (!is_last && !is_renamed_on && !is_recent) return false;

    if (has_content) ++later.with_content;
    if (has_content && whole) ++later.whole;
    if (!leftover.renamed_from.empty()) rename_sources_.insert(leftover.renamed_from);
    return true;
  }

 private:
  // More than one, as a loose file is known to be whole only by its size.
  static constexpr int kVersionsKept = 3;
  struct Later {
    int with_content = 0;
    int whole = 0;
  };

  std::map<std::string, Later> by_path_;
  std::set<std::string> rename_sources_;
};

}  // namespace

std::vector<Leftover> free_superseded(const OpeningStore& store, std::vector<Leftover> leftovers) {
  Successors successors;
  std::vector<Leftover> kept;
  std::ranges::reverse(leftovers);
  for (Leftover& leftover : leftovers) {
    if (successors.keep(leftover)) {
      kept.push_back(std::move(leftover));
      continue;
    }
    const Version& version = leftover.version;
    const Location& location = version.location;
    store.contents.tolerating(leftover.path, [&] {
      if (location.loose()) return store.contents.loose.remove({location.place, leftover.path});
      store.contents.packs.punch(location.place,
                                 record_blocks(location.header_bytes, version.size));
    });
  }
  std::ranges::reverse(kept);
  return kept;
}

void displace(const OpeningStore& store, const PieceName& name, const Version& version) {
  if (version.size == 0) return store.catalog.remove(name, version);
  store.catalog.set_aside(name, version, kRecoveryCause);
}

bool take_in_leftover(const OpeningStore& store, Leftover leftover) {
  store.pieces.find_path(leftover.path);  // has an adoption index the name
  const auto source = find_rename_source(store, leftover);
  using enum Leftover::Standing;
  const PiecePath path(leftover.path);
  Catalog& catalog = store.catalog;
  Version& version = leftover.version;
  const WriteTransaction transaction(store.index);
  if (source) catalog.remove(source->name, source->version);

  const Attributes attributes = directory_attributes(catalog, version.attributes);
  const Directory* shown =
      leftover.standing != kUnfinished
          ? store.directory_tree.make_route(path.route, [&](size_t) { return attributes; })
          : nullptr;
  const PieceName name{catalog.directories.make_hidden(path.route, attributes).id, path.leaf};
  const auto predecessor = catalog.live_among(catalog.versions_of(name));
  // An empty one may be no more than the start of an overwrite.
  const bool may_displace = leftover.standing == kWhole && (version.size > 0 || source);
  const bool goes_live = shown != nullptr && (may_displace || !predecessor) &&
                         catalog.directories.visible_child(*shown, path.leaf) == nullptr;
  if (goes_live && predecessor) displace(store, name, *predecessor);

  version.uploaded = catalog.clock.now();
  catalog.publish(name, version);
  if (!goes_live) displace(store, name, version);
  return catalog.is_kept(version.seq);
}

void or_leave_for_rebuild(const OpeningStore& store, const std::string& place,
                          const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    log(Severity::kWarning, error.what());
    store.contents.stop_if_disk_is_gone(error.what());
    store.health.check();
    store.contents.report(
        {.description = fmt::format("recovery left {} as it is, for `piecefs rebuild` to find: {}",
                                    place, error.what())});
  }
}

}  // namespace piecefs
