// The changes that LMDB does not have yet, in two files that take turns.
//
// Each record's checksum is seeded with the one before it, across both files. So a replay is always
// an unbroken prefix of what was appended, whatever a power cut let through.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <string_view>
#include <vector>

#include "util/file.h"

namespace piecefs {

// Calls must not overlap, except that sync() and discard_before() may overlap append().
class Journal {
 public:
  // The start of one file's turn.
  struct Mark {
    uint64_t turn = 0;
    uint64_t chain = 0;

    void fields(auto& visit) { visit(turn, chain); }
  };

  struct Position {
    uint64_t turn = 0;
    uint64_t offset = 0;

    void fields(auto& visit) { visit(turn, offset); }
  };

  explicit Journal(const File& directory);

  bool empty() const;
  // Gives `apply` each record from `start` on, until one is damaged or `apply` returns false.
  void replay(const Mark& start, const std::function<bool(std::string_view)>& apply) const;
  // What such a replay makes of the turns from `start` on.
  struct Survey {
    std::array<uint64_t, 2> replayed_bytes{};
    // Those that look like short records, in the rest. Nothing past a break can be checked.
    std::vector<std::string> records_past_break;
  };
  Survey survey(const Mark& start) const;
  // Forgets every record, and appends from `start` on.
  void restart(const Mark& start);

  // A failure leaves the journal as it was.
  void append(std::string_view record);
  void sync();

  Position end() const { return {turn_, offset_}; }
  // Turns to the other file, which must have been discarded.
  Mark next_turn();
  void discard_before(const Mark& mark);

 private:
  std::array<File, 2> files_;
  std::array<std::atomic<bool>, 2> unsynced_{};
  std::atomic<uint64_t> turn_ = 0;
  uint64_t chain_ = 0;
  uint64_t offset_ = 0;
};

}  // namespace piecefs
