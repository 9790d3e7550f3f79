// A mounted store, and the means to damage it.
#pragma once

#include <map>

#include "tests/support/mount_test.h"

namespace piecefs {

constexpr size_t kLooseBytes = (4 << 20) + 1;  // too large to be packed
constexpr int kDamageStatus = 4;

// By path.
using FileContents = std::map<std::string, std::string>;
// What is below `directory`, with each content as its size and checksum.
FileContents digest_of(const Path& directory);

// A piece file as a Storj node writes it, and the path of piece `number` below blobs/.
std::string storj_file(uint64_t seed, size_t content_bytes, bool use_blake3 = false);
std::string storj_name(uint64_t number);

class RepairTest : public MountTest {
 protected:
  void put(const std::string& path, std::string_view content) const;
  // Changes the byte at `distance` from where `needle` is in the first pack.
  void flip_in_pack(std::string_view needle, int64_t distance = 0) const;
  // The output of a verification that must find damage, or none.
  std::string damage_found(const std::string& options = "") const;
  void expect_no_damage() const;

  const Path root_ = store_ / ".piecefs";
  const Path pack_ = root_ / "packs/00000000";
};

}  // namespace piecefs
