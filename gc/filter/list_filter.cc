#include "gc/filter/list_filter.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "util/error.h"

namespace piecefs {
namespace {

void count_batch(const ListBatch& batch, ListTally& tally, DistinctIds& distinct) {
  for (const PieceId& id : batch.ids) distinct.add(id);
  tally.entries += batch.entries.size();
  tally.ambiguous_entries += std::ranges::count_if(batch.entries, &ListEntry::is_ambiguous);
  tally.ids += batch.ids.size() + batch.spare_ids.size();
}

// `choose` is called once, when the first batch has been counted.
ListFilter stream_list(const File& list, const ListFormat& format,
                       const std::function<FilterShape(const ListBatch&)>& choose) {
  std::optional<BloomFilter> filter;
  ListTally tally;
  DistinctIds distinct;
  read_keep_list(list, format, [&](const ListBatch& batch) {
    count_batch(batch, tally, distinct);
    if (!filter) filter.emplace(choose(batch));
    filter->add(batch.ids);
    filter->add(batch.spare_ids);
  });
  return {std::move(*filter), tally, distinct.count()};
}

ListFilter hold_list(const File& list, const ListFormat& format, const Sizing& sizing) {
  std::vector<std::vector<PieceId>> held;
  ListTally tally;
  DistinctIds distinct;
  read_keep_list(list, format, [&](const ListBatch& batch) {
    count_batch(batch, tally, distinct);
    held.push_back(batch.ids);
    held.push_back(batch.spare_ids);
  });
  BloomFilter filter(choose_shape(tally.ids, sizing));
  for (const std::vector<PieceId>& ids : held) filter.add(ids);
  return {std::move(filter), tally, distinct.count()};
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
