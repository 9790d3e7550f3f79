#include "fs/tree/control/request_handle.h"

#include <climits>
#include <mutex>
#include <utility>

#include "fs/tree/control/incoming_filter.h"
#include "fs/tree/control/messages.h"
#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

constexpr Duration kRequestPatience = std::chrono::seconds(1);
// A dry run has no queue to wait in, so it waits longer for memory.
constexpr Duration kDryRunPatience = std::chrono::seconds(10);
// More than a command line can have.
constexpr uint64_t kLargestRequestBytes = 8 * kMiB;
// An estimate: a set of seqs, and a batch of paths.
constexpr uint64_t kListingBytes = 8 * kMiB;

// On new patterns, which takes a second or two.
constexpr uint64_t kMostPiecesTried = 1'000'000;

using Arguments = std::span<const std::string>;

const std::string& argument(Arguments arguments, size_t index) {
  if (index >= arguments.size()) fail(EINVAL, "the request is cut short");
  return arguments[index];
}

// What one client has asked for so far. Not thread-safe.
class Conversation {
 public:
  explicit Conversation(Store& store) : store_(store) {}

  Words answer(const Words& request) {
    const std::string& name = argument(request, 0);
    const Arguments arguments = std::span(request).subspan(1);
    if (name == verb::kFilterPart) return take_filter_part(argument(arguments, 0));
    if (name == verb::kCompare) return compare(arguments);
    if (name == verb::kNextIds) return next_ids(argument(arguments, 0));
    if (name == verb::kSweep) return tell(sweep(argument(arguments, 0)));
    if (name == verb::kDryRun) return tell(dry_run(argument(arguments, 0)));
    if (name == verb::kAwait) return tell(store_.await_sweep(last_sweep_, kRequestPatience));
    if (name == verb::kFindSweep) return tell(find_sweep(decode<uint64_t>(argument(arguments, 0))));
    if (name == verb::kChooseSwept) {
      return choose(store_.list_swept(decode<uint64_t>(argument(arguments, 0))));
    }
    if (name == verb::kChooseHits) return choose(store_.list_hits());
    if (name == verb::kNextPieces) return next_pieces();
    if (name == verb::kWhy) return why(argument(arguments, 0), argument(arguments, 1));
    if (name == verb::kRules) return rules(arguments);
    if (name == verb::kRestore) return restore(arguments);
    fail(EINVAL, "the daemon is of another version; mount the store again");
  }

 private:
  IncomingFilter& filter() {
    if (!filter_) filter_ = std::make_unique<IncomingFilter>(store_);
    return *filter_;
  }

  Words take_filter_part(std::string_view part) {
    filter().write(filter().size(), part);
    return {};
  }

  LoadedFilter take_filter(const std::string& name, Duration patience) {
    filter();
    return std::exchange(filter_, nullptr)->load(name.substr(0, NAME_MAX), patience);
  }

  Words compare(Arguments arguments) {
    ComparedList list{argument(arguments, 0), argument(arguments, 1).substr(0, NAME_MAX),
                      decode<Time>(argument(arguments, 2))};
    if (arguments.size() > 3) list.margin = decode<Duration>(arguments[3]);
    comparison_ = store_.compare(list);
    return {};
  }

  Words next_ids(std::string_view is_listed) {
    if (!comparison_) fail(EINVAL, "no list is being compared");
    comparison_->answer(is_listed);
    const std::vector<PieceId> ids = comparison_->next_ids();
    return {std::string(reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(PieceId))};
  }

  SweepStatus sweep(const std::string& detail) {
    if (const auto comparison = std::move(comparison_)) {
      return comparison->sweep(decode<EntryCheck>(detail), kRequestPatience);
    }
    return store_.sweep(take_filter(detail, kRequestPatience), kRequestPatience);
  }

  SweepStatus dry_run(const std::string& detail) {
    const auto comparison = std::move(comparison_);
    DryRun trial = comparison ? comparison->dry_run(decode<EntryCheck>(detail))
                              : store_.dry_run(take_filter(detail, kDryRunPatience));
    chosen_ = std::move(trial.garbage);
    return {trial.sweep, trial.expires};
  }

  SweepStatus find_sweep(uint64_t filter_checksum) {
    const std::vector<SweepStatus> sweeps = store_.statistics().sweeps;
    const auto found = std::find_if(sweeps.rbegin(), sweeps.rend(), [&](const SweepStatus& status) {
      return status.sweep.filter.checksum == filter_checksum;
    });
    if (found == sweeps.rend()) fail(ENOENT, "the filter has made no sweep");
    return *found;
  }

  Words tell(const SweepStatus& status) {
    last_sweep_ = status.sweep.number;
    return {encode(status.sweep.state), render_report(status, store_.settings.mount_point),
            render_sweep_json(status)};
  }

