// Seeded pieces, and the calls that a Storj node makes to upload and download them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gc/filter/bloom_filter.h"

namespace piecefs {

constexpr const char* kBenchSatellite = "ukfu6bhbboxilvt7jrwlqk7y2tapb5d2r2tsmj2sjxvw5qaaaaaa";
constexpr uint64_t kBenchDirectories = 1024;
constexpr size_t kClients = 16;

using Numbers = std::vector<uint64_t>;
using Sizes = std::function<size_t(uint64_t number)>;

// Piece `number` lies in directory `number % kBenchDirectories`.
PieceId bench_id(uint64_t number);
Numbers numbers_from(uint64_t first, uint64_t count);
Numbers random_sample(Numbers all, size_t count, uint64_t seed);

Sizes all_of_size(size_t bytes);
// 55% 4 KiB, 20% 16 KiB, 10% 64 KiB, 8% 256 KiB and 7% 2.3 MB.
size_t mixed_size(uint64_t number);

// The clients share the numbers out.
void with_clients(const Numbers& numbers, const std::function<void(uint64_t)>& task);
void upload_piece(const std::string& blobs, uint64_t number, size_t size);
// 1 KiB each, 50 a second.
void upload_at_a_nodes_pace(const std::string& blobs, const Numbers& numbers);
// With all clients at once.
void upload_all(const std::string& blobs, const Numbers& numbers, const Sizes& sizes);
void download_all(const std::string& blobs, const Numbers& numbers);

// Whether the piece is among the tenth that is garbage in that week.
bool is_garbage(uint64_t number, uint64_t week);
// Sized as Storj would, at 10% false positives. Written to `path`, dated now and with no margin.
BloomFilter write_bench_filter(const std::string& path, const Numbers& numbers, uint64_t week);

}  // namespace piecefs
