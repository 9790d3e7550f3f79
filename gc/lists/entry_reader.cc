#include "gc/lists/entry_reader.h"

#include <algorithm>
#include <span>

#include "gc/lists/quoting.h"
#include "gc/lists/words.h"
#include "gc/namespace_name.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr std::string_view kBlobs = "blobs";

struct PathParts {
  std::vector<std::string_view> names;
  bool is_rooted = false;  // it starts somewhere else than in the current directory
};

PathParts parts_of(std::string_view path) {
  PathParts parts;
  parts.is_rooted = path.starts_with('/') || path.starts_with("~/") || has(path, "://") ||
                    (path.size() > 2 && path.substr(1, 2) == ":/");
  for (const std::string_view name : split_at(path, "/")) {
    if (name == ".." && !parts.names.empty()) {
      parts.names.pop_back();
    } else if (name == "..") {
      parts.is_rooted = true;
    } else if (!name.empty() && name != ".") {
      parts.names.push_back(name);
    }
  }
  return parts;
}

std::string joined_path(std::span<const std::string_view> names) {
  std::string path;
  for (const std::string_view name : names) path.append(path.empty() ? "" : "/").append(name);
  return path;
}

// Letters, numerals and "-./_": nothing that separates or quotes.
bool is_plain(std::string_view text) {
  static constexpr auto kIsPlain = [] {
    std::array<bool, 256> table{};
    for (const char letter : std::string_view("-./_0123456789")) table[letter] = true;
    for (char letter = 'a'; letter <= 'z'; ++letter)
      table[letter] = table[letter - 'a' + 'A'] = true;
    return table;
  }();
  return std::ranges::all_of(text, [](uint8_t letter) { return kIsPlain[letter]; });
}

Readings literal_readings(std::string_view text) {
  return {std::string(without_cr(text)), std::string(text)};
}

// Object stores encode their keys as URLs, some with a plus for a space.
void add_decoded_paths(std::vector<std::string>& paths) {
  for (size_t i = 0, count = paths.size(); i < count; ++i) {
    if (!has_any(paths[i], "%+")) continue;
    std::string spaced = paths[i];
    std::ranges::replace(spaced, '+', ' ');
    for (const std::string& decoded : {decode_percents(paths[i]), decode_percents(spaced)}) {
      paths.push_back(joined_path(parts_of(decoded).names));
    }
  }
}

void drop_repeats(EntryIds& ids) {
  std::ranges::sort(ids.spare);
  ids.spare.erase(std::unique(ids.spare.begin(), ids.spare.end()), ids.spare.end());
  for (const PieceId& id : ids.likely) std::erase(ids.spare, id);
}

}  // namespace

std::optional<PieceId> bare_id(std::string_view text) {
  constexpr size_t kHexLength = 64;
  if (text.size() < kHexLength) return spelled_id(text);
  if (text.size() == kHexLength) return from_hex(text);
  // COPY's text format doubles the backslash.
  for (const std::string_view prefix : {"\\x", "\\\\x", "sha256:"}) {
    if (text.size() == prefix.size() + kHexLength && text.starts_with(prefix)) {
      return from_hex(text.substr(prefix.size()));
    }
  }
  return std::nullopt;
}

void refuse_non_id(std::string_view text) {
  fail(EINVAL, "{} is not a piece id, as every entry for a satellite must be", excerpt(text));
}

EntryReader::EntryReader(std::string namespace_name, bool literal)
    : namespace_(std::move(namespace_name)),
      way_in_(fmt::format("{}{}/{}/", is_satellite(namespace_) ? "" : "/", kBlobs, namespace_)),
      satellite_(is_satellite(namespace_) ? from_base32(namespace_) : std::nullopt),
      literal_(literal) {}

std::optional<PieceId> EntryReader::read_plain_path(std::string_view text) const {
  if (!is_plain(text)) return std::nullopt;
  if (text.starts_with("./")) {
    text.remove_prefix(2);
  } else if (text.starts_with('/') || ids_only()) {
    const size_t start = text.find(way_in_);
    if (start == std::string_view::npos || has(text.substr(0, start), namespace_))
      return std::nullopt;
    text.remove_prefix(start + way_in_.size());
  }
  if (ids_only()) return bare_id(text);
  // Anything that could lead elsewhere, or be no name at all, takes the long way.
  if (text.starts_with('/') || text.starts_with('.') || text.starts_with('-') ||
      text.ends_with('/') || has(text, "//") || has(text, "/.") || has(text, namespace_) ||
      has(text, kBlobs) || text.empty()) {
    return std::nullopt;
  }
  const auto id = spelled_id(text);
  constexpr size_t kShortestId = 52;
  if (id || text.size() < kShortestId) return id ? *id : sha256(text);
  const FoundIds found = find_ids(text, "");
  return found.hex.empty() && found.base32.empty() ? std::optional(sha256(text)) : std::nullopt;
}

EntryIds EntryReader::read_line(std::string_view line, const Readings& directories) const {
  if (ids_only()) return read_ids(line, directories);
  if (literal_) return read_names(line, literal_readings(line));
  const Readings names = line_readings(line);
  Readings readings;
  for (const std::string& directory : directories) {
    for (const std::string& name : names) readings.push_back((directory + '/').append(name));
  }
  readings.insert(readings.end(), names.begin(), names.end());
  return read_names(line, readings);
}

