#include "tools/cli/sync/session.h"

namespace piecefs {

SyncReport Session::run(Side side) {
  const uint64_t salt = open_session(channel, side, mode);
  const Swap swap = swap_over(channel, side);
  const auto scan = [&](const std::vector<CellRange>& ranges, const EntrySink& sink) {
    begin_activity("Comparing");
    replica.scan(salt, mode.checksum, ranges, sink, [&](uint64_t done, uint64_t total) {
      if (progress_) progress_->update(done, total);
    });
  };
  const auto settle = [&](std::span<const uint64_t> handles) {
    begin_activity("Copying");
    const std::string theirs = swap(encode(handles.size()));
    Decoder count(theirs);
    read_peer_fields(count, offers_due_);
    if (side == Side::kSource) offers_due_ = handles.size();
    offers_done_ = 0;
    side == Side::kSource ? send_batch(*this, handles) : receive_batch(*this);
  };
  report_.totals = reconcile({side, scan, swap, settle});
  channel.flush();
  progress_.reset();
  report_.dry_run = mode.dry_run;
  report_.overhead_bytes = channel.bytes_exchanged() - content_bytes;
  return report_;
}

void Session::begin_activity(const std::string& activity) {
  if (watched_) progress_.emplace(activity, ProgressLine::Unit::kPieces);
}

void Session::count_progress() {
  if (progress_) progress_->update(++offers_done_, offers_due_);
}

void Session::record(std::span<const Offer> offers, std::span<const OfferOutcome> outcomes) {
  for (size_t i = 0; i < offers.size(); ++i) {
    const auto problem = report_.add(offers[i], outcomes[i]);
    if (!problem || !progress_) continue;
    progress_->clear();
    fmt::print(stderr, "piecefs: {}\n", printable(*problem));
  }
}

}  // namespace piecefs
