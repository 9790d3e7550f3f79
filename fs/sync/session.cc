#include "fs/sync/session.h"

namespace piecefs {

SyncReport Session::run(Side side) {
  const uint64_t salt = open_session(channel, side, mode);
  const Swap swap = swap_over(channel, side);
  const auto scan = [&](const std::vector<CellRange>& ranges, const EntrySink& sink) {
    observer_.on_activity("Comparing");
    replica.scan(salt, mode.checksum, ranges, sink, observer_.on_progress);
  };
  const auto settle = [&](std::span<const uint64_t> handles) {
    observer_.on_activity("Copying");
    const std::string theirs = swap(encode(handles.size()));
    Decoder count(theirs);
    read_peer_fields(count, offers_due_);
    if (side == Side::kSource) offers_due_ = handles.size();
    offers_done_ = 0;
    if (side == Side::kSource) {
      send_batch(*this, handles);
    } else {
      receive_batch(*this);
    }
  };
  report_.totals = reconcile({side, scan, swap, settle});
  channel.flush();
  report_.dry_run = mode.dry_run;
  report_.overhead_bytes = channel.bytes_exchanged() - content_bytes;
  return report_;
}

void Session::count_progress() { observer_.on_progress(++offers_done_, offers_due_); }

void Session::record(std::span<const Offer> offers, std::span<const OfferOutcome> outcomes) {
  for (size_t i = 0; i < offers.size(); ++i) {
    const auto problem = report_.add(offers[i], outcomes[i]);
    if (problem) observer_.on_problem(*problem);
  }
}

}  // namespace piecefs
