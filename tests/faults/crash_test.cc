// Kills and power cuts at random moments, under load. PIECEFS_KILLS and PIECEFS_POWER_CUTS say how
// many each set of disks gets, and PIECEFS_SEED chooses other operations.
#include <sys/wait.h>

#include <list>
#include <thread>

#include "tests/faults/client.h"
#include "util/file.h"

namespace piecefs {
namespace {

class RandomCrashes : public FaultTest, public testing::WithParamInterface<Disks> {
 protected:
  void run_rounds(Client::Crash crash, uint64_t rounds) {
    // Only a store's first crash can meet an adoption under way.
    const uint64_t rounds_per_store = GetParam().adopted ? 2 : 25;
    crash_ = crash;
    uint64_t done = 0;
    while (done < rounds && !HasFailure()) {
      begin_store();
      do {
        SCOPED_TRACE(fmt::format("round {}", done));
        crash_under_load();
        recover();
        check_clients();
        ++done;
      } while (done < rounds && done % rounds_per_store != 0 && !HasFailure());
      if (!HasFailure()) end_store();
    }
    EXPECT_TRUE(HasFailure() || swept_ > 0);
    fmt::print("{} crashes, {} acknowledged operations, {} pieces swept\n", done,
               operations_.load(), swept_);
  }

 private:
  void begin_store() {
    clients_.clear();
    for (const char* name : {"a", "b", "c"}) {
      clients_.emplace_back(mount_, name, random_(), crash_, GetParam().packs);
    }
    if (GetParam().adopted) {
      make_store(GetParam(), [&] {
        for (Client& client : clients_) {
          client.make_directories(store_);
          client.plant_pieces(store_);
        }
      });
      return mount_until_the_cut();
    }
    make_store(GetParam());
    mount_until_the_cut();
    for (const Client& client : clients_) client.make_directories(mount_);
    settle();
  }

  void settle() const { File::open(mount_ / "temp/c", O_RDONLY).sync(); }

  void pause_at_random(uint64_t most_micros) {
    std::this_thread::sleep_for(std::chrono::microseconds(random_() % most_micros));
  }

  void crash_under_load() {
    std::atomic<bool> crashing = false;
    std::atomic<bool> over = false;
    std::vector<std::thread> threads;
    const uint64_t crash_after = operations_ + 1 + random_() % 150;
    for (Client& client : clients_) {
      threads.emplace_back([&] {
        const Error error = error_of([&] {
          for (; !over; ++operations_) client.step();
        });
        EXPECT_TRUE(crashing) << error.what();
        over = true;
      });
    }
    while (operations_ < crash_after && !over) pause_at_random(1000);
    crashing = true;
    if (crash_ == Client::Crash::kPowerCut) {
      const uint64_t luck = random_() % 3;
      if (luck == 0) write_back_the_journal();
      if (luck == 1) commit_filesystem_log();
      cut_power();
    }
    kill_daemon();
    over = true;
    for (std::thread& thread : threads) thread.join();
  }

  void recover() {
    if (crash_ == Client::Crash::kPowerCut) restore_power();
    if (random_() % 4 == 0) {  // the recovery is interrupted too
      const pid_t daemon = start("exec piecefs mount store mnt -f >>daemon.log 2>&1");
      pause_at_random(30'000);
      kill(-daemon, SIGKILL);
      if (crash_ == Client::Crash::kPowerCut) cut_power();
      waitpid(daemon, nullptr, 0);
      if (crash_ == Client::Crash::kPowerCut) restore_power();
    }
    mount_until_the_cut();
    EXPECT_TRUE(eventually([&] { return status("/queued") == "[]"; }));
  }

  void check_clients() {
    for (Client& client : clients_) {
      client.check_after_crash();
      EXPECT_EQ(
          status("/namespaces/" + client.name_space + "/live"),
          fmt::format(R"({{"bytes":{},"pieces":{}}})", client.live_bytes, client.live_pieces));
    }
    EXPECT_EQ(status("/problems"), "0");
    // A recovery may have added to an older sweep.
    for (uint64_t number = last_sweep(mount_); !files_below(mount_ / ".trash").empty(); --number) {
      write_file(mount_ / ".control" / fmt::format("purge-{}", number), "");
    }
    settle();
  }

  // Whatever any of the crashes leaked is still there when every piece has gone.
  void end_store() {
    for (const Client& client : clients_) swept_ += client.swept_pieces;
    output_of("piecefs verify store; rm -r mnt/blobs/*");
    EXPECT_TRUE(eventually([&] { return status("/freeing_pieces") == "0"; }));
    unmount();
    EXPECT_EQ(stored_bytes(), 0);
    EXPECT_EQ(output_of("cd store/.piecefs; find loose notes queue ! -type d"), "");
    remove_store();
  }

  std::mt19937_64 random_{from_environment("PIECEFS_SEED", 1) + checksum(GetParam().name)};
  Client::Crash crash_{};
  std::list<Client> clients_;
  std::atomic<uint64_t> operations_ = 0;
  uint64_t swept_ = 0;
};

class Kills : public RandomCrashes {};
class PowerCuts : public RandomCrashes {};

TEST_P(Kills, LoseNothingThatWasAcknowledged) {
  run_rounds(Client::Crash::kKill, from_environment("PIECEFS_KILLS", 15));
}

TEST_P(PowerCuts, LoseNothingThatWasSynced) {
  REQUIRE_LOOP_DEVICES();
  run_rounds(Client::Crash::kPowerCut, from_environment("PIECEFS_POWER_CUTS", 6));
}

INSTANTIATE_TEST_SUITE_P(, Kills,
                         testing::Values(Disks{"packed"}, Disks{.name = "loose", .packs = false}),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(
    , PowerCuts,
    testing::Values(kExt4, kXfs, kExt4WithIndexDisk,
                    Disks{.name = "xfs_loose", .mkfs = kMakeXfs, .packs = false},
                    Disks{.name = "ext4_adopted", .mkfs = kMakeExt4, .adopted = true}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace piecefs
