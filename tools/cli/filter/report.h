// What a filter command prints: the same facts as lines of text or as JSON.
#pragma once

#include <cstdio>
#include <string>
#include <variant>
#include <vector>

#include "gc/coordinator/node_files.h"
#include "gc/filter/filter_file.h"

namespace piecefs {

class Report {
 public:
  using Value = std::variant<std::nullptr_t, uint64_t, double, std::string, std::vector<Report>>;

  // `key` is the JSON name, and with spaces for underscores the label. `text` is how people read
  // the value, where that differs. A list of reports prints as a table.
  Report& add(const std::string& key, Value value, const std::string& text = "");
  Report& add_size(const std::string& key, uint64_t bytes);
  Report& add_share(const std::string& key, double share);
  Report& add_shape(const FilterShape& shape);
  Report& add_filter(const FilterFile& file);
  Report& add_node_files(const NodeFiles& files);

  void print(bool as_json, std::FILE* stream = stdout) const;
  // Prints where it does not run into the filter that went to the path `output`.
  void print_beside(const std::string& output, bool as_json) const;

 private:
  struct Fact {
    std::string key;
    Value value;
    std::string text;
  };

  template <typename Json>
  Json to_json() const;
  static std::string table_of(const std::vector<Report>& rows);

  std::vector<Fact> facts_;
};

}  // namespace piecefs
