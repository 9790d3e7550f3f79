// A test that moves a node's directory, which is store/, into piecefs or out of it.
#pragma once

#include "tests/support/mount_test.h"

namespace piecefs {

class MigrationTest : public MountTest {
 protected:
  static constexpr const char* kOldDay = "2026-10-20";

  // Below blobs/.
  static std::string piece_path(uint64_t number);
  static std::string piece_content(uint64_t number) { return sample_content(number, 600 + number); }
  // Makes its directories too.
  static void put_file(const Path& path, std::string_view content);

  // Pieces 0 and up are live, and the next three are in the trash. All are from 2026-10-01.
  void make_node(uint64_t live_pieces) const;
  // What years of use leave beside the pieces.
  void add_oddities() const;
  // Every name below `directory` with its type, mode, owner, mtime, and content or target.
  std::string tree_of(const std::string& directory) const;
  void await_indexing() const;
  // Puts the tests' directories where a sync has nothing else to wait for. Needs root.
  void use_memory_disk() const { output_of("mkdir fast; mount -t tmpfs scratch fast"); }
  // A prefix for a command: kills it as it makes the system call for the `count`th time.
  static std::string killed_at(const std::string& call, int count);
};

}  // namespace piecefs
