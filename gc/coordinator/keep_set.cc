#include "gc/coordinator/keep_set.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "util/bytes.h"
#include "util/error.h"

namespace piecefs {
namespace {

constexpr uint64_t kMostReadings = 4'000'000'000;

}  // namespace

void KeepSet::Readings::sort() {
  std::ranges::sort(all_);
  bucket_bits_ = std::bit_width(all_.size() / 8 + 1);
  starts_.resize((size_t{1} << bucket_bits_) + 1);
  for (const Reading& reading : all_) ++starts_[bucket_of(reading) + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

std::span<const KeepSet::Reading> KeepSet::Readings::with_id_of(const Reading& wanted) const {
  const auto is_wanted = [&](const Reading& reading) { return reading.has_id_of(wanted); };
  const size_t bucket = bucket_of(wanted);
  const auto end = all_.begin() + starts_[bucket + 1];
  const auto first = std::find_if(all_.begin() + starts_[bucket], end, is_wanted);
  return {first, std::find_if_not(first, end, is_wanted)};
}

KeepSet::KeepSet(const File& list, ListFormat format)
    : list_(list),
      start_(check(lseek(list.descriptor(), 0, SEEK_CUR), "cannot read {}", list.name())),
      format_(std::move(format)),
      salt_(random_number()),
      has_met_(1) {
  read_list([&](const ListBatch& batch) {
    const size_t first = has_met_.size();
    if (first + spares_.all().size() > kMostReadings) {
      fail(EFBIG, "{} is over the limit of 4 billion entries", list_.name());
    }
    for (size_t at = 0; at < batch.ids.size(); ++at) {
      likeliest_.add(reading_of(batch.ids[at], first + at));
    }
    for (size_t at = 0; at < batch.spare_ids.size(); ++at) {
      const size_t owner = batch.spare_owners[at];
      spares_.add(
          reading_of(batch.spare_ids[at], owner == ListBatch::kNoEntry ? 0 : first + owner));
    }
    has_met_.resize(first + batch.ids.size());
  });
  likeliest_.sort();
  spares_.sort();
}

KeepSet::Reading KeepSet::reading_of(const PieceId& id, uint64_t entry) const {
  return {checksum(bytes_of(id), salt_), static_cast<uint32_t>(checksum(bytes_of(id), ~salt_)),
          static_cast<uint32_t>(entry)};
}

void KeepSet::read_list(const ListConsumer& consume) const {
  check(lseek(list_.descriptor(), start_, SEEK_SET), "cannot read {}", list_.name());
  read_keep_list(list_, format_, consume);
}

std::string KeepSet::match(std::span<const PieceId> ids) {
  std::string found(ids.size(), 0);
  for (size_t at = 0; at < ids.size(); ++at) {
    const Reading wanted = reading_of(ids[at], 0);
    std::span<const Reading> readings = likeliest_.with_id_of(wanted);
    // A piece that one entry names as it stands does not also answer for another.
    if (readings.empty()) readings = spares_.with_id_of(wanted);
    for (const Reading& reading : readings) has_met_[reading.entry] = true;
    found[at] = readings.empty() ? 0 : 1;
  }
  return found;
}

void KeepSet::for_each_distinct(const std::function<void(std::span<const Reading>)>& visit) const {
  for (std::span rest = likeliest_.all(); !rest.empty();) {
    const std::span repeats = likeliest_.with_id_of(rest.front());
    visit(repeats);
    rest = rest.subspan(repeats.size());
  }
}

bool KeepSet::has_met_piece(std::span<const Reading> repeats) const {
  return std::ranges::any_of(repeats, [&](const Reading& one) { return has_met_[one.entry]; });
}

uint64_t KeepSet::entries() const {
  uint64_t count = 0;
  for_each_distinct([&](std::span<const Reading>) { ++count; });
  return count;
}

uint64_t KeepSet::missing() const {
  uint64_t count = 0;
  for_each_distinct([&](auto repeats) { count += has_met_piece(repeats) ? 0 : 1; });
  return count;
}

void KeepSet::for_each_missing(const std::function<void(const ListEntry&)>& visit) const {
  uint64_t number = 0;
  read_list([&](const ListBatch& batch) {
    for (size_t at = 0; at < batch.ids.size(); ++at) {
      const std::span repeats = likeliest_.with_id_of(reading_of(batch.ids[at], 0));
      const bool is_first = !repeats.empty() && repeats.front().entry == number + at + 1;
      if (is_first && !has_met_piece(repeats)) visit(batch.entries[at]);
    }
    number += batch.ids.size();
  });
}

}  // namespace piecefs