  Words choose(PieceLister pieces) {
    listing_memory_.grow_to(kListingBytes);
    chosen_ = std::move(pieces);
    return {};
  }

  Words next_pieces() {
    if (!chosen_) fail(EINVAL, "no pieces are chosen");
    Words words;
    for (const ListedPiece& piece : chosen_()) words.push_back(encode(piece));
    return words;
  }

  Words why(const std::string& path, const std::string& mount) {
    const auto [namespace_name, below] = split_namespace(path);
    const Biography biography{mount, path, store_.fates_of(path),
                              store_.rules_of(namespace_name)->keeps(below)};
    if (biography.fates.empty()) {
      fail(ENOENT, "there is no piece blobs/{}, and the store remembers none", path);
    }
    return {render_biography(biography), render_biography_json(biography)};
  }

  Words rules(Arguments arguments) {
    const std::string& namespace_name = argument(arguments, 0);
    RuleTexts changes;
    for (size_t at = 1; at < arguments.size(); at += 2) {
      changes.emplace(arguments[at], argument(arguments, at + 1));
    }
    // A rule for a misspelt namespace would protect nothing.
    const bool is_known = namespace_name.empty() ||
                          store_.stored_rules().contains(namespace_name) ||
                          store_.find({kBlobsRoot, namespace_name}).directory;
    if (!is_known) fail(ENOENT, "there is no directory blobs/{}; make it first", namespace_name);
    if (!changes.empty()) store_.change_rules(namespace_name, changes);
    Words words{render_rules(store_, namespace_name), render_rules_json(store_, namespace_name)};
    if (changes.contains("keep"))
      std::ranges::move(idle_patterns(namespace_name), std::back_inserter(words));
    return words;
  }

  // Of its own `keep`. None if it has too many pieces to tell.
  Words idle_patterns(const std::string& namespace_name) {
    RuleTable table = store_.stored_rules();
    std::vector<Glob> idle;
    for (const auto& [key, value] : table[namespace_name]) {
      if (key == "keep") idle.emplace_back(value);
    }
    const PieceLister next = store_.list_live(namespace_name);
    uint64_t tried = 0;
    for (auto batch = next(); !batch.empty() && !idle.empty(); batch = next()) {
      tried += batch.size();
      if (tried > kMostPiecesTried) return {};
      for (const ListedPiece& piece : batch) {
        const std::string_view below = split_namespace(piece.path).second;
        std::erase_if(idle, [&](const Glob& glob) { return glob.matches(below); });
      }
    }
    Words patterns;
    for (const Glob& glob : idle) patterns.push_back(glob.pattern());
    return patterns;
  }

  Words restore(Arguments arguments) {
    const std::string& day = argument(arguments, 0);
    const Restoration done = store_.restore_paths(arguments.subspan(1), day);
    Words words{encode(done.restored), encode(done.blocked)};
    words.insert(words.end(), done.idle_paths.begin(), done.idle_paths.end());
    return words;
  }

  Store& store_;
  std::unique_ptr<IncomingFilter> filter_;
  std::unique_ptr<Comparison> comparison_;
  uint64_t last_sweep_ = 0;
  MemoryLease listing_memory_;
  PieceLister chosen_;
};

class RequestHandle final : public Handle {
 public:
  explicit RequestHandle(Store& store) : conversation_(store) {}

  bool cacheable() const override { return false; }

  void write(uint64_t offset, std::string_view bytes) override {
    const std::lock_guard lock(mutex_);
    if (offset == 0) request_.clear();
    if (offset != request_.size()) fail(EINVAL, "a request is written in order");
    if (offset + bytes.size() > kLargestRequestBytes) fail(EFBIG, "the request is too long");
    if (offset > 0) request_memory_.grow_to(2 * (offset + bytes.size()));
    request_ += bytes;
  }

  size_t read(uint64_t offset, std::span<char> buffer) override {
    const std::lock_guard lock(mutex_);
    if (!request_.empty()) {
      answer_ = encode_words(outcome_of(std::exchange(request_, {})));
      request_memory_ = {};
    }
    return read_from(answer_, offset, buffer);
  }

 private:
  Words outcome_of(std::string_view request) {
    try {
      Words words = conversation_.answer(decode_words(request));
      words.insert(words.begin(), encode(0));
      return words;
    } catch (const Error& error) {
      return {encode(error.code()), error.what()};
    } catch (const std::exception& error) {
      return {encode(EIO), error.what()};
    }
  }

  std::mutex mutex_;  // guards the members below
  Conversation conversation_;
  MemoryLease request_memory_;  // for one that takes several writes
  std::string request_;
  std::string answer_;
};

}  // namespace

HandlePtr make_request_handle(Store& store) { return std::make_unique<RequestHandle>(store); }

}  // namespace piecefs
