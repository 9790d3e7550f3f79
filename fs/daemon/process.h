// Another process, as /proc shows it. One that has exited, or that this user may not look into, has
// no files and no mounts.
#pragma once

#include <string>
#include <vector>

#include "fs/daemon/mount_table.h"
#include "util/file.h"

namespace piecefs {

class Process {
 public:
  static std::vector<Process> all();

  const std::string& id() const { return id_; }
  // "1234 (storagenode)"
  std::string description() const;

  // Whether this user may see what it has open.
  bool is_inspectable() const;
  // Whether it has a file of that filesystem open or mapped, or a directory there as its own.
  bool uses(dev_t device) const;
  // Whether its namespace has the mount, under any path.
  bool has_copy_of(const MountEntry& mount) const;
  bool shares_our_mount_namespace() const;
  bool runs_this_program() const;

  bool serves_fuse() const;
  // Whether it holds the exclusive lock of the store at `store`.
  bool holds_lock_of(const std::string& store) const;
  // Whether it may be the mount's daemon. Only the store's lock can prove it.
  bool may_serve(const MountEntry& mount) const;

  // Ties this to the process that has the id now, as an id may be used again.
  void pin();
  // Sends SIGTERM to the pinned process. If that still runs, then all that was learnt since pin()
  // was about it.
  void terminate() const;

 private:
  explicit Process(std::string id) : id_(std::move(id)) {}

  std::string path(const std::string& name) const { return "/proc/" + id_ + "/" + name; }
  std::string read(const std::string& name) const;
  std::vector<std::string> descriptors() const;
  std::vector<std::string> fuse_descriptors() const;

  std::string id_;
  File pin_;
};

}  // namespace piecefs
