// Random operations on a store and on a plain model of it, compared after each one.
// PIECEFS_MODEL_STEPS asks for a longer run.
#include <algorithm>
#include <random>

#include "tests/store/store_test.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

struct ModelPiece {
  std::string content;
  uint64_t uploaded = 0;
};

struct ModelSweep {
  std::string day;
  Time time;
  std::map<std::string, ModelPiece> pieces;
};

class StoreModel : public StoreTest, public testing::WithParamInterface<int> {
 protected:
  void step() {
    const std::string path = pick(paths_);
    const bool live = live_.contains(path);
    const unsigned choice = random_() % 20;
    if (choice < 7) return write(path, live && choice < 3);
    if (choice < 9 && live) return rename(path, pick(paths_));
    if (choice < 11 && live) return unlink(path);
    if (choice < 12 && live) return move_to_trash(path);
    if (choice == 12) return remove_directory();
    if (choice < 15) return sweep();
    if (choice == 15) return restore_all();
    if (choice == 16) return pass_time(24h);
    if (choice == 17) return remount();
    if (sweeps_.empty()) return;
    const uint64_t number = std::next(sweeps_.begin(), random_() % sweeps_.size())->first;
    choice == 18 ? restore(number) : purge(number);
  }

  void compare() {
    Files live, trash;
    Tally live_tally, trash_tally, counted_trash;
    for (const auto& [path, piece] : live_) {
      live["ns/" + path] = piece.content;
      live_tally += Tally::one(piece.content.size());
    }
    for (const auto& [number, sweep] : sweeps_) {
      for (const auto& [path, piece] : sweep.pieces) {
        trash["ns/" + sweep.day + "/" + path] = piece.content;
        trash_tally += Tally::one(piece.content.size());
      }
    }
    ASSERT_TRUE(files(kBlobsRoot) == live);
    ASSERT_TRUE(files(kTrashRoot) == trash);
    {
      const ReadTransaction transaction(store_->index);
      EXPECT_EQ(store_->catalog.namespace_named("ns").live, live_tally);
      for (const auto& [number, sweep] : store_->catalog.sweeps.all()) {
        counted_trash += sweep.in_trash;
        EXPECT_EQ(sweep.in_trash + sweep.restored + sweep.deleted, sweep.findings.trashed);
      }
    }
    EXPECT_EQ(counted_trash, trash_tally);
    EXPECT_EQ(store_->space.used_bytes, live_tally.bytes + trash_tally.bytes);
  }

  void delete_everything() {
    while (!live_.empty()) unlink(std::string(live_.begin()->first));
    pass_time(settings_.retention.value() + 1h);
  }

 private:
  const std::string& pick(const std::vector<std::string>& from) {
    return from[random_() % from.size()];
  }
  static std::string parent(const std::string& path) { return split_path(path).first; }
  bool may_be_file(const std::string& path) const {
    return !directories_.contains(path) && !live_.contains(parent(path));
  }

  void write(const std::string& path, bool append) {
    if (!may_be_file(path)) {
      EXPECT_EQ(error_of([&] { upload("ns/" + path, ""); }).code(), EEXIST);
      return;
    }
    const std::string bytes = sample_content(random_(), random_() % 6000);
    ModelPiece& piece = live_[path];
    if (append) {
      open("ns/" + path, true)->write(piece.content.size(), bytes);
    } else {
      upload("ns/" + path, bytes);
    }
    piece = {(append ? piece.content : "") + bytes, ++uploads_};
    directories_.insert(parent(path));
  }

  void rename(const std::string& from, const std::string& to) {
    if (from == to || !may_be_file(to)) return;
    open("ns/" + from, false)->rename(name("ns/" + to), true);
    live_[to] = {live_[from].content, ++uploads_};
    live_.erase(from);
    directories_.insert(parent(to));
  }

  void unlink(const std::string& path) {
    store_->pieces.remove(name("ns/" + path));
    live_.erase(path);
  }

