// Heal, by seeded simulation over Storj's hash scheme and through a mount.
#include <cmath>
#include <random>

#include "gc/filter/filter_file.h"
#include "gc/sweep/chance.h"
#include "gc/sweep/policy.h"
#include "tests/repair/repair_test.h"

namespace piecefs {
namespace {

using Ids = std::vector<PieceId>;

// PIECEFS_SOAK=100 runs a hundred times as many trials.
int trials(int usual) {
  const char* factor = std::getenv("PIECEFS_SOAK");
  return usual * (factor != nullptr ? std::stoi(factor) : 1);
}

// One namespace, with the sweeper's rules and no store.
class SimulatedNode {
 public:
  explicit SimulatedNode(std::mt19937_64& random) : random_(random) {}

  Ids new_ids(size_t count) {
    Ids ids(count);
    auto* words = reinterpret_cast<uint64_t*>(ids.data());
    for (size_t at = 0; at < count * 4; ++at) words[at] = random_();
    return ids;
  }
  void upload(const Ids& ids) { unwanted_.insert(unwanted_.end(), ids.begin(), ids.end()); }

  // Applies a filter of `listed`, which it keeps, to whatever else was uploaded. Returns whether
  // it would heal the sweep before.
  bool sweep(const Ids& listed, const FilterShape& shape) {
    BloomFilter filter(shape);
    filter.add(listed);
    const double fill = filter.fill();
    const uint64_t matches = split(filter, trash_).first.size();
    const auto earlier = std::span(history_).first(history_.empty() ? 0 : history_.size() - 1);
    const bool heals =
        should_heal(matches, trash_.size(), chance_match_rate(shape, fill, trash_.size(), earlier));
    const uint64_t examined = listed.size() + unwanted_.size();
    std::tie(unwanted_, trash_) = split(filter, unwanted_);
    history_.push_back({shape, fill, examined, trash_.size()});
    return heals;
  }

  const Ids& trash() const { return trash_; }

 private:
  // Those that it contains, and those that it lacks.
  static std::pair<Ids, Ids> split(const BloomFilter& filter, const Ids& ids) {
    std::vector<uint8_t> found(ids.size());
    filter.probe(ids, found);
    std::pair<Ids, Ids> parts;
    for (size_t at = 0; at < ids.size(); ++at) {
      (found[at] != 0 ? parts.first : parts.second).push_back(ids[at]);
    }
    return parts;
  }

