// .status/sweeps/N, and what a dry run prints.
#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

constexpr double kCrowdedFill = 0.75;

std::string percent(double share) {
  return share < 1e-5 ? "under 0.001%" : fmt::format("{:.3g}%", share * 100);
}

const char* kind_of(const SweepFilter& filter) { return filter.is_exact() ? "list" : "filter"; }

std::string why_nothing(const Sweep& sweep) {
  const Findings& findings = sweep.findings;
  const char* kind = kind_of(sweep.filter);
  if (findings.examined().pieces == 0 && sweep.healed.pieces > 0) {
    return "every piece was in the trash already.";
  }
  if (findings.examined().pieces == 0) {
    return fmt::format("blobs/{} has no pieces. Check that the {} is for that namespace.",
                       printable(sweep.namespace_name), kind);
  }
  if (findings.spared.pieces == 0 && findings.kept_by_rule.pieces > 0) {
    return fmt::format("the rule `keep` protects every piece that the {} lacks.", kind);
  }
  if (findings.spared.pieces == 0 && sweep.filter.is_exact())
    return "the list has every live piece.";
  if (findings.spared.pieces == 0) {
    return "the filter contains every piece. If some are garbage, build a new filter from a list "
           "without them.";
  }
  return fmt::format(
      "the pieces that the {0} lacks are open for writing or too recent: only those uploaded "
      "before {1} (the {0}'s date minus the margin of {2}) are swept. A later {0} takes them. "
      "If no upload is in flight, one that is made with `--margin 0s` does so now.",
      kind, format_time(sweep.filter.cutoff()), format_duration(sweep.filter.margin));
}

// "About" where false positives or a sample blur the count.
std::string count_of_missing(const EntryCheck& entries) {
  const bool is_exact = entries.missing == entries.surely_missing;
  return (is_exact ? "" : "about ") + format_count(entries.missing);
}

std::string entries_line(const EntryCheck& entries) {
  if (!entries.is_made) return "";
  std::string missing = count_of_missing(entries);
  if (entries.surely_missing == 0)
    missing = entries.shows_each ? "none" : "too few for this filter to show";
  return report_line("Entries in the list", format_count(entries.entries)) +
         report_line("Naming no piece", missing);
}

std::string missing_advice(const Sweep& sweep, const std::string& mount) {
  const std::string naming = fmt::format(" `piecefs gc {} --keep LIST --dry-run` names them.",
                                         pasteable_word(mount + "/blobs/" + sweep.namespace_name));
  return fmt::format(
      "\nAn entry that names no piece may be a wrong spelling of one that the sweep takes.{}\nMake "
      "a right list and sweep again, which brings their pieces back. If you edit this one, give "
      "--as-of {}, or newer uploads would be swept. If the pieces are really gone, give "
      "--allow-missing.\n",
      sweep.filter.is_exact() ? "" : naming, pasteable_word(format_time(sweep.filter.date)));
}

std::string why_suspect(const Sweep& sweep) {
  if (sweep.suspicion == Suspicion::kEntriesNameNothing) {
    const EntryCheck& entries = sweep.entries;
    return fmt::format(
        "{} of the list's {} entries {} no piece, and {} may", count_of_missing(entries),
        format_count(entries.entries), entries.missing == 1 ? "names" : "name",
        entries.allowed_missing == 0 ? "none" : format_count(entries.allowed_missing));
  }
  if (sweep.suspicion == Suspicion::kNone) return "a client has touched a piece that it took";
  if (sweep.suspicion == Suspicion::kTakesMost) {
    return "it takes more than half of the pieces, counting those of held sweeps that it lacks";
  }
  return "the filter matches no more of the pieces than chance explains, as an empty filter would, "
         "or another node's, or one from a list with the wrong paths";
}

std::string hold_advice(const Sweep& sweep, std::string_view cause, const std::string& mount) {
  const auto touch = [&](std::string_view verb) {
    return touch_command(mount, fmt::format("{}-{}", verb, sweep.number));
  };
  return fmt::format(
      "\nIt is held: {}.\nIts pieces stay in the trash until you decide:\n"
      "  {}    # brings them back\n"
      "  {}    # lets them expire\n"
      "  {}      # deletes them now\n",
      cause, touch("restore"), touch("confirm"), touch("purge"));
}

std::string late_touch_advice(const Sweep& sweep, const std::string& mount) {
  return fmt::format(
      "\nTouching blobs/{} after the sweep made an empty file in its place, and that may have "
      "happened to others. Restore the sweep. `piecefs list {} --sweep {}` then names what could "
      "not come back, which stays held: remove those that are empty in blobs/, and restore "
      "again.\n",
      printable(sweep.touched_too_late), pasteable_word(mount), sweep.number);
}

std::string refusal_advice(const Sweep& sweep, bool dry_run, const std::string& mount) {
  return fmt::format(
      "\nIt {}: {}.\nIf the list is right, raise the limit, sweep again, and set the limit back:\n"
      "  piecefs set {} {} max-trash={}\n",
      dry_run ? "would be refused" : "is refused, and has moved nothing", sweep.cause,
      pasteable_word(mount), pasteable_word(sweep.namespace_name), sweep.findings.trashed.pieces);
}

