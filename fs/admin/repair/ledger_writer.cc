#include "fs/admin/repair/ledger_writer.h"

#include <algorithm>

#include "fs/store/catalog/adopted.h"
#include "fs/store/codec.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

constexpr size_t kGatheredVersions = 32768;

}  // namespace

Directory& make_path(Catalog& catalog, DirectoryId root, std::string_view path,
                     const Attributes* piece) {
  const std::string below =
      path.empty() || path.ends_with('/') ? std::string(path) : std::string(path) + "/";
  const Route route = PiecePath(below).route;
  const auto make_step = [&](Directory& parent, size_t depth,
                             Directory* hidden) IN_WRITE_TRANSACTION {
    if (hidden != nullptr) return hidden;
    if (parent.id == kBlobsRoot) catalog.ensure_namespace(route[depth]);
    const Attributes& owner = piece != nullptr ? *piece : parent.attributes;
    const Attributes attributes{parent.attributes.mode | S_IRWXU, owner.uid, owner.gid,
                                catalog.clock.now()};
    return &catalog.directories.make(parent, route[depth], attributes);
  };
  return *catalog.directories.make_route(root, route, make_step);
}

LedgerWriter::LedgerWriter(Catalog& catalog, RowSorter& names)
    : catalog_(catalog), names_(names), live_(catalog.index, "live") {}

void LedgerWriter::add(std::string path, const Candidate& candidate) {
  gathered_.emplace_back(std::move(path), candidate);
  if (gathered_.size() >= kGatheredVersions) flush();
}

Time LedgerWriter::last_touch(const std::string& namespace_name, const PieceId& id) {
  const auto [known, is_new] = touches_.try_emplace(namespace_name);
  Touches& touches = known->second;
  if (is_new) {
    catalog_.touches.for_each(namespace_name, Time(), [&](const Departure& touch) {
      touches.emplace_back(load<uint64_t>(touch.key.data()), touch.left);
    });
    std::ranges::sort(touches, std::greater());
  }
  const uint64_t key = checksum(bytes_of(id));
  const auto found = std::ranges::lower_bound(touches, std::pair(key, Time::max()), std::greater());
  return found != touches.end() && found->first == key ? found->second : Time();
}

void LedgerWriter::flush() {
  {
    const WriteTransaction transaction(catalog_.index);
    std::map<Namespace*, std::vector<LedgerRow>> blocks;
    SeqSet seqs;
    SeqSet without_sums;
    for (auto& [path, candidate] : gathered_) {
      Version& version = candidate.version;
      auto [directory, leaf] = split_path(path);
      PieceName name{make_path(catalog_, kBlobsRoot, directory, &version.attributes).id,
                     std::move(leaf)};
      const size_t slash = path.find('/');
      Namespace& record = catalog_.ensure_namespace(std::string_view(path).substr(0, slash));
      const PieceId id = piece_id(std::string_view(path).substr(slash + 1));
      const Time touched = last_touch(record.name, id);
      const bool is_as_recorded = !version.location.loose() && touched <= version.uploaded;
      version.uploaded = std::max(version.uploaded, touched);
      version.seq = record.next_seq++;
      version.inode = catalog_.counters.next_inode++;
      record.live += Tally::one(version.size);
      seqs.insert(version.seq);
      if (version.location.loose() && !is_adopted(version.location)) {
        without_sums.insert(version.seq);
      }
      Time& newest = newest_[name.directory];
      newest = std::max(newest, candidate.stored);
      names_.add(name_key(name), encode(candidate));
      blocks[&record].push_back({version.seq, id, version.uploaded, version.size, version.location,
                                 std::move(name), is_as_recorded ? version.inode : 0});
    }
    for (const auto& [record, rows] : blocks) {
      catalog_.ledger.append(rows);
      catalog_.save(*record);
    }
    live_.add(seqs);
    catalog_.sums.defer(without_sums);
    catalog_.save_counters();
  }
  count_ += gathered_.size();
  gathered_.clear();
}

}  // namespace piecefs
