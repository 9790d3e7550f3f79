#include "fs/admin/repair/ledger_writer.h"

#include "fs/store/base/codec.h"

namespace piecefs {
namespace {

// The most that a block of the ledger may have.
constexpr size_t kGatheredVersions = 16383;

}  // namespace

Directory& make_path(Catalog& catalog, DirectoryId root, std::string_view path,
                     const Attributes* piece) {
  Directory* at = catalog.directories.find(root);
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (Directory* found = catalog.directories.child(*at, name)) {
      at = found;
      continue;
    }
    if (at->id == kBlobsRoot) catalog.ensure_namespace(name);
    const Attributes& owner = piece != nullptr ? *piece : at->attributes;
    at = &catalog.directories.make(
        *at, name, {at->attributes.mode | S_IRWXU, owner.uid, owner.gid, catalog.clock.now()});
  }
  return *at;
}

LedgerWriter::LedgerWriter(Catalog& catalog, RowSorter& names)
    : catalog_(catalog), names_(names), live_(catalog.index, "live") {}

void LedgerWriter::add(std::string path, const Candidate& candidate) {
  gathered_.emplace_back(std::move(path), candidate);
  if (gathered_.size() >= kGatheredVersions) flush();
}

void LedgerWriter::flush() {
  {
    const WriteTransaction transaction(catalog_.index);
    std::map<Namespace*, std::vector<LedgerRow>> blocks;
    SeqSet seqs;
    for (auto& [path, candidate] : gathered_) {
      Version& version = candidate.version;
      auto [directory, leaf] = split_path(path);
      PieceName name{make_path(catalog_, kBlobsRoot, directory, &version.attributes).id,
                     std::move(leaf)};
      const size_t slash = path.find('/');
      Namespace& record = catalog_.ensure_namespace(std::string_view(path).substr(0, slash));
      version.seq = record.next_seq++;
      version.inode = catalog_.counters.next_inode++;
      record.live += Tally::one(version.size);
      seqs.insert(version.seq);
      Time& newest = newest_[name.directory];
      newest = std::max(newest, candidate.stored);
      names_.add(name_key(name), encode(candidate));
      blocks[&record].push_back({version.seq, piece_id(std::string_view(path).substr(slash + 1)),
                                 version.uploaded, version.size, version.location,
                                 std::move(name)});
    }
    for (const auto& [record, rows] : blocks) {
      catalog_.ledger.append(rows);
      catalog_.save(*record);
    }
    live_.add(seqs);
    catalog_.save_counters();
  }
  count_ += gathered_.size();
  gathered_.clear();
}

}  // namespace piecefs