std::string advice(const Sweep& sweep, bool dry_run, const std::string& mount) {
  if (sweep.state == SweepState::kRefused) return refusal_advice(sweep, dry_run, mount);
  std::string text;
  if (sweep.findings.trashed.pieces == 0) {
    text +=
        fmt::format("\nNothing {} trashed: {}\n", dry_run ? "would be" : "was", why_nothing(sweep));
  }
  if (sweep.state == SweepState::kHeld && dry_run) {
    text += fmt::format("\nIt would be held: {}.\n", why_suspect(sweep));
  } else if (sweep.state == SweepState::kHeld) {
    text += hold_advice(sweep, why_suspect(sweep), mount);
    if (!sweep.touched_too_late.empty()) text += late_touch_advice(sweep, mount);
  }
  if (sweep.suspicion == Suspicion::kEntriesNameNothing) text += missing_advice(sweep, mount);
  if (sweep.healed.pieces > 0 && sweep.filter.is_exact()) {
    text += fmt::format(
        "\nThe list names pieces that an earlier sweep took. They {} restored (healed).\n",
        dry_run ? "would be" : "were");
  } else if (sweep.healed.pieces > 0) {
    text += fmt::format(
        "\nThe filter contains more of the trash than chance explains, so an earlier sweep was "
        "wrong. The pieces that it contains {} restored (healed).\n",
        dry_run ? "would be" : "were");
  }
  if (sweep.filter.fill > kCrowdedFill) {
    text += fmt::format(
        "\nThe filter is too small for its ids, and lets about {} of the garbage through. A "
        "larger one collects more.\n",
        percent(sweep.filter.false_positive_rate));
  }
  return text;
}

std::string filter_lines(const SweepFilter& filter) {
  const std::string kind = filter.is_exact() ? "List" : "Filter";
  std::string text =
      report_line(kind, printable(filter.name)) +
      report_line(kind + "'s date", format_time(filter.date)) +
      report_line("Margin", fmt::format("{}, so the cutoff is {}", format_duration(filter.margin),
                                        format_time(filter.cutoff())));
  if (filter.is_exact()) return text;
  return text + report_line("False-positive rate",
                            fmt::format("{} (estimated from a fill of {:.2f})",
                                        percent(filter.false_positive_rate), filter.fill));
}

std::string fate_lines(const SweepStatus& status) {
  const Sweep& sweep = status.sweep;
  std::string text;
  if (sweep.restored.pieces > 0)
    text += report_line("Restored since", format_tally(sweep.restored));
  if (sweep.deleted.pieces > 0) text += report_line("Deleted since", format_tally(sweep.deleted));
  if (sweep.in_trash.pieces == 0) return text;
  text +=
      report_line("In the trash", fmt::format("{} in .trash/{}/{}", format_tally(sweep.in_trash),
                                              printable(sweep.namespace_name), sweep.day));
  if (status.expires) text += report_line("Trash expires", format_time(*status.expires));
  if (sweep.state == SweepState::kHeld)
    text += report_line("Trash expires", "not while it is held");
  if (sweep.state == SweepState::kRestored) {
    text += "\nWhat is still in the trash could not be restored, as its names are in use again.\n";
  }
  return text;
}

}  // namespace

std::string render_report(const SweepStatus& status, const std::string& mount) {
  const Sweep& sweep = status.sweep;
  const bool dry_run = sweep.number == 0;
  std::string text = dry_run ? "DRY RUN: nothing was changed.\n"
                             : fmt::format("Sweep {}: {}\n", sweep.number, state_name(sweep.state));
  text += report_line("Namespace", namespace_label(sweep.namespace_name));
  if (sweep.by_rename) {
    const char* label = sweep.cause.empty() ? "Moved in by clients" : "Set aside";
    text += report_line(label, format_tally(sweep.findings.trashed)) + fate_lines(status);
    if (sweep.state != SweepState::kHeld) return text;
    text +=
        hold_advice(sweep, sweep.cause.empty() ? "a rebuild put them here" : sweep.cause, mount);
    return text +
           "A restore never overwrites, so first remove a piece that has taken the name. What "
           "cannot come back stays held.\n";
  }
  text += filter_lines(sweep.filter);
  if (sweep.state == SweepState::kQueued) return text + "\nIt has not run yet.\n";
  if (sweep.state == SweepState::kCancelled) {
    return text +
           fmt::format("\nIt never ran: {}. Sweep again to run it.\n", printable(sweep.cause));
  }
  const Findings& findings = sweep.findings;
  if (!dry_run) text += report_line("Ran at", format_time(sweep.swept_at));
  const bool is_real = !dry_run && sweep.has_run();
  text += entries_line(sweep.entries);
  text += report_line("Examined", format_tally(findings.examined()));
  text += report_line(is_real ? "Kept" : "Would keep", format_tally(findings.kept()));
  text += report_line(is_real ? "Spared as too recent" : "Would spare as recent",
                      format_tally(findings.spared));
  if (findings.kept_by_rule.pieces > 0) {
    text += report_line("Kept by rule", format_tally(findings.kept_by_rule));
  }
  text += report_line(is_real ? "Trashed" : "Would trash", format_tally(findings.trashed));
  if (sweep.healed.pieces > 0) {
    text += report_line(dry_run ? "Would heal" : "Healed", format_tally(sweep.healed));
  }
  return text + (dry_run ? "" : fate_lines(status)) + advice(sweep, dry_run, mount);
}

}  // namespace piecefs
