// Sweep, restore, used space and expiry, against a walker over a plain directory on the same disk.
#include <algorithm>

#include "tools/bench/benchmarks.h"
#include "tools/bench/rig.h"
#include "tools/bench/walker.h"
#include "tools/bench/workload.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {
namespace {

// Fits one block with its record's header, so both sides use the same space.
constexpr size_t kTinyPieceBytes = 3 * kKiB;

class Collection {
 public:
  explicit Collection(uint64_t pieces)
      : numbers_(numbers_from(0, pieces)), disk_(kGiB + pieces * 10 * kKiB, pieces + 100'000) {
    shell(fmt::format("mkdir -p {}/trash", plain_));
    node_.mount();
    const std::string plain_blobs = plain_ + "/blobs/" + kBenchSatellite;
    for (const std::string& blobs : {plain_blobs, node_.blobs}) {
      upload_all(blobs, numbers_, all_of_size(kTinyPieceBytes));
    }
    filter_ = write_bench_filter(filter_path_, numbers_, 0);
    node_.unmount();
    node_.mount();
  }

  void warm() {
    std::array<std::array<Cost, 5>, 3> rounds;
    for (auto& round : rounds) {
      round = {sweep(), restore(), walker_sweep(), measure([&] { walk_restore(plain_); }),
               measure([&] { shell("find " + plain_ + "/blobs > /dev/null"); })};
    }
    const auto median = [&](size_t column) {
      std::ranges::sort(rounds, {}, [&](const auto& costs) { return costs[column].seconds; });
      return rounds[1][column];
    };
    print_comparison("Sweep, warm (medians of 3)", median(0), "walker", median(2));
    print_comparison("The same sweep", median(0), "`find`, only listing", median(4));
    print_comparison("Restore, warm", median(1), "walker", median(3));
    const auto read_status = [&] {
      File::open(node_.root + "/.status/status.json", O_RDONLY).read_all();
    };
    print_comparison("Used space, warm", measure(read_status), "walker",
                     measure([&] { walk_used_bytes(plain_); }));
  }

  void cold() {
    node_.make_cold();
    const Cost du = measure([&] { shell("du -s " + node_.blobs); });
    print_comparison("`du`, cold", du, "plain", measure([&] { shell("du -s " + plain_); }));
    print_row("Anonymous memory after that", format_size(node_.anonymous_bytes()));
    node_.make_cold();
    const Cost swept = sweep();
    print_comparison("Sweep, cold", swept, "walker", walker_sweep());

    node_.make_cold();
    const uint64_t free_before = disk_.free_bytes();
    const Cost expired = measure([&] {
      node_.command(fmt::format("purge-{}", sweeps_));
      node_.settle();
      node_.unmount();
    });
    const uint64_t freed = disk_.free_bytes() - free_before;
    print_comparison("Expiry, cold, until durable", expired, "walker", measure([&] {
                       walk_empty_trash(plain_);
                       disk_.sync();
                     }));
    print_row("Disk freed, of the expired pieces' blocks",
              fmt::format("{:.1f}%", 100.0 * freed / (trashed_ * 4 * kKiB)));
    print_row("Index", fmt::format("{} bytes a piece", node_.index_bytes() / numbers_.size()));
  }

 private:
  Cost measure(const std::function<void()>& action) const { return disk_.measure(action); }

  Cost sweep() {
    const Cost cost =
        measure([&] { shell(fmt::format("cp {} {}/.control/", filter_path_, node_.root)); });
    trashed_ = node_.status(fmt::format(".sweeps[{}].pieces", sweeps_++));
    return cost;
  }
  Cost restore() {
    return measure([&] { node_.command("restore"); });
  }
  Cost walker_sweep() {
    return measure([&] {
      if (walk_sweep(plain_, filter_) != trashed_) fail(EIO, "the two collectors disagree");
    });
  }

  const Numbers numbers_;
  const Disk disk_;
  Node node_{disk_};
  const std::string plain_ = disk_.root + "/plain";
  const std::string filter_path_ = disk_.work + "/filter";
  BloomFilter filter_;
  uint64_t sweeps_ = 0;
  uint64_t trashed_ = 0;
};

}  // namespace

void bench_collection(uint64_t pieces) {
  print_heading(fmt::format("Collection: {} pieces written through the mount, 9% swept", pieces));
  Collection collection(pieces);
  collection.warm();
  collection.cold();
}

}  // namespace piecefs
