// The memory of a store whose pieces have a directory each, as a registry's do.
#include <fmt/core.h>

#include <filesystem>

#include "tools/bench/benchmarks.h"
#include "tools/bench/rig.h"
#include "tools/bench/workload.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {

void bench_directories(uint64_t pieces) {
  print_heading(fmt::format("{} empty pieces named aa/HASH/data; most anonymous memory", pieces));
  const Disk disk(4 * kGiB + pieces * 5 * kKiB, 100'000);
  Node node(disk);
  node.mount();
  const auto print_peak = [&](const std::string& measure, const std::function<void()>& action) {
    print_row(measure, format_size(node.peak_anonymous_bytes(action)));
  };
  const Numbers numbers = numbers_from(0, pieces);
  const auto directory_of = [&](uint64_t number) {
    const std::string hash = to_hex(bench_id(number));
    return fmt::format("{}/{}/{}", node.blobs, hash.substr(0, 2), hash);
  };

  print_peak("Writing them", [&] {
    with_clients(numbers, [&](uint64_t number) {
      std::filesystem::create_directories(directory_of(number));
      File::open(directory_of(number) + "/data", O_WRONLY | O_CREAT).close();
    });
  });
  print_peak("Sweeping and purging 9%", [&] {
    write_bench_filter(disk.work + "/filter", numbers, 0);
    shell(fmt::format("piecefs sweep {} {}/filter", node.root, disk.work));
    node.command("purge-1");
    node.settle();
  });
  print_peak("`find` over the rest", [&] {
    const uint64_t found = std::stoull(shell("find " + node.blobs + " -type f | wc -l"));
    if (found + node.status(".sweeps[0].pieces") != pieces) fail(EIO, "find met {} pieces", found);
  });
}

}  // namespace piecefs
