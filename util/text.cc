#include "util/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cwchar>
#include <format>
#include <map>
#include <optional>
#include <regex>
#include <sstream>

#include "util/error.h"

namespace piecefs {
namespace {

using Units = std::map<std::string, double, std::less<>>;

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
}

// Takes one "NUMBER UNIT" from the front of lower-case `text`.
std::optional<double> take_quantity(std::string_view& text, const Units& units) {
  skip_spaces(text);
  double number = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (parsed.ec != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  text.remove_prefix(parsed.ptr - text.begin());
  skip_spaces(text);
  const auto name = text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  text.remove_prefix(name.size());
  skip_spaces(text);
  const auto unit = units.find(name);
  if (unit == units.end()) return std::nullopt;
  return number * unit->second;
}

Units duration_units() {
  Units units{{"ms", 1e6}, {"sec", 1e9}, {"secs", 1e9}, {"min", 60e9}, {"mins", 60e9}};
  const Units words{
      {"second", 1e9}, {"minute", 60e9}, {"hour", 3600e9}, {"day", 86400e9}, {"week", 604800e9}};
  for (const auto& [word, nanos] : words) {
    units[word] = units[word + "s"] = units[word.substr(0, 1)] = nanos;
  }
  return units;
}

Units size_units() {
  Units units{{"", 1}, {"b", 1}};
  int power = 0;
  for (const std::string prefix : {"k", "m", "g", "t", "p"}) {
    ++power;
    units[prefix] = units[prefix + "ib"] = std::pow(1024, power);
    units[prefix + "b"] = std::pow(1000, power);
  }
  return units;
}

std::optional<Time> parse_time_as(const std::string& text, const char* pattern) {
  // Microseconds hold every year that four digits spell; nanoseconds would overflow.
  std::chrono::sys_time<std::chrono::microseconds> coarse;
  Time exact;
  const auto read = [&](auto& time) {
    std::istringstream stream(text);
    return std::chrono::from_stream(stream, pattern, time) && stream.rdbuf()->in_avail() <= 0;
  };
  const bool in_range =
      !read(coarse) || std::chrono::abs(coarse.time_since_epoch()) < std::chrono::years(290);
  return in_range && read(exact) ? std::optional(exact) : std::nullopt;
}

std::string escape_bytes(std::string_view text, bool keep_controls) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8);
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    if (text.front() >= ' ' && text.front() <= '~') {
      result += text.front();
      text.remove_prefix(1);
      continue;
    }
    mbstate_t state{};
    wchar_t code = 0;
    const size_t length = std::mbrtowc(&code, text.data(), text.size(), &state);
    const bool plain = length >= 1 && length <= 4 && code <= 0x10ffff &&
                       (keep_controls || std::iswcntrl(code) == 0);
    if (plain) {
      result += text.substr(0, length);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    }
    text.remove_prefix(plain ? length : 1);
  }
  uselocale(previous);
  return result;
}

}  // namespace

Duration parse_duration(std::string_view text) {
  if (text == "0") return {};
  constexpr double kCenturyNanos = 3.16e18;
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  double nanos = 0;
  do {
    const size_t start = text.size() - rest.size();
    const auto part = take_quantity(rest, duration_units());
    if (!part) fail(EINVAL, "'{}' is not a duration; write it like 30s, 15m, 72h or 7d", text);
    const std::string_view typed = text.substr(start, text.size() - rest.size() - start);
    if (typed[typed.find_last_not_of(' ')] == 'M') {
      fail(EINVAL, "'{}' is ambiguous: M could be minutes or months; write it like 15m or 30d",
           text);
    }
    nanos += *part;
  } while (!rest.empty());
  if (nanos > kCenturyNanos) fail(EINVAL, "'{}' is longer than the limit of 100 years", text);
  return Duration(std::llround(nanos));
}

uint64_t parse_size(std::string_view text) {
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  const auto bytes = take_quantity(rest, size_units());
  if (!bytes || !rest.empty() || *bytes > 1e18) {
    fail(EINVAL, "'{}' is not a size; write it like 4096, 500GB or 1.5TiB", text);
  }
  return std::llround(*bytes);
}

Time parse_time(std::string_view text) {
  if (text.starts_with('@')) {
    uint32_t seconds = 0;
    const auto parsed = std::from_chars(text.begin() + 1, text.end(), seconds);
    if (parsed.ec == std::errc() && parsed.ptr == text.end()) {
      return Time(std::chrono::seconds(seconds));
    }
  }
  // The library would take minute 60, an offset of 99 hours, and one without its sign.
  static const std::regex kShape(
      R"([\d-]+([T ]\d+:[0-5]\d(:[0-5]\d(\.\d+)?)? ?(Z|UTC|[+-](0\d|1[0-4])(:?[0-5]\d)?))?)");
  constexpr size_t kLongestTime = 64;
  const bool has_shape =
      text.size() <= kLongestTime && std::regex_match(text.begin(), text.end(), kShape);
  for (const char* pattern : {"%F", "%FT%TZ", "%F %TZ", "%F %T UTC", "%FT%T%Ez", "%F %T%Ez",
                              "%FT%T%z", "%F %T %z", "%FT%RZ", "%F %R UTC", "%FT%R%Ez"}) {
    if (!has_shape) break;
    if (const auto time = parse_time_as(std::string(text), pattern)) return *time;
  }
  fail(EINVAL,
       "'{}' is not a time with a zone; write it like 2026-12-01, 2026-12-01T08:00:00Z, "
       "2026-12-01T09:00:00+01:00 or @1796112000",
       text);
}

std::string format_duration(Duration duration) {
  using namespace std::chrono_literals;
  constexpr std::array<std::pair<Duration, char>, 4> kUnits{
      {{24h, 'd'}, {1h, 'h'}, {1min, 'm'}, {1s, 's'}}};
  if (duration < 1min)
    return fmt::format("{:.3g}s", std::chrono::duration<double>(duration).count());
  std::string text;
  for (const auto& [length, letter] : kUnits) {
    if (duration >= length) text += fmt::format("{}{}", duration / length, letter);
    duration %= length;
  }
  return text;
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  double scaled = static_cast<double>(bytes) / 1000;
  const char* prefix = "kMGTPE";
  for (; scaled >= 999.95; ++prefix) scaled /= 1000;
  return fmt::format("{:.1f} {}B", scaled, *prefix);
}

std::string format_time(Time time) {
  return std::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(time));
}

std::string format_day(Time time) {
  return std::format("{:%F}", std::chrono::floor<std::chrono::days>(time));
}

bool is_day(std::string_view text) {
  const auto time = parse_time_as(std::string(text), "%F");
  return time && format_day(*time) == text;
}

std::string printable(std::string_view text) { return escape_bytes(text, false); }

std::string as_utf8(std::string_view text) { return escape_bytes(text, true); }

std::string shell_word(std::string_view text) {
  const auto is_plain = [](uint8_t letter) {
    return std::isalnum(letter) != 0 || std::string_view("%+,-./:=@_").contains(letter);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string pasteable_word(std::string_view text) {
  if (printable(text) == text) return shell_word(text);
  std::string escaped;
  for (const char letter : text) {
    if (letter == '\\' || letter == '\'') escaped += '\\';
    escaped += letter;
  }
  return "$'" + printable(escaped) + "'";
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return lower;
}

}  // namespace piecefs
