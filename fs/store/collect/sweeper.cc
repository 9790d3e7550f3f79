#include "fs/store/collect/sweeper.h"

#include <unistd.h>

#include "gc/support/hash.h"
#include "gc/support/log.h"
#include "gc/sweep/chance.h"

namespace piecefs {
namespace {

constexpr Duration kClockTolerance = std::chrono::hours(1);
constexpr Duration kDryRunPatience = std::chrono::seconds(10);

// The seq_limit of a filter that came during an adoption, when a late seq did not mean a new piece.
Seq no_seq_limit(Seq in_namespace) { return first_seq(namespace_number(in_namespace) + 1) - 1; }

// For a sweep that has not run, whose `swept_at` is still its filter's arrival.
SweepFilter scan_terms(const Sweep& sweep) {
  SweepFilter terms = sweep.filter;
  if (terms.seq_limit == no_seq_limit(terms.seq_limit)) {
    terms.date = std::min(terms.date, sweep.swept_at + terms.margin);
  }
  return terms;
}

// The sweeps whose filters examined the namespace before `sweep` did, or would in a dry run.
// This and the next two need the index's lock.
std::vector<const Sweep*> sweeps_before(const Sweeps& sweeps, const Sweep& sweep) {
  std::vector<const Sweep*> found;
  for (const auto& [number, other] : sweeps.all()) {
    if (number == sweep.number) break;
    if (other.by_rename || other.namespace_name != sweep.namespace_name) continue;
    if (other.findings.examined().pieces > 0) found.push_back(&other);
  }
  return found;
}

PastFilter past_filter(const Sweep& sweep) {
  const uint64_t examined = sweep.findings.examined().pieces;
  return {sweep.filter.shape, sweep.filter.fill, examined, examined - sweep.findings.kept().pieces,
          sweep.healed.pieces};
}

std::vector<PastFilter> filters_before(const Sweeps& sweeps, const Sweep& sweep) {
  std::vector<PastFilter> filters;
  for (const Sweep* other : sweeps_before(sweeps, sweep)) filters.push_back(past_filter(*other));
  return filters;
}

// The filters that the live pieces may have got past by chance alone. Those before one that was
// seen to know the pieces do not count: with one seed and size, their survivors would add up until
// right filters were held.
std::vector<PastFilter> filters_survived(const Sweeps& sweeps, const Sweep& sweep) {
  std::vector<PastFilter> filters;
  for (const Sweep* other : sweeps_before(sweeps, sweep)) {
    if (other->state == SweepState::kRestored) continue;
    const bool passed = other->findings.trashed.pieces > 0 && other->suspicion == Suspicion::kNone;
    if (passed || other->healed.pieces > 0) {
      filters.clear();
    } else {
      filters.push_back(past_filter(*other));
    }
  }
  return filters;
}

}  // namespace

struct Sweeper::Job {
  Job(const File& queue_directory, Sweep queued, BloomFilter table)
      : directory(queue_directory), sweep(std::move(queued)), filter(std::move(table)) {}
  // The saved filter goes when neither its sender nor a later mount can need it.
  ~Job() {
    if (done.wait({}) && !failure) unlinkat(directory.descriptor(), file_name().c_str(), 0);
  }
  std::string file_name() const { return std::to_string(sweep.number); }

