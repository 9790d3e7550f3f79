// .status/metrics, in Prometheus's text format.
#include <algorithm>

#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

std::string label_value(std::string_view text) {
  std::string escaped;
  for (const char letter : as_utf8(text)) {
    if (letter == '\\' || letter == '"' || letter == '\n') escaped += '\\';
    escaped += letter == '\n' ? 'n' : letter;
  }
  return escaped;
}

std::string heading(std::string_view name, std::string_view help) {
  return fmt::format("# HELP piecefs_{0} {1}\n# TYPE piecefs_{0} {2}\n", name, help,
                     name.ends_with("_total") ? "counter" : "gauge");
}

int64_t unix_seconds(Time time) { return to_timespec(time).tv_sec; }

}  // namespace

std::string render_metrics(const Status& status) {
  std::string text;
  // A collector refuses two mounts' files if they have a series in common.
  const std::string store = fmt::format("store=\"{}\"", label_value(status.store));
  const auto single = [&](std::string_view name, std::string_view help, auto value) {
    text += heading(name, help) + fmt::format("piecefs_{}{{{}}} {}\n", name, store, value);
  };
  const auto by_namespace = [&](std::string_view name, std::string_view help, auto value) {
    text += heading(name, help);
    for (const NamespaceStatus& each : status.namespaces) {
      text += fmt::format("piecefs_{}{{namespace=\"{}\",{}}} {}\n", name,
                          label_value(namespace_key(each.record.name)), store, value(each));
    }
  };
  const auto sweeps_that_are = [&](SweepState state) {
    return std::ranges::count(status.sweeps, state,
                              [](const auto& each) { return each.sweep.state; });
  };

  by_namespace("live_pieces", "Pieces in blobs/.", [](auto& at) { return at.record.live.pieces; });
  by_namespace("live_bytes", "Size of those pieces.",
               [](auto& at) { return at.record.live.bytes; });
  by_namespace("trash_pieces", "Pieces in the trash.", [](auto& at) { return at.trash.pieces; });
  by_namespace("trash_bytes", "Size of those pieces.", [](auto& at) { return at.trash.bytes; });
  by_namespace("trash_hits_total", "Look-ups of the old paths of swept pieces.",
               [](auto& at) { return at.record.trash_hits; });
  by_namespace("last_filter_timestamp_seconds",
               "When the last filter came, or the namespace was made if none has.", [](auto& at) {
                 return unix_seconds(std::max(at.record.last_filter, at.record.created));
               });
  single("held_sweeps", "Suspect sweeps that wait for a decision.",
         sweeps_that_are(SweepState::kHeld));
  single("queued_sweeps", "Sweeps that have not run yet.", sweeps_that_are(SweepState::kQueued));
  single("unindexed_directories", "Adopted directories that are still to be indexed.",
         status.unindexed_directories);
  single("hashstore_in_use", "1 if the node keeps pieces in hashstore/.",
         status.hashstore.has_pieces || status.hashstore.switched_on ? 1 : 0);
  single("freeing_pieces", "Deleted pieces that still take space.", status.freeing_pieces);
  single("unsummed_pieces", "Pieces whose checksums are still to be made.", status.unsummed_pieces);
  const ScrubStatus& scrub = status.scrub;
  single("scrub_progress_ratio", "Share of the store that this round has read.", scrub.share);
  single("scrub_damaged_pieces", "Damaged pieces that this round has found.", scrub.damaged_pieces);
  single("scrub_last_finished_timestamp_seconds", "When the last round finished, or 0.",
         unix_seconds(scrub.last_finished.value_or(Time())));
  single("scrub_last_damaged_pieces", "Damaged pieces that the last round found.",
         scrub.last_damaged_pieces);
  single("free_bytes", "Room for uploads.", status.free_bytes);
  single("capacity_bytes", "Size of the store.", status.total_bytes);
  single("problems_total", "Problems met since mounting, and damage known before.",
         status.problems.count);
  return text;
}

}  // namespace piecefs
