#include "gc/filter/list_filter.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "util/error.h"

namespace piecefs {
namespace {

// With more false matches to expect, a few from spare readings make no difference.
constexpr double kMostFalseMatches = 1;

class ListCounter {
 public:
  void count(const ListBatch& batch) {
    for (const PieceId& id : batch.ids) distinct_.add(id);
    for (size_t at = 0; at < batch.spare_ids.size(); ++at) {
      const size_t owner = batch.spare_owners[at];
      spares_.add(batch.spare_ids[at], owner == ListBatch::kNoEntry ? nullptr : &batch.ids[owner]);
    }
    tally.entries += batch.entries.size();
    tally.ambiguous_entries += std::ranges::count_if(batch.entries, &ListEntry::is_ambiguous);
    tally.ids += batch.ids.size() + batch.spare_ids.size();
  }

  ListFilter finish(BloomFilter filter) {
    const EntryCount entries = distinct_.count();
    const double false_matches = filter.false_positive_rate() * static_cast<double>(tally.ids);
    if (entries.first_level > 0 || false_matches > kMostFalseMatches) spares_ = {};
    spares_.settle(distinct_);
    return {std::move(filter), tally, entries, std::move(spares_)};
  }

  ListTally tally;

 private:
  DistinctIds distinct_;
  SpareReadings spares_;
};

// `choose` is called once, when the first batch has been counted.
ListFilter stream_list(const File& list, const ListFormat& format,
                       const std::function<FilterShape(const ListBatch&)>& choose) {
  std::optional<BloomFilter> filter;
  ListCounter counter;
  read_keep_list(list, format, [&](const ListBatch& batch) {
    counter.count(batch);
    if (!filter) filter.emplace(choose(batch));
    filter->add(batch.ids);
    filter->add(batch.spare_ids);
  });
  return counter.finish(std::move(*filter));
}

ListFilter hold_list(const File& list, const ListFormat& format, const Sizing& sizing) {
  std::vector<std::vector<PieceId>> held;
  ListCounter counter;
  read_keep_list(list, format, [&](const ListBatch& batch) {
    counter.count(batch);
    held.push_back(batch.ids);
    held.push_back(batch.spare_ids);
  });
  BloomFilter filter(choose_shape(counter.tally.ids, sizing));
  for (const std::vector<PieceId>& ids : held) filter.add(ids);
  return counter.finish(std::move(filter));
}

}  // namespace

ListFilter build_filter(const File& list, const ListFormat& format, const Sizing& sizing,
                        std::optional<uint64_t> id_count) {
  if (id_count) {
    const FilterShape shape = choose_shape(*id_count, sizing);
    return stream_list(list, format, [&](const ListBatch&) { return shape; });
  }
  if (!S_ISREG(list.stat().st_mode)) return hold_list(list, format, sizing);

  // Most lists are alike throughout, so their start tells the count and one pass is enough.
  const off_t start = check(lseek(list.descriptor(), 0, SEEK_CUR), "cannot read {}", list.name());
  double estimate = 0;
  ListFilter built = stream_list(list, format, [&](const ListBatch& first) {
    estimate = static_cast<double>(first.ids.size() + first.spare_ids.size()) *
               std::max(1.0, static_cast<double>(list.stat().st_size - start) /
                                 static_cast<double>(first.consumed_bytes + 1));
    return choose_shape(std::llround(estimate), sizing);
  });
  if (std::abs(estimate - static_cast<double>(built.tally.ids)) <= estimate / 100) return built;
  check(lseek(list.descriptor(), start, SEEK_SET), "cannot read {} again", list.name());
  return build_filter(list, format, sizing, built.tally.ids);
}

}  // namespace piecefs
