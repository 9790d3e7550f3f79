#include "gc/filter/counting_filter.h"
#include "gc/filter/filter_file.h"
#include "tests/fuzz/target.h"
#include "util/bytes.h"
#include "util/error.h"

namespace piecefs {
namespace {

constexpr FilterShape kSeedShape{.seed = 77, .hash_count = 3, .table_bytes = 16};

std::optional<uint64_t> allowed_by_head(std::string_view input) try {
  return check_filter_head(input.substr(0, kFilterHeadBytes));
} catch (const Error&) {
  return std::nullopt;
}

void fuzz_filter_file(std::string_view input) {
  const std::string name =
      take_choice(input) % 2 == 0 ? "weekly.filter" : std::string(kSeedSatellite) + "-1.pb";
  const std::optional<uint64_t> most_bytes = allowed_by_head(input);
  FilterFile file = decode_filter_file(input, name, kShardsToo);
  if (input.size() <= kFilterHeadBytes) {
    require(most_bytes >= input.size(), "the check of the head passes a valid filter");
  }
  const PieceId id = sha256(input);
  file.filter.add({&id, 1});
  require(file.filter.contains(id), "a filter contains what was added");
  const double rate = file.filter.false_positive_rate();
  require(rate > 0 && rate <= 1, "the rate of false positives is a probability");
  require(!format_time(file.date).empty(), "the date can be shown");
  const FilterFile again = decode_filter_file(encode_filter_file(file), name, kShardsToo);
  require(again.filter.encoded() == file.filter.encoded() && again.date == file.date &&
              again.namespace_name == file.namespace_name && again.margin == file.margin,
          "a filter file survives being written again");
}

std::vector<std::string> filter_file_seeds() {
  const BloomFilter filter(kSeedShape);
  const Time date = parse_time("2026-12-01");
  // What a node saves has no hash, so changes to it reach the checks behind that.
  const std::string unhashed =
      "\1\x0a\x06\x08\x80\xa4\xb8\xd8\x06\x12\x13" + std::string(filter.encoded());
  return {unhashed, "0" + encode_filter_file({filter, date, "demo", std::chrono::hours(1)}),
          "0" + encode_filter_file({filter, date, kSeedSatellite, {}, "node", Shard{2, 3}})};
}

// The input lacks the checksum, which no mutation would get right.
void fuzz_counting_filter(std::string_view input) {
  CountingFilter filter =
      CountingFilter::decode(std::string(input).append(bytes_of(checksum(input))));
  const PieceId id = sha256(input);
  filter.remove(id);
  filter.add({&id, 1});
  const BloomFilter flat = filter.flatten();
  require(flat.contains(id), "a counting filter contains what was added");
  require(flat.shape().hash_count > 0, "it flattens to a filter that can be read");
  require(CountingFilter::decode(filter.encode()).encode() == filter.encode(),
          "a counting filter survives being written again");
}

std::string counting_filter_seed() {
  CountingFilter filter(kSeedShape, "demo", parse_time("2026-12-01"));
  filter.add(std::vector{sha256("a"), sha256("b")});
  const std::string bytes = filter.encode();
  return bytes.substr(0, bytes.size() - sizeof(uint64_t));
}

}  // namespace

std::vector<FuzzTarget> filter_targets() {
  return {{"filter_file", fuzz_filter_file, filter_file_seeds()},
          {"counting_filter", fuzz_counting_filter, {counting_filter_seed()}}};
}

}  // namespace piecefs
