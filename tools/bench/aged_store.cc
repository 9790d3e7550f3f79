// Device requests of a store when it is new, and after three turnovers.
#include <fmt/core.h>

#include <filesystem>

#include "tools/bench/benchmarks.h"
#include "tools/bench/rig.h"
#include "tools/bench/workload.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {
namespace {

// Each week replaces 9% of the pieces.
constexpr uint64_t kWeeksOfThreeTurnovers = 33;
constexpr uint64_t kLargerPieceEvery = 251;

// Most are tiny, so that millions fit. The others have any size up to 256 KiB.
size_t aged_size(uint64_t number) {
  if (number % kLargerPieceEvery != 0) return 3 * kKiB;
  return (number / kLargerPieceEvery % 64 + 1) * 4 * kKiB;
}

std::string per_piece(uint64_t requests, uint64_t pieces, const Cost& cost) {
  return fmt::format("**{:.3g}**: {} for {} pieces", 1.0 * requests / pieces, cost.text(), pieces);
}

class Ageing {
 public:
  explicit Ageing(uint64_t pieces)
      : live_(numbers_from(0, pieces)),
        next_number_(pieces),
        disk_(2 * kGiB + pieces * 6 * kKiB, pieces + 100'000) {
    measure_plain_du();
    node_.mount();
    upload_all(node_.blobs, live_, aged_size);
    node_.settle();
    // Pads the disk, so that uploads have a ninth of what the pieces take once the ballast and the
    // reserve have grown to their limit.
    shell(fmt::format("fallocate -l {} {}/padding",
                      disk_.free_bytes() - kGiB - pieces * 5 * kKiB / 9, disk_.root));
  }

  void live_a_week() {
    const std::string filter = write_filter();
    shell(fmt::format("piecefs sweep {} {}", node_.root, filter));
    purge();
    replace_swept();
  }

  void print_requests(const std::string& age) {
    print_downloads(age);
    print_paced_uploads(age);

    node_.make_cold();
    const Cost du = disk_.measure([&] { shell("du -s " + node_.blobs); });
    print_row(age + ": reads of `du`, against a plain directory's",
              fmt::format("**{:.3f}**: {}", 1.0 * du.reads / plain_du_.reads, du.text()));
    print_row(age + ": anonymous memory after that", format_size(node_.anonymous_bytes()));

    const uint64_t examined = live_.size();
    const std::string filter = write_filter();
    node_.unmount();
    disk_.make_cold();
    // Mounting reads the ledger too, so a sweep alone would find it cached.
    const Cost sweep = disk_.measure([&] {
      node_.mount();
      shell(fmt::format("piecefs sweep {} {}", node_.root, filter));
      node_.unmount();
    });
    print_row(age + ": requests to mount, sweep and unmount",
              per_piece(sweep.requests(), examined, sweep));

    node_.make_cold();
    const Cost expiry = disk_.measure([&] { purge(); });
    print_row(age + ": requests of the expiry", per_piece(expiry.requests(), swept_, expiry));
    replace_swept();
    print_row(age + ": index file",
              fmt::format("**{}** bytes a piece", node_.index_bytes() / live_.size()));
  }

 private:
  // Its files are empty, which makes no difference to `du`.
  void measure_plain_du() {
    const std::string plain = disk_.root + "/plain";
    upload_all(plain, live_, all_of_size(0));
    disk_.make_cold();
    plain_du_ = disk_.measure([&] { shell("du -s " + plain); });
    print_row("`du` of a plain directory, cold", plain_du_.text());
    std::filesystem::remove_all(plain);
  }

  std::string write_filter() {
    std::string path = disk_.work + "/filter";
    const BloomFilter filter = write_bench_filter(path, live_, ++week_);
    swept_ =
        std::erase_if(live_, [&](uint64_t number) { return !filter.contains(bench_id(number)); });
    return path;
  }

  void purge() {
    node_.command(fmt::format("purge-{}", week_));
    node_.settle();
  }

  Numbers take_numbers(uint64_t count) {
    Numbers fresh = numbers_from(next_number_, count);
    next_number_ += count;
    live_.insert(live_.end(), fresh.begin(), fresh.end());
    return fresh;
  }

  void replace_swept() { upload_all(node_.blobs, take_numbers(swept_), aged_size); }

  void print_downloads(const std::string& age) {
    Numbers larger = live_;
    std::erase_if(larger, [](uint64_t number) { return number % kLargerPieceEvery != 0; });
    node_.make_cold();
    const auto download = [&](const char* which, const Numbers& numbers) {
      const Cost cost = disk_.measure([&] { download_all(node_.blobs, numbers); });
      print_row(fmt::format("{}: reads of {}", age, which),
                per_piece(cost.reads, numbers.size(), cost));
    };
    // The first also pay for the host filesystem's map of the packs.
    const Numbers sample = random_sample(live_, live_.size() / 50, week_);
    const auto middle = sample.begin() + static_cast<ptrdiff_t>(sample.size() / 2);
    download("the first downloads after a cold mount", {sample.begin(), middle});
    download("the next downloads", {middle, sample.end()});
    download("downloads of 4 to 256 KiB", random_sample(larger, larger.size() / 2, week_));
  }

  void print_paced_uploads(const std::string& age) {
    // Enough for at least one merge of names.
    const Numbers numbers = take_numbers(std::min<uint64_t>(live_.size() / 200, 10'000));
    node_.make_cold();
    const Cost cost = disk_.measure([&] {
      upload_at_a_nodes_pace(node_.blobs, numbers);
      node_.unmount();
    });
    print_row(age + ": requests of 1 KiB uploads, 50 a second",
              per_piece(cost.requests(), numbers.size(), cost));
  }

  Numbers live_;
  uint64_t next_number_;
  uint64_t week_ = 0;
  uint64_t swept_ = 0;
  Cost plain_du_;
  const Disk disk_;
  Node node_{disk_};
};

}  // namespace

void bench_aged_store(uint64_t pieces) {
  print_heading(fmt::format("Ageing: {} pieces; device requests for each piece, cold", pieces));
  Ageing store(pieces);
  store.print_requests("New");
  for (uint64_t week = 0; week < kWeeksOfThreeTurnovers; ++week) store.live_a_week();
  store.print_requests("Aged");
}

}  // namespace piecefs
