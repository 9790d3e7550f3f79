// Uploads and cold downloads, against a plain directory and two FUSE filesystems over one.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tools/bench/benchmarks.h"
#include "tools/bench/rig.h"
#include "tools/bench/workload.h"
#include "util/text.h"

namespace piecefs {
namespace {

struct Transfers {
  Cost upload;
  Cost download;
};

// `mount` is a command that takes a directory and a mount point, or empty for the plain directory.
Transfers through_other(const Disk& disk, const std::string& mount, const Numbers& numbers,
                        const Sizes& sizes) {
  const std::string directory = shell("mktemp -d -p " + disk.root);
  const std::string top = mount.empty() ? directory : disk.work + "/other";
  const auto mounted = [&](const std::function<void()>& action) {
    if (!mount.empty()) shell(fmt::format("mkdir -p {0} && {1} {2} {0}", top, mount, directory));
    const Cost cost = disk.measure(action);
    if (!mount.empty()) shell(fmt::format("fusermount3 -u {} && sleep 1", top));
    disk.make_cold();
    return cost;
  };
  return {mounted([&] {
            upload_all(top, numbers, sizes);
            disk.sync();
          }),
          mounted([&] { download_all(top, random_sample(numbers, numbers.size(), 1)); })};
}

Transfers through_piecefs(Node& node, const Numbers& numbers, const Sizes& sizes) {
  node.mount();
  const Cost upload = node.disk.measure([&] {
    upload_all(node.blobs, numbers, sizes);
    node.unmount();
  });
  node.make_cold();
  return {upload, node.disk.measure([&] {
            download_all(node.blobs, random_sample(numbers, numbers.size(), 1));
          })};
}

void compare_transfers(const std::string& label, uint64_t pieces, const Sizes& sizes) {
  const Numbers numbers = numbers_from(0, pieces);
  uint64_t bytes = kGiB;
  for (const uint64_t number : numbers) bytes += 4 * (sizes(number) + 2 * kKiB);
  const Disk disk(bytes + bytes / 10, 4 * pieces + 100'000);
  const Transfers plain = through_other(disk, "", numbers, sizes);
  const std::map<std::string, Transfers> others{
      {"bindfs", through_other(disk, "bindfs --multithreaded", numbers, sizes)},
      {"mergerfs",
       through_other(disk, "mergerfs -o minfreespace=0,cache.files=off", numbers, sizes)}};
  Node node(disk);
  const Transfers ours = through_piecefs(node, numbers, sizes);

  for (const auto& [name, part] : {std::pair("Uploads", &Transfers::upload),
                                   std::pair("Cold downloads", &Transfers::download)}) {
    const auto best = std::ranges::min_element(
        others, {}, [which = part](const auto& other) { return (other.second.*which).seconds; });
    const std::string measure = fmt::format("{}, {} of {}", name, pieces, label);
    print_comparison(measure, ours.*part, best->first, best->second.*part);
    print_comparison("The same", ours.*part, "plain", plain.*part);
  }

  Numbers small = random_sample(numbers, pieces / 50, 2);
  std::erase_if(small, [&](uint64_t number) { return sizes(number) > 256 * kKiB; });
  const auto reads_each = [&](const std::string& preparation) {
    node.make_cold();
    shell(preparation);
    return 1.0 * disk.measure([&] { download_all(node.blobs, small); }).reads / small.size();
  };
  print_row("Device reads for a cold download up to 256 KiB",
            fmt::format("{:.2f} with the index cached, {:.2f} without",
                        reads_each("cat " + node.store + "/.piecefs/index/data.mdb > /dev/null"),
                        reads_each("true")));
}

}  // namespace

void bench_transfers(uint64_t pieces) {
  print_heading(fmt::format("Transfers: {} clients; an upload run ends with a sync", kClients));
  compare_transfers("4 KiB", pieces, all_of_size(4 * kKiB));
  compare_transfers("mixed sizes", pieces / 10, mixed_size);
}

}  // namespace piecefs
