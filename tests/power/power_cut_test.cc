// Cuts the power of a store in this process, again and again. simulated_disk.h has the fault model.
//
// PIECEFS_SIMULATED_CUTS asks for a longer run, and PIECEFS_SEED for other operations. A seed fixes
// the operations, the moments and the losses, but not how the store's own threads fall among them.
#include "tests/power/seam.h"
#include "tests/power/workload.h"

namespace piecefs {
namespace {

constexpr uint64_t kCutsPerStore = 10;

// One store, through kCutsPerStore cuts.
class Trial {
 public:
  Trial(const Path& directory, uint64_t seed, bool packs, std::string ignored_syncs)
      : store_(directory / "store"),
        remains_(directory / "remains"),
        ignored_syncs_(std::move(ignored_syncs)),
        random_(seed),
        workload_(store_, random_(), packs) {}

  // Describes the first cut that breaks a promise. Empty if none does.
  std::string run() {
    for (uint64_t cut = 1; cut <= kCutsPerStore; ++cut) {
      cut_during(random_moment(200),
                 [&](const SimulatedDisk& disk) { workload_.run_until_cut(store_, disk); });
      if (random_() % 4 == 0) {
        cut_during(random_moment(30), [&](const SimulatedDisk&) { workload_.recover(store_); });
      }
      const std::vector<std::string> broken = workload_.check_after_cut(store_);
      if (broken.empty()) continue;
      return fmt::format("cut {}:\n{}\nafter:\n{}", cut, fmt::join(broken, "\n"),
                         workload_.history());
    }
    return "";
  }

 private:
  // Half of them are within a sync or a checkpoint, where the order of the steps matters most.
  CutMoment random_moment(uint64_t most_calls) {
    const bool only_syncs = random_() % 2 == 0;
    const uint64_t calls = random_() % most_calls;
    return {.calls_before = only_syncs ? calls / 3 : calls, .counts_only_syncs = only_syncs};
  }

  // Replaces the store by what the cut leaves of it.
  void cut_during(CutMoment moment, const std::function<void(const SimulatedDisk&)>& work) {
    SimulatedDisk disk(store_, random_(), moment, ignored_syncs_);
    {
      const Seam seam(disk);
      work(disk);
    }
    disk.write_remains(remains_);
    std::filesystem::remove_all(store_);
    std::filesystem::rename(remains_, store_);
  }

  const Path store_;
  const Path remains_;
  const std::string ignored_syncs_;
  std::mt19937_64 random_;
  Workload workload_;
};

class SimulatedPowerCuts : public ScratchTest {
 protected:
  // Empty if `cuts` break no promise.
  std::string first_failure(uint64_t cuts, bool packs, const std::string& ignored_syncs = "") {
    const uint64_t first_seed = from_environment("PIECEFS_SEED", 1);
    for (uint64_t seed = first_seed; (seed - first_seed) * kCutsPerStore < cuts; ++seed) {
      SCOPED_TRACE(fmt::format("PIECEFS_SEED={}", seed));
      const Path directory = scratch_ / std::to_string(seed);
      const std::string failure = Trial(directory, seed, packs, ignored_syncs).run();
      if (!failure.empty()) return fmt::format("PIECEFS_SEED={}, {}", seed, failure);
      std::filesystem::remove_all(directory);
    }
    return "";
  }

  void expect_no_failure(bool packs) {
    const std::string failure =
        first_failure(from_environment("PIECEFS_SIMULATED_CUTS", 40), packs);
    EXPECT_TRUE(failure.empty()) << failure;
  }
};

TEST_F(SimulatedPowerCuts, BreakNoPromiseWithPacks) { expect_no_failure(true); }

TEST_F(SimulatedPowerCuts, BreakNoPromiseWithoutPacks) { expect_no_failure(false); }

// These show that the two above can fail. Each ends at its first failure, long before this.
constexpr uint64_t kMostCutsToNotice = 500;

TEST_F(SimulatedPowerCuts, NoticePacksThatAreNotSynced) {
  EXPECT_NE(first_failure(kMostCutsToNotice, true, "*/.piecefs/packs/*"), "");
}

TEST_F(SimulatedPowerCuts, NoticeAJournalThatIsNotSynced) {
  EXPECT_NE(first_failure(kMostCutsToNotice, true, "*/.piecefs/index/journal-*"), "");
}

TEST_F(SimulatedPowerCuts, NoticeLooseFilesThatAreNotSynced) {
  EXPECT_NE(first_failure(kMostCutsToNotice, false, "*/.piecefs/loose*"), "");
}

}  // namespace
}  // namespace piecefs
