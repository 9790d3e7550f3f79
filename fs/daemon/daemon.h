// The life of the process that serves a mount.
#pragma once

#include "fs/fuse/session.h"

namespace piecefs {

struct DaemonOptions {
  std::string store;
  Settings settings;
  MountOptions mount;
  bool foreground = false;
};

// In the background, returns once the mount works or has failed with its cause on stderr.
// Gives the status to exit with.
int run_daemon(DaemonOptions options);

}  // namespace piecefs
