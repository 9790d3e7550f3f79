// The names in .control/ that act when they are opened for writing, and are never listed.
#pragma once

#include "fs/store/store.h"
#include "fs/tree/nodes/node.h"

namespace piecefs {

// restore, restore-N, confirm-N, purge-N and kVerifyCommand.
bool is_command(std::string_view name);
// EINVAL for a name that was probably meant as a command, such as restore-all or purge.
void refuse_near_command(std::string_view name);
void run_command(Store& store, std::string_view name);

// How `piecefs sweep` gets its own report. It writes the filter's name, a NUL and the filter to a
// new file of one of these names, and reading that file then gives the outcome as JSON.
// A write fails as soon as the filter is refused, and reading then gives the cause.
// A read waits only briefly, so that signals get through to both sides: while the outcome is a
// queued sweep, the client reads again from the start.
constexpr std::string_view kSweepRequest = ".piecefs-sweep";
constexpr std::string_view kDryRunRequest = ".piecefs-dry-run";

// How `piecefs verify` checks a mounted store. Each read of this file from its start does a step,
// and gives what encode_step() makes of it. So the work ends when its client does.
constexpr std::string_view kVerifyCommand = ".piecefs-verify";

// What opening a command's or a request's name gives.
Created open_unlisted(Store& store, std::string_view name, const Attributes& attributes);

}  // namespace piecefs
