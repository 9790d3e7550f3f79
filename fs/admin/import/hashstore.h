// The directories of a stopped node's hashstore: for each satellite, two stores of logs and a
// table.
//
// A node that finds a table without some of its logs reports those pieces as lost. So no log may be
// deleted until its satellite's directories are aside, under a name that a node ignores.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "fs/admin/import/hash_table.h"
#include "fs/admin/import/log_hint.h"

namespace piecefs {

// A satellite's s0 or s1.
struct LogStore {
  File directory;
  std::map<uint64_t, std::string> logs;  // paths below the directory, by number
  HashTable table;
  LogHint hint;

  // An empty File if the log is missing.
  File open_log(uint64_t number) const;
  // Durable when it returns.
  void delete_log(uint64_t number) const;
};

struct Satellite {
  std::string id;  // in base58check
  std::string namespace_name;
  std::string directory;  // its name in the tree of logs
  std::string tables_directory;
  struct stat status{};
  int64_t restore_day = 0;  // what was trashed up to this day is live again
  std::vector<LogStore> stores;

  bool aside() const { return directory != id; }
};

class Hashstore {
 public:
  // Locks every store against a node and reads its table, and changes nothing. `tables` is the
  // second tree, or an empty File if the tables are with the logs. Logs without a table are refused
  // unless `tables_lost`.
  Hashstore(File logs, File tables, bool tables_lost);

  const std::vector<Satellite>& satellites() const { return satellites_; }

  // Durable, for every satellite.
  void move_aside();
  // Removes the tables and directories of a satellite that is aside and has no logs left.
  void remove(const Satellite& satellite) const;

 private:
  Satellite find_satellite(const std::string& id, const std::string& directory) const;
  void lock(const Satellite& satellite);
  LogStore read_store(const Satellite& satellite, const std::string& name, bool tables_lost) const;
  std::string free_aside_name(const std::string& id) const;
  const File& tables() const { return tables_ ? tables_ : logs_; }

  File logs_;
  File tables_;
  std::vector<File> locks_;
  std::vector<Satellite> satellites_;
};

}  // namespace piecefs
