#include "fs/tree/status/status.h"

#include <filesystem>

#include "util/hash.h"

namespace piecefs {
namespace {

constexpr Duration kFilterOverdue = std::chrono::days(14);
constexpr Duration kRefusalIsNews = std::chrono::days(7);
constexpr uint64_t kLowSpacePercent = 2;

void add_sweeps(const Status& status, std::vector<std::string>& items) {
  const std::string& mount = status.settings.mount_point;
  std::map<std::string, const Sweep*> last_by_namespace;
  for (const auto& [sweep, expires] : status.sweeps) {
    if (!sweep.by_rename) last_by_namespace[sweep.namespace_name] = &sweep;
    if (sweep.state != SweepState::kHeld) continue;
    const std::string number = std::to_string(sweep.number);
    items.push_back(fmt::format(
        "Sweep {0} is held, and {1} says why. `{2}` undoes it, and `{3}` lets it expire.", number,
        printable((std::filesystem::path(mount) / ".status/sweeps" / number).string()),
        touch_command(mount, "restore-" + number), touch_command(mount, "confirm-" + number)));
  }
  for (const auto& [name, sweep] : last_by_namespace) {
    if (sweep->state != SweepState::kRefused) continue;
    items.push_back(fmt::format("Sweep {} of {} was refused: {}.", sweep->number,
                                namespace_label(name), sweep->cause));
  }
  if (!status.why_paused.empty()) {
    items.push_back(fmt::format("No garbage is collected: {}.", printable(status.why_paused)));
  }
}

std::string remedy_for(const DamageStatus& damage, const std::string& verify) {
  if (damage.of_a_rename) return "Move the rest yourself, and remove the old directory.";
  if (damage.of_a_piece)
    return "Remove the piece or upload it again. " + verify + " checks the whole store.";
  return verify + " checks the whole store, and clears this if all is well.";
}

void add_problems(const Status& status, std::vector<std::string>& items) {
  const std::string verify = "`piecefs verify " + pasteable_word(status.settings.mount_point) + "`";
  constexpr size_t kDamageShown = 20;
  const size_t shown = std::min(status.damage.size(), kDamageShown);
  for (const DamageStatus& entry : std::span(status.damage).first(shown)) {
    items.push_back(fmt::format("{}. {}", printable(entry.description), remedy_for(entry, verify)));
  }
  if (status.damage.size() > shown) {
    items.push_back(fmt::format("Damage is known in {} more places. {} lists them.",
                                format_count(status.damage.size() - shown), verify));
  }
  if (!status.problems.notice.empty()) items.push_back(printable(status.problems.notice));
  for (const std::string& problem : status.problems.latest) {
    items.push_back(fmt::format("{}. {} checks the whole store.", printable(problem), verify));
  }
  if (status.recovered_pieces > 0) {
    items.push_back(fmt::format(
        "Recovery took in {} of the pieces, which the index lacked. That is usual after a crash or "
        "a power cut. If there was none, run {}.",
        format_count(status.recovered_pieces), verify));
  }
}

}  // namespace

Status gather_status(Store& store, const Refusals& refusals) {
  Status status{store.statistics()};
  status.now = store.clock.now();
  status.store = split_path(store.places().root.name()).first;
  status.settings = store.settings;
  status.hashstore = inspect_hashstore(store.places().files);
  const struct statvfs disk = store.disk_usage();
  status.free_bytes = disk.f_bavail * disk.f_frsize;
  status.total_bytes = disk.f_blocks * disk.f_frsize;
  status.refusals = refusals.latest();
  return status;
}

std::string_view state_name(SweepState state) {
  constexpr std::array kNames{"queued",  "trashed",   "held",   "restored",
                              "expired", "cancelled", "refused"};
  return kNames.at(static_cast<size_t>(state));
}

std::string format_count(uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string touch_command(const std::string& mount, std::string_view command) {
  const std::string path = std::filesystem::path(mount) / ".control" / command;
  return "touch " + pasteable_word(path);
}

std::string report_line(std::string_view label, const std::string& value) {
  return fmt::format("{:<23}{}\n", std::string(label) + ":", value);
}

std::string format_tally(const Tally& tally) {
  return fmt::format("{} piece{} ({})", format_count(tally.pieces), tally.pieces == 1 ? "" : "s",
                     format_size(tally.bytes));
}

std::string namespace_label(const std::string& name) {
  static const std::map<std::string, std::string> public_satellites{
      {"ukfu6bhbboxilvt7jrwlqk7y2tapb5d2r2tsmj2sjxvw5qaaaaaa", "us1"},
      {"v4weeab67sbgvnbwd5z7tweqsqqun7qox2agpbxy44mqqaaaaaaa", "eu1"},
      {"qstuylguhrn2ozjv4h2c6xpxykd622gtgurhql2k7k75wqaaaaaa", "ap1"},
      {"pmw6tvzmf2jv6giyybmmvl4o2ahqlaldsaeha4yx74n5aaaaaaaa", "saltlake"}};
  const auto found = public_satellites.find(name);
  return found == public_satellites.end() ? printable(name)
                                          : fmt::format("{} ({})", found->second, name);
}

std::string namespace_key(const std::string& name) {
  // No directory's name has a slash.
  const std::string text = as_utf8(name);
  return text == name ? name : fmt::format("{}/{:016x}", text, checksum(name));
}

std::vector<std::string> needs_attention(const Status& status) {
  std::vector<std::string> items;
  add_sweeps(status, items);
  const std::string mount = pasteable_word(status.settings.mount_point);
  for (const auto& [record, trash, wanted_pieces] : status.namespaces) {
    if (wanted_pieces > 0) {
      items.push_back(
          fmt::format("Clients have looked for {} of the pieces that are still in the trash of {}. "
                      "`piecefs list "
                      "{} --hits` names them. If those are live, `{}` brings them back.",
                      format_count(wanted_pieces), namespace_label(record.name), mount,
                      touch_command(status.settings.mount_point, "restore")));
    }
    const Duration waited = status.now - std::max(record.created, record.last_filter);
    if (record.live.pieces > 0 && waited > kFilterOverdue) {
      items.push_back(fmt::format(
          "{} has had no filter for {} days, so its garbage stays. Check whatever sends them.",
          namespace_label(record.name), waited / std::chrono::days(1)));
    }
  }
  if (const auto& doubt = status.clock_doubt) {
    items.push_back(fmt::format(
        "No trash expires for now: the clock says {}, no time service vouches for it, and the "
        "store was last used on {}. Set or synchronise the clock. Otherwise it is believed after "
        "{} more of mounted time.",
        format_day(status.now), format_day(doubt->last_believed),
        format_duration(std::chrono::ceil<std::chrono::minutes>(doubt->wait))));
  }
  if (status.hashstore.switched_on) {
    items.emplace_back(
        "The node sends pieces to hashstore/ instead of blobs/, where no sweep reaches them. Stop "
        "it, set `storage2migration.suppress-central-migration: true`, and remove "
        "hashstore/meta/*.migrate and *.migrate_chore.");
  }
  if (status.hashstore.has_pieces) {
    items.emplace_back(
        "There are pieces in hashstore/, where no sweep reaches them. Stop the node, unmount, and "
        "run `piecefs import-hashstore`.");
  }
  for (const Refusals::Entry& refusal : status.refusals) {
    if (status.now - refusal.time > kRefusalIsNews) continue;
    items.push_back(printable(fmt::format("Refused .control/{} at {}: {}.", refusal.name,
                                          format_time(refusal.time), refusal.cause)));
  }
  add_problems(status, items);
  if (status.free_bytes * 100 <= status.total_bytes * kLowSpacePercent) {
    items.push_back(fmt::format(
        "Only {} is free for uploads. `piecefs purge {} N` deletes sweep N's trash now.",
        format_size(status.free_bytes), mount));
  }
  return items;
}

}  // namespace piecefs
