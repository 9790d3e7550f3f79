#include "tests/power/workload.h"

#include <algorithm>

#include "tests/power/inspection.h"

namespace piecefs {
namespace {

constexpr const char* kNamespace = "ns";
// Few, so that names are reused all the time, and directories become empty.
constexpr uint64_t kDirectoryCount = 3;
constexpr uint64_t kNamesPerDirectory = 3;

std::string directory_of(const std::string& path) { return split_path(path).first; }

bool is_unreadable(const std::pair<const std::string, std::string>& piece) {
  return piece.second.empty();
}

}  // namespace

Workload::Workload(const Path& path, uint64_t seed, bool packs) : packs_(packs), random_(seed) {
  // So little that every checkpoint merges blocks.
  if (random_() % 2 == 0) memory_bytes_ = 4 * kKiB;
  Store::create(path, {.packs = packs});
  open(path);
  store_->make_directory({kBlobsRoot, kNamespace}, {0755});
  close();
}

void Workload::open(const Path& path) {
  store_ = Store::open(path, {.margin = Duration(), .memory_bytes = memory_bytes_, .hold = false},
                       clock_);
}

void Workload::close() {
  store_->close();
  store_.reset();
}

void Workload::run_until_cut(const Path& path, const SimulatedDisk& disk) {
  history_.clear();
  open(path);
  while (!disk.is_cut()) {
    const Outcome outcome = step(path);
    // What returns after the cut has promised nothing.
    if (outcome == Outcome::kDurable && !disk.is_cut()) promises_.make_durable();
  }
  close();
}

void Workload::recover(const Path& path) {
  history_ += "a recovery\n";
  open(path);
  close();
}

std::vector<std::string> Workload::check_after_cut(const Path& path) {
  open(path);
  Remains remains = read_remains(*store_, kNamespace);
  std::vector<std::string> broken = promises_.broken_by(remains);
  if (broken.empty()) remove_unreadable(remains);
  std::ranges::move(find_damage(*store_), std::back_inserter(broken));
  if (broken.empty()) start_from(remains);
  close();
  return broken;
}

// The promises allow these to be torn, which is damage.
void Workload::remove_unreadable(Remains& remains) {
  for (const auto& piece : remains.live) {
    if (is_unreadable(piece)) store_->remove_piece(name_of(piece.first));
  }
  std::erase_if(remains.live, is_unreadable);
  if (std::ranges::any_of(remains.trash, is_unreadable)) purge_all();
}

void Workload::purge_all() {
  for (const SweepStatus& status : store_->statistics().sweeps) {
    if (status.sweep.in_trash.pieces > 0) store_->purge(status.sweep.number);
  }
}

// Deletes what the model cannot describe: torn pieces, and a trash of several sweeps.
void Workload::start_from(const Remains& remains) {
  ModelState whole = promises_.whole_part_of(remains);
  for (const auto& [path, bytes] : remains.live) {
    if (!whole.live.contains(path)) store_->remove_piece(name_of(path));
  }
  purge_all();
  unpurged_sweep_.reset();
  promises_.allow(std::move(whole));
  promises_.make_durable();
}

Workload::Outcome Workload::step(const Path& store_path) {
  const ModelState& state = promises_.present();
  const std::string path = random_path();
  const std::string other_path = random_path();
  const uint64_t choice = random_() % 100;
  if (choice < 3) return remount(store_path);
  if (choice < 13) return sync();
  if (choice < 21 && !unpurged_sweep_) return sweep();
  if (choice < 17 && !state.trash.empty()) return restore();
  if (choice < 21) return purge();

  const std::string directory = directory_of(path);
  if (!state.directories.contains(directory)) return make_directory(directory);
  const auto is_inside = [&](const auto& piece) { return directory_of(piece.first) == directory; };
  if (choice < 50 && std::ranges::none_of(state.live, is_inside)) {
    return remove_directory(directory);
  }

  if (choice < 55 || !state.live.contains(path)) return upload(path);
  if (choice < 65) return append(path);
  const bool can_rename =
      other_path != path && state.directories.contains(directory_of(other_path));
  if (choice < 88 && can_rename) return rename(path, other_path);
  return remove(path);
}

Workload::Outcome Workload::upload(const std::string& path) {
  const size_t size = random_size();
  const bool is_packed = packs_ && size <= kLargestPackedBytes;
  const ModelContent content{.seed = random_(),
                             .size = size,
                             .safe_bytes = is_packed ? size : 0,
                             .had_draft = is_packed && memory_bytes_};
  const bool syncs = random_() % 8 == 0;
  ModelState next = promises_.present();
  const bool overwrites = next.live.contains(path);
  next.live[path] = content;
  announce(fmt::format("upload {} bytes to {}{}", size, path, syncs ? " and sync" : ""), next);

  const OpenPiece piece =
      overwrites ? open_piece(path, true) : store_->create_piece(name_of(path), {0644});
  if (overwrites) piece->resize(0);
  piece->write(0, content.bytes());
  if (syncs) piece->sync();
  piece->flush();
  return syncs ? Outcome::kDurable : Outcome::kUnsynced;
}

Workload::Outcome Workload::append(const std::string& path) {
  ModelState next = promises_.present();
  ModelContent& content = next.live.at(path);
  const size_t old_size = content.size;
  content.size += 1 + random_() % (10 * kKiB);
  announce(fmt::format("append to {}, up to {} bytes", path, content.size), next);

  const OpenPiece piece = open_piece(path, true);
  piece->write(old_size, content.bytes().substr(old_size));
  piece->flush();
  return Outcome::kUnsynced;
}

Workload::Outcome Workload::rename(const std::string& from, const std::string& to) {
  ModelState next = promises_.present();
  next.live[to] = next.live.at(from);
  next.live.erase(from);
  announce(fmt::format("rename {} to {}", from, to), next);
  open_piece(from, false)->rename(name_of(to), true);
  return Outcome::kUnsynced;
}

Workload::Outcome Workload::remove(const std::string& path) {
  ModelState next = promises_.present();
  next.live.erase(path);
  announce("remove " + path, next);
  store_->remove_piece(name_of(path));
  return Outcome::kUnsynced;
}

Workload::Outcome Workload::make_directory(const std::string& name) {
  ModelState next = promises_.present();
  next.directories.insert(name);
  announce("make the directory " + name, next);
  store_->make_directory(name_of(name), {0755});
  return Outcome::kUnsynced;
}

Workload::Outcome Workload::remove_directory(const std::string& name) {
  ModelState next = promises_.present();
  next.directories.erase(name);
  announce("remove the directory " + name, next);
  store_->remove_directory(name_of(name));
  return Outcome::kUnsynced;
}

Workload::Outcome Workload::sync() {
  announce("sync", promises_.present());
  store_->sync();
  return Outcome::kDurable;
}

// Closing makes a checkpoint, for which a run is otherwise too short.
Workload::Outcome Workload::remount(const Path& store_path) {
  announce("remount", promises_.present());
  close();
  open(store_path);
  return Outcome::kDurable;
}

Workload::Outcome Workload::sweep() {
  // Far too large for a false positive.
  FilterFile file{BloomFilter({3, 16, 4096}), clock_.now(), kNamespace};
  ModelState next = promises_.present();
  std::string operation = "sweep";
  for (const auto& [path, content] : promises_.present().live) {
    if (random_() % 3 != 0) {
      file.filter.add({{piece_id(path)}});
      continue;
    }
    next.trash.insert(next.live.extract(path));
    operation += " " + path;
  }
  announce(operation, next);
  const LoadedFilter filter = loaded_filter(encode_filter_file(file), "filter");
  unpurged_sweep_ = store_->sweep(filter, std::chrono::minutes(1)).sweep.number;
  return Outcome::kDurable;
}

Workload::Outcome Workload::restore() {
  ModelState next = promises_.present();
  next.live.merge(next.trash);  // a piece whose name is taken stays behind
  for (const auto& [path, content] : next.live) next.directories.insert(directory_of(path));
  announce("restore", next);
  store_->restore(unpurged_sweep_);
  return Outcome::kDurable;
}

Workload::Outcome Workload::purge() {
  ModelState next = promises_.present();
  next.trash.clear();
  announce("purge", next);
  store_->purge(unpurged_sweep_.value_or(0));
  unpurged_sweep_.reset();
  return Outcome::kDurable;
}

void Workload::announce(const std::string& operation, ModelState next) {
  history_ += operation + "\n";
  promises_.allow(std::move(next));
}

std::string Workload::random_path() {
  const uint64_t number = random_() % (kDirectoryCount * kNamesPerDirectory);
  return fmt::format("d{}/p{}", number % kDirectoryCount, number);
}

size_t Workload::random_size() {
  const uint64_t kind = random_() % 100;
  if (kind == 0) return kLargestPackedBytes + 1;
  if (kind < 4) return 300 * kKiB;  // more than one chunk of a record
  return 16 + random_() % (20 * kKiB);
}

PieceName Workload::name_of(const std::string& path) {
  const auto [parent, leaf] = split_path(fmt::format("{}/{}", kNamespace, path));
  const auto directory = store_->find_path(parent).directory;
  if (!directory) fail(ENOENT, "the store has no directory {}", parent);
  return {*directory, leaf};
}

OpenPiece Workload::open_piece(const std::string& path, bool writing) {
  std::shared_ptr<Piece> piece = store_->find(name_of(path)).piece;
  if (!piece) fail(ENOENT, "the store has no piece {}", path);
  return {std::move(piece), writing};
}

}  // namespace piecefs
