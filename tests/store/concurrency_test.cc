// Clients, sweeps and the janitor all at once. The sanitizers run this too.
#include <algorithm>
#include <future>
#include <random>

#include "tests/store/store_test.h"

namespace piecefs {
namespace {

class Concurrency : public StoreTest {
 protected:
  static constexpr int kClients = 4;
  static constexpr int kNamesEach = 12;
  static constexpr int kSteps = 400;

  static std::string kept_path(int client, uint64_t number) {
    return fmt::format("kept/{}-{}", client, number % kNamesEach);
  }

  // Works on names that every filter keeps, so none of its pieces may ever be missing or wrong.
  Files run_client(int client) {
    std::mt19937_64 random(client);
    Files mine;
    for (int step = 0; step < kSteps; ++step) {
      const std::string path = "ns/" + kept_path(client, random());
      const std::string other = "ns/" + kept_path(client, random());
      const std::string bytes = sample_content(random(), random() % 9000);
      const unsigned choice = mine.contains(path) ? random() % 6 : 0;
      if (choice < 2) {
        upload(path, mine[path] = bytes);
      } else if (choice == 2) {
        const OpenPiece piece = open(path, true);
        piece->write(mine[path].size(), bytes);
        if (step % 8 == 0) piece->sync();
        mine[path] += bytes;
      } else if (choice == 3 && path != other) {
        open(path, false)->rename(name(other), true);
        mine[other] = mine.extract(path).mapped();
      } else if (choice == 4) {
        const OpenPiece piece = open(path, false);
        store_->pieces.remove(name(path));
        EXPECT_TRUE(read(piece) == mine.extract(path).mapped());
      } else {
        EXPECT_TRUE(read(open(path, false)) == mine[path]);
      }
    }
    return mine;
  }

  // Uploads and reads what the sweeps take. A piece may be gone, but never wrong.
  void churn_garbage() {
    for (int step = 0; step < kSteps * 3; ++step) {
      const std::string path = fmt::format("ns/garbage/{}", step % 7);
      const int code = error_of([&] {
                         upload(path, path);
                         EXPECT_EQ(read(open(path, false)), path);
                       }).code();
      EXPECT_THAT(code, testing::AnyOf(0, ENOENT, ESTALE, EEXIST));
    }
  }
};

TEST_F(Concurrency, LivePiecesAreUntouchedBySweepsRestoresAndPurges) {
  create();
  directory("ns/kept");
  directory("ns/garbage");
  std::vector<std::string> kept;
  std::vector<std::future<Files>> clients;
  for (int client = 0; client < kClients; ++client) {
    for (int number = 0; number < kNamesEach; ++number) kept.push_back(kept_path(client, number));
    clients.push_back(
        std::async(std::launch::async, [this, client] { return run_client(client); }));
  }
  auto garbage = std::async(std::launch::async, [this] { churn_garbage(); });
  const auto running = [](const auto& task) {
    return task.wait_for(Duration()) != std::future_status::ready;
  };
  while (running(garbage) || std::ranges::any_of(clients, running)) {
    const uint64_t number = sweep_keeping(kept).number;
    number % 2 == 0 ? store_->trash.restore_all() : store_->trash.purge(number);
    store_->janitor->run_pass();
  }
  garbage.get();

  Files expected;
  for (auto& client : clients) expected.merge(client.get());
  store_->trash.purge(sweep_keeping(kept).number);
  reopen();
  EXPECT_TRUE(files(kBlobsRoot) == expected);
  EXPECT_EQ(store_->health.problems().count, 0);
}

TEST_F(Concurrency, ARestoreAtTheInstantOfExpiryTakesAllOrNothing) {
  create();
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 5; ++i) upload(fmt::format("ns/{}", i), "content");
    const uint64_t number = sweep_keeping({}).number;
    clock_.advance(Rules().retention);
    auto expiry = std::async(std::launch::async, [&] { store_->janitor->run_pass(); });
    store_->trash.restore_all();
    expiry.get();
    const Sweep sweep = store_->sweeper->record_of(number);
    const bool restored = sweep.state == SweepState::kRestored;
    EXPECT_EQ(files(kBlobsRoot).size(), restored ? 5 : 0);
    EXPECT_EQ((restored ? sweep.restored : sweep.deleted).pieces, 5);
  }
}

}  // namespace
}  // namespace piecefs
