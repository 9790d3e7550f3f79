// .status/summary
#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

constexpr size_t kFinishedSweepsShown = 5;

std::string sweep_line(const SweepStatus& status) {
  const Sweep& sweep = status.sweep;
  return fmt::format("  {:>3}  {:<9}  {}  {}: {}{}\n", sweep.number, state_name(sweep.state),
                     format_day(sweep.swept_at), namespace_label(sweep.namespace_name),
                     format_tally(sweep.findings.trashed),
                     status.expires && sweep.in_trash.pieces > 0
                         ? ", expires " + format_time(*status.expires)
                         : "");
}

std::string scrub_line(const Status& status) {
  const ScrubStatus& scrub = status.scrub;
  const Duration interval = status.settings.scrub_interval;
  std::string text = interval == Duration()
                         ? "Scrub: off."
                         : fmt::format("Scrub: every {}.", format_duration(interval));
  if (scrub.share > 0) {
    text += fmt::format(" This round has read {}%, and found {} damaged.",
                        static_cast<int>(scrub.share * 100), scrub.damaged_pieces);
  }
  if (!scrub.last_finished) return text + " No round has finished yet.\n";
  return text + fmt::format(" The last round finished at {}, and found {} damaged.\n",
                            format_time(*scrub.last_finished), scrub.last_damaged_pieces);
}

}  // namespace

std::string render_summary(const Status& status) {
  const std::vector<std::string> attention = needs_attention(status);
  std::string text = attention.empty() ? "Nothing needs attention.\n" : "Needs attention:\n";
  for (const std::string& item : attention) text += fmt::format("  - {}\n", item);

  text +=
      fmt::format("\nFree: {} of {}. Retention {}, margin {}{}.\n", format_size(status.free_bytes),
                  format_size(status.total_bytes), format_duration(status.retention),
                  format_duration(status.margin), status.packs ? "" : ", one file for each piece");
  if (status.settings.read_only) text += "Mounted read-only: nothing expires or is swept.\n";
  if (status.adopting()) {
    text += fmt::format(
        "Adopting: {} of {} directories are indexed. Every piece is served, but the counts below "
        "are partial, and filters wait.\n",
        status.directories - status.unindexed_directories, status.directories);
  }
  if (status.freeing_pieces > 0) {
    text += fmt::format("Deleted pieces whose space is still to come back: {}.\n",
                        status.freeing_pieces);
  }
  if (status.unsummed_pieces > 0) {
    text +=
        fmt::format("Pieces whose checksums are still to be made: {}.\n", status.unsummed_pieces);
  }
  text += scrub_line(status);

  text += status.namespaces.empty() ? "\nNo namespaces yet.\n" : "\nNamespaces:\n";
  for (const auto& [record, trash, wanted_pieces] : status.namespaces) {
    text += fmt::format("  {}\n    live {}, trash {}, trash hits {}, last filter {}\n",
                        namespace_label(record.name), format_tally(record.live),
                        format_tally(trash), record.trash_hits,
                        record.last_filter == Time() ? "never" : format_time(record.last_filter));
  }

  text += status.sweeps.empty() ? "\nNo sweeps yet.\n" : "\nSweeps:\n";
  for (size_t i = 0; i < status.sweeps.size(); ++i) {
    const SweepStatus& sweep = status.sweeps[i];
    if (sweep.sweep.stands() || sweep.expires || i + kFinishedSweepsShown >= status.sweeps.size()) {
      text += sweep_line(sweep);
    }
  }
  return text;
}

}  // namespace piecefs
