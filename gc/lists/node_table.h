// Reads the tables of a fleet: which node keeps which piece, and how many each keeps.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "gc/lists/keep_list.h"

namespace piecefs {

// Equal for the names that one node may get from different tools.
std::string node_identity(std::string name);

// Numbers nodes as they appear. A node under two names would get two filters that each lack some
// of its pieces, so names that may mean one node are refused.
class NodeNames {
 public:
  // EINVAL if `cell` cannot name a file, or resembles another node's name.
  size_t number_of(std::string_view cell);
  const std::string& name(size_t number) const { return names_[number]; }
  size_t size() const { return names_.size(); }

 private:
  struct Address {
    std::string name;
    std::string host;
    std::string port;
  };

  void check_address(const std::string& name);
  [[noreturn]] static void refuse_pair(std::string_view one, std::string_view other);

  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> by_cell_;
  std::unordered_map<std::string, size_t> by_identity_;
  std::unordered_map<std::string, std::vector<Address>> by_first_label_;  // n1 for n1.example.org
  std::string lookup_key_;  // kept to spare an allocation for each row
};

// Reads (node, count) rows. The result is indexed by the nodes' numbers.
std::vector<uint64_t> read_node_counts(const File& input, NodeNames& nodes);

// `likely` holds the one likeliest reading of a row's piece, and `spare` the others.
using NodeRowConsumer = std::function<void(size_t node, std::span<const PieceId> likely,
                                           std::span<const PieceId> spare)>;

// Calls `consume` once for each row. An Error that it throws gains the line's number.
void read_node_rows(const File& input, const ListFormat& format, const std::string& node_column,
                    NodeNames& nodes, const NodeRowConsumer& consume);

}  // namespace piecefs
