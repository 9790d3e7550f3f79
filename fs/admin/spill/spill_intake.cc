#include "fs/admin/spill/spill_intake.h"

#include <algorithm>
#include <filesystem>

#include "fs/store/base/guards.h"
#include "util/directory.h"
#include "util/log.h"

namespace piecefs {
namespace {

constexpr Duration kLongestSpillRetryDelay = std::chrono::minutes(1);

bool is_in_use(const Error& error) { return error.code() == EAGAIN; }

bool may_pass(const Error& error) {
  return is_in_use(error) || error.code() == ENOSPC || error.code() == EDQUOT;
}

}  // namespace

SpillIntake::SpillIntake(Store& store, const std::string& store_path,
                         const std::string& mount_point)
    : store_(store) {
  find_spill(mount_point);
  if (!std::filesystem::equivalent(store_path, mount_point)) find_spill(store_path);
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
      store_.health.report(fmt::format(
          "{} has uploads that landed outside the store, and waits for a writable mount",
          spill.path()));
      continue;
    }
    log(Severity::kInfo, fmt::format("taking in the uploads in {}", spill.path()));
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
  return std::ranges::any_of(result.left, [](const auto& left) { return may_pass(left.second); });
}

void SpillIntake::report_left(const Spill& spill, const std::map<std::string, Error>& left) {
  std::vector<std::string> problems;
  for (const auto& [path, cause] : left) {
    const std::string message = fmt::format("{} is not taken in: {}", path, cause.what());
    if (!said_.insert(message).second) continue;
    log(Severity::kWarning, message);
    // An upload in progress ends by itself.
    if (!is_in_use(cause)) problems.push_back(message);
  }
  if (problems.empty()) return;
  std::string summary = problems.front();
  if (problems.size() > 1) summary += fmt::format(". The log names {} more", problems.size() - 1);
  store_.health.report(fmt::format("{}. Nothing is deleted: look in {} while no mount covers it",
                                   summary, spill.place->name()));
}

}  // namespace piecefs
