#include "fs/store/catalog/locator.h"

#include <algorithm>

#include "fs/store/catalog/names.h"
#include "fs/store/codec.h"
#include "fs/store/content/pack_record.h"

namespace piecefs {
namespace {

constexpr size_t kSlotBytes = 5;
constexpr int kSlotBits = kSlotBytes * 8;
// Leaves a fingerprint ten bits.
constexpr uint64_t kMostSightings = (uint64_t{1} << 30) - 1;
constexpr uint64_t kSightingsPerGroup = 128;
// A slot, a ninth of an empty one, and the sighting.
constexpr uint64_t kBytesPerSighting = 11;
constexpr uint64_t kLeastRoomToGrow = 256 * 1024;
// The lowest bits of a hash say whether it is covered, and the highest choose the slot.
constexpr uint64_t kCoverageSteps = 1024;
constexpr size_t kSlotsFetchedAhead = 16;
// A record mostly starts where its predecessor ends, and its inode has advanced as its seq has.
constexpr uint64_t kHasInodeSkew = 1;
constexpr uint64_t kHasGap = 2;
constexpr int kFlagBits = 2;

uint64_t zigzag(uint64_t distance) { return distance << 1 ^ -(distance >> 63); }
uint64_t unzigzag(uint64_t stored) { return stored >> 1 ^ -(stored & 1); }

Sighting sighting_of(Seq seq, uint64_t inode, const Location& location, uint64_t size) {
  if (inode == 0) return {seq};
  return {seq, inode, location.place, record_blocks(location.header_bytes, size)};
}

}  // namespace

uint64_t Locator::hash_of(std::string_view name_key) {
  // So that no client can choose names that crowd one slot.
  static const uint64_t seed = random_number();
  return checksum(name_key, seed);
}

Locator::Entry Locator::Entry::of(const LedgerRow& row) {
  return {hash_of(name_key(row.name)), sighting_of(row.seq, row.inode, row.location, row.size)};
}

Locator::Entry Locator::Entry::of(const LedgerBlock& block, size_t row, std::string& key) {
  const auto [spelling, leaf] = block.stored_leaf(row);
  make_name_key(key, block.directory(row), static_cast<Spelling>(spelling), leaf);
  return {hash_of(key),
          sighting_of(block.seq(row), block.inode(row), block.location(row), block.bytes(row))};
}

Locator::Locator(uint64_t versions, uint64_t most_bytes) {
  const uint64_t wanted = versions + std::max(versions / 8, kLeastRoomToGrow);
  capacity_ = std::min({wanted, most_bytes / kBytesPerSighting, kMostSightings});
  covered_hashes_ = kCoverageSteps * capacity_ / wanted;
  slot_count_ = capacity_ + capacity_ / 9 + 1;
  number_bits_ = std::bit_width(capacity_);
  slots_.resize(slot_count_ * kSlotBytes + sizeof(uint64_t));
  groups_.reserve(capacity_ / kSightingsPerGroup + 1);
}

double Locator::share_covered() const { return 1.0 * covered_hashes_ / kCoverageSteps; }

bool Locator::covers(uint64_t name_hash) const {
  return name_hash % kCoverageSteps < covered_hashes_;
}

uint64_t Locator::first_slot(uint64_t name_hash) const {
  return (name_hash >> 32) * slot_count_ >> 32;
}

uint64_t Locator::fingerprint(uint64_t name_hash) const {
  return name_hash / kCoverageSteps % (uint64_t{1} << (kSlotBits - number_bits_));
}

uint64_t Locator::read_slot(uint64_t slot) const {
  return load<uint64_t>(&slots_[slot * kSlotBytes]) % (uint64_t{1} << kSlotBits);
}

std::vector<Sighting> Locator::find(uint64_t name_hash) const {
  std::vector<Sighting> found;
  const uint64_t wanted = fingerprint(name_hash);
  for (uint64_t slot = first_slot(name_hash); read_slot(slot) != 0; slot = next_slot(slot)) {
    if (read_slot(slot) >> number_bits_ == wanted) found.push_back(sighting_in(read_slot(slot)));
  }
  return found;
}

bool Locator::add(std::span<const Entry> entries, const IsNeeded& is_needed) {
  for (size_t at = 0; at < entries.size(); ++at) {
    if (at + kSlotsFetchedAhead < entries.size()) {
      __builtin_prefetch(
          &slots_[first_slot(entries[at + kSlotsFetchedAhead].name_hash) * kSlotBytes]);
    }
    const auto& [name_hash, sighting] = entries[at];
    if (!covers(name_hash)) continue;
    if (count_ == capacity_) return false;

    const uint64_t print = fingerprint(name_hash);
    const auto is_free = [&](uint64_t value) {
      return value == 0 || (value >> number_bits_ == print && !is_needed(sighting_in(value)));
    };
    uint64_t slot = first_slot(name_hash);
    while (!is_free(read_slot(slot))) slot = next_slot(slot);
    append(sighting);
    const uint64_t value = print << number_bits_ | count_;
    std::memcpy(&slots_[slot * kSlotBytes], &value, kSlotBytes);
  }
  return true;
}

void Locator::append(const Sighting& sighting) {
  if (count_++ % kSightingsPerGroup == 0) {
    // The full group gets a string of its own size, and the next goes on in the roomy one.
    groups_.emplace_back();
    if (groups_.size() > 1) {
      std::string& full = groups_[groups_.size() - 2];
      groups_.back() = std::string(full);
      groups_.back().swap(full);
      groups_.back().clear();
    }
    last_ = {};
  }
  Encoder encoder(groups_.back());
  const uint64_t seq_step = sighting.seq - last_.seq;
  last_.seq = sighting.seq;
  if (sighting.blocks == 0) return encoder(zigzag(seq_step), 0);
  const uint64_t inode_skew = sighting.inode - last_.inode - seq_step;
  const uint64_t gap = sighting.address - last_.end;
  const uint64_t flags = (inode_skew != 0 ? kHasInodeSkew : 0) | (gap != 0 ? kHasGap : 0);
  encoder(zigzag(seq_step), sighting.blocks << kFlagBits | flags);
  if (inode_skew != 0) encoder(zigzag(inode_skew));
  if (gap != 0) encoder(zigzag(gap));
  last_.inode = sighting.inode;
  last_.end = sighting.address + sighting.blocks;
}

Sighting Locator::sighting_in(uint64_t slot_value) const {
  const uint64_t number = slot_value % (uint64_t{1} << number_bits_) - 1;
  Decoder decoder(groups_[number / kSightingsPerGroup]);
  Predecessor last;
  uint64_t blocks = 0;
  for (uint64_t at = 0; at <= number % kSightingsPerGroup; ++at) {
    const uint64_t seq_step = unzigzag(decoder.varint());
    const uint64_t flagged = decoder.varint();
    last.seq += seq_step;
    blocks = flagged >> kFlagBits;
    if (blocks == 0) continue;
    last.inode += seq_step;
    last.end += blocks;
    if ((flagged & kHasInodeSkew) != 0) last.inode += unzigzag(decoder.varint());
    if ((flagged & kHasGap) != 0) last.end += unzigzag(decoder.varint());
  }
  if (blocks == 0) return {last.seq};
  return {last.seq, last.inode, last.end - blocks, blocks};
}

}  // namespace piecefs
