// Takes filters, and runs their sweeps one at a time in the background.
//
// A sweep is recorded as queued, and its filter saved, before it runs. It then takes effect in one
// change of the index, so after a crash it either has run or runs again.
//
// Sweeps wait while adopted pieces are being indexed, and while a command has the store open.
#pragma once

#include <map>
#include <memory>

#include "fs/store/collect/criterion.h"
#include "fs/store/collect/trash.h"

namespace piecefs {

class SweepPlan;

// Thread-safe.
class Sweeper {
 public:
  static constexpr Duration kNoTimeout = std::chrono::years(100);

  // Takes up the sweeps that the last mount left queued.
  Sweeper(Registry& registry, Trash& trash, Indexer& indexer, const Layout& layout,
          const Settings& settings);
  ~Sweeper() { stop(); }
  void stop();
  // Call when the indexer is no longer busy.
  void wake();

  // Returns the sweep once it is durable: applied, or still queued if `patience` ran out. A filter
  // that does not suit the store throws EINVAL, and changes nothing.
  // `on_saved` may link to the saved copy of its bytes.
  Sweep submit(const LoadedFilter& filter, Duration patience,
               const std::function<void(const File&)>& on_saved = {});
  // Goes on waiting for a sweep that submit() returned as queued, and returns as that does.
  Sweep await(uint64_t number, Duration patience);
  // ENOENT if there is none of that number.
  Sweep record_of(uint64_t number);
  // What submit() would do. The sweep's number is 0.
  struct Trial {
    Sweep sweep;
    SeqSet garbage;
  };
  Trial dry_run(const LoadedFilter& filter);

  // For a sweep without a filter. The first refuses it as submit() would, and the others take what
  // it gave. Such a sweep is cancelled if the mount ends before it has run.
  Sweep prepare(const ComparedList& list);
  Sweep submit(const Sweep& prepared, const Criterion& criterion, Duration patience);
  Trial dry_run(Sweep sweep, const Criterion& criterion);

 private:
  struct Job;

  Sweep describe(const LoadedFilter& filter) const;
  void await_indexing();
  void check_node(const FilterFile& file) const;
  void remember_node(const FilterFile& file);
  std::shared_ptr<Job> start(Sweep sweep, const Criterion& criterion);
  void admit(Sweep& sweep) IN_WRITE_TRANSACTION;
  bool save(const Job& job, std::string_view bytes,
            const std::function<void(const File&)>& on_saved);
  Sweep outcome(const Job& job, Duration patience);
  void resume(const Sweep& sweep);
  void enqueue(const std::shared_ptr<Job>& job);
  void show_earlier_sweeps();
  void run_queue();
  void run(const Job& job);
  void apply(uint64_t number, SweepPlan& plan);
  void refuse(uint64_t number, SweepPlan& plan);
  void cancel(uint64_t number, std::string_view cause);

  Registry& registry_;
  Catalog& catalog_;
  Trash& trash_;
  Indexer& indexer_;
  const Layout& layout_;
  const Settings& settings_;

  std::vector<uint64_t> unshown_;  // sweeps whose directories the last mount did not finish
  std::atomic<bool> stopping_ = false;
  std::mutex admission_mutex_;  // so that of two nodes' first filters only one gets in; outermost
  std::mutex mutex_;            // guards the next two
  std::map<uint64_t, std::shared_ptr<Job>> queue_;
  std::weak_ptr<Job> running_;
  Event shown_;
  Event indexed_;
  Worker worker_;
};

}  // namespace piecefs
