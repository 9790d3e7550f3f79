#include "tools/cli/filter/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "gc/coordinator/files.h"
#include "util/error.h"

namespace piecefs {
namespace {

std::string label_of(std::string key) {
  std::ranges::replace(key, '_', ' ');
  return key;
}

}  // namespace

Report& Report::add(const std::string& key, Value value, const std::string& text) {
  std::string shown = text;
  if (auto* string = std::get_if<std::string>(&value)) *string = as_utf8(*string);
  if (shown.empty()) {
    if (const auto* string = std::get_if<std::string>(&value)) shown = printable(*string);
    if (const auto* number = std::get_if<uint64_t>(&value)) shown = std::to_string(*number);
    if (const auto* number = std::get_if<double>(&value)) shown = fmt::format("{}", *number);
  }
  facts_.push_back({key, std::move(value), shown});
  return *this;
}

Report& Report::add_size(const std::string& key, uint64_t bytes) {
  return add(
      key, bytes,
      bytes < 1000 ? std::to_string(bytes) : fmt::format("{} ({})", bytes, format_size(bytes)));
}

Report& Report::add_share(const std::string& key, double share) {
  return add(key, share, share < 1e-6 ? "under 0.0001%" : fmt::format("{:.3g}%", share * 100));
}

Report& Report::add_shape(const FilterShape& shape) {
  return add_size("table_bytes", shape.table_bytes)
      .add("hash_count", uint64_t{shape.hash_count})
      .add("seed", uint64_t{shape.seed});
}

Report& Report::add_filter(const FilterFile& file) {
  if (file.namespace_name.empty()) {
    add("namespace", nullptr, "not stated in the file or its name");
  } else {
    add("namespace", file.namespace_name);
  }
  if (!file.node.empty()) add("node", file.node);
  if (file.shard) add("shard", fmt::format("{}/{}", file.shard->number, file.shard->count));
  add("date", format_time(file.date));
  if (file.margin) {
    add("margin_seconds", std::chrono::duration<double>(*file.margin).count());
  } else {
    add("margin_seconds", nullptr, "the mount's");
  }
  if (file.entries) {
    add("distinct_entries", file.entries->total());
    add("allowed_missing", file.allowed_missing.text());
  }
  return add_shape(file.filter.shape())
      .add_share("fill", file.filter.fill())
      .add_share("false_positive_rate", file.filter.false_positive_rate());
}

Report& Report::add_node_files(const NodeFiles& files) {
  std::vector<Report> left_out;
  for (const std::string& node : files.left_out) {
    left_out.emplace_back().add("node", node).add("reason", "no rows; see --allow-empty");
  }
  return add("filters", files.written)
      .add_size("bytes", files.bytes)
      .add_share("worst_false_positive_rate", files.worst_false_positive_rate)
      .add("left_out", std::move(left_out));
}

template <typename Json>
Json Report::to_json() const {
  Json object = Json::object();
  for (const Fact& fact : facts_) {
    Json& slot = object[fact.key];
    std::visit(
        [&]<typename Type>(const Type& value) {
          if constexpr (std::is_same_v<Type, std::vector<Report>>) {
            slot = Json::array();
            for (const Report& row : value) slot.push_back(row.to_json<Json>());
          } else {
            slot = value;
          }
        },
        fact.value);
  }
  return object;
}

std::string Report::table_of(const std::vector<Report>& rows) {
  if (rows.empty()) return "";
  std::vector<std::string> lines(rows.size() + 1);
  for (size_t column = 0; column < rows.front().facts_.size(); ++column) {
    const size_t width = std::ranges::max(lines, {}, &std::string::size).size() + 2;
    for (std::string& line : lines) line.resize(width, ' ');
    lines.front() += label_of(rows.front().facts_[column].key);
    for (size_t row = 0; row < rows.size(); ++row) lines[row + 1] += rows[row].facts_[column].text;
  }
  std::string text;
  for (const std::string& line : lines) text.append(line).append("\n");
  return text;
}

void Report::print(bool as_json, std::FILE* stream) const {
  if (as_json) return fmt::print(stream, "{}\n", to_json<nlohmann::ordered_json>().dump(2));
  for (const Fact& fact : facts_) {
    if (const auto* rows = std::get_if<std::vector<Report>>(&fact.value)) {
      if (!rows->empty()) fmt::print(stream, "{}:\n{}", label_of(fact.key), table_of(*rows));
    } else {
      fmt::print(stream, "{:<20} {}\n", label_of(fact.key) + ":", fact.text);
    }
  }
}

void Report::print_beside(const std::string& output, bool as_json) const {
  print(as_json, is_standard_output(output) ? stderr : stdout);
}

}  // namespace piecefs