  const File& directory;
  const Sweep sweep;
  const BloomFilter filter;
  Event done;
  std::optional<Error> failure;  // set before `done`
};

struct Sweeper::Plan {
  ScanResult scan;
  std::map<uint64_t, SeqSet, std::greater<>> to_heal;  // by sweep, newest first
  Circumstances known;
};

Sweeper::Sweeper(Registry& registry, Trash& trash, Indexer& indexer, const Layout& layout,
                 const Settings& settings)
    : registry_(registry),
      catalog_(registry.catalog),
      trash_(trash),
      indexer_(indexer),
      layout_(layout),
      settings_(settings) {
  std::set<std::string> needed;
  for (const auto& [number, sweep] : catalog_.index.read([&] { return catalog_.sweeps.all(); })) {
    if (sweep.state != SweepState::kQueued) continue;
    needed.insert(std::to_string(number));
    resume(sweep);
  }
  for (const DirectoryEntry& entry : layout_.queue.list()) {
    if (!needed.contains(entry.name)) layout_.queue.remove(entry.name);
  }
  if (settings_.task.empty() && !settings_.read_only) worker_.start([this] { run_queue(); });
}

void Sweeper::wake() {
  indexed_.set();
  worker_.schedule();
}

void Sweeper::stop() {
  stopping_ = true;
  worker_.stop();
}

void Sweeper::resume(const Sweep& sweep) {
  const File file = layout_.queue.find_below(std::to_string(sweep.number), O_RDONLY | O_NOATIME);
  const std::string bytes = file ? file.read_all(kMaxFilterFileBytes) : "";
  if (checksum(bytes) != sweep.filter.checksum) {
    return cancel(sweep.number, "the mount ended before its filter was saved");
  }
  enqueue(std::make_shared<Job>(layout_.queue, sweep,
                                decode_filter_file(bytes, sweep.filter.name).filter));
}

Sweep Sweeper::describe(const FilterFile& file, std::string_view bytes,
                        const std::string& name) const {
  return {.namespace_name = file.namespace_name,
          .filter = {.name = name,
                     .checksum = checksum(bytes),
                     .date = file.date,
                     .margin = file.margin.value_or(settings_.margin),
                     .fill = file.filter.fill(),
                     .false_positive_rate = file.filter.false_positive_rate(),
                     .shape = file.filter.shape()},
          .swept_at = catalog_.clock.now()};
}

void Sweeper::admit(Sweep& sweep) {
  const std::string& name = sweep.namespace_name;
  if (name.empty()) {
    fail(EINVAL,
         "neither it nor its name gives a namespace; keep the name that the node gave it, or use "
         "`piecefs sweep --namespace`");
  }
  if (catalog_.directories.visible_child(*catalog_.directories.find(kBlobsRoot), name) == nullptr) {
    fail(EINVAL, "it is for the unknown namespace {0}: there is no directory blobs/{0}", name);
  }
  if (sweep.filter.date > sweep.swept_at + kClockTolerance) {
    fail(EINVAL, "it is dated {}, over an hour ahead of this machine's clock ({})",
         format_time(sweep.filter.date), format_time(sweep.swept_at));
  }
  for (const auto& [number, other] : catalog_.sweeps.all()) {
    // One that is dated ahead came under a wrong clock, and must not block the others for a year.
    if (other.filter.date > sweep.swept_at + kClockTolerance) continue;
    if (other.stands() && other.namespace_name == name && other.filter.date > sweep.filter.date) {
      fail(EINVAL, "it is dated {}, older than the filter of sweep {} ({}), which still stands",
           format_time(sweep.filter.date), number, format_time(other.filter.date));
    }
  }
  const Seq next = catalog_.namespace_named(name).next_seq;
  sweep.filter.seq_limit = indexer_.busy() ? no_seq_limit(next) : next;
}

Sweep Sweeper::submit(std::string_view bytes, const std::string& file_name, Duration patience,
                      const std::function<void(const File&)>& on_saved) {
  FilterFile file = decode_filter_file(bytes, file_name);
  Sweep sweep = describe(file, bytes, file_name);
  indexer_.index_directory(kBlobsRoot);
  catalog_.index.change([&] {
    admit(sweep);
    sweep = catalog_.sweeps.add(sweep);
    Namespace& record = catalog_.namespace_named(sweep.namespace_name);
    record.last_filter = sweep.swept_at;
    catalog_.save(record);
  });
  const auto job = std::make_shared<Job>(layout_.queue, sweep, std::move(file.filter));
  enqueue(job);
  const bool saved = save(*job, bytes, on_saved);
  // A filter that could not be saved, on a full disk say, is durable only once it has been applied.
  while (!job->done.wait(patience) && (!saved || patience == kNoTimeout)) {
    if (saved || !indexer_.busy()) continue;
    constexpr const char* kCause = "its filter cannot be saved until the adoption is indexed";
    cancel(sweep.number, kCause);
    fail(ENOSPC, "sweep {} is cancelled: {}", sweep.number, kCause);
  }
  return outcome(*job, {});
}

Sweep Sweeper::await(uint64_t number, Duration patience) {
  std::unique_lock lock(mutex_);
  const auto queued = queue_.find(number);
  const std::shared_ptr<Job> job = queued != queue_.end() ? queued->second : running_.lock();
  lock.unlock();
  if (job && job->sweep.number == number) return outcome(*job, patience);
  Sweep sweep = catalog_.index.read([&] { return catalog_.sweeps.at(number); });
  if (sweep.state == SweepState::kQueued) fail(EIO, "sweep {} failed; the log says why", number);
  return sweep;
}

Sweep Sweeper::outcome(const Job& job, Duration patience) {
  const bool done = job.done.wait(patience);
  if (done && job.failure) throw Error(*job.failure);
  Sweep sweep = catalog_.index.read([&] { return catalog_.sweeps.at(job.sweep.number); });
  if (!done) catalog_.index.sync();
  return sweep;
}

bool Sweeper::save(const Job& job, std::string_view bytes,
                   const std::function<void(const File&)>& on_saved) {
  try {
    registry_.space.admit_ordinary(bytes.size());
    const File file = layout_.queue.open_below(job.file_name(), O_RDWR | O_CREAT | O_TRUNC);
    file.write_at(0, bytes);
    if (on_saved) on_saved(file);
    file.sync();
    layout_.queue.sync();
    return true;
  } catch (const Error& error) {
    log(Severity::kWarning, fmt::format("sweep {}: its filter is applied but not kept: {}",
                                        job.sweep.number, error.what()));
    return false;
  }
}

Sweep Sweeper::dry_run(std::string_view bytes, const std::string& file_name) {
  const FilterFile file = decode_filter_file(bytes, file_name);
  Sweep sweep = describe(file, bytes, file_name);
  if (indexer_.busy() && !indexed_.wait(kDryRunPatience)) {
    fail(EBUSY, "the adopted pieces are still being indexed; try again once the status says so");
  }
  catalog_.index.read([&] { admit(sweep); });
  Plan found = plan(sweep, file.filter);
  for (const auto& [number, seqs] : found.to_heal) {
    visit_ledger(catalog_, seqs, [&](const LedgerBlock& block, size_t row) {
      sweep.healed += Tally::one(block.bytes(row));
    });
  }
  catalog_.index.read([&] { decide(sweep, found); });
  return sweep;
}

void Sweeper::enqueue(const std::shared_ptr<Job>& job) {
  const std::lock_guard lock(mutex_);
  queue_[job->sweep.number] = job;
  worker_.schedule();
}

void Sweeper::run_queue() {
  while (!stopping_ && !indexer_.busy()) {
    std::unique_lock lock(mutex_);
    if (queue_.empty()) return;
    const std::shared_ptr<Job> job = std::move(queue_.extract(queue_.begin()).mapped());
    running_ = job;
    lock.unlock();
    try {
      run(*job);
      if (stopping_) return;
    } catch (const std::exception& error) {
      job->failure.emplace(EIO,
                           fmt::format("sweep {} failed: {}", job->sweep.number, error.what()));
      cancel(job->sweep.number, error.what());
    }
    job->done.set();
  }
}

void Sweeper::cancel(uint64_t number, std::string_view cause) try {
  log(Severity::kError, fmt::format("sweep {} is cancelled: {}", number, cause));
  catalog_.index.change([&] {
    Sweep& sweep = catalog_.sweeps.at(number);
    if (sweep.state != SweepState::kQueued) return;
    sweep.state = SweepState::kCancelled;
    sweep.cause = cause;
    catalog_.sweeps.save(sweep);
  });
} catch (const Error& error) {
  log(Severity::kError, error.what());  // the store has stopped, and the sender must still hear
}

void Sweeper::run(const Job& job) {
  const uint64_t number = job.sweep.number;
  const auto queued = [&] { return catalog_.sweeps.at(number).state == SweepState::kQueued; };
  if (!catalog_.index.read(queued)) return;
  Plan found = plan(job.sweep, job.filter);
  if (stopping_) return;
  for (const auto& [wrong_sweep, seqs] : found.to_heal) {
    const Tally healed = trash_.heal(wrong_sweep, seqs);
    log(Severity::kWarning, fmt::format("sweep {}: its filter shows that sweep {} was wrong; "
                                        "restored {} pieces",
                                        number, wrong_sweep, healed.pieces));
    catalog_.index.change([&] {
      catalog_.sweeps.at(number).healed += healed;
      catalog_.sweeps.save(catalog_.sweeps.at(number));
    });
  }
  catalog_.index.change([&] {
    if (!queued()) return;
    Sweep decided = catalog_.sweeps.at(number);
    const Selection garbage = decide(decided, found);
    Sweep& sweep = catalog_.sweeps.at(number) = decided;
    catalog_.trash(garbage, sweep);
    if (!garbage.seqs.empty()) trash_.show_directories(sweep, found.scan.directories);
    const bool held = sweep.state == SweepState::kHeld;
    log(held ? Severity::kWarning : Severity::kInfo,
        fmt::format("sweep {}: trashed {} of {} pieces in {}{}", number, garbage.tally.pieces,
                    sweep.findings.examined().pieces, sweep.namespace_name,
                    held ? "; it is suspect and held, as its report explains" : ""));
  });
  catalog_.index.sync();
}

Sweeper::Plan Sweeper::plan(const Sweep& sweep, const BloomFilter& filter) {
  const uint64_t number = namespace_number(sweep.filter.seq_limit);
  SeqSet live;
  std::map<uint64_t, SeqSet> trashed;
  std::set<uint64_t> held;
  std::map<uint64_t, std::vector<PastFilter>> earlier;
  auto snapshot = catalog_.index.change([&] {
    catalog_.timeline.observe();  // the clock may have been put right this very second
    live = catalog_.live().of_namespace(number);
    for (const auto& [other, versions] : catalog_.sweeps.version_sets()) {
      if (namespace_number(versions->front()) != number) continue;
      trashed[other] = *versions;
      if (catalog_.sweeps.at(other).state == SweepState::kHeld) held.insert(other);
      earlier[other] = filters_before(catalog_.sweeps, catalog_.sweeps.at(other));
    }
    return catalog_.ledger.snapshot(number);
  });
  Plan found{scan_ledger(snapshot.extents(), live, filter, scan_terms(sweep), stopping_,
                         catalog_.timeline.corrections())};
  for (const auto& [other, versions] : trashed) {
    SeqSet matches = versions & found.scan.other_matches;
    const double chance =
        chance_match_rate(sweep.filter.shape, sweep.filter.fill, versions.count(), earlier[other]);
    if (held.contains(other)) found.known.held_and_lacked += versions.count() - matches.count();
    if (should_heal(matches.count(), versions.count(), chance)) {
      found.known.to_heal += matches.count();
      found.to_heal[other] = std::move(matches);
    }
  }
  return found;
}

Selection Sweeper::decide(Sweep& sweep, Plan& plan) {
  // The scan saw an earlier moment. Since then pieces have been replaced, deleted or opened.
  Selection garbage{std::move(plan.scan.garbage), plan.scan.findings.trashed};
  catalog_.deselect(garbage, garbage.seqs - catalog_.live());
  sweep.findings = plan.scan.findings;
  sweep.findings.spared += garbage.tally;
  catalog_.deselect(garbage, registry_.versions_open_for_writing());
  sweep.findings.spared -= garbage.tally;
  sweep.findings.trashed = garbage.tally;

  const std::vector<PastFilter> survived = filters_survived(catalog_.sweeps, sweep);
  const auto chance_among = [&](const Tally& some) {
    return chance_match_rate(sweep.filter.shape, sweep.filter.fill, some.pieces, survived);
  };
  plan.known.chance_rate = chance_among(sweep.findings.examined());
  plan.known.old_chance_rate = chance_among(sweep.findings.kept_old + sweep.findings.trashed);
  sweep.suspicion = judge_sweep(sweep.findings, plan.known);
  sweep.state = settings_.hold && sweep.suspicion != Suspicion::kNone ? SweepState::kHeld
                                                                      : SweepState::kTrashed;
  sweep.swept_at = catalog_.clock.now();
  sweep.day = format_day(sweep.swept_at);
  return garbage;
}

}  // namespace piecefs
