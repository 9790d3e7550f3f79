// An open store that is not mounted, under a clock that the test moves.
#pragma once

#include <map>

#include "fs/store/engine/engine.h"
#include "tests/support/fake_clock.h"
#include "tests/support/support.h"

namespace piecefs {

// Content by path.
using Files = std::map<std::string, std::string>;

class StoreTest : public ScratchTest {
 protected:
  void create(const InitOptions& options = {});
  void reopen();

  // Paths are below `root`, and their directories are made as needed.
  DirectoryId directory(const std::string& path, DirectoryId root = kBlobsRoot);
  PieceName name(const std::string& path, DirectoryId root = kBlobsRoot);
  OpenPiece open(const std::string& path, bool writing);
  void upload(const std::string& path, std::string_view content);
  static std::string read(const OpenPiece& piece);
  Files files(DirectoryId root);

  // Sweeps the namespace `ns` with an exact filter of paths below it.
  Sweep sweep_keeping(const std::vector<std::string>& paths);
  uint64_t rows_in(Table table);
  // What packs and loose files take on disk.
  uint64_t content_bytes() const;

  FakeClock clock_;
  Settings settings_{.margin = Duration(), .hold = false};
  std::optional<Engine> store_;
};

}  // namespace piecefs
