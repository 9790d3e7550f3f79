// Restoring by path.
#include "fs/store/collect/ledger_scan.h"
#include "fs/store/collect/trash.h"

namespace piecefs {

std::optional<Seq> Trash::version_to_restore(const PieceName& name, std::string_view day) {
  if (day.empty()) return newest_trashed(name);
  const auto shown = catalog_.trashed_among(catalog_.versions_of(name), day);
  return shown ? std::optional(shown->seq) : std::nullopt;
}

bool Trash::is_to_be_restored(const LedgerRow& row, std::string_view day) {
  const ReadTransaction transaction(catalog_.index);
  return !catalog_.contested().contains(row.seq) || version_to_restore(row.name, day) == row.seq;
}

SeqSet Trash::trashed_below(std::set<std::string, std::less<>>& paths, std::string_view day) {
  SeqSet found;
  std::set<std::string, std::less<>> directories;
  SeqSet candidates;
  SeqSet of_day;
  {
    const ReadTransaction transaction(catalog_.index);
    for (const auto& [number, sweep] : catalog_.sweeps.all()) {
      if (day.empty() || sweep.day == day) of_day |= catalog_.sweeps.versions_of(sweep);
    }
  }
  std::erase_if(paths, [&](const std::string& path) {
    const PiecePath steps(path);
    Route route = steps.route;
    route.push_back(steps.leaf);
    const ReadTransaction transaction(catalog_.index);
    const auto record = catalog_.namespaces().find(route.front());
    if (record == catalog_.namespaces().end()) return false;
    if (catalog_.directories.follow(kBlobsRoot, route) != nullptr) {
      directories.insert(path);
      candidates |= of_day.of_namespace(record->second.number);
    }
    const auto name = route.size() > 1 ? catalog_.directories.name_at(steps) : std::nullopt;
    const auto seq = name ? version_to_restore(*name, day) : std::nullopt;
    if (seq) found.insert(*seq);
    return seq.has_value();
  });
  visit_paths(catalog_, candidates, [&](const LedgerRow& row, const std::string& path) {
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      const auto directory = directories.find(std::string_view(path).substr(0, end));
      if (directory == directories.end()) continue;
      if (is_to_be_restored(row, day)) found.insert(row.seq);
      paths.erase(*directory);
    }
  });
  return found;
}

Restoration Trash::restore_paths(std::span<const std::string> paths, std::string_view day) {
  directory_tree_.index_trash();
  const std::lock_guard lock(mutex_);
  std::set<std::string, std::less<>> idle(paths.begin(), paths.end());
  const SeqSet wanted = trashed_below(idle, day);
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
