#include "util/text.h"

#include "tests/support/support.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

TEST(Text, ReadsDurationsAsPeopleTypeThem) {
  EXPECT_EQ(parse_duration("0"), 0s);
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("7d"), 168h);
  EXPECT_EQ(parse_duration("1.5 Hours"), 90min);
  EXPECT_EQ(parse_duration("1d 12h"), 36h);
  for (const char* bad : {"", "7", "-1h", "h", "1x", "nans", "99999999d"}) {
    EXPECT_EQ(error_of([&] { parse_duration(bad); }).code(), EINVAL) << bad;
  }
}

TEST(Text, ReadsSizesAsPeopleTypeThem) {
  EXPECT_EQ(parse_size("4096"), 4096);
  EXPECT_EQ(parse_size("10M"), 10 * kMiB);
  EXPECT_EQ(parse_size("1.5 GiB"), 1536 * kMiB);
  EXPECT_EQ(parse_size("2tb"), 2'000'000'000'000);
  for (const char* bad : {"", "-1", "1,5G", "1G1", "GB", "9999999PB"}) {
    EXPECT_EQ(error_of([&] { parse_size(bad); }).code(), EINVAL) << bad;
  }
}

TEST(Text, ReadsTimesOnlyWhenTheyAreUnambiguous) {
  const Time midnight(1796083200s);
  for (const char* same :
       {"2026-12-01", "2026-12-01T00:00:00Z", "2026-12-01 01:00:00+01", "2026-11-30T19:00:00-05:00",
        "2026-12-01 05:30:00 +0530", "2026-12-01 00:00 UTC", "@1796083200"}) {
    EXPECT_EQ(parse_time(same), midnight) << same;
  }
  EXPECT_EQ(parse_time("2026-12-01T00:00:00.000000005Z"), midnight + 5ns);
  for (const char* bad : {"", "2026-12-01 08:00:00", "01/12/2026", "2026-02-30", "9999-01-01",
                          "2026-01-02T03:04:05-99:00", "2026-01-02T03:0405", "2026-01-02T03:60:00Z",
                          "2026-01-02T03:04:05+02:99"}) {
    EXPECT_EQ(error_of([&] { parse_time(bad); }).code(), EINVAL) << bad;
  }
}

TEST(Text, FormatsValues) {
  EXPECT_EQ(format_time(Time(1796083261s)), "2026-12-01T00:01:01Z");
  EXPECT_EQ(format_day(Time(1796083199s)), "2026-11-30");
  EXPECT_EQ(format_duration(73h), "3d1h");
  EXPECT_EQ(format_duration(0s), "0s");
  EXPECT_EQ(format_size(999), "999 B");
  EXPECT_EQ(format_size(999'999), "1.0 MB");
  EXPECT_TRUE(is_day("2026-12-01"));
  EXPECT_FALSE(is_day("2026-12-1"));
}

TEST(Text, EscapesOnlyWhatIsNotText) {
  EXPECT_EQ(printable("größe 日本"), "größe 日本");
  EXPECT_EQ(printable(std::string_view("a\n\0\xff\xc3", 5)), "a\\x0a\\x00\\xff\\xc3");
}

}  // namespace
}  // namespace piecefs
