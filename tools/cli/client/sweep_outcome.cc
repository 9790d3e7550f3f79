#include "tools/cli/client/sweep_outcome.h"

#include <nlohmann/json.hpp>

namespace piecefs {

SweepOutcome SweepOutcome::awaited(const MountClient& client, Words answer) {
  while (decode<SweepState>(answer.at(0)) == SweepState::kQueued)
    answer = client.ask({verb::kAwait});
  return {client.mount, decode<SweepState>(answer.at(0)), answer.at(1), answer.at(2)};
}

ExitCode SweepOutcome::conclude() const {
  std::fflush(stdout);  // the report comes first
  const auto sweep = nlohmann::json::parse(json);
  const bool is_dry_run = sweep.at("dry_run");
  if (state == SweepState::kRefused || state == SweepState::kCancelled) {
    fmt::print(stderr, "piecefs: the sweep {} {}: {}\n", is_dry_run ? "would be" : "was",
               state == SweepState::kRefused ? "refused" : "cancelled",
               printable(sweep.value("cause", "")));
    return ExitCode::kFailure;
  }
  if (state != SweepState::kHeld || is_dry_run) return ExitCode::kSuccess;
  fmt::print(stderr,
             "piecefs: sweep {0} is held, as it looks wrong. {1}/.status/sweeps/{0} says why.\n",
             sweep.at("number").get<uint64_t>(), printable(mount));
  return ExitCode::kHeld;
}

ExitCode conclude_drop(const std::string& output, const FilterFile& file) {
  const auto place = output == "-" ? std::nullopt : MountPath::find(output);
  if (!place) return ExitCode::kSuccess;
  const auto [directory, name] = split_path(place->inside);
  if (directory != ".control" || name.starts_with('.')) return ExitCode::kSuccess;
  const MountClient client(place->mount);
  const uint64_t sum = checksum(encode_filter_file(file));
  return SweepOutcome::awaited(client, client.ask({verb::kFindSweep, encode(sum)})).conclude();
}

}  // namespace piecefs