  std::mt19937_64& random_;
  Ids unwanted_;
  Ids trash_;  // of the last sweep
  std::vector<PastFilter> history_;
};

enum class Seeds { kRandom, kOne, kTwoInTurn };

// Six weeks of right filters. A `fullness` of 0 lets the table's length follow the ids. Otherwise
// it is capped, and has that many times the ids that it was meant for.
int needless_heals(std::mt19937_64& random, double garbage_share, Seeds seeds, int fullness) {
  constexpr double kPieces = 10'000;
  SimulatedNode node(random);
  Ids live = node.new_ids(static_cast<size_t>(kPieces * (1 - garbage_share)));
  const uint64_t cap = fullness == 0 ? 0 : optimal_shape(live.size() / fullness, 0.1).table_bytes;
  const uint64_t fixed_seeds = random();
  int heals = 0;
  for (int week = 0; week < 6; ++week) {
    node.upload(node.new_ids(static_cast<size_t>(kPieces * garbage_share)));
    for (const PieceId& id : node.new_ids(random() % 4)) live.push_back(id);
    FilterShape shape = optimal_shape(live.size(), 0.1, cap);
    shape.seed = seeds == Seeds::kRandom ? random()
                 : seeds == Seeds::kOne  ? fixed_seeds
                                         : fixed_seeds >> week % 2 * 8;
    heals += node.sweep(live, shape) ? 1 : 0;
  }
  return heals;
}

TEST(Heal, RightFiltersNeverHeal) {
  std::mt19937_64 random(4134);
  for (const double garbage_share : {0.02, 0.2, 0.5, 0.9, 0.99}) {
    for (const Seeds seeds : {Seeds::kRandom, Seeds::kOne, Seeds::kTwoInTurn}) {
      for (const int fullness : {0, 1, 3, 20}) {
        int heals = 0;
        for (int trial = 0; trial < trials(3); ++trial) {
          heals += needless_heals(random, garbage_share, seeds, fullness);
        }
        EXPECT_EQ(heals, 0) << "garbage " << garbage_share << ", seeds " << static_cast<int>(seeds)
                            << ", fullness " << fullness;
      }
    }
  }
}

TEST(Heal, ASweepThatTookThreeRootsOfLivePiecesIsHealedByTheNextRightFilter) {
  std::mt19937_64 random(3);
  for (const size_t swept : {9, 30, 100, 1000, 10'000, 100'000}) {
    const int count = trials(swept < 10'000 ? 30 : 300'000 / static_cast<int>(swept));
    int missed = 0;
    for (int trial = 0; trial < count; ++trial) {
      SimulatedNode node(random);
      Ids live = node.new_ids(5000);
      const auto next_shape = [&] {
        FilterShape shape = optimal_shape(live.size(), 0.1);
        shape.seed = random();
        return shape;
      };
      node.upload(node.new_ids(swept * 10 / 9 + 3));
      node.sweep(live, next_shape());
      const auto wrongly = static_cast<size_t>(std::ceil(3 * std::sqrt(node.trash().size())));
      if (wrongly > node.trash().size()) continue;
      std::copy_n(node.trash().begin(), wrongly, std::back_inserter(live));
      missed += node.sweep(live, next_shape()) ? 0 : 1;
    }
    EXPECT_LE(missed * 1000, count) << missed << " of " << count << " sweeps of " << swept;
  }
}

using HealMounted = RepairTest;

// storj/storj#4134
TEST_F(HealMounted, AFilterOfOnlyTheFirstIdsIsUndoneByTheNodeAndTheNextFilter) {
  constexpr int kLive = 500;
  constexpr int kGarbage = 100;
  mount();
  std::string list;
  for (int i = 0; i < kLive + kGarbage; ++i) {
    put(storj_name(i), storj_file(i, 100));
    if (i < kLive) list += storj_path(numbered_id(i)) + "\n";
  }
  write_file(scratch_ / "list", list);
  const auto sweep_with_first = [&](int count) {
    return output_of(fmt::format(R"(
        head -n {} list | piecefs filter build --namespace {} --margin 0s --seed {} -o keep.filter
        piecefs sweep mnt keep.filter)",
                                 count, kSatellite, count % 256));
  };
  sweep_with_first(kLive * 6 / 10);
  EXPECT_EQ(files_below(blobs_).size(), 300);

  // What a node does when a download misses.
  const Path day = trash_day(kSatellite);
  for (int i = 300; i < kLive; i += 10) {
    EXPECT_FALSE(std::filesystem::exists(blobs_ / storj_name(i)));
    std::filesystem::rename(
        mount_ / "trash" / kSatellite / day.filename() / storj_path(numbered_id(i)),
        blobs_ / storj_name(i));
    EXPECT_EQ(read_file(blobs_ / storj_name(i)), storj_file(i, 100));
  }

  EXPECT_THAT(sweep_with_first(kLive), testing::ContainsRegex("Healed:? +180 pieces"));
  remount();
  for (int i = 0; i < kLive; ++i) EXPECT_EQ(read_file(blobs_ / storj_name(i)), storj_file(i, 100));
  EXPECT_EQ(files_below(day).size(), kGarbage);
  expect_no_damage();
}

TEST_F(HealMounted, GarbageThatPassesACappedTableAgainIsNotHealed) {
  mount("--no-hold");
  Ids live;
  for (int i = 0; i < 500; ++i) {
    put(storj_name(i), "");
    if (i < 100) live.push_back(numbered_id(i));
  }
  for (const uint8_t seed : {0, 37, 0}) {
    FilterFile file{BloomFilter({seed, 4, 60}), system_clock().now(), kSatellite, Duration()};
    file.filter.add(live);
    write_file(scratch_ / "keep.filter", encode_filter_file(file));
    EXPECT_THAT(output_of("piecefs sweep mnt keep.filter"), Not(HasSubstr("Healed")));
  }
  // The third filter contains every one of them.
  EXPECT_GT(std::stoi(status("/sweeps/1/pieces")), 20);
}

}  // namespace
}  // namespace piecefs
