#include "fs/sync/remote.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "fs/sync/channel.h"

namespace piecefs {

Endpoint parse_endpoint(const std::string& text) {
  // An IPv6 address has colons of its own, and so stands in brackets.
  const size_t bracket = text.find("]:");
  const bool bracketed = bracket < text.find('/') && text.find('[') < text.find(':');
  const size_t colon = bracketed ? bracket + 1 : text.find(':');
  if (colon >= text.find('/')) return {"", text};
  Endpoint endpoint{text.substr(0, colon), text.substr(colon + 1)};
  if (bracketed) std::erase_if(endpoint.host, [](char at) { return at == '[' || at == ']'; });
  // The remote shell would take a leading dash for an option.
  if (endpoint.host.empty() || endpoint.host.starts_with('-') || endpoint.mount.empty() ||
      endpoint.mount.starts_with(':') || endpoint.mount.starts_with("//")) {
    fail(EINVAL, "'{0}' is not HOST:PATH; write ./{0} if it is a local path", text);
  }
  return endpoint;
}

std::string quote_path(std::string_view path) {
  const std::string_view home = path.starts_with("~/") ? "~/" : "";
  return std::string(home) + shell_word(path.substr(home.size()));
}

RemoteShell::RemoteShell(const std::string& shell, const std::string& host,
                         const std::string& command) {
  auto [ours, theirs] = make_socket_pair();
  socket_ = std::move(ours);
  const std::string script = "exec " + shell + " \"$@\"";
  const std::array<const char*, 7> words{
      "sh", "-c", script.c_str(), "piecefs", host.c_str(), command.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, theirs.descriptor(), STDOUT_FILENO);
  const int code =
      posix_spawn(&child_, "/bin/sh", &actions, nullptr, const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = code;
  check(-code, "cannot run {}", shell);
}

int RemoteShell::finish() {
  using namespace std::chrono_literals;
  if (status_) return *status_;
  socket_ = File();
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  int status = 0;
  while (waitpid(child_, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) kill(child_, SIGKILL);
    std::this_thread::sleep_for(2ms);
  }
  return status_.emplace(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

}  // namespace piecefs
