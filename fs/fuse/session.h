// Mounts a tree and serves it.
#pragma once

#include <functional>
#include <string>

#include "fs/tree/tree.h"

namespace piecefs {

constexpr std::string_view kFilesystemType = "fuse.piecefs";

struct MountOptions {
  std::string source;  // what the mount table shows
  std::string mount_point;
  bool allow_other = false;
  bool read_only = false;
  bool no_exec = false;
};

// The filesystem that `path` leads to. Asks no FUSE daemon, so it works where one is dead or stuck.
std::optional<dev_t> device_of(const std::string& path);

// Calls `on_mounted` once clients can come. Returns when the tree has been unmounted, by a client
// or at SIGTERM, SIGINT or SIGHUP. From then on the process ignores those.
void serve_mount(Tree& tree, const MountOptions& options, const std::function<void()>& on_mounted);

}  // namespace piecefs
