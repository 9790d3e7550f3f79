// Every piece's bytes, packed or loose.
#pragma once

#include "fs/store/base/health.h"
#include "fs/store/content/loose_files.h"
#include "fs/store/content/packs.h"
#include "fs/store/index/index.h"

namespace piecefs {

// An answer to the client that passes through code that reaches the disk.
class Refusal : public Error {
 public:
  using Error::Error;
};

class Contents final : public IndexedContent {
 public:
  Contents(const Layout& layout, Health& health);

  // What a journal record claims when it adds `version` at `path`.
  static std::string claim_for(const std::string& path, const Version& version);
  bool holds(std::string_view claim) override;
  void sync() override;

  // Reports a failure to reach the piece at `path`, and stops the store if the disk is gone.
  void report(const std::string& path, const Error& error);
  // Returns whether `chore` succeeded. Its failure is reported, so that other pieces get their
  // turn.
  bool tolerating(const std::string& path, const std::function<void()>& chore);

  // Runs `access` on a piece's bytes. Whatever goes wrong with the disk comes out as EIO: a client
  // must never take it for a piece that does not exist.
  auto guarded(const auto& path, auto access) {
    try {
      return access();
    } catch (const Refusal&) {
      throw;
    } catch (const Error& error) {
      if (is_exhaustion(error.code())) throw;
      report(path(), error);
      fail(EIO, "{}", error.what());
    }
  }

  Packs packs;
  LooseFiles loose;

 private:
  static bool is_exhaustion(int code);
  void probe_disk(const File& directory, const std::string& file_name) const;

  const Layout& layout_;
  Health& health_;
};

}  // namespace piecefs
