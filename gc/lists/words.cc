#include "gc/lists/words.h"

#include <array>
#include <charconv>
#include <cmath>

#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

// The wide ones come with text pasted from a page, and with files joined by cat.
constexpr std::array<std::string_view, 8> kSpaces{" ",      "\t",     "\r",     "\n",
                                                  "\u00a0", "\u200b", "\u3000", "\ufeff"};
constexpr std::array<std::string_view, 4> kColumnSeparators{",", ";", "|", "│"};

template <size_t kCount>
size_t leading_bytes(std::string_view text, const std::array<std::string_view, kCount>& marks) {
  if (text.empty() || is_ordinary(text.front())) return 0;
  for (const std::string_view mark : marks) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

size_t trailing_space_bytes(std::string_view text) {
  if (text.empty() || is_ordinary(text.back())) return 0;
  for (const std::string_view space : kSpaces) {
    if (text.ends_with(space)) return space.size();
  }
  return 0;
}

}  // namespace

std::string_view trim_padded(std::string_view text) {
  while (const size_t bytes = leading_bytes(text, kSpaces)) text.remove_prefix(bytes);
  while (const size_t bytes = trailing_space_bytes(text)) text.remove_suffix(bytes);
  return text;
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  size_t start = 0;
  for (size_t at = 0; at < line.size();) {
    if (is_ordinary(line[at])) {
      ++at;
      continue;
    }
    const std::string_view rest = line.substr(at);
    const size_t gap = leading_bytes(rest, kSpaces) + leading_bytes(rest, kColumnSeparators);
    if (gap != 0 && at > start) words.push_back(line.substr(start, at - start));
    at += std::max<size_t>(gap, 1);
    if (gap != 0) start = at;
  }
  if (start < line.size()) words.push_back(line.substr(start));
  return words;
}

std::vector<std::string_view> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

std::pair<double, std::string_view> leading_number(std::string_view text) {
  double number = NAN;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  return {number, trim({end, text.end()})};
}

uint64_t parse_count(std::string_view text) {
  std::string digits;
  for (const std::string_view group : split_at(trim(text), ",_ '")) {
    // Only thousands are joined: "1,5M" is not 15M.
    const bool joins = digits.empty() || (group.size() == 3 && is_number(group));
    digits.append(joins ? "" : " ").append(group);
  }
  const auto [number, unit] = leading_number(digits);
  const size_t power =
      unit.size() > 1 ? std::string::npos : std::string_view(" kmg").find(lower_case(unit));
  const double count = power == std::string::npos ? NAN : number * std::pow(1000, power);
  // "1.500" is 1500 in much of the world.
  const bool is_unclear =
      unit.empty() && digits.contains(".") && !digits.ends_with(".0") && !has_any(digits, "eE");
  if (!(count >= 0 && count <= 1e13) || is_unclear) {
    fail(EINVAL, "{} is not a count; write it like 50000 or 50M", excerpt(text));
  }
  return std::llround(count);
}

std::string excerpt(std::string_view text) {
  constexpr size_t kShownBytes = 120;
  return fmt::format("'{}{}'", text.substr(0, kShownBytes), text.size() > kShownBytes ? "..." : "");
}

}  // namespace piecefs
