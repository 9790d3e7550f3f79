// What clients do before the indexing gets there. A command's store indexes only on demand.
#include <random>

#include "fs/admin/adoption/adopt.h"
#include "fs/admin/adoption/eject.h"
#include "fs/store/engine/engine.h"
#include "fs/tree/status/status.h"
#include "tests/migration/migration_test.h"
#include "tests/support/fake_clock.h"

namespace piecefs {
namespace {

using Files = std::map<std::string, std::string>;

class Unindexed : public MigrationTest {
 protected:
  void SetUp() override {}

  void open_store(bool background) {
    opened_.reset();
    if (!exists(store_ / ".piecefs")) adopt(store_, {}, clock_);
    opened_.emplace(store_, background ? Settings() : Settings{.task = "test"}, clock_);
  }
  void finish_indexing() {
    open_store(true);
    ASSERT_TRUE(eventually([&] { return !opened_->indexer.unfinished(); }));
  }

  PieceName name_of(const Path& path, DirectoryId at = kBlobsRoot) {
    for (const Path& step : path.parent_path()) {
      const auto found = opened_->pieces.find({at, step}).directory;
      at = found ? *found : opened_->directory_tree.make(at, step.native(), {0755}).id;
    }
    return {at, path.filename()};
  }
  std::optional<std::string> download(const Path& path, DirectoryId root = kBlobsRoot) {
    const auto piece = opened_->pieces.find(name_of(path, root)).piece;
    if (!piece) return std::nullopt;
    std::string content(piece->status().size, '\0');
    OpenPiece(piece, false)->read(0, content);
    return content;
  }
  void upload(const Path& path, std::string_view content) {
    const PieceName name = name_of(path);
    const auto old = opened_->pieces.find(name).piece;
    const OpenPiece piece = old ? OpenPiece(old, true) : opened_->pieces.create(name, {0644});
    piece->resize(0);
    piece->write(0, content);
  }
  Status current_status() { return gather_status(*opened_, Refusals(clock_)); }

  void run_model(uint64_t seed, bool background);

