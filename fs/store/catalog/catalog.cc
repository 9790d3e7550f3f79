#include "fs/store/catalog/catalog.h"

#include <algorithm>

#include "fs/store/catalog/adopted.h"
#include "fs/store/codec.h"
#include "fs/store/content/contents.h"
#include "util/bytes.h"
#include "util/text.h"

namespace piecefs {

Catalog::Catalog(Index& store_index, const Layout& layout, const Settings& settings, Space& space,
                 const Clock& store_clock, Worker& chores)
    : index(store_index),
      clock(store_clock),
      rules(layout.root, settings),
      deletions(layout.root, "deleted", sizeof(PieceId)),
      expiries(layout.root, "expired", sizeof(uint64_t)),
      touches(layout.root, "touched", sizeof(uint64_t)),
      directories(index, attributes_of(layout.files.open_below("blobs", O_PATH).stat()),
                  space.memory.directory_bytes),
      ledger(index),
      sweeps(index),
      sums(index),
      timeline(index, clock),
      renewals(index),
      locator([this](const Sighting& sighting)
                  IN_TRANSACTION { return is_needed(sighting.seq, sighting.blocks == 0); }),
      settings_(settings),
      space_(space),
      chores_(chores),
      live_(index, "live"),
      freeing_(index, "freeing"),
      expired_(index, "expired"),
      contested_(index, "contested"),
      altered_(index, "altered"),
      hit_(index, "hit") {
  if (const auto row = index.get(key_in(Table::kCounters))) counters = decode<Counters>(*row);
  index.for_each(Table::kNamespaces, [&](const Row& row) IN_TRANSACTION {
    const auto record = decode<Namespace>(row.value);
    namespaces_[record.name] = record;
    space_.used_bytes += record.live.bytes;
    untidy_rows[record.number] = Ledger::kTidyAfterRows;
  });
  for (const auto& [number, sweep] : sweeps.all()) space_.used_bytes += sweep.in_trash.bytes;
}

Namespace& Catalog::namespace_named(std::string_view name) {
  const auto found = namespaces_.find(name);
  if (found != namespaces_.end()) return found->second;
  fail(EIO, "the index lacks the namespace {}; unmount and run `piecefs rebuild`", name);
}

Namespace& Catalog::ensure_namespace(std::string_view name) {
  if (const auto found = namespaces_.find(name); found != namespaces_.end()) return found->second;
  const uint64_t number = namespaces_.size();
  if (namespace_number(first_seq(number + 1)) == 0) fail(EMLINK, "there are too many namespaces");
  Namespace& record = namespaces_[std::string(name)];
  record = {.name = std::string(name),
            .number = number,
            .next_seq = first_seq(number),
            .created = clock.now()};
  save(record);
  return record;
}

Namespace& Catalog::namespace_of(DirectoryId directory) {
  return namespace_named(directories.route_to(*directories.find(directory)).front());
}

const Namespace& Catalog::namespace_with(Seq seq) const {
  for (const auto& [name, record] : namespaces_) {
    if (record.number == namespace_number(seq)) return record;
  }
  fail_damaged_index("it lacks a namespace");
}

void Catalog::save(const Namespace& record) {
  index.put(key_in(Table::kNamespaces, encode(record.number)), encode(record));
}

void Catalog::save_counters() { index.put(key_in(Table::kCounters), encode(counters)); }

SeqSet Catalog::unreclaimed(uint64_t namespace_number) const {
  SeqSet all = live_->of_namespace(namespace_number);
  all |= freeing_->of_namespace(namespace_number);
  all |= sweeps.trashed().of_namespace(namespace_number);
  return all;
}

uint64_t Catalog::sweep_that_expired(Seq seq) const {
  for (const auto& [number, versions] : expiring_) {
    if (versions.contains(seq)) return number;
  }
  return 0;
}

SeqSet Catalog::kept() const {
  SeqSet all = *live_;
  all |= sweeps.trashed();
  return all;
}

Lead Catalog::lead_to(std::string_view name_key) {
  const auto sightings = locator.find(name_key);
  if ((sightings && sightings->empty()) || index.is_in_memory(name_key)) return {};
  if (!sightings) return {.needs_disk = true};
  for (const Sighting& sighting : *sightings) {
    const bool is_as_recorded = sighting.blocks > 0 && !altered_->contains(sighting.seq);
    if (is_as_recorded && is_live(sighting.seq)) return {.needs_disk = true, .record = sighting};
  }
  return {.needs_disk = true};
}

void Catalog::warm(const PieceName& name) {
  const std::string key = name_key(name);
  ReadTransaction reading(index);
  if (!lead_to(key).needs_disk) return;
  reading.end();
  index.warm(KeyRange::of_key(key));
}

Versions Catalog::versions_of(const PieceName& name) {
  const std::string key = name_key(name);
  if (const auto sightings = locator.find(key); sightings && sightings->empty()) return {};
  Versions versions = decode_versions(index.get(key).value_or(""));
  drop_stale(versions);
  return versions;
}

std::optional<Version> Catalog::live_among(const Versions& versions) const {
  for (const Version& version : versions) {
    if (is_live(version.seq)) return version;
  }
  return std::nullopt;
}

std::optional<Version> Catalog::owner_of(std::string_view path, const Location& location) {
  const auto name = directories.name_at(PiecePath(path));
  if (!name) return std::nullopt;
  const Versions versions = versions_of(*name);
  const auto found = std::ranges::find(versions, location, &Version::location);
  return found != versions.end() ? std::optional(*found) : std::nullopt;
}

std::optional<Version> Catalog::trashed_among(const Versions& versions, std::string_view day) {
  for (const Version& version : versions) {
    const Sweep* sweep = is_live(version.seq) ? nullptr : sweeps.holding(version.seq);
    if (sweep != nullptr && sweep->day == day) return version;
  }
  return std::nullopt;
}

bool Catalog::is_needed(Seq seq, bool may_be_loose) {
  return is_kept(seq) || (may_be_loose && freeing_->contains(seq));
}

bool Catalog::drop_stale(Versions& versions) {
  const auto is_stale = [&](const Version& version) IN_TRANSACTION {
    return !is_needed(version.seq, version.location.loose());
  };
  return std::erase_if(versions, is_stale) > 0;
}

void Catalog::prune(std::span<std::pair<std::string, std::string>> rows) {
  const ReadTransaction transaction(index);
  for (auto& [key, value] : rows) {
    if (sums.is_dead_row(key)) value.clear();
    if (!is_in(Table::kNames, key)) continue;
    Versions versions = decode_versions(value);
    if (drop_stale(versions)) value = encode_versions(versions);
  }
}

void Catalog::save(const PieceName& name, const Versions& versions) {
  if (versions.empty()) return index.erase(name_key(name));
  index.put(name_key(name), encode_versions(versions));
}

void Catalog::publish(const PieceName& name, Version& version, Header header,
                      const ChunkSums* file_sums) {
  NamedVersion added{name, version};
  add_all({&added, 1}, header);
  version = added.version;
  shown.insert(version.seq);
  if (is_adopted(version.location)) altered_.add(SeqSet(version.seq));
  if (file_sums != nullptr) {
    sums.put(version.seq, *file_sums);
  } else if (version.location.loose()) {
    sums.defer(SeqSet(version.seq));
  }
  index.claim(Contents::claim_for(directories.path_of(name), version));
}

Version Catalog::publish_again(const PieceName& name, Version deleted) {
  const auto file_sums = sums.find(deleted.seq, {0, deleted.size});
  const bool needs_no_sums =
      is_adopted(deleted.location) && !file_sums && !sums.awaiting().contains(deleted.seq);
  reclaimed(SeqSet(deleted.seq));
  deleted.inode = 0;  // its successor has the old one
  publish(name, deleted, Header::kMayDiffer, file_sums ? &*file_sums : nullptr);
  if (needs_no_sums) sums.forget(SeqSet(deleted.seq));
  return deleted;
}

Selection Catalog::add_all(std::span<NamedVersion> added, Header header) {
  const std::string directory = directories.path_of({added.front().name.directory, ""});
  const size_t slash = directory.find('/');
  Namespace& record = ensure_namespace(std::string_view(directory).substr(0, slash));
  Selection all;
  std::vector<LedgerRow> rows;
  for (auto& [name, version] : added) {
    Versions versions = versions_of(name);
    timeline.note(version.uploaded);
    version.seq = record.next_seq++;
    if (version.inode == 0) version.inode = counters.next_inode++;
    if (!version.location.loose()) {
      counters.pack_tail = std::max(counters.pack_tail, record_end(version.location, version.size));
    }
    all.seqs.insert(version.seq);
    all.tally += Tally::one(version.size);
    const bool is_as_recorded = header == Header::kAgrees && !version.location.loose();
    rows.push_back({version.seq, piece_id(directory.substr(slash + 1) + name.leaf),
                    version.uploaded, version.size, version.location, name,
                    is_as_recorded ? version.inode : 0});
    contest(versions);
    versions.insert(versions.begin(), version);
    save(name, versions);
  }
  ledger.append(rows);
  live_.add(all.seqs);
  locator.note(rows);
  record.live += all.tally;
  save(record);
  space_.used_bytes += all.tally.bytes;
  save_counters();
  untidy_rows[record.number] += rows.size();
  // A loose file leaves a note to clear.
  if (untidy_rows[record.number] >= Ledger::kTidyAfterRows || rows.front().location.loose()) {
    chores_.schedule(kChoreDelay);
  }
  return all;
}

void Catalog::update_attributes(const PieceName& name, const Version& version) {
  Versions versions = versions_of(name);
  const auto found = std::ranges::find(versions, version.seq, &Version::seq);
  if (found == versions.end()) return;
  if (found->uploaded != version.uploaded) {
    timeline.note(version.uploaded);
    renewals.note(version.seq, version.uploaded);
    const std::string path = directories.path_of(name);
    const auto [namespace_name, below] = split_namespace(path);
    const uint64_t key = checksum(bytes_of(piece_id(below)));
    const Departure touch{bytes_of(key), version.uploaded, version.uploaded};
    if (!version.location.loose()) touches.add(namespace_name, {&touch, 1});
  }
  found->uploaded = version.uploaded;
  found->attributes = version.attributes;
  altered_.add(SeqSet(version.seq));
  save(name, versions);
}

void Catalog::remove(const PieceName& name, const Version& version, Bytes bytes) {
  const Selection chosen = Selection::of(version);
  if (Sweep* sweep = sweeps.holding(version.seq)) {
    sweep->deleted += chosen.tally;
    leave_trash(chosen, *sweep);
  } else {
    Namespace& record = namespace_of(name.directory);
    record.live -= chosen.tally;
    save(record);
    live_.remove(chosen.seqs);
  }
  space_.used_bytes -= version.size;
  if (bytes == Bytes::kFree) {
    freeing_.add(chosen.seqs);
  } else {
    sums.forget(chosen.seqs);
    shown -= chosen.seqs;
  }
  save(name, versions_of(name));
  chores_.schedule(kChoreDelay);
}

void Catalog::note_deletion(const PieceName& name, const Version& version) {
  const std::string path = directories.path_of(name);
  const auto [namespace_name, below] = split_namespace(path);
  const PieceId id = piece_id(below);
  const Departure departure{bytes_of(id), timeline.corrected(version.uploaded), clock.now()};
  deletions.add(namespace_name, {&departure, 1});
}

void Catalog::suspect_late_touch(const PieceName& name) {
  if (!settings_.hold) return;
  for (const Version& version : versions_of(name)) {
    Sweep* sweep = sweeps.holding(version.seq);
    if (sweep == nullptr || version.size == 0) continue;
    if (sweep->by_rename) return;
    sweep->state = SweepState::kHeld;
    sweep->touched_too_late = directories.path_of(name);
    return sweeps.save(*sweep);
  }
}

void Catalog::note_hit(Seq seq) { hit_.add(SeqSet(seq)); }

void Catalog::contest(const Versions& versions) {
  SeqSet trashed;
  for (const Version& version : versions) {
    if (is_trashed(version.seq)) trashed.insert(version.seq);
  }
  contested_.add(trashed);
}

void Catalog::trash(const Selection& chosen, Sweep& sweep) {
  Namespace& record = ensure_namespace(sweep.namespace_name);
  record.live -= chosen.tally;
  save(record);
  live_.remove(chosen.seqs);
  sweeps.add_versions(sweep, chosen.seqs, chosen.tally);
  timeline.note(sweep.swept_at);
  chores_.schedule(kChoreDelay);
}

void Catalog::trash_renamed(const PieceName& name, const Version& version, const std::string& day) {
  Sweep& sweep = sweeps.of_renames(namespace_of(name.directory).name, day);
  // Whatever day the client names, each piece gets the whole retention.
  sweep.swept_at = clock.now();
  if (settings_.collects()) {
    sweep.retention.fixed = true;
    sweep.retention.length =
        std::max(sweep.retention.length, rules.of(sweep.namespace_name)->retention);
  }
  sweep.findings.trashed += Tally::one(version.size);
  trash(Selection::of(version), sweep);
  show_in_trash(sweep, name.directory);
}

void Catalog::set_aside(const PieceName& name, const Version& version, const std::string& cause) {
  // A day's directory shows one version of a name, so further ones go under the following days.
  const Versions versions = versions_of(name);
  Time day = clock.now();
  while (trashed_among(versions, format_day(day))) day += std::chrono::days(1);

  const std::string& namespace_name = namespace_of(name.directory).name;
  Sweep& sweep = sweeps.held_for(cause, namespace_name, format_day(day));
  sweep.swept_at = clock.now();
  sweep.findings.trashed += Tally::one(version.size);
  trash(Selection::of(version), sweep);
  contest({version});
  show_in_trash(sweep, name.directory);
}

void Catalog::show_in_trash(const Sweep& sweep, DirectoryId twin) {
  if (directories.find(twin) == nullptr) return;  // emptied and removed since the scan
  const Route in_blobs = directories.route_to(*directories.find(twin));
  Route in_trash = in_blobs;
  in_trash.insert(in_trash.begin() + 1, sweep.day);
  const auto make_step = [&](Directory& parent, size_t depth, Directory*) IN_WRITE_TRANSACTION {
    // Each is like its twin, and the day like its namespace.
    const Route to_twin(in_blobs.begin(), in_blobs.begin() + std::max<size_t>(depth, 1));
    Attributes attributes = directories.follow(kBlobsRoot, to_twin)->attributes;
    attributes.mtime = sweep.swept_at;
    return &directories.make(parent, in_trash[depth], attributes);
  };
  directories.make_route(kTrashRoot, in_trash, make_step);
}

void Catalog::leave_trash(const Selection& chosen, Sweep& sweep) {
  contested_.remove(chosen.seqs);
  hit_.remove(chosen.seqs & *hit_);
  sweeps.remove_versions(sweep, chosen.seqs, chosen.tally);
}

void Catalog::revive(const Selection& chosen, Sweep& sweep) {
  Namespace& record = ensure_namespace(sweep.namespace_name);
  record.live += chosen.tally;
  save(record);
  live_.add(chosen.seqs);
  sweep.restored += chosen.tally;
  if (sweep.restored.pieces > 0 && sweep.restored == sweep.findings.trashed) {
    sweep.state = SweepState::kRestored;
  }
  leave_trash(chosen, sweep);
}

void Catalog::expire(Sweep& sweep) {
  const Selection all{sweeps.versions_of(sweep), sweep.in_trash};
  freeing_.add(all.seqs);
  expired_.add(all.seqs);
  expiring_[sweep.number] |= all.seqs;
  space_.used_bytes -= all.tally.bytes;
  sweep.deleted += all.tally;
  if (sweep.stands()) sweep.state = SweepState::kExpired;
  leave_trash(all, sweep);
  chores_.schedule();
}

void Catalog::reclaimed(const SeqSet& seqs) {
  freeing_.remove(seqs);
  expired_.remove(seqs);
  altered_.remove(seqs);
  shown -= seqs;
  for (auto& [number, versions] : expiring_) versions -= seqs;
  std::erase_if(expiring_, [](const auto& entry) { return entry.second.empty(); });
  sums.forget(seqs);
  seqs.for_each([&](Seq seq) IN_TRANSACTION { ++untidy_rows[namespace_number(seq)]; });
}

void Catalog::deselect(Selection& chosen, const SeqSet& seqs) const {
  const SeqSet leaving = chosen.seqs & seqs;
  chosen.tally -= ledger.tally_of(leaving);
  chosen.seqs -= leaving;
}

}  // namespace piecefs
