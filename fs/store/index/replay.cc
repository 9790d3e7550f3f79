#include "fs/store/index/replay.h"

#include <algorithm>
#include "fs/store/base/index_pairing.h"

#include "fs/store/codec.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/hash.h"

namespace piecefs {
namespace {

// Content that fails one of these records' claims was damaged later. That is no torn write, and
// must not end the replay before other pieces that were synced.
uint64_t count_synced_records(const Journal& journal, const Journal::Mark& start) {
  uint64_t records = 0;
  uint64_t synced = 0;
  journal.replay(start, [&](std::string_view record) {
    Operation operation{};
    std::string_view key;
    Decoder{record}(operation, key);
    if (operation == Operation::kContentSynced)
      synced = records - std::min(records, decode<uint64_t>(key));
    ++records;
    return true;
  });
  return synced;
}

// Whether a record says that more was synced than the replay reaches. A crash tears only what was
// not. The bytes may be no record at all, or one that an earlier turn left.
bool tells_of_damage(std::string_view bytes, const Journal::Mark& start,
                     const Journal::Survey& survey, int format_version) try {
  // Format 1 has no better evidence than that a sync was begun.
  const Operation wanted =
      format_version == 1 ? Operation::kContentSynced : Operation::kJournalSynced;
  if (!bytes.starts_with(encode(wanted))) return false;
  Decoder record(bytes.substr(1));
  const std::string_view fields = record.take(record.varint());
  if (!record.rest().empty()) return false;
  if (format_version == 1) return !fields.empty();
  const auto synced = decode<Journal::Position>(fields);
  const uint64_t file = synced.turn - start.turn;
  return file < survey.replayed_bytes.size() && synced.offset > survey.replayed_bytes[file];
} catch (const Error&) {
  return false;
}

// Returns false, and changes nothing, if the record claims content that is not there.
bool replay_record(std::string_view record, bool synced, IndexedContent& content, Changes& all) {
  Changes changes;
  for (Decoder decoder(record); !decoder.rest().empty();) {
    Operation operation{};
    std::string key;
    decoder(operation, key);
    if (operation == Operation::kPut) decoder(changes[key].emplace());
    if (operation == Operation::kErase) changes[key].reset();
    if (operation == Operation::kClaim && !synced && !content.holds(key)) return false;
  }
  for (auto& [key, value] : changes) all[key] = std::move(value);
  return true;
}

}  // namespace

const File& existing_index(const Layout& layout) {
  const File database = layout.index.find_below("data.mdb", O_PATH);
  if (!database || database.size() == 0) {
    fail(EIO, "{}/data.mdb is missing or empty; if its disk is mounted, run `piecefs rebuild`",
         layout.index.name());
  }
  return layout.index;
}

void refuse_index(const Layout& layout, std::string_view cause) {
  fail(EIO, "the index in {} {}; `piecefs rebuild` makes a new one", layout.index.name(), cause);
}

uint64_t known_turn(const Layout& layout) {
  std::array<char, sizeof(uint64_t)> bytes{};
  if (const File file = layout.root.find_below("turn", O_RDONLY)) file.read_at(0, bytes);
  return load<uint64_t>(bytes.data());
}

Replay replay_journal(const Layout& layout, const Journal& journal, const Checkpoint& last,
                      IndexedContent& content, int format_version) {
  if (last.store_id != layout.store_id) refuse_index(layout, "belongs to another store");
  // With an old copy of the index, every later piece would pass for the debris of a crash.
  if (known_turn(layout) > last.journal.turn) refuse_index(layout, "is older than the store");
  if (!is_paired_with_index(layout)) {
    fail(EIO,
         "the index in {0} was last used with another copy of this store. If that copy still needs "
         "it, remove the link {0}. Then run `piecefs rebuild`",
         layout.index.name());
  }

  const Journal::Survey survey = journal.survey(last.journal);
  const bool is_damaged =
      std::ranges::any_of(survey.records_past_break, [&](const std::string& bytes) {
        return tells_of_damage(bytes, last.journal, survey, format_version);
      });
  Replay replay;
  if (last.damage_is_unrecorded || is_damaged) {
    replay.damage_is_unrecorded = !content.note_damaged_journal();
  }
  const uint64_t synced = count_synced_records(journal, last.journal);
  uint64_t replayed = 0;
  journal.replay(last.journal, [&](std::string_view record) {
    return replay_record(record, ++replayed <= synced, content, replay.changes);
  });
  content.sync();
  return replay;
}

Journal::Mark mark_after_replay(const Checkpoint& last) {
  return {last.journal.turn + 2, random_number()};
}

}  // namespace piecefs
