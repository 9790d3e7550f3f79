// What the journal's records say, and what a mount makes of them.
#pragma once

#include "fs/store/base/layout.h"
#include "fs/store/index/seals.h"

namespace piecefs {

// These numbers are stored.
enum class Operation { kPut = 0, kErase = 1, kClaim = 2, kContentSynced = 3, kJournalSynced = 4 };

// The bytes that rows refer to, which live outside the index.
class IndexedContent {
 public:
  virtual ~IndexedContent() = default;
  // Makes everything that was written so far durable.
  virtual void sync() = 0;
  // Whether the content that a journal record claimed has reached the disk whole.
  virtual bool holds(std::string_view claim) = 0;
  // Called before a replay gives up changes that had been synced. Returns whether it has made a
  // durable record of that.
  virtual bool note_damaged_journal() = 0;
};

// Refuses an index directory without a database.
const File& existing_index(const Layout& layout);
[[noreturn]] void refuse_index(const Layout& layout, std::string_view cause);
// The turn of the last checkpoint, as the store's own disk has it.
uint64_t known_turn(const Layout& layout);

struct Replay {
  Changes changes;
  bool damage_is_unrecorded = false;
};

// Gives the changes since `last`, whose content is durable by then. Refuses an index that is
// foreign or out of date.
Replay replay_journal(const Layout& layout, const Journal& journal, const Checkpoint& last,
                      IndexedContent& content, int format_version = kFormatVersion);
// A new chain and an unused turn, so that no record of the replayed files passes for a later one.
Journal::Mark mark_after_replay(const Checkpoint& last);

}  // namespace piecefs
