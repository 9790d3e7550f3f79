// Ends on other machines, named and reached as rsync's are.
#pragma once

#include <sys/types.h>

#include <optional>

#include "util/file.h"

namespace piecefs {

struct Endpoint {
  std::string host;  // with its user; empty for this machine
  std::string mount;
};

// [USER@]HOST:PATH if a colon comes before any slash, and else a local path.
Endpoint parse_endpoint(const std::string& text);

// One word for a POSIX shell, which expands a leading ~/ and nothing else.
std::string quote_path(std::string_view path);

// A running `SHELL HOST COMMAND`. Its stderr is ours.
class RemoteShell {
 public:
  RemoteShell(const std::string& shell, const std::string& host, const std::string& command);
  RemoteShell(const RemoteShell&) = delete;
  ~RemoteShell() { finish(); }

  // Its stdin and stdout.
  int descriptor() const { return socket_.descriptor(); }
  // Hangs up, and kills it if it does not end soon. Returns its exit status as a shell gives it.
  int finish();

 private:
  File socket_;
  pid_t child_ = 0;
  std::optional<int> status_;
};

}  // namespace piecefs
