// Copies the pieces that one mount has and another lacks.
#pragma once

#include "fs/sync/session.h"

namespace piecefs {

// Stands for the end that is on stdin and stdout. This is how the remote end is started.
constexpr std::string_view kOnStandardStreams = "-";

struct SyncOptions {
  std::string source;
  std::string dest;
  std::string shell = "ssh";
  std::string remote_program = "piecefs";
  SyncMode mode;
};

SyncReport sync_mounts(const SyncOptions& options, const SyncObserver& observer);
// For options that have kOnStandardStreams. Returns false if the other end hung up.
bool serve_remote_end(const SyncOptions& options);

}  // namespace piecefs
