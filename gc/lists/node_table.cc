#include "gc/lists/node_table.h"

#include <algorithm>

#include "gc/lists/entry_reader.h"
#include "gc/lists/readings.h"
#include "gc/lists/table_reader.h"
#include "gc/lists/words.h"
#include "gc/namespace_name.h"
#include "util/error.h"

namespace piecefs {
namespace {

// Each costs at least a 4 KiB table. So many are likelier to be pieces in the wrong column.
constexpr size_t kMaxNodes = 200'000;
constexpr size_t kMaxNodeNameBytes = 200;

Column node_column_of(const std::string& choice, const std::string& advice) {
  return {"node", choice, {"node_id", "node", "storage_node", "node_name", "host"}, advice};
}

std::string node_name(std::string_view cell) {
  std::string name = readings_of(cell).front();
  for (const std::string_view prefix : {"\\x", "\\\\x", "\\X"}) {
    if (name.starts_with(prefix)) name = lower_case(name.substr(prefix.size()));
  }
  if (from_hex(name) || from_base32(name)) name = lower_case(name);
  if (name.empty() || name.starts_with('.') || has_any(name, "/\\") || printable(name) != name ||
      name.size() > kMaxNodeNameBytes) {
    fail(EINVAL, "the node {} cannot name a file", excerpt(cell));
  }
  return name;
}

}  // namespace

std::string node_identity(std::string name) {
  // DNS writes a host with a dot at its end.
  if (name.ends_with('.')) name.pop_back();
  if (const auto id = from_hex(name)) return to_base32(*id);
  if (const auto id = satellite_from_base58(name)) return *id;
  Readings forms = other_unicode_forms(name);
  forms.push_back(name);
  std::string identity;
  for (const std::string_view word : words_of(*std::ranges::min_element(forms)))
    identity += lower_case(word) + ' ';
  if (const std::string_view whole = std::string_view(name).substr(0, name.rfind(".0"));
      is_number(whole) && (whole == name || name.ends_with(".0"))) {
    return std::string(whole.substr(std::min(whole.find_first_not_of('0'), whole.size() - 1)));
  }
  return std::string(trim(identity));
}

size_t NodeNames::number_of(std::string_view cell) {
  lookup_key_ = cell;
  if (const auto known = by_cell_.find(lookup_key_); known != by_cell_.end()) return known->second;
  const std::string name = node_name(cell);
  const auto [found, is_new] = by_identity_.emplace(node_identity(name), names_.size());
  if (is_new) {
    check_address(name);
    names_.push_back(name);
  }
  if (names_[found->second] != name) refuse_pair(names_[found->second], name);
  if (names_.size() > kMaxNodes) {
    fail(EINVAL, "there are over {} nodes; is --node-column right?", kMaxNodes);
  }
  return by_cell_[lookup_key_] = found->second;
}

// n1 may be n1.example.org, but that is not n1.example.com. A host may have nodes at several ports,
// and without one it may mean any of them.
void NodeNames::check_address(const std::string& name) {
  const size_t colon = name.rfind(':');
  const bool has_port = colon != std::string::npos &&
                        (name.find(':') == colon || name[colon - 1] == ']') &&
                        is_number(name.substr(colon + 1));
  Address address{name, lower_case(has_port ? name.substr(0, colon) : name),
                  has_port ? name.substr(colon + 1) : ""};
  if (address.host.ends_with('.')) address.host.pop_back();
  const std::vector<std::string_view> labels = split_at(address.host, ".");
  const bool is_host_name = !labels.empty() && made_of(labels.back(), "abcdefghijklmnopqrstuvwxyz");
  const std::string key(is_host_name ? labels.front() : address.host);
  std::vector<Address>& alike = by_first_label_[key];
  for (const Address& other : alike) {
    const bool is_one_host = other.host == address.host || other.host == key || address.host == key;
    const bool is_one_port =
        other.port == address.port || other.port.empty() || address.port.empty();
    if (is_one_host && is_one_port) refuse_pair(other.name, name);
  }
  alike.push_back(std::move(address));
}

void NodeNames::refuse_pair(std::string_view one, std::string_view other) {
  fail(EINVAL, "{} and {} may be one node; spell it one way", excerpt(one), excerpt(other));
}

std::vector<uint64_t> read_node_counts(const File& input, NodeNames& nodes) {
  const std::string advice = "name the columns node and count";
  TableReader table(input, {node_column_of("", advice),
                            {"count", "", {"count", "count(*)", "pieces", "piece_count"}, advice}});
  std::vector<uint64_t> counts;
  while (table.next()) {
    table.lines().blame([&] {
      const size_t node = nodes.number_of(table.cell(0));
      counts.resize(nodes.size());
      counts[node] += parse_count(readings_of(table.cell(1)).front());
    });
  }
  return counts;
}

void read_node_rows(const File& input, const ListFormat& format, const std::string& node_column,
                    NodeNames& nodes, const NodeRowConsumer& consume) {
  const EntryReader reader(format.namespace_name, format.literal);
  TableReader table(
      input, {node_column_of(node_column, "give --node-column"), piece_column(format.column)});
  EntryIds ids;
  while (table.next()) {
    table.lines().blame([&] {
      const size_t node = nodes.number_of(table.cell(0));
      const PieceId likely = reader.read_cell(table.cell(1), ids);
      consume(node, {&likely, 1}, ids.spare);
    });
  }
}

}  // namespace piecefs
