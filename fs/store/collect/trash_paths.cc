// Restoring by path.
#include "fs/store/collect/ledger_scan.h"
#include "fs/store/collect/trash.h"

namespace piecefs {

SeqSet Trash::trashed_below(std::set<std::string, std::less<>>& paths) {
  SeqSet found;
  std::set<std::string, std::less<>> directories;
  SeqSet candidates;
  std::erase_if(paths, [&](const std::string& path) {
    const PiecePath steps(path);
    Route route = steps.route;
    route.push_back(steps.leaf);
    const ReadTransaction transaction(catalog_.index);
    const auto record = catalog_.namespaces().find(route.front());
    if (record == catalog_.namespaces().end()) return false;
    if (catalog_.directories.follow(kBlobsRoot, route) != nullptr) {
      directories.insert(path);
      candidates |= catalog_.sweeps.trashed().of_namespace(record->second.number);
    }
    const auto name = route.size() > 1 ? catalog_.directories.name_at(steps) : std::nullopt;
    const auto seq = name ? newest_trashed(*name) : std::nullopt;
    if (seq) found.insert(*seq);
    return seq.has_value();
  });
  visit_paths(catalog_, candidates, [&](const LedgerRow& row, const std::string& path) {
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      const auto directory = directories.find(std::string_view(path).substr(0, end));
      if (directory == directories.end()) continue;
      found.insert(row.seq);
      paths.erase(*directory);
    }
  });
  return found;
}

Restoration Trash::restore_paths(std::span<const std::string> paths) {
  directory_tree_.index_trash();
  const std::lock_guard lock(mutex_);
  std::set<std::string, std::less<>> idle(paths.begin(), paths.end());
  const SeqSet wanted = trashed_below(idle);
  // Newest first, so that of a name's versions the last one comes back.
  std::map<uint64_t, SeqSet, std::greater<>> by_sweep;
  {
    const ReadTransaction transaction(catalog_.index);
    for (const auto& [number, versions] : catalog_.sweeps.version_sets()) {
      by_sweep[number] = *versions & wanted;
    }
  }
  Restoration done{.idle_paths = {idle.begin(), idle.end()}};
  for (const auto& [number, seqs] : by_sweep) {
    if (seqs.empty()) continue;
    done.restored += bring_back(number, select_versions(catalog_, seqs), Superseded::kComeBack);
  }
  done.blocked = wanted.count() - done.restored.pieces;
  catalog_.index.sync_with_evidence();
  return done;
}

}  // namespace piecefs
