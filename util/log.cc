#include "util/log.h"

#include <spdlog/cfg/env.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/syslog_sink.h>
#include <spdlog/spdlog.h>

#include <array>

#include "util/text.h"

namespace piecefs {
namespace {

std::shared_ptr<spdlog::logger>& logger() {
  static auto current = [] {
    spdlog::cfg::load_env_levels();
    return spdlog::stderr_logger_mt("piecefs");
  }();
  return current;
}

}  // namespace

void log(Severity severity, std::string_view message) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  const auto level = kLevels.at(static_cast<size_t>(severity));
  if (logger()->should_log(level)) logger()->log(level, printable(message));
}

void log_to_syslog() {
  logger() = spdlog::syslog_logger_mt("syslog", "piecefs", LOG_PID, LOG_DAEMON);
}

}  // namespace piecefs
