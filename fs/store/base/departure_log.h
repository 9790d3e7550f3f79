// What the store remembers of pieces that are gone, or were touched: the latest 64 MiB of each
// kind.
//
// It is never synced, and nothing is destroyed on its word. What it has lost or forgotten only
// leaves a question open, or holds a sweep that was right.
#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "util/clock.h"
#include "util/file.h"

namespace piecefs {

struct Departure {
  std::string_view key;  // says which piece it was
  Time uploaded;         // to the second
  Time left;
  uint64_t sweep = 0;  // 0 if none took it, or that is not known
};

// Thread-safe. No call fails.
class DepartureLog {
 public:
  // Its files in `directory` start with `kind`. Each key has `key_bytes`.
  DepartureLog(const File& directory, std::string kind, size_t key_bytes);

  // They must have left together, and by the same sweep.
  void add(std::string_view namespace_name, std::span<const Departure> departures);
  // Visits those that left at `since` or later, in no set order.
  void for_each(std::string_view namespace_name, Time since,
                const std::function<void(const Departure&)>& visit) const;

 private:
  std::string file_name(uint64_t number) const;
  void start_next_file();  // needs the lock

  const File& directory_;
  const std::string kind_;
  const size_t key_bytes_;

  mutable std::mutex mutex_;  // guards the members below; innermost
  std::set<uint64_t> numbers_;
  File last_;
  uint64_t last_bytes_ = 0;
};

}  // namespace piecefs
