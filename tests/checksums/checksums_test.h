// A mounted store whose files can be made to rot.
#pragma once

#include "tests/support/mount_test.h"
#include "util/file.h"
#include "util/text.h"

namespace piecefs {

constexpr uint64_t kChunk = 256 * kKiB;
constexpr uint64_t kLarge = 4 * kMiB + 1000;  // too large to be packed

void flip_bit(const Path& file, uint64_t offset);

class ChecksumsTest : public MountTest {
 protected:
  // These take a path below the namespace `ns`.
  Path piece(const std::string& path) const { return blobs_ / "ns" / path; }
  Path loose(const std::string& path) const { return root_ / "loose/0/ns" / path; }
  void upload(const std::string& path, std::string_view content) const;
  // The errno of reading the byte at `offset`, or 0.
  int read_error(const std::string& path, uint64_t offset) const;

  void await_sums() const;
  // Expects the piece to be whole, and then a flipped bit in its file to give EIO.
  void expect_checked(const std::string& path, const std::string& content, const Path& file) const;
  void expect_sound() const;
  // The output of a verification that must find damage.
  std::string verify_damaged() const;

  const Path root_ = store_ / ".piecefs";
};

}  // namespace piecefs
