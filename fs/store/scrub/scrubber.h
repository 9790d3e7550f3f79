// Reads the whole store again and again, so that damage is known before a client needs the bytes.
//
// A round checks the index's blocks, and then every live and trashed version in order of seq.
#pragma once

#include "fs/store/scrub/record_check.h"
#include "fs/store/scrub/scrub_pace.h"

namespace piecefs {

// Thread-safe.
class Scrubber {
 public:
  // With an interval of zero it only says how far an earlier mount has come.
  Scrubber(Registry& registry, const Layout& layout, Health& health, Duration interval);
  ~Scrubber() { stop(); }
  void stop() { worker_.stop(); }
  void save_for_next_mount();

  // Reads a little if that is due, on the caller's thread. Gives the time until the next call.
  Duration step();
  ScrubStatus status() const IN_TRANSACTION { return status_; }

 private:
  // These are stored.
  struct Round {
    std::optional<std::string> next_key = "";  // in the index's blocks, until those are done
    Seq next_seq = 0;
    uint64_t next_byte = 0;  // in that version's file
    double share = 0;        // of the store, that has been read
    uint64_t damaged = 0;

    void fields(auto& visit) {
      visit(next_seq, next_byte, share, damaged);
      visit.unless_at_end(next_key);
    }
  };
  struct State {
    ScrubPace::Saved pace;
    Time last_finished;
    uint64_t last_damaged = 0;
    Round round;

    void fields(auto& visit) { visit(pace, last_finished, last_damaged, round); }
  };

  static State load_state(Index& index);
  bool is_adopting();
  void read_some();
  // Returns false if the round has no more.
  bool load_rows();
  // Each checks the first of rows_, and gives the bytes that it has covered.
  uint64_t check_records();
  uint64_t check_loose_file();
  void take_rows(size_t count);
  // Returns false if the store is closing. The next mount then finds them again.
  bool report(std::vector<Flaw> flaws);
  double share_of(uint64_t bytes, uint64_t pieces);
  void finish_round();
  void publish_status() IN_TRANSACTION;
  void save();

  Registry& registry_;
  Catalog& catalog_;
  const Layout& layout_;
  const Duration interval_;
  ScrubStatus status_ UNDER_INDEX_LOCK;

  std::mutex mutex_;  // guards the members below; taken before the index's lock
  State state_;
  ScrubPace pace_;
  Duration saved_at_;  // an uptime
  std::deque<LedgerRow> rows_;

  Worker worker_;
};

}  // namespace piecefs
