#include "tools/bench/workload.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <numeric>
#include <random>
#include <thread>

#include "gc/filter/filter_file.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/file.h"

namespace piecefs {
namespace {

constexpr size_t kPieceHeaderBytes = 512;
constexpr size_t kWriteBytes = 128 * kKiB;
constexpr size_t kReadBytes = 16 * kKiB;

uint64_t scramble(uint64_t number, uint64_t seed) { return checksum(bytes_of(number), seed); }

}  // namespace

PieceId bench_id(uint64_t number) {
  const std::array words{scramble(number, 1), scramble(number, 2), scramble(number, 3),
                         scramble(number, 4)};
  auto id = load<PieceId>(words.data());
  id[0] = number % kBenchDirectories / 4;
  id[1] = number % 4 * 64 + id[1] % 64;
  return id;
}

Numbers numbers_from(uint64_t first, uint64_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Numbers random_sample(Numbers all, size_t count, uint64_t seed) {
  std::ranges::shuffle(all, std::mt19937_64(seed));
  all.resize(std::min(count, all.size()));
  return all;
}

Sizes all_of_size(size_t bytes) {
  return [bytes](uint64_t) { return bytes; };
}

size_t mixed_size(uint64_t number) {
  const uint64_t percent = scramble(number, 5) % 100;
  if (percent < 75) return percent < 55 ? 4 * kKiB : 16 * kKiB;
  if (percent < 93) return percent < 85 ? 64 * kKiB : 256 * kKiB;
  return 2'319'872;
}

void with_clients(const Numbers& numbers, const std::function<void(uint64_t)>& task) {
  std::atomic<size_t> next = 0;
  std::array<std::future<void>, kClients> clients;
  for (auto& client : clients) {
    client = std::async(std::launch::async, [&] {
      for (size_t at = next++; at < numbers.size(); at = next++) task(numbers[at]);
    });
  }
  for (auto& client : clients) client.get();
}

void upload_piece(const std::string& blobs, uint64_t number, size_t size) {
  static const std::string bytes(kWriteBytes, 'x');
  const std::string path = blobs + "/" + storj_path(bench_id(number));
  constexpr int kFlags = O_RDWR | O_CREAT | O_TRUNC;
  File file(open(path.c_str(), kFlags | O_CLOEXEC, 0600), path);
  if (!file) {
    std::filesystem::create_directories(split_path(path).first);
    file = File::open(path, kFlags, 0600);
  }
  for (size_t at = 0; at < size; at += kWriteBytes) {
    file.write_at(at, std::string_view(bytes).substr(0, size - at));
  }
  file.write_at(0, std::string_view(bytes).substr(0, std::min(size, kPieceHeaderBytes)));
  file.close();
}

void upload_at_a_nodes_pace(const std::string& blobs, const Numbers& numbers) {
  auto due = std::chrono::steady_clock::now();
  for (const uint64_t number : numbers) {
    upload_piece(blobs, number, kKiB);
    due += std::chrono::milliseconds(20);
    std::this_thread::sleep_until(due);
  }
}

void upload_all(const std::string& blobs, const Numbers& numbers, const Sizes& sizes) {
  with_clients(numbers, [&](uint64_t number) { upload_piece(blobs, number, sizes(number)); });
}

void download_all(const std::string& blobs, const Numbers& numbers) {
  with_clients(numbers, [&](uint64_t number) {
    const File file = File::open(blobs + "/" + storj_path(bench_id(number)), O_RDONLY);
    std::array<char, kReadBytes> buffer;
    const uint64_t size = file.size();
    for (uint64_t at = kPieceHeaderBytes; at < size; at += kReadBytes) {
      const auto part = std::span(buffer).first(std::min(kReadBytes, size - at));
      if (file.read_at(at, part) != part.size() || part.back() != 'x') {
        fail(EIO, "{} read back wrong", file.name());
      }
    }
  });
}

bool is_garbage(uint64_t number, uint64_t week) { return scramble(number, 100 + week) % 10 == 0; }

BloomFilter write_bench_filter(const std::string& path, const Numbers& numbers, uint64_t week) {
  FilterShape shape = optimal_shape(numbers.size() * 9 / 10, 0.1);
  shape.seed = static_cast<uint8_t>(scramble(week, 6));
  FilterFile file{BloomFilter(shape), system_clock().now(), kBenchSatellite, Duration()};
  std::vector<PieceId> batch;
  for (const uint64_t& number : numbers) {
    if (!is_garbage(number, week)) batch.push_back(bench_id(number));
    if (batch.size() < 4096 && &number != &numbers.back()) continue;
    file.filter.add(batch);
    batch.clear();
  }
  File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write_at(0, encode_filter_file(file));
  return std::move(file.filter);
}

}  // namespace piecefs
