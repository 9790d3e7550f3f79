#include "fs/admin/spill/spill_intake.h"

#include <algorithm>
#include <filesystem>

#include "fs/admin/spill/node_entries.h"
#include "fs/store/base/guards.h"
#include "fs/store/engine/engine.h"
#include "util/directory.h"
#include "util/log.h"

namespace piecefs {
namespace {

constexpr Duration kLongestSpillRetryDelay = std::chrono::minutes(1);

bool is_in_use(const Error& error) { return error.code() == EAGAIN; }

bool may_pass(const Error& error) {
  return is_in_use(error) || error.code() == ENOSPC || error.code() == EDQUOT;
}

std::string describe_left(const std::string& path, const Error& cause) {
  return fmt::format("{} is not taken in: {}", path, cause.what());
}

}  // namespace

SpillIntake::SpillIntake(Store& store, const std::string& store_path,
                         const std::string& mount_point)
    : store_(store) {
  find_spill(mount_point);
  if (!std::filesystem::equivalent(store_path, mount_point)) find_spill(store_path);
  publish_notices();
  if (unfinished_.empty()) {
    tried_all_.set();
    return;
  }
  worker_.start([this] { run_passes(); });
  worker_.schedule();
}

void SpillIntake::find_spill(const std::string& path) {
  const auto place = std::make_shared<const File>(File::open(path, kListable));
  for (const DirectoryEntry& entry : place->list()) {
    if (!name_before_spill(entry.name) || !S_ISDIR(entry.type)) continue;
    const Spill spill{place, entry.name};
    if (store_.settings.read_only) {
      if (!may_hold_uploads(*place, entry)) continue;
      const std::string notice = fmt::format(
          "{} has uploads that landed outside the store, and waits for a writable mount.",
          spill.path());
      log(Severity::kWarning, notice);
      engine_of(store_).health.count_problems(1);
      notices_[spill.path()] = notice;
      continue;
    }
    log(Severity::kInfo, fmt::format("taking in the uploads in {}", spill.path()));
    notices_[spill.path()] = fmt::format(
        "The uploads in {} are still being taken in, and clients miss each until it is.",
        spill.path());
    unfinished_.push_back(spill);
  }
}

void SpillIntake::run_passes() {
  std::vector<Spill> to_retry;
  for (const Spill& spill : unfinished_) {
    if (run_pass(spill)) to_retry.push_back(spill);
  }
  unfinished_ = std::move(to_retry);
  tried_all_.set();
  if (unfinished_.empty()) return;
  worker_.schedule(retry_delay_);
  retry_delay_ = std::min(2 * retry_delay_, kLongestSpillRetryDelay);
}

bool SpillIntake::run_pass(const Spill& spill) {
  SpillPass::Result result;
  try {
    result = SpillPass(store_, worker_, *spill.place).run(spill.name);
  } catch (const Error& error) {
    result.left.emplace(spill.path(), error);
  }
  if (result.taken > 0) {
    log(Severity::kInfo, fmt::format("took in {} pieces from {}", result.taken, spill.path()));
  }
  if (worker_.stopping()) return false;
  report_left(spill, result.left);
  publish_notices();
  return std::ranges::any_of(result.left, [](const auto& left) { return may_pass(left.second); });
}

void SpillIntake::report_left(const Spill& spill, const std::map<std::string, Error>& left) {
  if (left.empty()) {
    notices_.erase(spill.path());
    return;
  }
  for (const auto& [path, cause] : left) {
    const std::string message = describe_left(path, cause);
    if (!said_.insert(message).second) continue;
    log(Severity::kWarning, message);
    // An upload in progress ends by itself.
    if (!is_in_use(cause)) engine_of(store_).health.count_problems(1);
  }
  const auto& [path, cause] = *left.begin();
  std::string summary = describe_left(path, cause);
  if (left.size() > 1) summary += fmt::format(". The log names {} more", left.size() - 1);
  notices_[spill.path()] = fmt::format(
      "{}. Nothing is deleted: look in {} while no mount covers it.", summary, spill.place->name());
}

void SpillIntake::publish_notices() {
  std::string text;
  for (const auto& [path, notice] : notices_) text += text.empty() ? notice : " " + notice;
  engine_of(store_).health.set_notice(std::move(text));
}

}  // namespace piecefs
