// Device requests of a store when it is new, and after three turnovers.
#include <fmt/core.h>

#include <algorithm>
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
// A node's own pace.
constexpr uint64_t kUploadsPerCheckpoint = 200;

std::string per_piece(uint64_t requests, uint64_t pieces, const Cost& cost) {
  return fmt::format("**{:.3g}**: {} for {} pieces", 1.0 * requests / pieces, cost.text(), pieces);
}

// With each record's header.
uint64_t bytes_on_disk(const Numbers& numbers, const Sizes& sizes) {
  uint64_t bytes = 0;
  for (const uint64_t number : numbers) bytes += (sizes(number) / (4 * kKiB) + 1) * 4 * kKiB;
  return bytes;
}

class Ageing {
 public:
  Ageing(uint64_t pieces, Sizes sizes)
      : live_(numbers_from(0, pieces)),
        next_number_(pieces),
        sizes_(std::move(sizes)),
        bytes_(bytes_on_disk(live_, sizes_)),
        disk_(3 * kGiB + bytes_ + bytes_ / 8 + pieces * 600, pieces + 100'000) {
    measure_plain_du();
    shell(fmt::format("fallocate -l 512M {}/unbroken", disk_.root));
    node_.mount();
    upload_all(node_.blobs, live_, sizes_);
    node_.settle();
    // Pads the disk, so that uploads have a ninth of what the pieces take once the ballast and the
    // reserve have grown to their limit.
    shell(fmt::format("fallocate -l {} {}/padding", disk_.free_bytes() - kGiB - bytes_ / 9,
                      disk_.root));
  }

  void age() {
    const uint64_t peak = node_.peak_anonymous_bytes([&] {
      for (uint64_t week = 0; week < kWeeksOfThreeTurnovers; ++week) live_a_week();
    });
    print_row("Most anonymous memory in three turnovers, flat out", format_size(peak));
  }

  void print_requests(const std::string& age) {
    print_downloads(age);
    print_paced_uploads(age + ": requests of 1 KiB uploads, 50 a second");
    print_bare_appends(age);

    node_.make_cold();
    const Cost du = disk_.measure([&] { shell("du -s " + node_.blobs); });
    print_row(age + ": reads of `du`, against a plain directory's",
              fmt::format("**{:.3f}**: {}", 1.0 * du.reads / plain_du_.reads, du.text()));
    print_row(age + ": anonymous memory after that", format_size(node_.anonymous_bytes()));

    const uint64_t examined = live_.size();
    const std::string filter = write_filter();
    node_.make_cold();
    const Cost sweep = disk_.measure([&] {
      shell(fmt::format("piecefs sweep {} {}", node_.root, filter));
      node_.unmount();
    });
    print_row(age + ": requests of a sweep", per_piece(sweep.requests(), examined, sweep));

    node_.make_cold();
    const Cost expiry = disk_.measure([&] { purge(); });
    print_row(age + ": requests of the expiry", per_piece(expiry.requests(), swept_, expiry));
    replace_swept();
    print_row(age + ": index file",
              fmt::format("**{}** bytes a piece", node_.index_bytes() / live_.size()));
  }

  void print_uploads_into_unbroken_space() {
    std::filesystem::remove(disk_.root + "/unbroken");
    print_paced_uploads("Aged: requests of those uploads, given 512 MiB of unbroken free space");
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

  void live_a_week() {
    const std::string filter = write_filter();
    shell(fmt::format("piecefs sweep {} {}", node_.root, filter));
    purge();
    replace_swept();
  }

  void replace_swept() { upload_all(node_.blobs, take_numbers(swept_), sizes_); }

  void print_downloads(const std::string& age) {
    Numbers small = live_;
    std::erase_if(small, [&](uint64_t number) { return sizes_(number) > 256 * kKiB; });
    const Numbers sample = random_sample(small, live_.size() / 100, week_);
    for (const bool with_maps : {false, true}) {
      node_.make_cold();
      if (with_maps) shell(fmt::format("filefrag {}/.piecefs/packs/*", node_.store));
      const Cost cost = disk_.measure([&] { download_all(node_.blobs, sample); });
      print_row(age + (with_maps ? ": the same, with ext4's maps of the packs cached"
                                 : ": reads of downloads up to 256 KiB"),
                per_piece(cost.reads, sample.size(), cost));
    }
  }

  void print_paced_uploads(const std::string& measure) {
    // Enough for at least one merge of names.
    const Numbers numbers = take_numbers(std::clamp<uint64_t>(live_.size() / 250, 2000, 8000));
    node_.make_cold();
    const Cost cost = disk_.measure([&] {
      upload_at_a_nodes_pace(node_.blobs, numbers);
      node_.unmount();
    });
    print_row(measure, per_piece(cost.requests(), numbers.size(), cost));
  }

  // The least that any store pays on this disk, unless it moves live pieces. It takes about a
  // week's uploads, as the holes that ext4 picks for fewer vary a lot.
  void print_bare_appends(const std::string& age) {
    const uint64_t appends = live_.size() / 12 / kUploadsPerCheckpoint * kUploadsPerCheckpoint;
    const File file = File::open(disk_.root + "/appended", O_WRONLY | O_CREAT);
    const Cost cost = disk_.measure([&] {
      for (uint64_t done = 0; done < appends; done += kUploadsPerCheckpoint) {
        file.write_at(done * 4 * kKiB, std::string(kUploadsPerCheckpoint * 4 * kKiB, 'x'));
        file.sync_data();
      }
    });
    print_row(age + ": the same for bare appends to a plain file",
              per_piece(cost.requests(), appends, cost));
    std::filesystem::remove(file.name());
  }

  Numbers live_;
  uint64_t next_number_;
  uint64_t week_ = 0;
  uint64_t swept_ = 0;
  const Sizes sizes_;
  const uint64_t bytes_;
  Cost plain_du_;
  const Disk disk_;
  Node node_{disk_};
};

void age_store(const char* kind, uint64_t pieces, const Sizes& sizes) {
  print_heading(
      fmt::format("Ageing: {} pieces of {}; cold device requests for each", pieces, kind));
  Ageing store(pieces, sizes);
  store.print_requests("New");
  store.age();
  store.print_requests("Aged");
  store.print_uploads_into_unbroken_space();
}

}  // namespace

void bench_aged_store(uint64_t pieces) { age_store("3 KiB", pieces, all_of_size(3 * kKiB)); }

void bench_aged_mixed_store(uint64_t pieces) { age_store("mixed sizes", pieces, mixed_size); }

}  // namespace piecefs
