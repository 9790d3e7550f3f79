// Values as people read and type them. Parsers throw EINVAL with an example of what they take.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "util/clock.h"

namespace piecefs {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;
constexpr uint64_t kGiB = 1024 * kMiB;

// "90s", "7d", "1.5 hours", "1d12h". "1M" and a bare number but 0 are refused as ambiguous.
Duration parse_duration(std::string_view text);
// "4096", "500GB", "1.5 TiB". kB, MB and so on are decimal; K, M and KiB, MiB are binary.
uint64_t parse_size(std::string_view text);
// "2026-12-01" (UTC), "2026-12-01T08:00:00Z", "2026-12-01 09:00:00+01", "@1796083200".
// A time of day without a zone is refused as ambiguous.
Time parse_time(std::string_view text);

std::string format_duration(Duration duration);
std::string format_size(uint64_t bytes);
// RFC 3339 in UTC, to the second.
std::string format_time(Time time);
// YYYY-MM-DD in UTC.
std::string format_day(Time time);
bool is_day(std::string_view text);

// One line of valid UTF-8: control characters and stray bytes become \xNN.
std::string printable(std::string_view text);
// Valid UTF-8, for formats that have escapes of their own: only stray bytes become \xNN.
std::string as_utf8(std::string_view text);
// As one word that a shell reads back as `text`.
std::string shell_word(std::string_view text);
// The same for a hint: printable, and bash reads the very bytes back.
std::string pasteable_word(std::string_view text);
std::string lower_case(std::string_view text);

}  // namespace piecefs
