#include "gc/reconcile/filter_rounds.h"

#include <algorithm>

#include "gc/filter/bloom_filter.h"

namespace piecefs {
namespace {

constexpr double kHiddenShare = 0.02;
// Honest sides of any size are done after about five.
constexpr uint64_t kMostRounds = 40;

// A filter's own seed only chooses among an id's bytes, which leaves rounds correlated. So each
// round's seed goes into the ids. Calls `visit(start, ids)` for a run of `entries` at a time.
void for_each_id_run(std::span<const InventoryEntry> entries, uint64_t round, auto visit) {
  constexpr size_t kRunIds = 4096;
  std::vector<PieceId> ids;
  for (size_t start = 0; start < entries.size(); start += kRunIds) {
    ids.resize(std::min(kRunIds, entries.size() - start));
    for (size_t i = 0; i < ids.size(); ++i) {
      std::array<uint64_t, sizeof(PieceId) / 8> words{};
      uint64_t seed = round * words.size();
      for (uint64_t& word : words)
        word = checksum(bytes_of(entries[start + i].fingerprint), seed++);
      ids[i] = std::bit_cast<PieceId>(words);
    }
    visit(start, ids);
  }
}

class FilterRounds {
 public:
  FilterRounds(std::span<const CellRange> ranges, std::vector<InventoryEntry> entries,
               const Swap& swap)
      : open_(ranges.begin(), ranges.end()), entries_(std::move(entries)), swap_(swap) {
    std::ranges::sort(entries_, {}, &InventoryEntry::fingerprint);
  }

  Unshared run() {
    for (settle_ranges(); !open_.empty(); settle_ranges()) {
      if (++found_.rounds > kMostRounds) {
        fail(EPROTO, "the other end's filters do not match its digests");
      }
      swap_filters();
    }
    std::ranges::sort(found_.handles);
    return std::move(found_);
  }

 private:
  // Closes the ranges in which both sides have the same left, or one has nothing.
  void settle_ranges() {
    std::vector<RangeDigest> mine(open_.size());
    size_t range = 0;
    for (const InventoryEntry& entry : entries_) {
      while (cell_of(entry.fingerprint) >= open_.at(range).end()) ++range;
      mine[range].add(entry.fingerprint);
    }
    const std::vector<RangeDigest> theirs = swap_digests(swap_, mine);

    std::vector<CellRange> still_open;
    size_t next = 0;
    size_t kept = 0;
    for (range = 0; range < open_.size(); ++range) {
      const bool alone = theirs[range].count == 0;
      const bool settled = alone || mine[range].count == 0 || mine[range] == theirs[range];
      if (!settled) still_open.push_back(open_[range]);
      for (const size_t end = next + mine[range].count; next < end; ++next) {
        if (alone) found_.handles.push_back(entries_[next].handle);
        if (!settled) entries_[kept++] = entries_[next];
      }
    }
    entries_.resize(kept);
    open_ = std::move(still_open);
  }

  void swap_filters() {
    BloomFilter mine(optimal_shape(entries_.size(), kHiddenShare));
    for_each_id_run(entries_, found_.rounds, [&](size_t, const auto& ids) { mine.add(ids); });
    const BloomFilter theirs = BloomFilter::decode(swap_(mine.encoded()));

    std::vector<uint8_t> shared(entries_.size());
    for_each_id_run(entries_, found_.rounds, [&](size_t start, const auto& ids) {
      theirs.probe(ids, std::span(shared).subspan(start));
    });
    size_t kept = 0;
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (shared[i] != 0) {
        entries_[kept++] = entries_[i];
      } else {
        found_.handles.push_back(entries_[i].handle);
      }
    }
    entries_.resize(kept);
  }

  std::vector<CellRange> open_;
  std::vector<InventoryEntry> entries_;  // in the open ranges and not set aside, in order
  const Swap& swap_;
  Unshared found_;
};

}  // namespace

Unshared find_unshared(std::span<const CellRange> ranges, std::vector<InventoryEntry> entries,
                       const Swap& swap) {
  return FilterRounds(ranges, std::move(entries), swap).run();
}

}  // namespace piecefs
