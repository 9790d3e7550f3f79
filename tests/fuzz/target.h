// A fuzz target feeds any bytes to one parser. The parser may refuse them with an Error. Any other
// exception, a sanitizer's report, a hang, a huge allocation or a failed require() is a finding.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "gc/piece_id.h"
#include "util/file.h"

namespace piecefs {

constexpr const char* kSeedSatellite = "ukfu6bhbboxilvt7jrwlqk7y2tapb5d2r2tsmj2sjxvw5qaaaaaa";

struct FuzzTarget {
  std::string name;
  void (*run)(std::string_view input);
  // Inputs that the parser accepts. The real encoders write them, so they follow the formats.
  std::vector<std::string> seeds;
};

std::vector<FuzzTarget> filter_targets();
std::vector<FuzzTarget> list_targets();
std::vector<FuzzTarget> store_targets();
std::vector<FuzzTarget> storj_targets();

void require(bool holds, std::string_view claim);

// Takes the input's first byte, which chooses among a target's settings.
unsigned take_choice(std::string_view& input);

File file_with(std::string_view bytes);

}  // namespace piecefs