  FakeClock clock_;
  std::optional<Engine> opened_;
};

void Unindexed::run_model(uint64_t seed, bool background) {
  constexpr uint64_t kNames = 600;
  const auto path_of = [](uint64_t number) { return fmt::format("ns/{}/{}", number % 7, number); };
  Files model;
  for (uint64_t number = 0; number < kNames; number += 2) {
    put_file(store_ / "blobs" / path_of(number), model[path_of(number)] = piece_content(number));
  }
  open_store(background);
  std::mt19937_64 random(seed);
  for (uint64_t step = 1; step <= 400; ++step) {
    const std::string path = path_of(random() % kNames);
    const std::string other = path_of(random() % kNames);
    const auto piece = opened_->pieces.find(name_of(path)).piece;
    ASSERT_EQ(piece != nullptr, model.contains(path)) << "seed " << seed << ", step " << step;
    const uint64_t choice = piece ? random() % 4 : 0;
    if (choice == 0) upload(path, model[path] = sample_content(step, 100));
    if (choice == 1) {
      opened_->pieces.remove(name_of(path));
      model.erase(path);
    }
    if (choice == 2 && path != other) {
      opened_->pieces.find(name_of(other));  // as the kernel does
      OpenPiece(piece, false)->rename(name_of(other), true);
      model[other] = model.extract(path).mapped();
    }
    if (choice == 3) {
      OpenPiece(piece, true)->write(model[path].size(), "more");
      model[path] += "more";
    }
    if (step % 150 == 0) opened_->janitor->run_pass();
    if (step % 190 == 0 && !background) {
      opened_->indexer.index_directory(name_of(path).directory);
    }
  }
  finish_indexing();
  EXPECT_EQ(current_status().namespaces.at(0).record.live.pieces, model.size());
  opened_.reset();
  eject(store_, clock_, [](uint64_t, uint64_t) {});
  Files ejected;
  for (const std::string& path : files_below(store_))
    ejected[path.substr(6)] = read_file(store_ / path);
  EXPECT_TRUE(ejected == model) << "seed " << seed;
}

TEST_F(Unindexed, RandomChangesMatchAModel) { run_model(1, false); }
TEST_F(Unindexed, RandomChangesDuringTheIndexingMatchAModel) { run_model(2, true); }

TEST_F(Unindexed, ALookUpIndexesOnlyItsPiece) {
  make_node(20);
  open_store(false);
  EXPECT_EQ(download(piece_path(7)), piece_content(7));
  const Status now = current_status();
  EXPECT_EQ(now.namespaces.at(0).record.live.pieces, 1);
  EXPECT_TRUE(now.adopting());
  EXPECT_THAT(render_summary(now), HasSubstr("Adopting: 2 of 6 directories"));
}

TEST_F(Unindexed, ARemovedDirectoryStaysRemovedAndAFullOneStays) {
  make_node(1);
  output_of(
      "mkdir -p store/blobs/ns/{empty,full,linked}; cd store/blobs/ns; touch full/f; ln -s x "
      "linked/l");
  open_store(false);
  const DirectoryId parent = name_of("ns/x").directory;
  opened_->directory_tree.remove(parent, "empty");
  EXPECT_EQ(error_of([&] { opened_->directory_tree.remove(parent, "full"); }).code(), ENOTEMPTY);
  EXPECT_EQ(error_of([&] { opened_->directory_tree.remove(parent, "linked"); }).code(), ENOTEMPTY);
  opened_.reset();
  eject(store_, clock_, [](uint64_t, uint64_t) {});
  EXPECT_EQ(output_of("ls store/blobs/ns"), "full\nlinked\n");
}

TEST_F(Unindexed, AFilterWaitsAndThenTakesAdoptedPiecesButNoLaterUpload) {
  make_node(20);
  // Dated ahead, as by a sender whose clock is fast.
  output_of(
      fmt::format("echo {} | piecefs filter build --namespace {} --margin 0s -o weekly --as-of "
                  "2026-12-01T00:30:00Z",
                  storj_path(numbered_id(0)), kSatellite));
  open_store(false);
  const Sweep sweep =
      opened_->sweeper->submit(loaded_filter(read_file(scratch_ / "weekly"), "weekly"), {});
  EXPECT_EQ(sweep.state, SweepState::kQueued);
  upload(piece_path(50), "later");
  finish_indexing();
  ASSERT_TRUE(eventually(
      [&] { return current_status().sweeps.back().sweep.state != SweepState::kQueued; }));
  EXPECT_EQ(current_status().sweeps.back().sweep.findings.trashed.pieces, 19);
  EXPECT_EQ(download(piece_path(0)), piece_content(0));
  EXPECT_EQ(download(piece_path(50)), "later");
}

TEST_F(Unindexed, ANodeFindsItsOldTrashAndRenamesItBack) {
  make_node(2);
  open_store(false);
  const Path trashed = Path(kSatellite) / kOldDay / storj_path(numbered_id(3));
  EXPECT_EQ(download(trashed, kTrashRoot), piece_content(3));
  EXPECT_EQ(download(piece_path(3)), std::nullopt);
  opened_->trash.move_back(name_of(trashed, kTrashRoot), name_of(piece_path(3)));
  finish_indexing();
  EXPECT_EQ(download(piece_path(3)), piece_content(3));
  EXPECT_EQ(current_status().namespaces.at(0).trash.pieces, 2);
}

TEST_F(Unindexed, ARestoreReachesAllOfTheTrashAndOverwritesNothing) {
  make_node(2);
  put_file(store_ / "blobs" / piece_path(3), "uploaded again");
  open_store(false);
  opened_->trash.restore_all();
  EXPECT_EQ(download(piece_path(2)), piece_content(2));
  EXPECT_EQ(download(piece_path(4)), piece_content(4));
  finish_indexing();
  EXPECT_EQ(download(piece_path(3)), "uploaded again");
  EXPECT_EQ(current_status().namespaces.at(0).record.live.pieces, 5);
}

TEST_F(Unindexed, OldTrashExpiresOnlyOnceItIsIndexed) {
  make_node(1);
  open_store(false);
  opened_->trash.expire_due(clock_.now() + std::chrono::hours(1));
  EXPECT_EQ(current_status().sweeps.at(0).sweep.state, SweepState::kTrashed);
  finish_indexing();
  opened_->trash.expire_due(clock_.now() + std::chrono::hours(1));
  opened_->janitor->run_pass();
  EXPECT_EQ(current_status().sweeps.at(0).sweep.deleted.pieces, 3);
  EXPECT_EQ(output_of("find store -name '*.sj1' | wc -l"), "1\n");
}

}  // namespace
}  // namespace piecefs
