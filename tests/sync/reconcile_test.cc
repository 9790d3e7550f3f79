#include "gc/reconcile/reconcile.h"

#include <future>
#include <numeric>
#include <random>

#include "fs/sync/protocol.h"
#include "tests/support/support.h"

namespace piecefs {
namespace {

// A piece is a number here, which is also its handle.
using Numbers = std::vector<uint64_t>;

Numbers numbers_between(uint64_t first, uint64_t end) {
  Numbers numbers(end - first);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

struct Finding {
  Numbers unshared;
  ReconcileTotals totals;
  uint64_t scans = 0;
  uint64_t most_per_batch = 0;
  uint64_t bytes = 0;
};

Finding run_side(Side side, const Numbers& pieces, const Swap& swap, uint64_t salt,
                 uint64_t batch_pieces) {
  Finding found;
  const auto scan = [&](const std::vector<CellRange>& ranges, const EntrySink& sink) {
    const CellSet wanted(ranges);
    std::vector<InventoryEntry> entries;
    for (const uint64_t piece : pieces) {
      const Fingerprint fingerprint = checksum(bytes_of(piece), salt);
      if (wanted.covers(fingerprint)) entries.push_back({fingerprint, piece});
    }
    if (found.scans++ > 0) found.most_per_batch = std::max(found.most_per_batch, entries.size());
    sink(entries);
  };
  const auto settle = [&](std::span<const uint64_t> handles) {
    found.unshared.insert(found.unshared.end(), handles.begin(), handles.end());
  };
  found.totals = reconcile({side, scan, swap, settle, batch_pieces});
  std::ranges::sort(found.unshared);
  return found;
}

// What SOURCE finds.
Finding reconcile_pair(const Numbers& source, const Numbers& dest, uint64_t salt = 1,
                       uint64_t batch_pieces = 1 << 20) {
  const auto run = [&](Side side, const Numbers* pieces, File&& end) {
    const File socket = std::move(end);
    Channel channel(socket.descriptor(), socket.descriptor());
    Finding found = run_side(side, *pieces, swap_over(channel, side), salt, batch_pieces);
    found.bytes = channel.bytes_exchanged();
    return found;
  };
  auto [source_end, dest_end] = make_socket_pair();
  auto other = std::async(std::launch::async, run, Side::kDest, &dest, std::move(dest_end));
  Finding found = run(Side::kSource, &source, std::move(source_end));
  other.get();
  return found;
}

TEST(Reconcile, LevelSidesSwapOneDigest) {
  const Numbers pieces = numbers_between(0, 50'000);
  const Finding found = reconcile_pair(pieces, pieces);
  EXPECT_THAT(found.unshared, IsEmpty());
  EXPECT_EQ(found.totals.source_pieces, 50'000);
  EXPECT_LT(found.bytes, 64);
}

TEST(Reconcile, AFewDifferencesCostLittle) {
  const Finding found = reconcile_pair(numbers_between(0, 300'000), numbers_between(50, 300'050));
  EXPECT_EQ(found.unshared, numbers_between(0, 50));
  EXPECT_LT(found.bytes, 100'000);
  EXPECT_EQ(found.scans, 1);
}

TEST(Reconcile, LaterRoundsFindWhatFalsePositivesHid) {
  const Finding found = reconcile_pair(numbers_between(0, 40'000), numbers_between(20'000, 60'000));
  EXPECT_EQ(found.unshared, numbers_between(0, 20'000));
  EXPECT_GE(found.totals.filter_rounds, 2);
}

TEST(Reconcile, AnEmptySideNeedsNoFilter) {
  const Numbers pieces = numbers_between(0, 20'000);
  const Finding found = reconcile_pair(pieces, {});
  EXPECT_EQ(found.unshared, pieces);
  EXPECT_LT(found.bytes, 200);
  EXPECT_LT(reconcile_pair({}, pieces).bytes, 64);
}

TEST(Reconcile, FindsExactlyTheDifferenceInBoundedBatches) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const uint64_t count = random() % (uint64_t{4} << seed / 2);
    const uint64_t source_share = random() % 11;
    const uint64_t dest_share = random() % 11;
    Numbers source;
    Numbers dest;
    for (uint64_t piece = 0; piece < count; ++piece) {
      if (random() % 10 < source_share) source.push_back(piece);
      if (random() % 10 < dest_share) dest.push_back(piece);
    }
    Numbers expected;
    std::ranges::set_difference(source, dest, std::back_inserter(expected));
    const Finding found = reconcile_pair(source, dest, seed, 500);
    EXPECT_EQ(found.unshared, expected);
    EXPECT_LE(found.most_per_batch, 500);
  }
}

TEST(Reconcile, GivesUpOnFiltersThatHideEverything) {
  const std::string full_filter("\1\0\1\xff", 4);
  const Swap liar = [&](std::string_view mine) {
    const bool is_digest = mine.size() == sizeof(RangeDigest);
    return is_digest ? std::string(bytes_of(RangeDigest{3, 7})) : full_filter;
  };
  const Error error = error_of([&] { run_side(Side::kSource, {1, 2, 3}, liar, 1, 100); });
  EXPECT_THAT(error.what(), HasSubstr("filters do not match its digests"));
}

TEST(Reconcile, RefusesAWrongNumberOfDigests) {
  for (const size_t bytes : {0, 15, 32}) {
    const Swap liar = [&](std::string_view) { return std::string(bytes, 'x'); };
    EXPECT_EQ(error_of([&] { run_side(Side::kSource, {1}, liar, 1, 100); }).code(), EPROTO);
  }
}

}  // namespace
}  // namespace piecefs
