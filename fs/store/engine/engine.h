// An open store: its parts, built in the order in which they depend on each other.
#pragma once

#include "fs/store/collect/janitor.h"
#include "fs/store/collect/sweeper.h"
#include "fs/store/pieces/pieces.h"
#include "fs/store/scrub/scrubber.h"
#include "fs/store/scrub/sum_maker.h"
#include "fs/store/store.h"

namespace piecefs {

class Engine final : public Store {
 public:
  Engine(const std::string& path, const Settings& store_settings, const Clock& store_clock);
  ~Engine() override;
  void close() override;

  Found find(const PieceName& name) override { return pieces.find(name); }
  Found find_path(std::string_view path) override { return pieces.find_path(path); }
  std::shared_ptr<Piece> find_by_seq(Seq seq) override { return pieces.find_by_seq(seq); }
  bool note_trash_hit(const PieceName& name) override { return trash.note_hit(name); }
  OpenPiece create_piece(const PieceName& name, const Attributes& attributes) override {
    return pieces.create(name, attributes);
  }
  void remove_piece(const PieceName& name) override { pieces.remove(name); }
  void move_in(const File& directory, const std::string& file_name, const PieceName& name,
               bool may_replace) override {
    pieces.move_in(directory, file_name, name, may_replace);
  }
  void move_back(const PieceName& source, const PieceName& target) override {
    trash.move_back(source, target);
  }
  void sync() override { index.sync(); }

  EntryLister list(DirectoryId directory) override;
  std::optional<Attributes> attributes(DirectoryId directory) override {
    return directory_tree.attributes(directory);
  }
  void change_attributes(DirectoryId directory,
                         const std::function<void(Attributes&)>& change) override {
    directory_tree.change_attributes(directory, change);
  }
  std::string path_of(DirectoryId directory) override { return directory_tree.path(directory); }
  DirectoryNumbers make_directory(const PieceName& name, const Attributes& attributes) override {
    return directory_tree.make(name.directory, name.leaf, attributes);
  }
  std::optional<PieceName> make_directories_of(std::string_view path,
                                               std::span<const Attributes> by_depth) override;
  void remove_directory(const PieceName& name) override {
    directory_tree.remove(name.directory, name.leaf);
  }
  std::vector<DirectoryNumbers> rename_directory(const PieceName& from, const PieceName& to,
                                                 const std::function<void()>& move_others) override;

  SweepStatus sweep(const LoadedFilter& filter, Duration patience,
                    const std::function<void(const File&)>& on_saved) override {
    return trash.status_of(sweeper->submit(filter, patience, on_saved));
  }
  SweepStatus await_sweep(uint64_t number, Duration patience) override {
    return trash.status_of(sweeper->await(number, patience));
  }
  DryRun dry_run(const LoadedFilter& filter) override;
  std::unique_ptr<Comparison> compare(const ComparedList& list) override;
  void restore(std::optional<uint64_t> number) override;
  Restoration restore_paths(std::span<const std::string> paths, std::string_view day) override {
    return trash.restore_paths(paths, day);
  }
  void confirm(uint64_t number) override;
  void purge(uint64_t number) override;
  PieceLister list_live(std::string_view namespace_name) override;
  PieceLister list_swept(uint64_t number) override;
  PieceLister list_hits() override;
  std::vector<VersionFate> fates_of(std::string_view path) override;

  std::shared_ptr<const Rules> rules_of(std::string_view namespace_name) const override {
    return catalog.rules.of(namespace_name);
  }
  RuleTable stored_rules() const override { return catalog.rules.table(); }
  void change_rules(const std::string& namespace_name, const RuleTexts& changes) override;

  Statistics statistics() override;
  std::vector<uint64_t> sweep_numbers() override;
  SweepStatus sweep_status(uint64_t number) override {
    return trash.status_of(sweeper->record_of(number));
  }
  std::unique_ptr<Inventory> inventory(uint64_t salt, std::span<const CellRange> ranges) override;
  std::vector<NamedPiece> name_live_pieces(std::span<const Seq> seqs) override;
  struct statvfs disk_usage() const override { return space.statistics(); }
  void check_room(Use use, uint64_t bytes) const override;
  const Places& places() const override { return layout; }

  void admit_request() override { health.admit_request(); }
  void stop_if_disk_is_gone(std::string_view cause) noexcept override {
    contents.stop_if_disk_is_gone(cause);
  }
  bool stopped() const override { return health.stopped(); }
  void note_ending(Ending ending) override { registry.ending = ending; }

  const Layout layout;
  Health health;
  Space space;
  Contents contents;
  Index index;
  Worker chores;
  Catalog catalog;
  Registry registry;
  Indexer indexer;
  DirectoryTree directory_tree;
  Pieces pieces;
  Trash trash;
  std::optional<Sweeper> sweeper;  // these are set once recovery is done
  std::optional<Janitor> janitor;
  std::optional<Scrubber> scrubber;
  std::optional<SumMaker> sum_maker;  // only for a mount

 private:
  void apply_capacity();
  std::vector<NamespaceStatus> visible_namespaces() IN_TRANSACTION;

  uint64_t recovered_pieces_ = 0;
};

// For fs/admin. Every Store is one.
inline Engine& engine_of(Store& store) { return static_cast<Engine&>(store); }

}  // namespace piecefs
