#include "fs/tree/control/commands.h"

#include <charconv>
#include <mutex>

#include "fs/admin/repair/verification.h"
#include "fs/tree/control/request_handle.h"

namespace piecefs {
namespace {

// An estimate of what a verification holds: sets of seqs, and a buffer for content.
constexpr uint64_t kVerificationBytes = 16 * kMiB;

struct ParsedCommand {
  std::string_view verb;
  std::optional<uint64_t> sweep;
};

std::optional<ParsedCommand> parse_command(std::string_view name) {
  if (name == "restore" || name == kVerifyCommand) return ParsedCommand{name};
  const std::string_view verb = name.substr(0, name.find('-'));
  if (verb == name || (verb != "restore" && verb != "confirm" && verb != "purge")) return {};
  uint64_t sweep = 0;
  const auto parsed = std::from_chars(name.begin() + verb.size() + 1, name.end(), sweep);
  if (parsed.ec != std::errc() || parsed.ptr != name.end()) return {};
  return ParsedCommand{verb, sweep};
}

class UnlistedNode final : public Node {
 public:
  explicit UnlistedNode(const Attributes& attributes) : attributes_(attributes) {}
  struct stat stat() override { return make_stat(inode_, S_IFREG, attributes_); }
  void change(const AttributeChange&) override {}

 private:
  const uint64_t inode_ = new_virtual_inode();
  const Attributes attributes_;
};

class IgnoredContent final : public Handle {
 public:
  size_t read(uint64_t, std::span<char>) override { return 0; }
  void write(uint64_t, std::string_view) override {}
  void resize(uint64_t) override {}
};

class VerifyRequest final : public Handle {
 public:
  explicit VerifyRequest(Store& store) : next_step_(verify_open_store(store)) {}

  bool cacheable() const override { return false; }
  size_t read(uint64_t offset, std::span<char> buffer) override {
    const std::lock_guard lock(mutex_);
    if (offset == 0) step_ = encode_step(next_step_());
    return read_from(step_, offset, buffer);
  }

 private:
  std::mutex mutex_;
  const MemoryLease memory_{kVerificationBytes};
  const Verification next_step_;
  std::string step_;
};

}  // namespace

bool is_command(std::string_view name) { return parse_command(name).has_value(); }

void refuse_near_command(std::string_view name) {
  if (is_command(name) || name.contains('.')) return;
  const std::string lower = lower_case(name);
  const std::string word = lower.substr(0, lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  if (word == "verify") {
    fail(EINVAL,
         "it is no command; `piecefs verify` checks the store, and `piecefs sweep --dry-run` tries "
         "a filter");
  }
  if (word == "restore" || word == "confirm" || word == "purge") {
    fail(EINVAL,
         "it is no command; those are restore, and restore-N, confirm-N and purge-N for sweep N");
  }
}

void run_command(Store& store, std::string_view name) {
  const ParsedCommand command = parse_command(name).value();
  if (name == kVerifyCommand) return;  // it runs as it is read
  if (command.verb == "restore") store.restore(command.sweep);
  if (command.verb == "confirm") store.confirm(*command.sweep);
  if (command.verb == "purge") store.purge(*command.sweep);
}

Created open_unlisted(Store& store, std::string_view name, const Attributes& attributes) {
  Created created{std::make_shared<UnlistedNode>(attributes)};
  if (name == kVerifyCommand) {
    created.handle = std::make_unique<VerifyRequest>(store);
  } else if (is_command(name)) {
    created.handle = std::make_unique<IgnoredContent>();
  } else {
    created.handle = make_request_handle(store);
  }
  return created;
}

}  // namespace piecefs
