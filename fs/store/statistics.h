// What a store says about itself at one moment.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "fs/store/sweep.h"

namespace piecefs {

struct Namespace {
  std::string name;
  uint64_t number = 0;
  Seq next_seq = 0;
  Tally live;
  uint64_t trash_hits = 0;
  Time created;
  Time last_filter;  // when it arrived; 1970 if none has

  void fields(auto& visit) {
    visit(name, number, next_seq, live, trash_hits, created, last_filter);
  }
};

struct NamespaceStatus {
  Namespace record;
  Tally trash;
  uint64_t wanted_pieces = 0;  // in the trash, and looked for by clients
};

struct SweepStatus {
  Sweep sweep;  // number 0 for a dry run
  std::optional<Time> expires;
};

// Set while the clock is why nothing expires.
struct ClockDoubt {
  Time last_believed;
  Duration wait{};  // of mounted time, until the clock is believed anyway
};

struct Problems {
  uint64_t count = 0;
  std::deque<std::string> latest;  // of those that are forgotten at the unmount
  std::string notice;
};

struct DamageStatus {
  std::string description;
  bool of_a_piece = false;
  bool of_a_rename = false;
};

struct ScrubStatus {
  double share = 0;             // of the store, that the round under way has read
  uint64_t damaged_pieces = 0;  // that it has found
  std::optional<Time> last_finished;
  uint64_t last_damaged_pieces = 0;  // that the last finished round found
};

struct Statistics {
  std::vector<NamespaceStatus> namespaces;  // those that clients can see
  std::vector<SweepStatus> sweeps;
  uint64_t directories = 0;
  uint64_t unindexed_directories = 0;  // of those that are known so far
  uint64_t freeing_pieces = 0;
  uint64_t unsummed_pieces = 0;   // whose checksums are still to be made
  uint64_t recovered_pieces = 0;  // that the index lacked when the store was opened
  uint64_t memory_budget_bytes = 0;
  std::optional<double> located_share;  // of all names; empty while the locator is being built
  bool packs = true;
  Duration retention{};  // unless a namespace has its own
  Duration margin{};
  std::string why_paused;  // empty unless sweeps are
  std::optional<ClockDoubt> clock_doubt;
  ScrubStatus scrub;
  Problems problems;
  std::vector<DamageStatus> damage;

  bool adopting() const { return unindexed_directories > 0; }
};

}  // namespace piecefs
