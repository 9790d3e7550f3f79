#include "tools/cli/mount/mount_options.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "util/text.h"

namespace piecefs {
namespace {

// Those that are for mount(8) or systemd, and those that change nothing: a mount is always noatime,
// nosuid and nodev. `suid` and `dev` cannot be refused, as mount.fuse adds them unasked.
bool is_ignored_option(const std::string& name) {
  static const std::set<std::string> ignored{
      "",      "_netdev", "async",    "atime", "auto",   "comment",    "defaults", "dev",
      "group", "noatime", "noauto",   "nodev", "nofail", "nodiratime", "nosuid",   "nouser",
      "owner", "suid",    "relatime", "user",  "users",  "lazytime"};
  return ignored.contains(name) || lower_case(name).starts_with("x-");
}

void apply_mount_option(const std::string& option, DaemonOptions& options) {
  const size_t equals = option.find('=');
  const std::string name = option.substr(0, equals);
  const std::string value = equals == std::string::npos ? "" : option.substr(equals + 1);
  std::string word = option;
  std::ranges::replace(word, '-', '_');

  if (name == "retention") {
    options.settings.retention = parse_duration(value);
  } else if (name == "margin") {
    options.settings.margin = parse_duration(value);
  } else if (name == "capacity") {
    options.settings.capacity_bytes = parse_size(value);
  } else if (name == "memory") {
    options.settings.memory_bytes = parse_size(value);
  } else if (name == "scrub") {
    options.settings.scrub_interval = parse_scrub_interval(value);
  } else if (word == "no_hold") {
    options.settings.hold = false;
  } else if (word == "allow_other") {
    options.mount.allow_other = true;
  } else if (word == "ro" || word == "rw") {
    options.mount.read_only = word == "ro";
  } else if (word == "noexec" || word == "exec") {
    options.mount.no_exec = word == "noexec";
  } else if (!is_ignored_option(name)) {
    fail(EINVAL,
         "unknown; piecefs has ro, noexec, retention=, margin=, capacity=, memory=, scrub=, "
         "allow_other and no_hold");
  }
}

}  // namespace

Duration parse_scrub_interval(std::string_view text) {
  return text == "off" ? Duration() : parse_duration(text);
}

void apply_mount_options(const std::string& list, DaemonOptions& options) {
  // This goes first, as mount(8) may put the kernel's options, such as user_id=, before it.
  if (fmt::format(",{},", list).contains(",remount,")) {
    fail(EINVAL, "remount: a mount's options cannot change; unmount it and mount it again");
  }
  std::istringstream text(list);
  for (std::string option; std::getline(text, option, ',');) {
    try {
      apply_mount_option(option, options);
    } catch (const Error& error) {
      fail(EINVAL, "{}: {}", option, error.what());
    }
  }
}

}  // namespace piecefs
