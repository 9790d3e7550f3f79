// The commands that go by names.
#include <fmt/core.h>

#include <filesystem>

#include "tools/bench/benchmarks.h"
#include "tools/bench/rig.h"
#include "tools/bench/workload.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr uint64_t kNamesPerDirectory = 5000;

std::string photo_path(uint64_t number, std::string_view stem) {
  return fmt::format("{}/{}-{}.jpg", number / kNamesPerDirectory, stem, number);
}

void time_lists(uint64_t pieces, std::string_view stem) {
  const Disk disk(kGiB + pieces * 5 * kKiB, 100'000);
  Node node(disk);
  node.mount();
  const std::string top = node.root + "/blobs/photos";
  for (uint64_t number = 0; number < pieces; number += kNamesPerDirectory) {
    std::filesystem::create_directories(fmt::format("{}/{}", top, number / kNamesPerDirectory));
  }
  with_clients(numbers_from(0, pieces), [&](uint64_t number) {
    File::open(top + "/" + photo_path(number, stem), O_WRONLY | O_CREAT).close();
  });
  node.settle();
  std::string list;
  for (uint64_t number = 0; number < pieces; ++number) {
    if (number % 10 != 0) list += photo_path(number, stem) + '\n';
  }
  shell("sleep 0.1");  // a file's mtime may lag behind the daemon's clock
  File::open(disk.work + "/keep", O_WRONLY | O_CREAT).write_at(0, list);

  print_heading(fmt::format("Lists, warm: {} pieces named {}, a tenth of them garbage", pieces,
                            photo_path(pieces - 1, stem)));
  const auto time = [&](const std::string& measure, const std::string& command) {
    const std::string script =
        fmt::format("cd {} && top={} && {} >/dev/null", disk.work, top, command);
    print_row(measure, disk.measure([&] { shell(script); }).text());
  };
  time("`gc --dry-run --names`", "piecefs gc $top --keep keep --margin 0s --dry-run --names 2>&1");
  time("`gc`", "piecefs gc $top --keep keep --margin 0s");
  time("`list --sweep`", "piecefs list $top --sweep 1");
  time("`why`", "piecefs why $top/" + photo_path(0, stem));
  time("`restore` of a directory", "piecefs restore $top/0");
  time("`restore` of the namespace", "piecefs restore $top");
  time("`filter build`", "piecefs filter build keep --namespace photos --margin 0s -o filter");
  time("`sweep` by that filter", "piecefs sweep $top filter");
  time(fmt::format("Renaming a directory of {} pieces", kNamesPerDirectory * 9 / 10),
       "mv $top/0 $top/moved");
}

}  // namespace

void bench_lists(uint64_t pieces) {
  time_lists(pieces / 100, "photo");
  time_lists(pieces, "photo");
  time_lists(pieces, "café");
}

}  // namespace piecefs