void EntryReader::read_cell(std::string_view cell, EntryIds& ids) const {
  if (auto id = bare_id(cell); id || (id = read_plain_path(cell))) {
    ids.likely.assign(1, *id);
    ids.spare.clear();
    return;
  }
  ids = ids_only() ? read_ids(cell, {})
                   : read_names(cell, literal_ ? Readings{std::string(cell)} : cell_readings(cell));
  if (ids.likely.empty() && ids_only()) refuse_non_id(cell);
  if (ids.likely.empty() || trim(cell) == "\\N") fail(EINVAL, "{} names no piece", excerpt(cell));
}

bool EntryReader::is_storj_directory(std::string_view line, bool is_recursive_ls) const {
  return std::ranges::any_of(
      cell_readings(split_at(line, "\t").back()), [&](std::string_view path) {
        const std::vector<std::string_view> names = parts_of(path).names;
        if (names.empty() || names.back() == namespace_) return true;
        // Plain ls prints a bare "xx" in place of the pieces in it.
        return (is_recursive_ls || has(path, "/")) && names.back().size() == 2 &&
               (names.size() == 1 || names[names.size() - 2] == namespace_);
      });
}

EntryIds EntryReader::read_ids(std::string_view text, const Readings& directories) const {
  const FoundIds found = find_ids(text, directories.empty() ? "" : directories.front());
  if (!found.damaged.empty()) {
    fail(EINVAL, "{} is not a whole piece id (52 base32 letters, xx/rest.sj1 or 64 hex digits)",
         excerpt(found.damaged));
  }
  if (!found.satellite.empty() && lower_case(found.satellite) != namespace_) {
    refuse_other_namespace(found.satellite);
  }
  if (has(text, "blobs/") && found.satellite.empty() && !has(text, namespace_)) {
    const std::string_view below = text.substr(text.rfind("blobs/") + kBlobs.size() + 1);
    refuse_other_namespace(below.substr(0, below.find('/')));
  }
  EntryIds ids{.likely = found.base32, .spare = found.hex};
  std::erase(ids.likely, *satellite_);
  // Beside a piece's name, hex digits are a checksum.
  if (ids.likely.empty()) std::swap(ids.likely, ids.spare);
  return ids;
}

EntryIds EntryReader::read_names(std::string_view text, const Readings& readings) const {
  Resolution resolution;
  for (auto reading = readings.begin(); reading != readings.end(); ++reading) {
    if (reading == readings.begin() || *reading != reading[-1]) resolve(*reading, resolution);
  }
  if (!resolution.enters_namespace) {
    if (!resolution.other_namespace.empty()) refuse_other_namespace(resolution.other_namespace);
    if (!resolution.outside.empty()) {
      fail(EINVAL, "{} does not go through blobs/{}/; give paths below the namespace",
           excerpt(resolution.outside), namespace_);
    }
  }
  if (!literal_) add_decoded_paths(resolution.paths);
  EntryIds ids;
  for (const std::string& path : resolution.paths) {
    if (!path.empty()) ids.spare.push_back(piece_id(path));
    if (literal_) continue;
    for (const std::string& form : other_unicode_forms(path)) ids.spare.push_back(piece_id(form));
  }
  if (!resolution.paths.empty() && !resolution.paths.front().empty()) {
    ids.likely = {ids.spare.front()};
  }
  if (!literal_) {
    const FoundIds found = find_ids(text, "");
    ids.spare.insert(ids.spare.end(), found.hex.begin(), found.hex.end());
    ids.spare.insert(ids.spare.end(), found.base32.begin(), found.base32.end());
  }
  drop_repeats(ids);
  return ids;
}

void EntryReader::resolve(std::string_view reading, Resolution& resolution) const {
  if (has(reading, "://") && has(reading, "%") && !spelled_id(reading)) {
    fail(EINVAL, "{} is an encoded URL; give paths below the namespace", excerpt(reading));
  }
  const PathParts parts = parts_of(reading);
  const std::span<const std::string_view> names = parts.names;
  std::vector<std::string> less_likely;
  for (size_t i = 0; i < names.size(); ++i) {
    const bool in_blobs = i > 0 && names[i - 1] == kBlobs;
    if (names[i] == namespace_ && (in_blobs || !literal_)) {
      // A relative path may as well lead through a directory that has the namespace's name.
      (in_blobs ? resolution.paths : less_likely).push_back(joined_path(names.subspan(i + 1)));
      resolution.enters_namespace |= in_blobs;
    } else if (in_blobs && i + 1 < names.size() && !literal_) {
      resolution.other_namespace = names[i];
    }
    if (names[i] == namespace_ && i > 0 && names[i - 1].ends_with("trash") &&
        i + 1 < names.size() && is_day(names[i + 1])) {
      resolution.paths.push_back(joined_path(names.subspan(i + 2)));
      resolution.enters_namespace = true;
    }
  }
  // An id is the same wherever its path leads.
  if (parts.is_rooted && !names.empty() && !spelled_id(reading)) resolution.outside = reading;
  if (!reading.starts_with('/') || spelled_id(reading)) {
    resolution.paths.push_back(joined_path(names));
  }
  resolution.paths.insert(resolution.paths.end(), less_likely.begin(), less_likely.end());
}

void EntryReader::refuse_other_namespace(std::string_view other) const {
  fail(EINVAL, "the path goes through the namespace {}, but the filter is for '{}'{}",
       excerpt(other), namespace_,
       ids_only() ? "" : "; give --literal if it really is a path below that");
}

}  // namespace piecefs
