#pragma once

#include "tests/support/support.h"
#include "util/text.h"

namespace piecefs {

// Goes before a daemon's command, and leaves its process id in daemon.pid.
constexpr const char* kNotingPid = R"(sh -c 'echo $$ > daemon.pid; exec "$@"' sh)";

// A figure such as "RssAnon" from the status of the daemon that was launched so in `scratch`.
inline uint64_t daemon_memory_bytes(const Path& scratch, const std::string& label) {
  const int pid = std::stoi(read_file(scratch / "daemon.pid"));
  const std::string status = read_file(fmt::format("/proc/{}/status", pid));
  return std::stoull(status.substr(status.find(label + ":") + label.size() + 1)) * kKiB;
}

}  // namespace piecefs
