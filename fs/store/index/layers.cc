#include "fs/store/index/layers.h"

#include <utility>

namespace piecefs {

void scan_layers(const std::function<std::optional<Row>()>& next_stored,
                 std::initializer_list<const Changes*> layers, const KeyRange& range,
                 const RowVisitor& visit) {
  std::vector<std::pair<Changes::const_iterator, Changes::const_iterator>> cursors;
  for (const Changes* layer : layers)
    cursors.emplace_back(layer->lower_bound(range.start), layer->end());
  std::optional<Row> stored = next_stored();
  while (true) {
    const Changes::value_type* changed = nullptr;
    for (const auto& [at, end] : cursors) {
      if (at != end && (changed == nullptr || at->first < changed->first)) changed = &*at;
    }
    if (changed != nullptr && stored && stored->key < changed->first) changed = nullptr;
    if (changed == nullptr && !stored) return;
    const std::string_view key = changed != nullptr ? changed->first : stored->key;
    if (key >= range.end) return;
    if (changed == nullptr && !visit(*stored)) return;
    if (changed != nullptr && changed->second && !visit({key, *changed->second})) return;
    for (auto& [at, end] : cursors) {
      if (at != end && at->first == key) ++at;
    }
    if (stored && stored->key == key) stored = next_stored();
  }
}

void scan_layers(Database::Reader& reader, std::initializer_list<const Changes*> layers,
                 const KeyRange& range, const RowVisitor& visit) {
  bool is_first = true;
  const auto next_stored = [&] {
    return std::exchange(is_first, false) ? reader.seek(range.start) : reader.next();
  };
  scan_layers(next_stored, layers, range, visit);
}

}  // namespace piecefs
