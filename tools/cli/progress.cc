#include "tools/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "util/text.h"

namespace piecefs {

ProgressLine::ProgressLine(std::string activity, Unit unit)
    : activity_(std::move(activity)),
      unit_(unit),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      started_(system_clock().uptime()),
      drawn_at_(started_) {}

void ProgressLine::update(uint64_t done, uint64_t total) {
  if (!on_terminal_) return;
  const Duration now = system_clock().uptime();
  if (now - drawn_at_ < std::chrono::milliseconds(250)) return;
  const auto amount = [&](uint64_t count) {
    return unit_ == Unit::kBytes ? format_size(count) : fmt::format("{} pieces", count);
  };
  std::string line = fmt::format("{}: {}", activity_, amount(done));
  if (done > 0 && total >= done) {
    const auto left = (now - started_) * (static_cast<double>(total - done) / done);
    line += fmt::format(" of {} ({}%), {} left", amount(total), done * 100 / total,
                        format_duration(std::chrono::ceil<std::chrono::seconds>(left)));
  }
  fmt::print(stderr, "\r{}\033[K", line);
  drawn_at_ = now;
  visible_ = true;
}

void ProgressLine::clear() {
  if (std::exchange(visible_, false)) fmt::print(stderr, "\r\033[K");
}

}  // namespace piecefs
