// What a store tells, and is told, about pieces one by one.
#pragma once

#include <functional>
#include <span>

#include "fs/store/statistics.h"

namespace piecefs {

struct ListedPiece {
  std::string path;  // below blobs/
  uint64_t size = 0;
  uint64_t sweep = 0;  // 0 while it is live

  void fields(auto& visit) { visit(path, size, sweep); }
};

// Gives a batch at each call, and none at the end.
using PieceLister = std::function<std::vector<ListedPiece>()>;

struct DryRun : SweepStatus {
  PieceLister garbage;
};

// One version that a name has or had.
struct VersionFate {
  enum class State { kLive, kTrashed, kExpired, kDeleted };

  State state = State::kLive;
  Time uploaded;
  std::optional<Time> left;          // when it expired or was deleted
  std::optional<SweepStatus> sweep;  // that took it, if that is still on record
};

struct Restoration {
  Tally restored;
  uint64_t blocked = 0;                 // pieces whose names are in use again
  std::vector<std::string> idle_paths;  // that had nothing in the trash
};

// A keep-list that stays with its client.
struct ComparedList {
  std::string namespace_name;
  std::string name;
  Time date;
  std::optional<Duration> margin;
};

// A sweep with no filter: the store offers its ids, and the client says which its list has. So it
// is exact, and takes a bit of the store's memory for each piece. Not thread-safe.
class Comparison {
 public:
  virtual ~Comparison() = default;

  // All that an entry may name, a batch at a time, and none at the end.
  virtual std::vector<PieceId> next_ids() = 0;
  // For the last batch, a byte each: 0 if the list lacks it. Only such pieces can be swept.
  virtual void answer(std::string_view is_listed) = 0;
  // Call one of these at the end. They are as the store's own.
  virtual SweepStatus sweep(const EntryCheck& entries, Duration patience) = 0;
  virtual DryRun dry_run(const EntryCheck& entries) = 0;
};

}  // namespace piecefs
