#include "fs/tree/control/commands.h"

#include <charconv>
#include <climits>
#include <utility>

#include "fs/admin/repair/verification.h"
#include "fs/tree/control/incoming_filter.h"
#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

constexpr Duration kRequestPatience = std::chrono::seconds(1);
// A dry run has no queue to wait in, so it waits longer for memory.
constexpr Duration kDryRunPatience = std::chrono::seconds(10);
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
  struct stat stat() override {
    return make_stat(inode_, S_IFREG, attributes_);
  }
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

class SweepRequest final : public Handle {
 public:
  SweepRequest(Store& store, bool dry_run)
      : store_(store), dry_run_(dry_run), filter_(std::make_unique<IncomingFilter>(store)) {}

  bool cacheable() const override { return false; }
  void write(uint64_t offset, std::string_view bytes) override {
    const std::lock_guard lock(mutex_);
    if (!filter_) fail(EINVAL, "the request has been answered");
    if (offset != written_bytes_) fail(EINVAL, "a request is written in order");
    const std::string_view of_filter = has_name_ ? bytes : take_name(bytes);
    filter_->write(filter_->size(), of_filter);
    written_bytes_ += bytes.size();
  }
  size_t read(uint64_t offset, std::span<char> buffer) override {
    const std::lock_guard lock(mutex_);
    if (answer_.empty() || (offset == 0 && queued_)) answer_ = answer();
    return read_from(answer_, offset, buffer);
  }

 private:
  // Returns what follows the name.
  std::string_view take_name(std::string_view bytes) {
    const std::string_view of_name = bytes.substr(0, bytes.find('\0'));
    if (name_.size() + of_name.size() > NAME_MAX)
      fail(ENAMETOOLONG, "a request starts with a name");
    name_ += of_name;
    has_name_ = of_name.size() < bytes.size();
    return has_name_ ? bytes.substr(of_name.size() + 1) : "";
  }

  SweepStatus start_sweep() {
    if (!filter_) fail(EIO, "the request has failed");
    const std::unique_ptr<IncomingFilter> filter = std::move(filter_);
    if (dry_run_) return store_.dry_run(filter->load(name_, kDryRunPatience));
    return store_.sweep(filter->load(name_, kRequestPatience), kRequestPatience);
  }

  std::string answer() {
    try {
      const auto awaited = std::exchange(queued_, std::nullopt);
      const SweepStatus status =
          awaited ? store_.await_sweep(*awaited, kRequestPatience) : start_sweep();
      if (!dry_run_ && status.sweep.state == SweepState::kQueued) queued_ = status.sweep.number;
      return render_sweep_answer(status);
    } catch (const std::exception& error) {
      return render_refusal_answer(error.what());
    }
  }

  Store& store_;
  const bool dry_run_;
  std::mutex mutex_;  // guards the members below
  uint64_t written_bytes_ = 0;
  std::string name_;
  bool has_name_ = false;
  std::unique_ptr<IncomingFilter> filter_;  // until the first read
  std::string answer_;
  std::optional<uint64_t> queued_;  // the sweep, while answer_ says that it has not run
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
  if (is_command(name) || name.find('.') != std::string_view::npos) return;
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
    created.handle = std::make_unique<SweepRequest>(store, name == kDryRunRequest);
  }
  return created;
}

}  // namespace piecefs