  void remove_directory() {
    if (!directories_.contains("d")) return;
    const bool empty = !live_.contains("d/p") && !live_.contains("d/q");
    EXPECT_EQ(error_of([&] { store_->directory_tree.remove(directory("ns"), "d"); }).code(),
              empty ? 0 : ENOTEMPTY);
    if (empty) directories_.erase("d");
  }

  // Each sweep gets a day of its own.
  ModelSweep& next_sweep() {
    pass_time(24h);
    return sweeps_[++sweep_count_] = {format_day(clock_.now()), clock_.now()};
  }

  void move_to_trash(const std::string& path) {
    ModelSweep& sweep = next_sweep();
    open("ns/" + path, false)
        ->move_to_trash(name("ns/" + sweep.day + "/" + path, kTrashRoot), true);
    sweep.pieces.insert(live_.extract(path));
  }

  void sweep() {
    ModelSweep& sweep = next_sweep();
    std::vector<std::string> kept;
    for (const auto& [path, piece] : std::map(live_)) {
      if (random_() % 3 != 0) {
        kept.push_back(path);
      } else {
        sweep.pieces.insert(live_.extract(path));
      }
    }
    EXPECT_EQ(sweep_keeping(kept).findings.trashed.pieces, sweep.pieces.size());
  }

  void restore_in_model(ModelSweep& sweep) {
    std::map<uint64_t, std::string, std::greater<>> newest_first;
    for (const auto& [path, piece] : sweep.pieces) newest_first[piece.uploaded] = path;
    for (const auto& [uploaded, path] : newest_first) {
      if (live_.contains(path) || !may_be_file(path)) continue;
      live_.insert(sweep.pieces.extract(path));
      directories_.insert(parent(path));
    }
  }

  void restore(uint64_t number) {
    store_->trash.restore(number);
    restore_in_model(sweeps_[number]);
  }

  void restore_all() {
    store_->trash.restore_all();
    for (auto at = sweeps_.rbegin(); at != sweeps_.rend(); ++at) restore_in_model(at->second);
  }

  void purge(uint64_t number) {
    store_->trash.purge(number);
    sweeps_.erase(number);
  }

  void pass_time(Duration time) {
    clock_.advance(time);
    store_->janitor->run_pass();
    std::erase_if(sweeps_, [&](const auto& entry) {
      return entry.second.time + settings_.retention.value() < clock_.now();
    });
  }

  void remount() {
    reopen();
    pass_time(24h);
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
  const std::vector<std::string> paths_{"x",
                                        "d",
                                        "d/p",
                                        "d/q",
                                        to_hex(numbered_id(1)),
                                        storj_path(numbered_id(2)),
                                        storj_path(numbered_id(3)).substr(0, 53)};
  std::map<std::string, ModelPiece> live_;
  std::set<std::string> directories_;
  std::map<uint64_t, ModelSweep> sweeps_;
  uint64_t uploads_ = 0;
  uint64_t sweep_count_ = 0;
};

TEST_P(StoreModel, AgreesWithTheStoreAndLeavesNothingBehind) {
  settings_.retention = 5 * 24h + 12h;
  // With none, no directory stays cached and no row waits for its block.
  if (GetParam() % 2 == 0) settings_.memory_bytes = 0;
  create({.packs = GetParam() % 3 != 0});
  directory("ns");
  for (uint64_t count = 0; count < from_environment("PIECEFS_MODEL_STEPS", 300); ++count) {
    SCOPED_TRACE(count);
    step();
    compare();
    if (HasFailure()) return;
  }
  delete_everything();
  compare();
  EXPECT_EQ(content_bytes(), 0);
  EXPECT_EQ(rows_in(Table::kBitmaps), 0);
}

INSTANTIATE_TEST_SUITE_P(Seed, StoreModel, testing::Range(1, 7));

}  // namespace
}  // namespace piecefs
