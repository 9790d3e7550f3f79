// Everyday commands through the mount, at two sizes, so that any that grows too fast shows.
#include <fmt/core.h>

#include "tools/bench/benchmarks.h"
#include "tools/bench/rig.h"
#include "tools/bench/walker.h"
#include "tools/bench/workload.h"
#include "util/text.h"

namespace piecefs {
namespace {

using Timings = std::vector<std::pair<std::string, double>>;

// In microseconds for each piece that the command deals with.
Timings time_tools(uint64_t pieces) {
  const Disk disk(kGiB + pieces * 5 * kKiB, 100'000);
  Node node(disk);
  node.mount();
  const Numbers numbers = numbers_from(0, pieces);
  upload_all(node.blobs, numbers, all_of_size(3 * kKiB));
  const BloomFilter filter = write_bench_filter(disk.work + "/filter", numbers, 0);

  Timings timings;
  const auto time = [&](const std::string& name, const std::function<uint64_t()>& action) {
    uint64_t count = 0;
    const double seconds = seconds_for([&] { count = action(); });
    timings.emplace_back(name, seconds * 1e6 / count);
  };
  const auto time_lines = [&](const std::string& command) {
    time("`" + command + "`", [&] {
      return std::stoull(shell(fmt::format("cd {} && {} | wc -l", node.root, command)));
    });
  };
  time_lines("find blobs -type f");
  time_lines("ls -lR blobs");
  time("A node's own collection, by rename", [&] { return walk_sweep(node.root, filter); });
  time_lines("find .trash -type f");
  time("A node's own restore, by rename", [&] { return walk_restore(node.root); });
  time_lines("rm -rv blobs/*");
  return timings;
}

void time_large_file(uint64_t mebibytes) {
  const Disk disk(kGiB + 2 * mebibytes * kMiB, 100'000);
  Node node(disk);
  node.mount();
  shell("mkdir " + node.blobs);
  for (const auto& [verb, command] :
       {std::pair("Writing and syncing", "dd if=/dev/zero conv=fsync of"),
        std::pair("Cold reading", "dd of=/dev/null if")}) {
    const auto run_in = [&, dd = command](const std::string& directory) {
      return disk.measure([&] {
        shell(fmt::format("{}={}/large bs=1M count={} status=none", dd, directory, mebibytes));
      });
    };
    const Cost ours = run_in(node.blobs);
    print_comparison(fmt::format("{} a loose piece of {} MiB", verb, mebibytes), ours, "plain",
                     run_in(disk.root));
    node.make_cold();
  }
}

}  // namespace

void bench_tools(uint64_t pieces) {
  print_heading(
      fmt::format("Tools, warm: for each piece that they deal with, in stores of {} and {}",
                  pieces / 10, pieces));
  const Timings small = time_tools(pieces / 10);
  const Timings large = time_tools(pieces);
  for (size_t i = 0; i < small.size(); ++i) {
    print_row(small[i].first,
              fmt::format("{:.1f} and {:.1f} µs", small[i].second, large[i].second));
  }
  for (const uint64_t mebibytes : {100, 1000}) time_large_file(mebibytes);
}

}  // namespace piecefs
