// The commands' end of a mount's .status/ and .control/.
#pragma once

#include "fs/daemon/mount_path.h"
#include "fs/tree/control/messages.h"
#include "util/error.h"
#include "util/file.h"

namespace piecefs {

// A failure names a daemon that has died, or a store that has stopped.
std::string read_status(const std::string& mount, const std::string& name);

// An answer of the daemon, as opposed to a failure to reach it.
class DaemonError : public Error {
 public:
  using Error::Error;
};

class MountClient {
 public:
  explicit MountClient(std::string mount_point);

  // Gives the answer's words after its errno, or throws that.
  Words ask(const Words& request) const;

  const std::string mount;

 private:
  File requests_;
};

}  // namespace piecefs
