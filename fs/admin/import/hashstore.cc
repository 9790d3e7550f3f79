#include "fs/admin/import/hashstore.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "fs/admin/import/hex_number.h"
#include "gc/namespace_name.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/log.h"
#include "util/text.h"
#include "util/tree_walk.h"

namespace piecefs {
namespace {

constexpr std::array<const char*, 2> kStoreNames{"s0", "s1"};
constexpr std::string_view kAsideInfix = ".aside-";
constexpr int kReadDirectory = O_RDONLY | O_DIRECTORY;

// A symbolic link may lead to another disk with logs. Passing over it would lose their pieces.
void refuse_link(const File& directory, const DirectoryEntry& entry) {
  if (entry.type != S_IFLNK) return;
  fail(ELOOP, "{}/{} is a symbolic link; put what it points to in its place", directory.name(),
       entry.name);
}

std::map<uint64_t, std::string> find_logs(const File& store) {
  std::map<uint64_t, std::string> logs;
  for (const DirectoryEntry& group : store.list()) {
    if (!number_after("", group.name)) continue;
    refuse_link(store, group);
    if (group.type != S_IFDIR) continue;
    const File directory = store.open_below(group.name, kReadDirectory);
    for (const DirectoryEntry& entry : directory.list()) {
      const size_t dash = entry.name.find('-', std::string_view("log-").size());
      const auto number = number_after("log-", entry.name.substr(0, dash));
      if (!number || (dash != std::string::npos && !number_after("-", entry.name.substr(dash)))) {
        continue;
      }
      refuse_link(directory, entry);
      const auto [log, is_new] = logs.emplace(*number, group.name + "/" + entry.name);
      if (!is_new) {
        fail(EINVAL, "{} has two logs with one number: {} and {}/{}", store.name(), log->second,
             group.name, entry.name);
      }
    }
  }
  return logs;
}

// The current one is the last.
std::map<uint64_t, std::string> find_tables(const File& meta) {
  std::map<uint64_t, std::string> tables;
  if (!meta) return tables;
  for (const DirectoryEntry& entry : meta.list()) {
    const auto number = entry.name == "hashtbl" ? 0 : number_after("hashtbl-", entry.name);
    if (number) tables[*number] = entry.name;
  }
  return tables;
}

// Only the newest counts: an older one vouches for logs that may have been written since.
LogHint read_hint(const File& meta) {
  std::map<uint64_t, std::string> hints;
  for (const DirectoryEntry& entry : meta.list()) {
    if (const auto number = number_after("hint-", entry.name)) hints[*number] = entry.name;
  }
  if (hints.empty()) return {};
  const std::string& newest = hints.rbegin()->second;
  try {
    return parse_log_hint(meta.open_below(newest, O_RDONLY).read_all(kMiB));
  } catch (const Error& error) {
    log(Severity::kWarning, fmt::format("{}/{} is damaged, so every log is scanned: {}",
                                        meta.name(), newest, error.what()));
    return {};
  }
}

// A node that does not know when the last restore was takes it to be now, which revives everything.
int64_t read_restore_day(const File& logs, const std::string& id) {
  constexpr int64_t kAfterAllTrash = INT64_MAX;
  constexpr int64_t kDaySeconds = 24 * 60 * 60;
  const File file = logs.find_below(fmt::format("meta/{}.restore", id), O_RDONLY);
  if (!file) return kAfterAllTrash;
  int64_t seconds = 0;
  if (file.size() == sizeof seconds) seconds = load_sortable(file.read_all().data());
  if (seconds <= 0) {
    log(Severity::kWarning,
        fmt::format("{} is damaged, so the satellite's trash is imported as live", file.name()));
    return kAfterAllTrash;
  }
  // Rounded up, as a node does.
  return (seconds - 1) / kDaySeconds + 1;
}

void rename_durably(const File& directory, const std::string& from, const std::string& to) {
  check(renameat(directory.descriptor(), from.c_str(), directory.descriptor(), to.c_str()),
        "cannot move {}/{} aside", directory.name(), from);
  directory.sync();
}

// Files that are not a node's stay, and so do the directories above them.
void remove_empty_directories(const File& parent, const std::string& name) {
  const auto try_to_remove = [](const File& above, const std::string& hollow) {
    unlinkat(above.descriptor(), hollow.c_str(), AT_REMOVEDIR);
  };
  TreeWalk(parent, name, {.on_hollow = try_to_remove}).finish();
}

}  // namespace

File LogStore::open_log(uint64_t number) const {
  const auto found = logs.find(number);
  return found == logs.end() ? File() : directory.open_below(found->second, O_RDONLY);
}

void LogStore::delete_log(uint64_t number) const {
  const auto [group, leaf] = split_path(logs.at(number));
  const File parent = directory.open_below(group, kReadDirectory);
  parent.remove(leaf);
  parent.sync();
}

Hashstore::Hashstore(File logs, File tables, bool tables_lost)
    : logs_(std::move(logs)), tables_(std::move(tables)) {
  if (tables_ && tables_.stat().st_ino == logs_.stat().st_ino &&
      tables_.stat().st_dev == logs_.stat().st_dev) {
    tables_ = {};
  }
  for (const DirectoryEntry& entry : logs_.list()) {
    const std::string id = entry.name.substr(0, entry.name.find(kAsideInfix));
    if (!satellite_from_base58(id)) continue;
    refuse_link(logs_, entry);
    satellites_.push_back(find_satellite(id, entry.name));
    lock(satellites_.back());
  }
  std::sort(satellites_.begin(), satellites_.end(),
            [](const auto& left, const auto& right) { return left.directory < right.directory; });
  for (Satellite& satellite : satellites_) {
    for (const char* name : kStoreNames) {
      satellite.stores.push_back(read_store(satellite, name, tables_lost));
    }
  }
}

Satellite Hashstore::find_satellite(const std::string& id, const std::string& directory) const {
  // A crash may have come between moving the tables aside and moving the logs.
  const bool half_moved = directory == id && !tables().find_below(id, O_PATH);
  return {.id = id,
          .namespace_name = *satellite_from_base58(id),
          .directory = directory,
          .tables_directory = half_moved ? free_aside_name(id) : directory,
          .status = logs_.open_below(directory, kReadDirectory).stat(),
          .restore_day = read_restore_day(logs_, id)};
}

void Hashstore::lock(const Satellite& satellite) {
  const auto lock_below = [&](const File& tree, const std::string& directory) {
    for (const char* name : kStoreNames) {
      File file = tree.find_below(fmt::format("{}/{}/meta/lock", directory, name), O_RDONLY);
      if (!file) continue;
      const int result = flock(file.descriptor(), LOCK_EX | LOCK_NB);
      if (result < 0 && errno == EWOULDBLOCK) {
        fail(EBUSY, "a running node has locked {}; stop the node first", file.name());
      }
      check(result, "cannot lock {}", file.name());
      locks_.push_back(std::move(file));
    }
  };
  lock_below(logs_, satellite.directory);
  if (tables_) lock_below(tables_, satellite.tables_directory);
}

LogStore Hashstore::read_store(const Satellite& satellite, const std::string& name,
                               bool tables_lost) const {
  LogStore store{.directory = logs_.find_below(satellite.directory + "/" + name, kReadDirectory)};
  if (store.directory) store.logs = find_logs(store.directory);
  const std::string meta_path = fmt::format("{}/{}/meta", satellite.tables_directory, name);
  const File meta = tables().find_below(meta_path, kReadDirectory);
  if (const auto found = find_tables(meta); !found.empty()) {
    store.table = HashTable(meta.open_below(found.rbegin()->second, O_RDONLY));
    store.hint = read_hint(meta);
  } else if (!store.logs.empty() && !tables_lost) {
    fail(ENOENT,
         "{} has logs, but there is no table in {}/{}; if the node has a hashstore.table-path, "
         "give that as --tables, and if the table is lost, add --tables-lost",
         store.directory.name(), tables().name(), meta_path);
  }
  if (const uint64_t garbled = store.table.garbled_slots()) {
    log(Severity::kWarning, fmt::format("{} has {} damaged slots, so every log is scanned",
                                        store.table.name(), garbled));
  }
  return store;
}

// One name is not enough: a node makes the satellite's directory anew, while damaged logs may still
// be aside.
std::string Hashstore::free_aside_name(const std::string& id) const {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}{}{}", id, kAsideInfix, number);
    if (!logs_.find_below(name, O_PATH)) return name;
  }
}

