// From a name to its versions, in 9 to 11 bytes of memory for each. It is a cache of the ledger.
//
// It may give a version of another name, a few times in a thousand, but never lacks one. So a name
// for which it has nothing is absent, and any other costs one read: of the record, whose header
// says whose it is, or else of the name's row.
//
// Its size is fixed. Once it is full a new one is built, which also leaves the dead out.
#pragma once

#include <functional>
#include <vector>

#include "fs/store/catalog/ledger_block.h"

namespace piecefs {

struct Sighting {
  Seq seq = 0;
  // These are 0 unless the version is all that its record's header says.
  uint64_t inode = 0;
  uint64_t address = 0;
  uint64_t blocks = 0;

  bool operator==(const Sighting&) const = default;
};

// Not thread-safe.
class Locator {
 public:
  struct Entry {
    static Entry of(const LedgerRow& row);
    // `key` is only room to work in.
    static Entry of(const LedgerBlock& block, size_t row, std::string& key);

    uint64_t name_hash = 0;
    Sighting sighting;
  };
  using IsNeeded = std::function<bool(const Sighting&)>;

  static uint64_t hash_of(std::string_view name_key);

  // For that many versions, and room to grow. If they do not fit, it covers only some of the names.
  Locator(uint64_t versions, uint64_t most_bytes);

  // Of all names.
  double share_covered() const;
  bool covers(uint64_t name_hash) const;
  std::vector<Sighting> find(uint64_t name_hash) const;

  // Returns false if it is full, and is then of no more use. A version that is no longer needed may
  // give up its slot, so that a name that is written again and again takes one.
  bool add(std::span<const Entry> entries, const IsNeeded& is_needed);

 private:
  // What each sighting of a group is stored as a distance from.
  struct Predecessor {
    Seq seq = 0;
    uint64_t inode = 0;
    uint64_t end = 0;
  };

  uint64_t first_slot(uint64_t name_hash) const;
  uint64_t next_slot(uint64_t slot) const { return slot + 1 == slot_count_ ? 0 : slot + 1; }
  uint64_t read_slot(uint64_t slot) const;
  uint64_t fingerprint(uint64_t name_hash) const;
  Sighting sighting_in(uint64_t slot_value) const;
  void append(const Sighting& sighting);

  uint64_t covered_hashes_ = 0;  // of the values that a hash's lowest bits can have
  uint64_t capacity_ = 0;
  uint64_t slot_count_ = 0;
  int number_bits_ = 0;
  // Open addressing. A slot has a fingerprint above its sighting's number plus one, or is 0.
  std::string slots_;
  // The sightings in order of arrival, in which neighbours differ little.
  std::vector<std::string> groups_;
  uint64_t count_ = 0;
  Predecessor last_;
};

}  // namespace piecefs
