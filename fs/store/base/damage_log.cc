#include "fs/store/base/damage_log.h"

#include <algorithm>

#include "fs/store/base/sealed_file.h"
#include "fs/store/codec.h"
#include "util/error.h"
#include "util/log.h"

namespace piecefs {
namespace {

constexpr const char* kDamageFile = "damage";
// A dying disk has millions, and the file is written whole for each new one.
constexpr size_t kMostDamageEntries = 1000;

bool is_same_damage(const KnownDamage& left, const KnownDamage& right) {
  if (left.kind != right.kind) return false;
  if (left.kind == KnownDamage::Kind::kOther) return left.description == right.description;
  return left.is_of(right.path, right.location);
}

// Null if the piece has none. It has at most one.
auto* entry_of(auto& entries, std::string_view path, const Location& location) {
  const auto found = std::ranges::find_if(
      entries, [&](const KnownDamage& entry) { return entry.is_of(path, location); });
  return found != entries.end() ? &*found : nullptr;
}

}  // namespace

FailedSum FailedSum::in(const Error& error) {
  const auto* sum_error = dynamic_cast<const SumError*>(&error);
  return sum_error != nullptr ? sum_error->failed : FailedSum();
}

DamageLog::DamageLog(const File& directory) : directory_(directory) {
  try {
    load_entries();
  } catch (const Error& error) {
    entries_ = {{.description = fmt::format("the list of known damage is lost: {}", error.what())}};
  }
}

void DamageLog::load_entries() {
  const std::string list = read_sealed_file(directory_, kDamageFile);
  for (Decoder decoder(list); !decoder.rest().empty();) decoder(entries_.emplace_back());
}

void DamageLog::write_entries() try {
  unsaved_ = true;
  std::string list;
  for (const KnownDamage& entry : entries_) list += encode(entry);
  write_sealed_file(directory_, kDamageFile, list);
  unsaved_ = false;
} catch (const Error& error) {
  log(Severity::kWarning, fmt::format("the list of known damage is not saved: {}", error.what()));
}

void DamageLog::add(KnownDamage damage) {
  const std::lock_guard lock(mutex_);
  const auto find_same = [&] {
    return std::ranges::find_if(entries_,
                                [&](const auto& at) { return is_same_damage(at, damage); });
  };
  const bool is_full = entries_.size() >= kMostDamageEntries;
  if (is_full && damage.kind != KnownDamage::Kind::kJournal && find_same() == entries_.end()) {
    damage = {.description = "there is more damage than the store keeps a list of"};
  }
  damage.sighting = ++last_sighting_;
  if (const auto known = find_same(); known != entries_.end()) {
    known->sighting = damage.sighting;
    if (!damage.failed_sum.is_known || damage.failed_sum == known->failed_sum) return;
    const bool had_sum = known->failed_sum.is_known;
    *known = std::move(damage);
    unsaved_ = true;
    if (had_sum) return;  // a client may go from one damaged chunk to another and back
  } else {
    entries_.push_back(std::move(damage));
  }
  write_entries();
}

void DamageLog::remove_if(const std::function<bool(const KnownDamage&)>& is_mended) {
  const std::lock_guard lock(mutex_);
  if (std::erase_if(entries_, is_mended) > 0) write_entries();
}

void DamageLog::follow_rename(const std::string& path, const Location& location,
                              const std::string& new_path, const Location& new_location) {
  const std::lock_guard lock(mutex_);
  KnownDamage* entry = entry_of(entries_, path, location);
  if (entry == nullptr) return;
  entry->path = new_path;
  entry->location = new_location;
  entry->description = fmt::format("blobs/{}: it was damaged before it was renamed", new_path);
  write_entries();
}

bool DamageLog::save() {
  const std::lock_guard lock(mutex_);
  if (unsaved_) write_entries();
  return !unsaved_;
}

std::vector<KnownDamage> DamageLog::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

bool DamageLog::has(KnownDamage::Kind kind) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::contains(entries_, kind, &KnownDamage::kind);
}

bool DamageLog::has_piece(std::string_view path, const Location& location) const {
  const std::lock_guard lock(mutex_);
  return entry_of(entries_, path, location) != nullptr;
}

FailedSum DamageLog::failed_sum_of(std::string_view path, const Location& location) const {
  const std::lock_guard lock(mutex_);
  const KnownDamage* entry = entry_of(entries_, path, location);
  return entry != nullptr ? entry->failed_sum : FailedSum();
}

void DamageLog::forget_failed_sum(std::string_view path, const Location& location) {
  const std::lock_guard lock(mutex_);
  KnownDamage* entry = entry_of(entries_, path, location);
  if (entry == nullptr) return;
  entry->failed_sum = {};
  write_entries();
}

uint64_t DamageLog::last_sighting() const {
  const std::lock_guard lock(mutex_);
  return last_sighting_;
}

}  // namespace piecefs
