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

// How `piecefs verify` checks a mounted store. Each read of this file from its start does a step,
// and gives what encode_step() makes of it. So the work ends when its client does.
constexpr std::string_view kVerifyCommand = ".piecefs-verify";

// What opening a command's or a request's name gives.
Created open_unlisted(Store& store, std::string_view name, const Attributes& attributes);

}  // namespace piecefs
