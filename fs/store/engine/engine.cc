#include "fs/store/engine/engine.h"

#include "fs/store/base/index_pairing.h"
#include "fs/store/collect/fates.h"
#include "fs/store/collect/list_comparison.h"
#include "fs/store/collect/locator_build.h"
#include "fs/store/engine/ledger_inventory.h"
#include "fs/store/migration/migration.h"
#include "fs/store/pieces/directory_rename.h"
#include "fs/store/recovery/recovery.h"
#include "util/log.h"

namespace piecefs {

void Store::create(const std::string& path, const InitOptions& options) {
  Layout::create(path, options, Index::create);
}

std::unique_ptr<Store> Store::open(const std::string& path, const Settings& settings,
                                   const Clock& clock) {
  return std::make_unique<Engine>(path, settings, clock);
}

Engine::Engine(const std::string& path, const Settings& store_settings, const Clock& store_clock)
    : Store(store_settings, store_clock),
      layout(migrated(Layout(path, settings.task), settings)),
      space(layout, settings),
      contents(layout, health),
      index(layout, health, space, contents),
      catalog(index, layout, settings, space, clock, chores),
      registry(catalog, contents, space),
      indexer(registry, health, layout),
      directory_tree(registry, indexer),
      pieces(registry, indexer, layout),
      trash(registry, directory_tree, settings) {
  // Recovery changes the index, even for a read-only mount.
  renew_pairing(layout);
  recovered_pieces_ = recover({layout, health, contents, index, catalog, pieces, directory_tree});
  DirectoryRename(registry, directory_tree, pieces, layout).finish_interrupted();
  {
    const WriteTransaction transaction(index);
    trash.fix_retentions();
  }
  trash.make_up_for_lost_restores();
  sweeper.emplace(registry, trash, indexer, layout, settings);
  janitor.emplace(registry, trash, layout, health, settings, chores);
  const bool is_mount = settings.task.empty();
  scrubber.emplace(registry, layout, health, is_mount ? settings.scrub_interval : Duration());
  if (is_mount) {
    apply_capacity();
    sum_maker.emplace(registry, health);
    indexer.start([this] {
      sweeper->wake();
      chores.schedule();
    });
  }
  // Last, as only close() undoes these in time.
  catalog.locator.builder.start([this] { build_locator(catalog, space.memory.locator_bytes); });
  catalog.locator.builder.schedule();
  index.set_pruner([this](auto rows) { catalog.prune(rows); });
}

Engine::~Engine() {
  try {
    close();
  } catch (const std::exception& error) {
    log(Severity::kError, error.what());
  }
}

void Engine::close() {
  index.set_pruner({});
  catalog.locator.builder.stop();
  sum_maker.reset();
  scrubber->stop();
  contents.damage.save();
  indexer.stop();
  sweeper->stop();
  janitor->stop();
  scrubber->save_for_next_mount();
  contents.loose.notes.clear_settled([&] { index.checkpoint(); });
  renew_pairing(layout);  // against copies that were made meanwhile
}

EntryLister Engine::list(DirectoryId directory) {
  return [listing = directory_tree.list(directory)]() mutable { return listing.next(); };
}

std::optional<PieceName> Engine::make_directories_of(std::string_view path,
                                                     std::span<const Attributes> by_depth) {
  const PiecePath steps(path);
  const WriteTransaction transaction(index);
  const Directory* directory =
      directory_tree.make_route(steps.route, [&](size_t depth) { return by_depth[depth]; });
  if (directory == nullptr) return std::nullopt;
  return PieceName{directory->id, steps.leaf};
}

std::vector<DirectoryNumbers> Engine::rename_directory(const PieceName& from, const PieceName& to,
                                                       const std::function<void()>& move_others) {
  return DirectoryRename(registry, directory_tree, pieces, layout).run(from, to, move_others);
}

DryRun Engine::dry_run(const LoadedFilter& filter) {
  Sweeper::Trial trial = sweeper->dry_run(filter);
  return {trash.status_of(trial.sweep), list_versions(catalog, std::move(trial.garbage))};
}

std::unique_ptr<Comparison> Engine::compare(const ComparedList& list) {
  return std::make_unique<ListComparison>(registry, *sweeper, trash, list);
}

void Engine::restore(std::optional<uint64_t> number) {
  if (number) {
    trash.restore(*number);
  } else {
    trash.restore_all();
  }
}

void Engine::confirm(uint64_t number) {
  trash.confirm(number);
  chores.schedule();  // it may be overdue
}

void Engine::purge(uint64_t number) {
  trash.purge(number);
  janitor->await_pass(std::chrono::seconds(5));
}

PieceLister Engine::list_live(std::string_view namespace_name) {
  const ReadTransaction transaction(index);
  if (namespace_name.empty()) return list_versions(catalog, catalog.live());
  const auto found = catalog.namespaces().find(namespace_name);
  if (found == catalog.namespaces().end()) return list_versions(catalog, {});
  return list_versions(catalog, catalog.live().of_namespace(found->second.number));
}

PieceLister Engine::list_swept(uint64_t number) {
  directory_tree.index_trash();
  const ReadTransaction transaction(index);
  return list_versions(catalog, catalog.sweeps.versions_of(catalog.sweeps.at(number)));
}

PieceLister Engine::list_hits() {
  const ReadTransaction transaction(index);
  return list_versions(catalog, trash.wanted_versions());
}

std::vector<VersionFate> Engine::fates_of(std::string_view path) {
  directory_tree.index_trash();
  pieces.find_path(path);  // indexes it if it was adopted
  return piecefs::fates_of(catalog, trash, path);
}

void Engine::apply_capacity() {
  space.capacity_bytes = catalog.rules.of("")->capacity_bytes.value_or(UINT64_MAX);
}

void Engine::change_rules(const std::string& namespace_name, const RuleTexts& changes) {
  catalog.rules.change(namespace_name, changes);
  apply_capacity();
}

Statistics Engine::statistics() {
  janitor->review_damage();
  Statistics all{.recovered_pieces = recovered_pieces_,
                 .memory_budget_bytes = space.memory.budget_bytes,
                 .packs = contents.packs.usable(),
                 .retention = catalog.rules.of("")->retention,
                 .margin = catalog.rules.of("")->margin,
                 .why_paused = catalog.rules.why_paused(),
                 .problems = health.problems()};
  for (const KnownDamage& entry : contents.damage.entries()) {
    all.damage.push_back({entry.description, entry.kind == KnownDamage::Kind::kPiece,
                          entry.kind == KnownDamage::Kind::kSplitRename});
  }

  const ReadTransaction transaction(index);
  all.namespaces = visible_namespaces();
  for (const auto& [number, sweep] : catalog.sweeps.all())
    all.sweeps.push_back(trash.status_of(sweep));
  all.directories = catalog.directories.count();
  all.unindexed_directories = catalog.directories.unindexed().count();
  all.located_share = catalog.locator.share_covered();
  all.freeing_pieces = catalog.freeing().count();
  all.unsummed_pieces = catalog.sums.awaiting().count();
  all.scrub = scrubber->status();
  all.clock_doubt = janitor->clock_doubt();
  return all;
}

std::vector<NamespaceStatus> Engine::visible_namespaces() {
  std::map<std::string, NamespaceStatus> by_name;
  for (const auto& [number, sweep] : catalog.sweeps.all()) {
    NamespaceStatus& status = by_name[sweep.namespace_name];
    status.trash += sweep.in_trash;
  }
  std::vector<NamespaceStatus> visible;
  const SeqSet wanted = trash.wanted_versions();
  const Directory& blobs = *catalog.directories.find(kBlobsRoot);
  for (const auto& [name, record] : catalog.namespaces()) {
    NamespaceStatus& status = by_name[name];
    status.record = record;
    status.wanted_pieces = wanted.of_namespace(record.number).count();
    const bool has_directory = catalog.directories.visible_child(blobs, name) != nullptr;
    if (has_directory || status.trash.pieces > 0) visible.push_back(status);
  }
  return visible;
}

std::vector<uint64_t> Engine::sweep_numbers() {
  std::vector<uint64_t> numbers;
  const ReadTransaction transaction(index);
  for (const auto& [number, sweep] : catalog.sweeps.all()) numbers.push_back(number);
  return numbers;
}

std::unique_ptr<Inventory> Engine::inventory(uint64_t salt, std::span<const CellRange> ranges) {
  const std::lock_guard no_rename(registry.directory_rename_mutex);
  return std::make_unique<LedgerInventory>(registry, salt, ranges);
}

std::vector<NamedPiece> Engine::name_live_pieces(std::span<const Seq> seqs) {
  return piecefs::name_live_pieces(catalog, seqs);
}

void Engine::check_room(Use use, uint64_t bytes) const {
  switch (use) {
    case Use::kNewPiece:
      return space.admit_new_piece();
    case Use::kPieceBytes:
      return space.admit_to_disk(bytes);
    case Use::kOrdinaryBytes:
      return space.admit_ordinary(bytes);
  }
}

}  // namespace piecefs
