// Ends a mount and its daemon.
//
// The kernel ends a daemon only when the last copy of its mount has gone, and every mount namespace
// that was made meanwhile has one. So where copies are left that nobody uses, the daemon gets
// SIGTERM.
#pragma once

#include <functional>
#include <string>

#include "util/clock.h"

namespace piecefs {

// Hears what the user should know, and is no failure.
using OnRemark = std::function<void(const std::string&)>;

// Returns once the daemon has exited, or at once for a mere bind mount or a copy of a mount that
// the daemon's namespace still has. Fails at once, naming them, if processes use the mount.
void stop_daemon(const std::string& mount_point, const OnRemark& remark);

// Whether the store's lock is free by the end of `patience`.
bool wait_for_lock(const std::string& store, Duration patience);

}  // namespace piecefs