void Hashstore::move_aside() {
  for (Satellite& satellite : satellites_) {
    if (satellite.aside()) continue;
    const std::string name = free_aside_name(satellite.id);
    if (tables_ && tables_.find_below(satellite.id, O_PATH)) {
      rename_durably(tables_, satellite.id, name);
    }
    rename_durably(logs_, satellite.id, name);
    satellite.directory = satellite.tables_directory = name;
  }
  // An earlier run may have been killed between a rename and its sync.
  logs_.sync();
  tables().sync();
}

void Hashstore::remove(const Satellite& satellite) const {
  for (const File* tree : {&tables(), &logs_}) {
    for (const char* name : kStoreNames) {
      const File meta =
          tree->find_below(fmt::format("{}/{}/meta", satellite.directory, name), kReadDirectory);
      if (!meta) continue;
      // Oldest first, so that a crash never makes an old table the current one.
      for (const auto& [number, table] : find_tables(meta)) meta.remove(table);
      for (const DirectoryEntry& entry : meta.list()) {
        if (entry.type != S_IFDIR) meta.remove(entry.name);
      }
    }
    remove_empty_directories(*tree, satellite.directory);
    check(syncfs(tree->descriptor()), "cannot sync {}", tree->name());
  }
}

}  // namespace piecefs
