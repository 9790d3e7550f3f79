// The one error style: an exception that carries an errno and says what failed.
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace piecefs {

class Error : public std::runtime_error {
 public:
  Error(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

template <typename... Args>
[[noreturn]] void fail(int code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(code, fmt::format(message, std::forward<Args>(args)...));
}

// Passes on a system call's result, or throws its errno as "`action`: reason".
template <typename Result, typename... Args>
Result check(Result result, fmt::format_string<Args...> action, Args&&... args) {
  if (result >= 0) return result;
  const int code = errno;
  fail(code, "{}: {}", fmt::format(action, std::forward<Args>(args)...),
       std::generic_category().message(code));
}

}  // namespace piecefs
