// One end of a sync, from the greeting to the last piece. Both ends arrive at the same report.
#pragma once

#include <optional>

#include "tools/cli/progress.h"
#include "tools/cli/sync/replica.h"
#include "tools/cli/sync/report.h"

namespace piecefs {

class Session {
 public:
  // Only the end that is `watched` shows progress and names problems as they arise.
  Session(Replica& own_replica, Channel& own_channel, const SyncMode& sync_mode, bool watched)
      : replica(own_replica), channel(own_channel), mode(sync_mode), watched_(watched) {}

  SyncReport run(Side side);

  // For each offer, once it has been dealt with.
  void count_progress();
  void record(std::span<const Offer> offers, std::span<const OfferOutcome> outcomes);

  Replica& replica;
  Channel& channel;
  const SyncMode mode;
  uint64_t content_bytes = 0;  // sent or received

 private:
  void begin_activity(const std::string& activity);

  const bool watched_;
  std::optional<ProgressLine> progress_;
  uint64_t offers_done_ = 0;  // in this batch
  uint64_t offers_due_ = 0;
  SyncReport report_;
};

// The two halves of a batch: SOURCE offers the pieces with these handles, and DEST takes what it
// should.
void send_batch(Session& session, std::span<const uint64_t> handles);
void receive_batch(Session& session);

}  // namespace piecefs
