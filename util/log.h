// The process's log, on stderr unless redirected.
#pragma once

#include <string_view>

namespace piecefs {

enum class Severity { kDebug, kInfo, kWarning, kError };

// Control characters in `message` are escaped, so that a file name cannot forge a line.
void log(Severity severity, std::string_view message);

void log_to_syslog();

}  // namespace piecefs
