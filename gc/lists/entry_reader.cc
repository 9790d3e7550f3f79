#include "gc/lists/entry_reader.h"

#include <algorithm>
#include <filesystem>

#include "gc/lists/quoting.h"
#include "gc/lists/readings.h"
#include "gc/lists/words.h"
#include "gc/namespace_name.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr std::string_view kBlobs = "blobs/";
constexpr size_t kHexLength = 64;
constexpr size_t kStorjFileLength = 50;  // an id's letters, less the two of its directory

// Whether it starts somewhere else than in the current directory.
bool is_rooted(std::string_view path) {
  return path.starts_with('/') || path.starts_with("~/") || path.starts_with("../") ||
         path.find(":/") == 1 || path.contains("://");
}

// Without "." and "..", and without spare slashes. The result may point into `storage`.
std::string_view tidy_path(std::string_view path, std::string& storage) {
  if (path.contains("//") || path.contains("/./") || path.contains("/../") || path.ends_with('.')) {
    storage = std::filesystem::path(path).lexically_normal();
    path = storage;
  }
  if (path.starts_with("./")) path.remove_prefix(2);
  if (path.ends_with('/')) path.remove_suffix(1);
  return path == "." ? "" : path;
}

// The NS of the first blobs/NS/ in `path`, or nothing.
std::string_view namespace_in(std::string_view path) {
  for (size_t at = 0; (at = path.find(kBlobs, at)) != std::string_view::npos; ++at) {
    const std::string_view below = path.substr(at + kBlobs.size());
    if ((at == 0 || path[at - 1] == '/') && below.contains("/"))
      return below.substr(0, below.find('/'));
  }
  return {};
}

// 0xHEX, and SQL's X'HEX'.
std::optional<PieceId> hex_literal(std::string_view text) {
  if (text.size() < kHexLength + 2) return std::nullopt;
  const std::string marks = lower_case(text.substr(0, 2)).append(text.substr(2 + kHexLength));
  if (marks != "0x" && marks != "x''") return std::nullopt;
  return from_hex(text.substr(2, kHexLength));
}

// The id in the last name of `path`, or in its last two.
std::optional<PieceId> id_at_end(std::string_view path) {
  const size_t file = path.rfind('/') + 1;
  if (const auto id = spelled_id(path.substr(file))) return id;
  if (file < 2) return std::nullopt;
  return spelled_id(path.substr(path.rfind('/', file - 2) + 1));
}

// The id that `text` is, with nothing around it. Such text has no other reading.
std::optional<PieceId> bare_id(std::string_view text) {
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

}  // namespace

EntryReader::EntryReader(std::string namespace_name, bool literal)
    : namespace_(std::move(namespace_name)),
      way_in_(fmt::format("{}{}/", kBlobs, namespace_)),
      satellite_(is_satellite(namespace_) ? from_base32(namespace_) : std::nullopt),
      literal_(literal) {}

std::optional<PieceId> EntryReader::read_plain_id(std::string_view text) const {
  if (text.starts_with("./")) text.remove_prefix(2);
  if (const auto id = bare_id(text)) return is_own_satellite(*id) ? std::nullopt : id;
  if (!ids_only()) return std::nullopt;
  const size_t start = text.find(way_in_);
  if (start == std::string_view::npos) return std::nullopt;
  // The line may hold something else as well.
  const std::string_view above = text.substr(0, start);
  if (!std::ranges::all_of(above, is_ordinary) || above.contains(kStorjSuffix)) return std::nullopt;
  return bare_id(text.substr(start + way_in_.size()));
}

void EntryReader::read(std::string_view text, EntryIds& ids) const {
  ids.spare.clear();
  ids.likely = read_plain_id(text);
  if (ids.likely) return;
  if (ids_only()) {
    ids.likely = read_satellite_id(text);
  } else {
    read_name(text, ids);
  }
}

PieceId EntryReader::read_cell(std::string_view cell, EntryIds& ids) const {
  read(cell, ids);
  if (!ids.likely || trim(cell) == "\\N") fail(EINVAL, "{} names no piece", excerpt(cell));
  return *ids.likely;
}

std::vector<PieceId> EntryReader::namesakes_of(std::string_view text) const {
  std::vector<PieceId> ids;
  if (ids_only()) return ids;
  for (const std::string& name : literal_ ? Readings{std::string(text)} : readings_of(text)) {
    // A path that is commented out must not keep its piece.
    if (name.starts_with('#')) {
      add_ids_of_piece_path(name, ids);
    } else {
      add_ids_of_any_path(name, ids);
    }
  }
  return ids;
}

std::optional<PieceId> EntryReader::read_satellite_id(std::string_view text) const {
  std::string name = reads_as_it_stands(text) ? std::string(text) : readings_of(text).front();
  if (const auto id = hex_literal(name)) return id;
  if (const auto id = read_plain_id(name)) return id;
  std::ranges::replace(name, '\\', '/');
  std::string storage;
  const std::string_view path = tidy_path(name, storage);
  const auto id = id_at_end(path);
  if (path.empty() || (id && is_own_satellite(*id))) return std::nullopt;
  if (!id) {
    fail(EINVAL,
         "{} is not a piece id (52 base32 letters, xx/rest.sj1 or 64 hex digits), as every entry "
         "for a satellite must be; use find . -type f, or --column for a table",
         excerpt(trim(text)));
  }
  if (!part_below_namespace(path)) check_is_in_no_other_satellite(path);
  check_holds_one_id(text);
  return id;
}

