#include "fs/admin/repair/name_writer.h"

#include <algorithm>

#include "fs/store/codec.h"

namespace piecefs {
namespace {

constexpr const char* kRebuildCause =
    "a rebuild found these versions beside newer ones, or never closed";
constexpr size_t kNamesPerChange = 4096;
// These wait in memory.
constexpr size_t kNamesPerCheckpoint = 131072;

}  // namespace

void NameWriter::add(const Row& row) {
  if (row.key != last_key_) {
    if (gathered_.size() >= kNamesPerChange) flush();
    last_key_ = row.key;
    gathered_.push_back({name_in_key(row.key)});
  }
  gathered_.back().candidates.push_back(decode<Candidate>(row.value));
}

void NameWriter::flush() {
  for (Contest& contest : gathered_) rank(contest.candidates);
  {
    const WriteTransaction transaction(catalog_.index);
    for (const Contest& contest : gathered_) write(contest);
  }
  uncommitted_ += gathered_.size();
  gathered_.clear();
  if (uncommitted_ < kNamesPerCheckpoint) return;
  catalog_.index.checkpoint();
  uncommitted_ = 0;
}

void NameWriter::finish() {
  flush();
  for (const Contest& contest : like_directories_) {
    const WriteTransaction transaction(catalog_.index);
    settle_with_directory(contest);
  }
}

bool NameWriter::is_whole(const Candidate& candidate) const try {
  const Version& version = candidate.version;
  if (version.location.loose()) return !candidate.unfinished;
  return PackReader(packs_, version.location, version.size).intact();
} catch (const Error&) {
  return false;
}

void NameWriter::rank(std::vector<Candidate>& candidates) const {
  if (candidates.size() == 1) return;
  // Records are in their true order, whatever the clock did between them.
  std::ranges::sort(candidates, {}, [](const Candidate& at) { return at.version.seq; });
  Time latest_record;
  std::map<Seq, std::tuple<bool, Time, Seq>> merits;
  for (Candidate& candidate : candidates) {
    if (!candidate.version.location.loose()) {
      candidate.stored = latest_record = std::max(latest_record, candidate.stored);
    }
    merits[candidate.version.seq] = {is_whole(candidate), candidate.stored, candidate.version.seq};
  }
  std::ranges::sort(candidates, std::greater(),
                    [&](const Candidate& at) { return merits.at(at.version.seq); });
}

void NameWriter::write(const Contest& contest) {
  Versions versions;
  for (const Candidate& candidate : contest.candidates) versions.push_back(candidate.version);
  catalog_.save(contest.name, versions);
  const bool has_winner = !contest.candidates.front().unfinished;
  for (size_t at = has_winner ? 1 : 0; at < versions.size(); ++at)
    trash(contest.name, versions[at]);
  Directories& directories = catalog_.directories;
  if (has_winner &&
      directories.child(*directories.find(contest.name.directory), contest.name.leaf) != nullptr) {
    like_directories_.push_back(contest);
  }
}

// The two were never live together, so whichever is older had been deleted or trashed.
void NameWriter::settle_with_directory(const Contest& contest) {
  const Candidate& file = contest.candidates.front();
  if (!catalog_.is_live(file.version.seq)) return;
  Directory& directory = *catalog_.directories.follow(contest.name.directory, {contest.name.leaf});
  if (file.stored > newest_below(directory)) return hide(directory);
  trash(contest.name, file.version);
}

Time NameWriter::newest_below(const Directory& directory) const {
  const auto found = newest_.find(directory.id);
  Time newest = found != newest_.end() ? found->second : Time::min();
  for (const Directory& child : catalog_.directories.children(directory, "", SIZE_MAX)) {
    newest = std::max(newest, newest_below(child));
  }
  return newest;
}

void NameWriter::hide(Directory& directory) {
  for (const Directory& child : catalog_.directories.children(directory, "", SIZE_MAX)) {
    hide(*catalog_.directories.find(child.id));
  }
  std::vector<std::pair<PieceName, Version>> live;
  catalog_.index.scan(names_in(directory.id), [&](const Row& row) IN_TRANSACTION {
    const auto version = catalog_.live_among(decode_versions(row.value));
    if (version) live.emplace_back(name_in_key(row.key), *version);
    return true;
  });
  for (const auto& [name, version] : live) trash(name, version);
  directory.hidden = true;
  catalog_.directories.save(directory);
}

void NameWriter::trash(const PieceName& name, const Version& version) {
  const Namespace& record = catalog_.namespace_of(name.directory);
  const Time now = catalog_.clock.now();
  Sweep& sweep = catalog_.sweeps.held_for(kRebuildCause, record.name, format_day(now));
  sweep.swept_at = now;
  sweep.findings.trashed += Tally::one(version.size);
  catalog_.trash(Selection::of(version), sweep);
  catalog_.contest({version});
  std::string shown = catalog_.directories.path_of({name.directory, ""});
  make_path(catalog_, kTrashRoot, shown.insert(record.name.size(), "/" + sweep.day),
            &version.attributes);
}

}  // namespace piecefs
