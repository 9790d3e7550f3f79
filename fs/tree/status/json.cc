// .status/status.json, and what the commands print with --json.
#include <nlohmann/json.hpp>

#include "fs/tree/status/status.h"

namespace piecefs {
namespace {

using Json = nlohmann::ordered_json;

Json tally_json(const Tally& tally) { return {{"pieces", tally.pieces}, {"bytes", tally.bytes}}; }

Json time_json(const std::optional<Time>& time) {
  return time && *time != Time() ? Json(format_time(*time)) : Json();
}

double seconds_of(Duration duration) { return std::chrono::duration<double>(duration).count(); }

Json sweep_json(const SweepStatus& status) {
  const Sweep& sweep = status.sweep;
  Json json{{"number", sweep.number},
            {"namespace", namespace_key(sweep.namespace_name)},
            {"pieces", sweep.findings.trashed.pieces},
            {"bytes", sweep.findings.trashed.bytes},
            {"state", state_name(sweep.state)},
            {"time", time_json(sweep.swept_at)},
            {"expires", time_json(status.expires)},
            {"in_trash", tally_json(sweep.in_trash)},
            {"restored", tally_json(sweep.restored)},
            {"deleted", tally_json(sweep.deleted)}};
  if (sweep.by_rename) return json;
  json["examined"] = tally_json(sweep.findings.examined());
  json["kept"] = tally_json(sweep.findings.kept());
  json["spared"] = tally_json(sweep.findings.spared);
  json["kept_by_rule"] = tally_json(sweep.findings.kept_by_rule);
  json["entries"] = sweep.entries.is_made ? Json(sweep.entries.entries) : Json();
  json["missing_entries"] = sweep.entries.is_made ? Json(sweep.entries.missing) : Json();
  if (!sweep.cause.empty()) json["cause"] = as_utf8(sweep.cause);
  json["healed"] = tally_json(sweep.healed);
  json["filter"] = {{"name", as_utf8(sweep.filter.name)},
                    {"date", time_json(sweep.filter.date)},
                    {"margin_seconds", seconds_of(sweep.filter.margin)},
                    {"fill", sweep.filter.fill},
                    {"false_positive_rate", sweep.filter.false_positive_rate}};
  return json;
}

Json rules_json(const Rules& rules) {
  Json keep = Json::array();
  for (const Glob& glob : rules.keep) keep.push_back(as_utf8(glob.pattern()));
  return {{"retention_seconds", seconds_of(rules.retention)},
          {"margin_seconds", seconds_of(rules.margin)},
          {"capacity_bytes", rules.capacity_bytes ? Json(*rules.capacity_bytes) : Json()},
          {"keep", keep},
          {"max_trash", rules.max_trash ? Json(rules.max_trash->text()) : Json()},
          {"rescue", rules.rescue},
          {"prune", rules.prune},
          {"paused", rules.paused},
          {"node", rules.node.empty() ? Json() : Json(as_utf8(rules.node))}};
}

Json scrub_json(const Status& status) {
  const ScrubStatus& scrub = status.scrub;
  return {{"interval_seconds", seconds_of(status.settings.scrub_interval)},
          {"share", scrub.share},
          {"damaged_pieces", scrub.damaged_pieces},
          {"last_finished", time_json(scrub.last_finished)},
          {"last_damaged_pieces", scrub.last_damaged_pieces}};
}

}  // namespace

std::string render_json(const Status& status) {
  Json json{{"adopting", status.adopting()},
            {"unindexed_directories", status.unindexed_directories},
            {"hashstore_in_use", status.hashstore.has_pieces || status.hashstore.switched_on},
            {"free_bytes", status.free_bytes},
            {"capacity_bytes", status.total_bytes},
            {"retention_seconds", seconds_of(status.retention)},
            {"margin_seconds", seconds_of(status.margin)},
            {"read_only", status.settings.read_only},
            {"packs", status.packs},
            {"memory_budget_bytes", status.memory_budget_bytes},
            {"located_share", status.located_share ? Json(*status.located_share) : Json()},
            {"freeing_pieces", status.freeing_pieces},
            {"unsummed_pieces", status.unsummed_pieces},
            {"scrub", scrub_json(status)},
            {"problems", status.problems.count},
            {"attention", needs_attention(status)},
            {"namespaces", Json::object()}};
  for (const char* list : {"sweeps", "queued", "cancelled", "refused", "refusals"})
    json[list] = Json::array();
  for (const auto& [record, trash, wanted_pieces] : status.namespaces) {
    json["namespaces"][namespace_key(record.name)] = {
        {"live", tally_json(record.live)},
        {"trash", tally_json(trash)},
        {"trash_hits", record.trash_hits},
        {"last_filter", time_json(record.last_filter)}};
  }
  for (const SweepStatus& each : status.sweeps) {
    const std::string list(each.sweep.has_run() ? "sweeps" : state_name(each.sweep.state));
    json[list].push_back(sweep_json(each));
  }
  for (const Refusals::Entry& refusal : status.refusals) {
    json["refusals"].push_back({{"time", time_json(refusal.time)},
                                {"name", as_utf8(refusal.name)},
                                {"cause", as_utf8(refusal.cause)}});
  }
  return json.dump(2) + "\n";
}

std::string render_sweep_json(const SweepStatus& status) {
  Json sweep = sweep_json(status);
  sweep["dry_run"] = status.sweep.number == 0;
  if (status.sweep.number == 0) {
    sweep["would_be_held"] = status.sweep.state == SweepState::kHeld;
    sweep["would_be_refused"] = status.sweep.state == SweepState::kRefused;
    sweep["state"] = "dry-run";
    sweep["number"] = sweep["expires"] = nullptr;
  }
  return sweep.dump(2) + "\n";
}

std::string render_biography_json(const Biography& biography) {
  constexpr std::array kStates{"live", "trashed", "expired", "deleted"};
  Json versions = Json::array();
  for (const VersionFate& fate : biography.fates) {
    versions.push_back({{"state", kStates.at(static_cast<size_t>(fate.state))},
                        {"uploaded", time_json(fate.uploaded)},
                        {"left", time_json(fate.left)},
                        {"sweep", fate.sweep ? sweep_json(*fate.sweep) : Json()}});
  }
  const Json json{{"path", as_utf8(biography.mount + "/blobs/" + biography.path)},
                  {"kept_by_rule", biography.is_kept_by_rule},
                  {"versions", versions}};
  return json.dump(2) + "\n";
}

std::string render_rules_json(const Store& store, const std::string& namespace_name) {
  Json json = rules_json(*store.rules_of(namespace_name));
  if (namespace_name.empty()) {
    json["namespaces"] = Json::object();
    for (const auto& [name, texts] : store.stored_rules()) {
      if (!name.empty())
        json["namespaces"][namespace_key(name)] = rules_json(*store.rules_of(name));
    }
  }
  return json.dump(2) + "\n";
}

}  // namespace piecefs
