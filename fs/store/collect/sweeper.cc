#include "fs/store/collect/sweeper.h"

#include <unistd.h>

#include <utility>

#include "fs/store/collect/sweep_plan.h"
#include "gc/lists/node_table.h"
#include "util/hash.h"
#include "util/log.h"

namespace piecefs {
namespace {

constexpr Duration kClockTolerance = std::chrono::hours(1);
constexpr Duration kIndexingPatience = std::chrono::seconds(10);
// A million directories take minutes, and the mount serves meanwhile.
constexpr Duration kShowingPatience = std::chrono::seconds(1);

}  // namespace

struct Sweeper::Job {
  Job(const File& queue_directory, Sweep queued, Criterion to_go_by)
      : directory(queue_directory), sweep(std::move(queued)), criterion(std::move(to_go_by)) {}
  // The saved filter goes when neither its sender nor a later mount can need it.
  ~Job() {
    if (done.wait({}) && !failure) unlinkat(directory.descriptor(), file_name().c_str(), 0);
  }
  std::string file_name() const { return std::to_string(sweep.number); }

  const File& directory;
  const Sweep sweep;
  const Criterion criterion;
  Event done;
  std::optional<Error> failure;  // set before `done`
};

Sweeper::Sweeper(Registry& registry, Trash& trash, Indexer& indexer, const Layout& layout,
                 const Settings& settings)
    : registry_(registry),
      catalog_(registry.catalog),
      trash_(trash),
      indexer_(indexer),
      layout_(layout),
      settings_(settings) {
  ReadTransaction transaction(catalog_.index);
  const std::map<uint64_t, Sweep> sweeps = catalog_.sweeps.all();
  transaction.end();
  for (const auto& [number, sweep] : sweeps) {
    if (sweep.lacks_directories) unshown_.push_back(number);
    if (sweep.state == SweepState::kQueued) resume(sweep);
  }
  std::set<std::string> needed;
  for (const auto& [number, job] : queue_) needed.insert(job->file_name());
  for (const DirectoryEntry& entry : layout_.queue.list()) {
    try {
      if (!needed.contains(entry.name)) layout_.queue.remove(entry.name);
    } catch (const Error& error) {
      log(Severity::kWarning, error.what());  // it is no reason to refuse the mount
    }
  }
  if (!settings_.collects()) {
    show_earlier_sweeps();
    return;
  }
  worker_.start([this] {
    show_earlier_sweeps();
    run_queue();
  });
  worker_.schedule();
  shown_.wait(kShowingPatience);
}

void Sweeper::show_earlier_sweeps() {
  for (const uint64_t number : std::exchange(unshown_, {})) {
    trash_.make_directories(number, stopping_);
  }
  shown_.set();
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
  std::shared_ptr<const LeasedBytes> saved;
  try {
    const File file = layout_.queue.find_below(std::to_string(sweep.number), O_RDONLY | O_NOATIME);
    if (file) saved = std::make_shared<LeasedBytes>(file);
  } catch (const Error& error) {
    const char* fault = error.code() == ENOMEM ? "no longer fits" : "cannot be read";
    return cancel(sweep.number, fmt::format("its filter {}: {}", fault, error.what()));
  }
  if (!saved || checksum(saved->view()) != sweep.filter.checksum) {
    return cancel(sweep.number, "the mount ended before its filter was saved");
  }
  enqueue(std::make_shared<Job>(layout_.queue, sweep,
                                Criterion::of(LoadedFilter(saved, sweep.filter.name))));
}

Sweep Sweeper::describe(const LoadedFilter& filter) const {
  const FilterFile& file = filter.file;
  return {.namespace_name = file.namespace_name,
          .filter = {.name = filter.name,
                     .checksum = checksum(filter.bytes->view()),
                     .date = file.date,
                     .margin = file.margin.value_or(catalog_.rules.of(file.namespace_name)->margin),
                     .fill = file.filter.fill(),
                     .false_positive_rate = file.filter.false_positive_rate(),
                     .shape = file.filter.shape()}};
}

void Sweeper::admit(Sweep& sweep) {
  catalog_.timeline.observe();  // the clock may have been put right this very second
  sweep.swept_at = catalog_.clock.now();
  const std::string& name = sweep.namespace_name;
  if (const std::string why = catalog_.rules.why_paused(); !why.empty()) fail(EINVAL, "{}", why);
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
  sweep.filter.seq_limit = catalog_.ensure_namespace(name).next_seq;
  sweep.clock_epoch = catalog_.timeline.epoch();
}

void Sweeper::check_node(const FilterFile& file) const {
  const std::string own = catalog_.rules.of(file.namespace_name)->node;
  if (own.empty() || file.node.empty() || node_identity(own) == node_identity(file.node)) return;
  fail(EINVAL,
       "it is for the node {}, and the rule `node` of {} says {}; `piecefs set` changes that",
       file.node, file.namespace_name, own);
}

void Sweeper::remember_node(const FilterFile& file) try {
  if (file.node.empty() || !catalog_.rules.of(file.namespace_name)->node.empty()) return;
  catalog_.rules.change(file.namespace_name, {{"node", file.node}});
} catch (const Error& error) {
  log(Severity::kWarning, error.what());  // a full disk needs its sweep all the more
}

std::shared_ptr<Sweeper::Job> Sweeper::start(Sweep sweep, const Criterion& criterion) {
  indexer_.index_directory(kBlobsRoot);
  {
    const WriteTransaction transaction(catalog_.index);
    admit(sweep);
    sweep = catalog_.sweeps.add(sweep);
    Namespace& record = catalog_.ensure_namespace(sweep.namespace_name);
    record.last_filter = sweep.swept_at;
    catalog_.save(record);
  }
  auto job = std::make_shared<Job>(layout_.queue, sweep, criterion);
  enqueue(job);
  return job;
}

Sweep Sweeper::prepare(const ComparedList& list) {
  Sweep sweep{
      .namespace_name = list.namespace_name,
      .filter = {.name = list.name,
                 .date = list.date,
                 .margin = list.margin.value_or(catalog_.rules.of(list.namespace_name)->margin),
                 .shape = {.table_bytes = 0}}};
  await_indexing();
  const WriteTransaction transaction(catalog_.index);
  admit(sweep);
  return sweep;
}

Sweep Sweeper::submit(const Sweep& prepared, const Criterion& criterion, Duration patience) {
  return outcome(*start(prepared, criterion), patience);
}

Sweep Sweeper::submit(const LoadedFilter& filter, Duration patience,
                      const std::function<void(const File&)>& on_saved) {
  std::unique_lock admitting(admission_mutex_);
  check_node(filter.file);
  const std::shared_ptr<Job> job = start(describe(filter), Criterion::of(filter));
  remember_node(filter.file);
  admitting.unlock();
  const Sweep& sweep = job->sweep;
  const bool saved = save(*job, filter.bytes->view(), on_saved);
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
  Sweep sweep = record_of(number);
  if (sweep.state == SweepState::kQueued) fail(EIO, "sweep {} failed; the log says why", number);
  return sweep;
}

Sweep Sweeper::record_of(uint64_t number) {
  const ReadTransaction transaction(catalog_.index);
  return catalog_.sweeps.at(number);
}

Sweep Sweeper::outcome(const Job& job, Duration patience) {
  const bool done = job.done.wait(patience);
  if (done && job.failure) throw Error(*job.failure);
  Sweep sweep = record_of(job.sweep.number);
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

void Sweeper::await_indexing() {
  if (indexer_.busy() && !indexed_.wait(kIndexingPatience)) {
    fail(EBUSY, "the adopted pieces are still being indexed; try again once the status says so");
  }
}

Sweeper::Trial Sweeper::dry_run(const LoadedFilter& filter) {
  check_node(filter.file);
  return dry_run(describe(filter), Criterion::of(filter));
}

Sweeper::Trial Sweeper::dry_run(Sweep sweep, const Criterion& criterion) {
  await_indexing();
  {
    const WriteTransaction transaction(catalog_.index);
    admit(sweep);
  }
  SweepPlan found(registry_, sweep, criterion, stopping_);
  for (const auto& [number, seqs] : found.to_heal()) {
    sweep.healed += select_versions(catalog_, seqs).tally;
  }
  const ReadTransaction transaction(catalog_.index);
  SeqSet garbage = found.decide(sweep, settings_).seqs;
  return {sweep, std::move(garbage)};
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
  const WriteTransaction transaction(catalog_.index);
  Sweep& sweep = catalog_.sweeps.at(number);
  if (sweep.state != SweepState::kQueued) return;
  sweep.state = SweepState::kCancelled;
  sweep.cause = cause;
  catalog_.sweeps.save(sweep);
} catch (const Error& error) {
  log(Severity::kError, error.what());  // the store has stopped, and the sender must still hear
}

void Sweeper::run(const Job& job) {
  const uint64_t number = job.sweep.number;
  if (record_of(number).state != SweepState::kQueued) return;
  if (const std::string why = catalog_.rules.why_paused(); !why.empty()) return cancel(number, why);
  SweepPlan found(registry_, job.sweep, job.criterion, stopping_);
  if (stopping_) return;
  if (!found.refusal().empty()) return refuse(number, found);
  for (const auto& [wrong_sweep, seqs] : found.to_heal()) {
    const Tally healed = trash_.heal(wrong_sweep, seqs);
    log(Severity::kWarning, fmt::format("sweep {}: its filter shows that sweep {} was wrong; "
                                        "restored {} pieces",
                                        number, wrong_sweep, healed.pieces));
    const WriteTransaction transaction(catalog_.index);
    catalog_.sweeps.at(number).healed += healed;
    catalog_.sweeps.save(catalog_.sweeps.at(number));
  }
  apply(number, found);
  trash_.make_directories(number, found.directories(), stopping_);
  if (!found.to_heal().empty()) catalog_.index.sync_with_evidence();
  catalog_.index.sync();
}

void Sweeper::refuse(uint64_t number, SweepPlan& plan) {
  {
    const WriteTransaction transaction(catalog_.index);
    Sweep& sweep = catalog_.sweeps.at(number);
    if (sweep.state != SweepState::kQueued) return;
    plan.decide(sweep, settings_);
    catalog_.sweeps.save(sweep);
    log(Severity::kWarning, fmt::format("sweep {} is refused: {}", number, sweep.cause));
  }
  catalog_.index.sync();
}

void Sweeper::apply(uint64_t number, SweepPlan& plan) {
  const WriteTransaction transaction(catalog_.index);
  Sweep decided = catalog_.sweeps.at(number);
  if (decided.state != SweepState::kQueued) return;
  const Selection garbage = plan.decide(decided, settings_);
  Sweep& sweep = catalog_.sweeps.at(number);
  sweep = decided;
  sweep.lacks_directories = !garbage.seqs.empty();
  catalog_.trash(garbage, sweep);
  const bool held = sweep.state == SweepState::kHeld;
  log(held ? Severity::kWarning : Severity::kInfo,
      fmt::format("sweep {}: trashed {} of {} pieces in {}{}", number, garbage.tally.pieces,
                  sweep.findings.examined().pieces, sweep.namespace_name,
                  held ? "; it is suspect and held, as its report explains" : ""));
}

}  // namespace piecefs
