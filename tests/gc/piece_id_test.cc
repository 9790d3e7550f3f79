#include "gc/piece_id.h"

#include <algorithm>

#include "gc/namespace_name.h"
#include "tests/support/support.h"

namespace piecefs {
namespace {

std::string upper_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::toupper(letter));
  return text;
}

TEST(PieceId, EverySpellingGivesTheSameId) {
  for (int i = 0; i < 100; ++i) {
    const PieceId id = numbered_id(i);
    const std::string hex = to_hex(id);
    for (const std::string& name :
         {storj_path(id), storj_path(id).substr(0, 53), to_base32(id), to_base32(id) + ".sj1", hex,
          "\\x" + hex, "sha256:" + hex, "ab/" + hex + ".tar.gz", "ab/" + hex + "/data",
          to_hex(numbered_id(i + 1)) + "/" + hex}) {
      EXPECT_EQ(piece_id(name), id) << name;
      EXPECT_EQ(piece_id(upper_case(name)), id) << name;
    }
  }
}

TEST(PieceId, AnyOtherNameIsHashed) {
  const PieceId id = numbered_id(0);
  const std::string hex = to_hex(id);
  for (const std::string& name : {std::string("a.jpg"), hex + "0", hex.substr(1), "md5:" + hex,
                                  "a/" + storj_path(id), storj_path(id) + ".bak"}) {
    EXPECT_EQ(piece_id(name), sha256(name)) << name;
  }
}

TEST(PieceId, OnlyItsOwnDigitsAreDecodedAtAnyPlace) {
  const auto check_digits = [](std::string text, std::string_view digits, auto decode,
                               auto encode) {
    for (size_t at = 0; at + 1 < text.size(); ++at) {
      const char original = text[at];
      for (int byte = 0; byte < 256; ++byte) {
        text[at] = static_cast<char>(byte);
        const auto id = decode(text);
        ASSERT_EQ(id.has_value(), digits.find(std::tolower(byte)) != digits.npos)
            << at << " " << byte;
        if (id) {
          ASSERT_EQ(upper_case(encode(*id)), upper_case(text));
        }
      }
      text[at] = original;
    }
    text.back() = '=';
    EXPECT_FALSE(decode(text));
  };
  check_digits(to_hex(numbered_id(0)), "0123456789abcdef", from_hex, to_hex);
  check_digits(to_base32(numbered_id(0)), "abcdefghijklmnopqrstuvwxyz234567", from_base32,
               to_base32);
}

TEST(NamespaceName, IsReadAsPeopleTypeIt) {
  const std::string satellite = "ukfu6bhbboxilvt7jrwlqk7y2tapb5d2r2tsmj2sjxvw5qaaaaaa";
  EXPECT_EQ(parse_namespace(upper_case(satellite) + "/"), satellite);
  EXPECT_EQ(parse_namespace("12EayRS2V1kEsWESU9QMRseFhdxYxKicsiFmxrsLZHeLUtdps3S"), satellite);
  EXPECT_FALSE(satellite_from_base58("12EayRS2V1kEsWESU9QMRseFhdxYxKicsiFmxrsLZHeLUtdps3T"));
  EXPECT_EQ(parse_namespace("Photos/"), "Photos");
  for (const std::string& bad :
       std::vector<std::string>{"", ".", "..", "a/b", std::string(256, 'a')}) {
    EXPECT_EQ(error_of([&] { parse_namespace(bad); }).code(), EINVAL) << bad;
  }
}

using Blake3 = ScratchTest;

TEST_F(Blake3, AgreesWithB3sum) {
  std::vector<size_t> lengths{1'000'003};
  for (size_t length = 0; length <= 130; ++length) lengths.push_back(length);
  for (const size_t chunks : {1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 100}) {
    for (const int odd : {-64, -1, 0, 1, 64}) lengths.push_back(chunks * 1024 + odd);
  }
  std::string sums;
  for (const size_t length : lengths) {
    const std::string content = sample_content(length, length);
    write_file(scratch_ / std::to_string(length), content);
    sums += fmt::format("{}  {}\n", to_hex(blake3(content)), length);
  }
  write_file(scratch_ / "sums", sums);
  EXPECT_EQ(output_of("b3sum --check sums | grep -c OK"), fmt::format("{}\n", lengths.size()));
}

}  // namespace
}  // namespace piecefs
