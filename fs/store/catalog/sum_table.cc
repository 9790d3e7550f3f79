#include "fs/store/catalog/sum_table.h"

#include "util/bytes.h"

namespace piecefs {
namespace {

// Lets a writer's last descriptor go, and one pass serve many versions.
constexpr Duration kSummingDelay = std::chrono::milliseconds(200);

std::string sums_key(Seq seq, uint64_t part) {
  return key_in(Table::kSums, sortable(seq) + sortable(part));
}

KeyRange sums_keys(Seq seq, File::Range bytes) {
  return {sums_key(seq, bytes.start / kPartBytes),
          sums_key(seq, (bytes.end + kPartBytes - 1) / kPartBytes)};
}

}  // namespace

std::optional<ChunkSums> SumTable::load(Seq seq, File::Range bytes) const {
  const KeyRange keys = sums_keys(seq, bytes);
  ReadTransaction in_memory(index_);
  if (!is_summed(seq)) return std::nullopt;
  in_memory.end();
  index_.warm(keys, SIZE_MAX);
  const ReadTransaction on_disk(index_);
  return find(seq, bytes);
}

std::optional<ChunkSums> SumTable::find(Seq seq, File::Range bytes) const {
  if (!is_summed(seq)) return std::nullopt;
  ChunkSums::Parts parts;
  index_.scan(sums_keys(seq, bytes), [&](const Row& row) {
    std::vector<uint64_t>& sums = parts[load_sortable(&row.key[1 + sizeof seq])];
    sums.resize(row.value.size() / sizeof(uint64_t));
    row.value.copy(reinterpret_cast<char*>(sums.data()), sums.size() * sizeof(uint64_t));
    return true;
  });
  return ChunkSums(std::move(parts));
}

bool SumTable::is_dead_row(std::string_view key) const {
  return is_in(Table::kSums, key) && !is_summed(load_sortable(&key[1]));
}

void SumTable::put(Seq seq, const ChunkSums& sums) {
  for (const auto& [part, values] : sums.parts()) {
    index_.put(sums_key(seq, part),
               {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(uint64_t)});
  }
  summed_.add(SeqSet(seq));
  awaiting_.remove(SeqSet(seq));
}

void SumTable::defer(const SeqSet& seqs) {
  awaiting_.add(seqs);
  maker.schedule(kSummingDelay);
}

void SumTable::renew(const Version& version) {
  // A part that has become all zeros would otherwise keep its old row.
  const ChunkSums old = find(version.seq, {0, version.size}).value_or(ChunkSums());
  for (const auto& [part, values] : old.parts()) index_.erase(sums_key(version.seq, part));
  summed_.remove(SeqSet(version.seq));
  defer(SeqSet(version.seq));
}

void SumTable::forget(const SeqSet& seqs) {
  // New rows never go among old ones, so only an erasure has their block rewritten and pruned.
  const SeqSet summed = seqs & *summed_;
  summed.for_each([&](Seq seq) IN_WRITE_TRANSACTION { index_.erase(sums_key(seq, 0)); });
  summed_.remove(summed);
  awaiting_.remove(seqs);
}

}  // namespace piecefs
