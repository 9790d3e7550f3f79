// Our ids, filters and filter files against those that Storj's own code made.
#include <nlohmann/json.hpp>

#include "gc/filter/filter_file.h"
#include "gc/namespace_name.h"
#include "tests/support/support.h"

namespace piecefs {
namespace {

nlohmann::json answers(const std::string& name) {
  return nlohmann::json::parse(read_file(storj_data() / name));
}

std::string unhex(const std::string& hex) {
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

TEST(StorjData, FiltersMatchBitForBit) {
  REQUIRE_STORJ_DATA();
  const nlohmann::json cases = answers("vectors.json")["filters"];
  ASSERT_EQ(cases.size(), 30);
  for (const auto& known : cases) {
    BloomFilter built(FilterShape{known["seed"], known["hash_count"], known["table_bytes"]});
    std::vector<PieceId> ids;
    for (const uint64_t number : known["added"]) ids.push_back(numbered_id(number));
    built.add(ids);
    EXPECT_EQ(built.encoded(), unhex(known["filter_hex"])) << known["seed"];

    const BloomFilter decoded = BloomFilter::decode(unhex(known["filter_hex"]));
    std::string contains;
    for (int i = 0; i < 256; ++i) contains += decoded.contains(numbered_id(i)) ? '1' : '0';
    EXPECT_EQ(contains, known["contains"].get<std::string>()) << known["seed"];
  }
}

TEST(StorjData, MalformedTablesAreRefused) {
  REQUIRE_STORJ_DATA();
  const nlohmann::json cases = answers("vectors.json")["malformed"];
  ASSERT_EQ(cases.size(), 7);
  for (const auto& known : cases) {
    const std::string bytes = unhex(known["filter_hex"]);
    if (known["parses"]) {
      EXPECT_EQ(BloomFilter::decode(bytes).contains(numbered_id(0)), known["contains_id0"] == true);
    } else {
      EXPECT_EQ(error_of([&] { BloomFilter::decode(bytes); }).code(), EINVAL) << known.dump();
    }
  }
}

TEST(StorjData, SizesMatch) {
  REQUIRE_STORJ_DATA();
  const nlohmann::json cases = answers("vectors.json")["optimal_parameters"];
  ASSERT_EQ(cases.size(), 252);
  for (const auto& known : cases) {
    EXPECT_EQ(optimal_shape(known["n"], known["fp"], known["max_size"]),
              (FilterShape{0, known["hash_count"], known["table_bytes"]}))
        << known.dump();
  }
}

TEST(StorjData, NamesSpellTheSameIds) {
  REQUIRE_STORJ_DATA();
  const nlohmann::json known = answers("ids.json");
  ASSERT_EQ(known["pieces"].size() + known["satellites"].size(), 8);
  for (const auto& piece : known["pieces"]) {
    const PieceId id = numbered_id(piece["i"]);
    const std::string path = piece["path"];
    const std::string below = path.substr(path.find('/', 6) + 1);
    EXPECT_EQ(storj_path(id), below);
    EXPECT_EQ(to_hex(id), piece["hex"].get<std::string>());
    for (const std::string& name : std::vector<std::string>{below, piece["log"], piece["hex"]}) {
      EXPECT_EQ(piece_id(name), id) << name;
    }
  }
  for (const auto& satellite : known["satellites"]) {
    const std::string directory = satellite["dir"];
    EXPECT_TRUE(is_satellite(directory));
    EXPECT_EQ(parse_namespace(satellite["base58check"].get<std::string>()), directory);
    EXPECT_EQ(to_hex(piece_id(directory)), satellite["hex"].get<std::string>());
  }
}

Path retain_file(const std::string& form) {
  return std::filesystem::directory_iterator(storj_data() / "retain" / form)->path();
}

TEST(StorjData, EachFormOfFilterFileGivesTheKnownAnswer) {
  REQUIRE_STORJ_DATA();
  const nlohmann::json known = answers("retain/expected.json");
  for (const char* form : {"nohash", "sha256", "blake3", "hashstore-meta"}) {
    const FilterFile file = read_filter_file(retain_file(form));
    EXPECT_EQ(file.namespace_name, known["satellite_dir"].get<std::string>());
    EXPECT_EQ(format_time(file.date), known["creation_date"].get<std::string>());
    EXPECT_FALSE(file.margin);
    std::vector<int> lacked;
    for (int i = 0; i < known["n"].get<int>(); ++i) {
      if (!file.filter.contains(numbered_id(i))) lacked.push_back(i);
    }
    EXPECT_EQ(lacked, known["not_contained"].get<std::vector<int>>()) << form;
  }
  EXPECT_THAT(error_of([] { read_filter_file(retain_file("legacy")); }).what(),
              HasSubstr("bare bit table"));
}

TEST(StorjData, ADamagedFilterFileIsRefusedOrKeepsItsTable) {
  REQUIRE_STORJ_DATA();
  for (const std::string form : {"nohash", "sha256", "blake3"}) {
    const std::string bytes = read_file(retain_file(form));
    const FilterFile whole = decode_filter_file(bytes, "");
    const auto is_harmless = [&](const std::string& damaged) {
      bool same = false;
      const Error error = error_of([&] {
        same = decode_filter_file(damaged, "").filter.encoded() == whole.filter.encoded();
      });
      return same || error.code() == EINVAL;
    };
    for (size_t at = 0; at < bytes.size(); ++at) {
      EXPECT_TRUE(is_harmless(bytes.substr(0, at))) << form << " cut at " << at;
      std::string flipped = bytes;
      flipped[at] ^= 1;
      EXPECT_TRUE(form == "nohash" || is_harmless(flipped)) << form << " flipped at " << at;
    }
  }
}

}  // namespace
}  // namespace piecefs