void EntryReader::check_is_in_no_other_satellite(std::string_view path) const {
  for (const std::string_view directory : split_at(path.substr(0, path.rfind('/') + 1), "/")) {
    const auto satellite = from_base32(directory);
    if (satellite && !is_own_satellite(*satellite)) refuse_other_namespace(directory);
  }
  const std::string_view other = namespace_in(path);
  if (!other.empty() && lower_case(other) != namespace_) refuse_other_namespace(other);
}

void EntryReader::read_name(std::string_view text, EntryIds& ids) const {
  std::vector<PieceId>& all = ids.spare;
  Readings readings;
  if (!literal_ && !reads_as_it_stands(text)) readings = readings_of(text);
  const std::string_view likeliest = readings.empty() ? without_cr(text) : readings.front();
  if (!readings.empty()) ids.likely = bare_id(likeliest);
  if (ids.likely) return;
  if (!literal_ && spelled_id(likeliest)) check_holds_one_id(likeliest);
  if (!add_ids_of_any_path(likeliest, all)) refuse_outside(likeliest);
  if (all.empty()) return;
  const PieceId likely = all.front();
  for (size_t i = 1; i < readings.size(); ++i) add_ids_of_any_path(readings[i], all);
  if (literal_ && likeliest != text) add_ids_of_any_path(text, all);
  ids.likely = likely;
  std::erase(all, likely);
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
}

bool EntryReader::add_ids_of_any_path(std::string_view path, std::vector<PieceId>& ids) const {
  std::string storage;
  const std::string_view tidy = tidy_path(path, storage);
  const bool is_relative = !is_rooted(path) && !is_rooted(tidy);
  if (const auto below = part_below_namespace(tidy)) {
    add_ids_of_piece_path(*below, ids);
    // The namespace may hold directories that are named as the way to it is.
    if (is_relative) add_ids_of_piece_path(tidy, ids);
    return true;
  }
  if (!literal_ && !namespace_in(tidy).empty()) return false;
  // An id is the same wherever its path leads.
  if (!is_relative && !spelled_id(tidy)) return false;
  if (literal_ || !is_inside(tidy, namespace_)) {
    add_ids_of_piece_path(tidy, ids);
    return true;
  }
  std::string_view likelier = tidy.substr(namespace_.size() + 1);
  std::string_view other = tidy;
  // find prints ./NS/ for a directory of that name inside the namespace.
  if (path.starts_with("./")) std::swap(likelier, other);
  add_ids_of_piece_path(likelier, ids);
  add_ids_of_piece_path(other, ids);
  return true;
}

void EntryReader::add_ids_of_piece_path(std::string_view path, std::vector<PieceId>& ids) const {
  if (path.empty()) return;
  if (literal_) return ids.push_back(piece_id(path));
  const auto add_in_each_form = [&](std::string_view name) {
    ids.push_back(piece_id(name));
    for (const std::string& form : other_unicode_forms(name)) ids.push_back(piece_id(form));
  };
  add_in_each_form(path);
  // Object stores encode their keys as URLs.
  if (path.contains("%")) add_in_each_form(decode_percents(path));
}

std::optional<std::string_view> EntryReader::part_below_namespace(std::string_view path) const {
  for (size_t at = 0; (at = path.find(namespace_, at)) != std::string_view::npos; ++at) {
    const std::string_view above = path.substr(0, at);
    const std::string_view rest = path.substr(at);
    const bool is_in_blobs = above == kBlobs || above.ends_with("/blobs/");
    if (is_in_blobs && rest == namespace_) return "";
    if (!is_inside(rest, namespace_)) continue;
    const std::string_view below = rest.substr(namespace_.size() + 1);
    if (is_in_blobs) return below;
    const size_t slash = below.find('/');
    if (above.ends_with("trash/") && slash != std::string_view::npos &&
        is_day(below.substr(0, slash))) {
      return below.substr(slash + 1);
    }
  }
  return std::nullopt;
}

// Two paths in a line read as one long path, which has only one of their ids.
void EntryReader::check_holds_one_id(std::string_view text) const {
  // cat runs two paths together when a file lacks its last newline.
  const bool may_be_two = has_any(text, " \t,;|") || text.substr(1).contains("./") ||
                          text.find(way_in_) != text.rfind(way_in_);
  // Outside a satellite, one path may go through several ids.
  if (!may_be_two && !ids_only()) return;
  const auto is_id = [&](std::string_view word) {
    return word.size() >= kStorjFileLength && lower_case(word) != namespace_ &&
           std::ranges::all_of(word, [](uint8_t letter) { return std::isalnum(letter) != 0; });
  };
  if (std::ranges::count_if(split_at(text, " \t,;|/\\.:\"'"), is_id) < 2) return;
  fail(EINVAL, "{} has several ids; put each on its own line, or give --column{}", excerpt(text),
       ids_only() ? "" : ", or --literal if it really is one name");
}

void EntryReader::refuse_outside(std::string_view path) const {
  const std::string_view other = namespace_in(path);
  if (!literal_ && !other.empty() && other != namespace_) refuse_other_namespace(other);
  fail(EINVAL, "{} does not go through blobs/{}/; give paths below the namespace", excerpt(path),
       namespace_);
}

void EntryReader::refuse_other_namespace(std::string_view other) const {
  fail(EINVAL, "the path goes through the namespace {}, but the filter is for '{}'{}",
       excerpt(other), namespace_,
       ids_only() ? "" : "; give --literal if it really is a path below that");
}

}  // namespace piecefs
