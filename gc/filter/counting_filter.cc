#include "gc/filter/counting_filter.h"

#include <vector>

#include "gc/filter/probes.h"
#include "gc/lists/words.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr unsigned kSaturated = 15;
constexpr uint64_t kCounterBytesPerTableByte = 4;

// A file is kMagic, this, the namespace, the counters, and a checksum of all that.
constexpr std::string_view kMagic = "piecefs counting filter 1\n";
struct CountingHeader {
  uint64_t table_bytes;
  uint64_t id_count;
  IdSum sum;
  int64_t date_nanos;
  uint32_t namespace_bytes;
  uint16_t seed;
  uint16_t hash_count;
};

}  // namespace

IdSum sum_of(std::span<const PieceId> ids) {
  IdSum sum = 0;
  for (const PieceId& id : ids) sum += load_sortable(bytes_of(sha256(bytes_of(id))).data());
  return sum;
}

IdSum parse_id_sum(std::string_view text) {
  std::string_view digits = trim(text);
  const bool is_negative = digits.starts_with('-');
  if (is_negative) digits.remove_prefix(1);
  if (!is_number(digits)) fail(EINVAL, "'{}' is not a sum; write a whole decimal number", text);
  IdSum sum = 0;
  for (const char digit : digits) sum = sum * 10 + (digit - '0');
  return is_negative ? -sum : sum;
}

CountingFilter::CountingFilter(const FilterShape& shape, std::string namespace_name, Time date)
    : shape_(shape), namespace_name_(std::move(namespace_name)), date_(date) {
  if (shape.table_bytes > (kMaxFileBytes - kKiB) / kCounterBytesPerTableByte) {
    fail(EFBIG, "the counters would be over the limit of 4 GiB");
  }
  counters_.resize(shape.table_bytes * kCounterBytesPerTableByte);
}

CountingFilter CountingFilter::decode(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) fail(EINVAL, "it is not a counting filter");
  std::string_view body = bytes.substr(0, bytes.size() - sizeof(uint64_t));
  if (body.size() < kMagic.size() + sizeof(CountingHeader) ||
      checksum(body) != load<uint64_t>(body.end())) {
    fail(EINVAL, "it is damaged or cut short");
  }
  const auto header = load<CountingHeader>(&body[kMagic.size()]);
  body.remove_prefix(kMagic.size() + sizeof header);
  // Before the counters are allocated, so that a small file cannot ask for gigabytes.
  if (header.table_bytes == 0 || header.table_bytes > body.size() ||
      body.size() != header.namespace_bytes + header.table_bytes * kCounterBytesPerTableByte) {
    fail(EINVAL, "its length is wrong");
  }
  if (header.seed > UINT8_MAX || header.hash_count == 0 || header.hash_count > UINT8_MAX) {
    fail(EINVAL, "its seed or hash count is out of range");
  }
  CountingFilter filter({static_cast<uint8_t>(header.seed), static_cast<uint8_t>(header.hash_count),
                         header.table_bytes},
                        std::string(body.substr(0, header.namespace_bytes)),
                        from_nanos(header.date_nanos));
  filter.counters_ = body.substr(header.namespace_bytes);
  filter.id_count_ = header.id_count;
  filter.sum_ = header.sum;
  return filter;
}

std::string CountingFilter::encode() const {
  const CountingHeader header{.table_bytes = shape_.table_bytes,
                              .id_count = id_count_,
                              .sum = sum_,
                              .date_nanos = to_nanos(date_),
                              .namespace_bytes = static_cast<uint32_t>(namespace_name_.size()),
                              .seed = shape_.seed,
                              .hash_count = shape_.hash_count};
  std::string bytes(kMagic);
  bytes.reserve(counters_.size() + kKiB);
  bytes.append(bytes_of(header)).append(namespace_name_).append(counters_);
  bytes.append(bytes_of(checksum(bytes)));
  return bytes;
}

unsigned CountingFilter::counter(uint64_t position) const {
  return static_cast<uint8_t>(counters_[position / 2]) >> position % 2 * 4 & kSaturated;
}

void CountingFilter::step(uint64_t position, int change) {
  if (counter(position) != kSaturated) counters_[position / 2] += change * (1 << position % 2 * 4);
}

void CountingFilter::add(std::span<const PieceId> ids) {
  Probes(shape_).for_each(
      ids, [this](uint64_t position) { __builtin_prefetch(&counters_[position / 2], 1); },
      [this](size_t, uint64_t position) { step(position, 1); });
  id_count_ += ids.size();
  sum_ += sum_of(ids);
}

bool CountingFilter::remove(const PieceId& id) {
  std::array<uint64_t, UINT8_MAX> positions;
  size_t count = 0;
  Probes(shape_).for_each(
      {&id, 1}, [this](uint64_t position) { __builtin_prefetch(&counters_[position / 2], 1); },
      [&](size_t, uint64_t position) { positions[count++] = position; });
  // The hash is computed while the counters are on their way from memory.
  const IdSum own_sum = sum_of({&id, 1});
  // Two rounds may share a counter, so each is checked only when its turn comes.
  for (size_t round = 0; round < count; ++round) {
    if (id_count_ == 0 || counter(positions[round]) == 0) {
      while (round > 0) step(positions[--round], 1);
      return false;
    }
    step(positions[round], -1);
  }
  --id_count_;
  sum_ -= own_sum;
  return true;
}

BloomFilter CountingFilter::flatten() const {
  BloomFilter filter(shape_);
  const std::span<uint8_t> table = filter.table();
  for (size_t byte = 0; byte < table.size(); ++byte) {
    const auto counters = load<uint32_t>(&counters_[byte * kCounterBytesPerTableByte]);
    unsigned bits = 0;
    for (unsigned bit = 0; bit < 8; ++bit) bits |= ((counters >> bit * 4 & kSaturated) != 0) << bit;
    table[byte] = bits;
  }
  return filter;
}

}  // namespace piecefs
