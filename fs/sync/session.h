// One end of a sync, from the greeting to the last piece. Both ends arrive at the same report.
#pragma once

#include <functional>

#include "fs/sync/replica.h"
#include "fs/sync/report.h"

namespace piecefs {

// An end that nobody watches has one that does nothing.
struct SyncObserver {
  std::function<void(const std::string&)> on_activity = [](const std::string&) {};
  std::function<void(uint64_t, uint64_t)> on_progress = [](uint64_t /*done*/, uint64_t /*all*/) {};
  std::function<void(const std::string&)> on_problem = [](const std::string&) {};
};

class Session {
 public:
  Session(Replica& own_replica, Channel& own_channel, const SyncMode& sync_mode,
          const SyncObserver& observer)
      : replica(own_replica), channel(own_channel), mode(sync_mode), observer_(observer) {}

  SyncReport run(Side side);

  // For each offer, once it has been dealt with.
  void count_progress();
  void record(std::span<const Offer> offers, std::span<const OfferOutcome> outcomes);

  Replica& replica;
  Channel& channel;
  const SyncMode mode;
  uint64_t content_bytes = 0;  // sent or received

 private:
  const SyncObserver& observer_;
  uint64_t offers_done_ = 0;  // in this batch
  uint64_t offers_due_ = 0;
  SyncReport report_;
};

// The two halves of a batch: SOURCE offers the pieces with these handles, and DEST takes what it
// should.
void send_batch(Session& session, std::span<const uint64_t> handles);
void receive_batch(Session& session);

}  // namespace piecefs
