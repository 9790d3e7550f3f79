#include "fs/store/catalog/seq_set.h"

#include "fs/store/codec.h"
#include "util/bytes.h"

namespace piecefs {
namespace {

std::string prefix_of_set(std::string_view name) { return key_in(Table::kBitmaps, encode(name)); }

std::string_view without_last_zeros(const auto& words) {
  size_t count = words.size();
  while (count > 0 && words[count - 1] == 0) --count;
  return bytes_of(words).substr(0, count * sizeof(uint64_t));
}

}  // namespace

const SeqSet::Chunk& SeqSet::chunk_or_empty(uint64_t number) const {
  static constexpr Chunk kEmpty{};
  const auto found = chunks_.find(number);
  return found == chunks_.end() ? kEmpty : found->second;
}

uint64_t SeqSet::count(Seq first, Seq last) const {
  uint64_t total = 0;
  for (auto at = chunks_.lower_bound(first / kChunkBits);
       at != chunks_.end() && at->first <= last / kChunkBits; ++at) {
    const Seq base = at->first * kChunkBits;
    const uint64_t low = std::max(first, base) - base;
    const uint64_t high = std::min(last - base, kChunkBits - 1);
    for (size_t word = low / 64; word <= high / 64; ++word) {
      uint64_t bits = at->second[word];
      if (word == low / 64) bits &= UINT64_MAX << low % 64;
      if (word == high / 64) bits &= UINT64_MAX >> (63 - high % 64);
      total += std::popcount(bits);
    }
  }
  return total;
}

Seq SeqSet::front() const {
  const auto& [number, chunk] = *chunks_.begin();
  size_t word = 0;
  while (chunk[word] == 0) ++word;
  return number * kChunkBits + word * 64 + std::countr_zero(chunk[word]);
}

std::optional<Seq> SeqSet::first_after(Seq seq) const {
  const Seq first = seq + 1;
  for (auto at = chunks_.lower_bound(first / kChunkBits); at != chunks_.end(); ++at) {
    for (size_t word = 0; word < at->second.size(); ++word) {
      const Seq base = at->first * kChunkBits + word * 64;
      if (base + 64 <= first) continue;
      const uint64_t bits = at->second[word] & UINT64_MAX << (std::max(first, base) - base);
      if (bits != 0) return base + std::countr_zero(bits);
    }
  }
  return std::nullopt;
}

SeqSet& SeqSet::operator|=(const SeqSet& other) {
  for (const auto& [number, theirs] : other.chunks_) {
    Chunk& ours = chunks_[number];
    for (size_t word = 0; word < ours.size(); ++word) ours[word] |= theirs[word];
  }
  return *this;
}

SeqSet& SeqSet::operator-=(const SeqSet& other) {
  for (const auto& [number, theirs] : other.chunks_) {
    const auto found = chunks_.find(number);
    if (found == chunks_.end()) continue;
    for (size_t word = 0; word < theirs.size(); ++word) found->second[word] &= ~theirs[word];
    if (found->second == Chunk{}) chunks_.erase(found);
  }
  return *this;
}

SeqSet operator&(const SeqSet& left, const SeqSet& right) {
  if (left.chunks_.size() > right.chunks_.size()) return right & left;
  SeqSet both;
  for (auto [number, chunk] : left.chunks_) {
    const SeqSet::Chunk& other = right.chunk_or_empty(number);
    for (size_t word = 0; word < chunk.size(); ++word) chunk[word] &= other[word];
    if (chunk != SeqSet::Chunk{}) both.chunks_.emplace_hint(both.chunks_.end(), number, chunk);
  }
  return both;
}

SeqSet SeqSet::of_namespace(uint64_t number) const {
  SeqSet part;
  part.chunks_.insert(chunks_.lower_bound(first_seq(number) / kChunkBits),
                      chunks_.lower_bound(first_seq(number + 1) / kChunkBits));
  return part;
}

SeqSet SeqSet::take_front(uint64_t count) {
  SeqSet taken;
  for (uint64_t total = 0; total < count && !empty();) {
    for (const uint64_t bits : chunks_.begin()->second) total += std::popcount(bits);
    taken.chunks_.insert(chunks_.extract(chunks_.begin()));
  }
  return taken;
}

StoredSeqSet::StoredSeqSet(Index& index, std::string_view name)
    : index_(index), prefix_(prefix_of_set(name)) {
  index.warm(KeyRange::under(prefix_), SIZE_MAX);
  index.scan(KeyRange::under(prefix_), [&](const Row& row) {
    load_row(row, set_);
    return true;
  });
}

void StoredSeqSet::load_row(const Row& row, SeqSet& set) {
  Decoder key(row.key.substr(1));
  key.take(key.varint());
  SeqSet::Chunk& chunk = set.chunks_[load_sortable(key.take(sizeof(uint64_t)).data())];
  row.value.copy(reinterpret_cast<char*>(chunk.data()), sizeof chunk);
}

std::map<std::string, std::string> StoredSeqSet::rows_of(std::string_view name, const SeqSet& set) {
  std::map<std::string, std::string> rows;
  for (const auto& [number, chunk] : set.chunks_) {
    rows[prefix_of_set(name) + sortable(number)] = without_last_zeros(chunk);
  }
  return rows;
}

void StoredSeqSet::add(const SeqSet& seqs) {
  set_ |= seqs;
  for (const auto& [number, chunk] : seqs.chunks_) save_chunk(number);
}

void StoredSeqSet::remove(const SeqSet& seqs) {
  const SeqSet present = seqs & set_;
  set_ -= present;
  for (const auto& [number, chunk] : present.chunks_) save_chunk(number);
}

void StoredSeqSet::save_chunk(uint64_t number) {
  const std::string_view bytes = without_last_zeros(set_.chunk_or_empty(number));
  if (bytes.empty()) return index_.erase(prefix_ + sortable(number));
  index_.put(prefix_ + sortable(number), std::string(bytes));
}

}  // namespace piecefs
