#include "tests/power/promises.h"

#include <algorithm>

#include "tests/support/support.h"

namespace piecefs {
namespace {

using ModelPieces = std::map<std::string, ModelContent>;

bool may_leave_at(const ModelPieces& pieces, const std::string& path, const std::string& found) {
  return pieces.contains(path) && pieces.at(path).may_leave(found);
}

}  // namespace

std::string ModelContent::bytes() const { return sample_content(seed, size); }

bool ModelContent::may_leave(const std::string& found) const {
  if (found.size() < safe_bytes || found.size() > size) return false;
  return found.starts_with(sample_content(seed, safe_bytes));
}

bool ModelContent::draft_may_leave(const std::string& found) const {
  if (!had_draft || found.size() > size) return false;
  const auto is_written_or_hole = [](char left, char written) {
    return left == written || left == 0;
  };
  return std::ranges::equal(found, bytes().substr(0, found.size()), is_written_or_hole);
}

bool Promises::ever(const auto& holds) const { return std::ranges::any_of(states_, holds); }

bool Promises::always(const auto& holds) const { return std::ranges::all_of(states_, holds); }

void Promises::make_durable() {
  states_.erase(states_.begin(), states_.end() - 1);
  for (ModelPieces* pieces : {&states_.back().live, &states_.back().trash}) {
    for (auto& [path, content] : *pieces) content.safe_bytes = content.size;
  }
}

std::vector<std::string> Promises::broken_by(const Remains& remains) const {
  Broken broken;
  check_live(remains, broken);
  check_trash(remains, broken);
  check_directories(remains, broken);
  check_renamed(remains, broken);
  return broken;
}

void Promises::check_live(const Remains& remains, Broken& broken) const {
  for (const auto& found : remains.live) {
    const auto had_it = [&](const ModelState& state) {
      return may_leave_at(state.live, found.first, found.second);
    };
    if (ever(had_it)) continue;
    broken.push_back(fmt::format("{} has {} wrong bytes", found.first, found.second.size()));
  }
  for (const auto& piece : states_.front().live) {
    const auto has_it = [&](const ModelState& state) { return state.live.contains(piece.first); };
    if (remains.live.contains(piece.first) || !always(has_it)) continue;
    broken.push_back(piece.first + " is gone");
  }
}

void Promises::check_trash(const Remains& remains, Broken& broken) const {
  for (const auto& found : remains.trash) {
    // A recovery holds there what it has displaced.
    const auto had_it = [&](const ModelState& state) {
      const auto live = state.live.find(found.first);
      if (live != state.live.end() && live->second.draft_may_leave(found.second)) return true;
      return may_leave_at(state.trash, found.first, found.second) ||
             may_leave_at(state.live, found.first, found.second);
    };
    if (ever(had_it)) continue;
    broken.push_back(
        fmt::format("{} has {} wrong bytes in the trash", found.first, found.second.size()));
  }
  for (const auto& piece : states_.front().trash) {
    const auto has_it = [&](const ModelState& state) { return state.trash.contains(piece.first); };
    if (remains.trash.contains(piece.first) || !always(has_it)) continue;
    broken.push_back(piece.first + " is gone from the trash");
  }
}

void Promises::check_directories(const Remains& remains, Broken& broken) const {
  std::set<std::string> names = remains.directories;
  names.insert(states_.front().directories.begin(), states_.front().directories.end());
  for (const std::string& name : names) {
    const bool exists = remains.directories.contains(name);
    if (ever([&](const ModelState& state) { return state.directories.contains(name) == exists; })) {
      continue;
    }
    broken.push_back(fmt::format("the directory {} is {}", name, exists ? "back" : "gone"));
  }
}

// Each name by itself may look right while a piece was lost on its way from one to another.
void Promises::check_renamed(const Remains& remains, Broken& broken) const {
  for (const ModelPieces* pieces : {&states_.front().live, &states_.front().trash}) {
    for (const auto& [path, content] : *pieces) {
      const auto is_it = [seed = content.seed](const auto& piece) {
        return piece.second.seed == seed;
      };
      const auto has_it = [&](const ModelState& state) {
        return std::ranges::any_of(state.live, is_it) || std::ranges::any_of(state.trash, is_it);
      };
      if (!always(has_it)) continue;
      // It may have grown since.
      const auto is_left = [synced = content.bytes()](const auto& found) {
        return found.second.starts_with(synced);
      };
      if (std::ranges::any_of(remains.live, is_left)) continue;
      if (std::ranges::any_of(remains.trash, is_left)) continue;
      broken.push_back(fmt::format("what was synced as {} is nowhere", path));
    }
  }
}

ModelState Promises::whole_part_of(const Remains& remains) const {
  ModelState whole{.directories = remains.directories};
  for (const auto& [path, bytes] : remains.live) {
    for (const ModelState& state : states_) {
      const auto piece = state.live.find(path);
      if (piece == state.live.end() || piece->second.size != bytes.size()) continue;
      if (piece->second.bytes() != bytes) continue;
      whole.live.insert(*piece);
      break;
    }
  }
  return whole;
}

}  // namespace piecefs
