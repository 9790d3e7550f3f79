// Every piece's bytes, packed or loose.
#pragma once

#include <mutex>

#include "fs/store/base/damage_log.h"
#include "fs/store/base/disk.h"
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
  bool note_damaged_journal() override;
  // From a damaged journal's replay until recovery has ended. Otherwise no leftover was synced, so
  // one that is in doubt need not be live.
  bool has_lost_syncs() const { return lost_syncs_; }
  void forget_lost_syncs();

  // Whether an errno says that something has run out, and nothing about a piece.
  static bool is_exhaustion(int code);
  void stop_if_disk_is_gone(std::string_view cause) noexcept;
  // Reports a failure to reach the piece at `path`, and stops the store if the disk is gone.
  // Damage to the stored version at `location` is remembered until it is mended.
  void report(const std::string& path, const Error& error,
              const std::optional<Location>& location = {});
  void report(KnownDamage found);
  // As report, for a finder that tells the user itself.
  void remember(KnownDamage found);
  // Returns whether `chore` succeeded. Its failure is reported, so that other pieces get their
  // turn.
  bool tolerating(const std::string& path, const std::function<void()>& chore);

  // Runs `access` on a piece's bytes. Whatever goes wrong with the disk comes out as EIO: a client
  // must never take it for a piece that does not exist.
  auto guarded(const auto& path, auto access, const std::optional<Location>& location = {}) {
    try {
      return access();
    } catch (const Refusal&) {
      throw;
    } catch (const Error& error) {
      if (is_exhaustion(error.code())) throw;
      report(path(), error, location);
      fail(EIO, "{}", error.what());
    }
  }

  Packs packs;
  DamageLog damage;
  LooseFiles loose;
  // Held while a file is in memory on its way into a pack, so that one at a time is. Taken before
  // the packs' append lock.
  std::mutex packing_mutex;

 private:
  void watch_disks();

  bool lost_syncs_;  // used only while the store opens
  const Layout& layout_;
  Health& health_;
};

}  // namespace piecefs
