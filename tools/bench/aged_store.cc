// Device requests of a store when it is new, after three turnovers, and short of memory.
#include <fmt/core.h>

#include "tools/bench/benchmarks.h"
#include "tools/bench/rig.h"
#include "tools/bench/workload.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr size_t kAgedPieceBytes = 3 * kKiB;
// Each week replaces 9% of the pieces.
constexpr uint64_t kWeeksOfThreeTurnovers = 33;

class Ageing {
 public:
  explicit Ageing(uint64_t pieces)
      : live_(numbers_from(0, pieces)),
        next_number_(pieces),
        disk_(2 * kGiB + pieces * 5 * kKiB, 100'000) {
    node_.mount();
    upload_all(node_.blobs, live_, all_of_size(kAgedPieceBytes));
    node_.settle();
    // Pads the disk, so that uploads have a ninth of what the pieces take once the ballast and the
    // reserve have grown to their limit.
    shell(fmt::format("fallocate -l {} {}/padding",
                      disk_.free_bytes() - kGiB - pieces * 4 * kKiB / 9, disk_.root));
  }

  // One week of a node's life. `step` runs each part, and is told how many pieces that concerns.
  void live_a_week(const std::function<void(const char*, uint64_t, std::function<void()>)>& step) {
    const std::string path = disk_.work + "/filter";
    const BloomFilter filter = write_bench_filter(path, live_, ++week_);
    step("sweep", live_.size(),
         [&] { shell(fmt::format("piecefs sweep {} {}", node_.root, path)); });
    const uint64_t swept =
        std::erase_if(live_, [&](uint64_t number) { return !filter.contains(bench_id(number)); });
    step("expiry", swept, [&] {
      node_.command(fmt::format("purge-{}", week_));
      node_.settle();
    });
    const Numbers fresh = numbers_from(next_number_, swept);
    next_number_ += swept;
    live_.insert(live_.end(), fresh.begin(), fresh.end());
    step("upload", swept, [&] { upload_all(node_.blobs, fresh, all_of_size(kAgedPieceBytes)); });
  }

  void print_requests(const std::string& label, bool short_of_memory) {
    std::string text;
    const auto count = [&](const char* name, uint64_t pieces, const std::function<void()>& action) {
      node_.make_cold();
      if (short_of_memory) node_.limit_memory(node_.index_bytes() / 3 + kWorkingMemoryBytes);
      const Cost cost = disk_.measure([&] {
        action();
        node_.unmount();
      });
      text += fmt::format("{} {:.2g} ({} reads, {} writes), ", name, 1.0 * cost.requests() / pieces,
                          cost.reads, cost.writes);
    };
    live_a_week(count);
    const Numbers wanted = random_sample(live_, live_.size() / 100, week_);
    count("download", wanted.size(), [&] { download_all(node_.blobs, wanted); });
    const uint64_t pages_in_use = std::stoull(shell(fmt::format(
        "mdb_stat {}/.piecefs/index | awk '/pages:/ {{n += $3}} END {{print n}}'", node_.store)));
    print_row(label, fmt::format("{}index {} bytes a piece, of which {} in use", text,
                                 node_.index_bytes() / live_.size(),
                                 pages_in_use * 4 * kKiB / live_.size()));
    node_.mount();
  }

 private:
  static constexpr uint64_t kWorkingMemoryBytes = 64 * kMiB;

  Numbers live_;
  uint64_t next_number_;
  uint64_t week_ = 0;
  const Disk disk_;
  Node node_{disk_};
};

}  // namespace

void bench_aged_store(uint64_t pieces) {
  print_heading(fmt::format("Ageing: {} pieces; cold device requests for each piece", pieces));
  Ageing store(pieces);
  store.print_requests("New", false);
  store.print_requests("With memory for a third of the index, and 64 MiB to work in", true);
  for (uint64_t week = 0; week < kWeeksOfThreeTurnovers; ++week) {
    store.live_a_week([](const char*, uint64_t, const std::function<void()>& action) { action(); });
  }
  store.print_requests("After three turnovers", false);
}

}  // namespace piecefs
