// What `piecefs why` prints.
#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

std::string_view state_words(VersionFate::State state) {
  constexpr std::array kWords{"is live", "is in the trash", "has expired",
                              "was deleted or renamed by a client"};
  return kWords.at(static_cast<size_t>(state));
}

std::string sweep_lines(const Sweep& sweep) {
  const std::string taken = report_line(
      "Taken by", fmt::format("sweep {}, at {}", sweep.number, format_time(sweep.swept_at)));
  if (sweep.by_rename) {
    return taken + report_line("Rule", sweep.cause.empty() ? "a client moved it into the trash"
                                                           : printable(sweep.cause));
  }
  const SweepFilter& filter = sweep.filter;
  return taken +
         report_line(
             filter.is_exact() ? "List" : "Filter",
             fmt::format("{}, dated {}", printable(filter.name), format_time(filter.date))) +
         report_line("Rule",
                     fmt::format("that lacks it, and it was uploaded before {}, the date minus "
                                 "the margin of {}",
                                 format_time(filter.cutoff()), format_duration(filter.margin)));
}

std::string trash_lines(const Biography& biography, const SweepStatus& status) {
  const auto [namespace_name, below] = split_namespace(biography.path);
  const std::string place =
      fmt::format("{}/.trash/{}/{}/{}", biography.mount, namespace_name, status.sweep.day, below);
  return report_line("Expires", status.expires ? format_time(*status.expires)
                                               : "not while its sweep is held") +
         report_line("Now at", printable(place)) +
         report_line(
             "To bring it back",
             "piecefs restore " + pasteable_word(biography.mount + "/blobs/" + biography.path));
}

std::string fate_lines(const Biography& biography, const VersionFate& fate) {
  std::string text = report_line("Uploaded", format_time(fate.uploaded));
  if (fate.sweep) text += sweep_lines(fate.sweep->sweep);
  if (fate.state == VersionFate::State::kTrashed && fate.sweep)
    text += trash_lines(biography, *fate.sweep);
  if (fate.left) {
    text += report_line(fate.state == VersionFate::State::kExpired ? "Expired" : "Deleted",
                        format_time(*fate.left));
  }
  if (fate.state == VersionFate::State::kLive && biography.is_kept_by_rule) {
    text += report_line("Rule", "a pattern of `keep` matches it, so no sweep takes it");
  }
  return text;
}

}  // namespace

std::string render_biography(const Biography& biography) {
  std::string text;
  for (const VersionFate& fate : biography.fates) {
    const std::string subject = text.empty()
                                    ? printable(biography.mount + "/blobs/" + biography.path)
                                    : "\nAnother version";
    text +=
        fmt::format("{} {}.\n{}", subject, state_words(fate.state), fate_lines(biography, fate));
  }
  return text;
}

}  // namespace piecefs
