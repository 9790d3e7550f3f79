// What the mount says about itself, gathered at one moment and then put into words.
#pragma once

#include "fs/store/store.h"
#include "fs/tree/status/refusals.h"

namespace piecefs {

// What the node's hashstore/ shows. Pieces there are opaque, and never swept.
struct HashstoreStatus {
  bool has_pieces = false;
  bool switched_on = false;
};

struct Status : Statistics {
  Time now;
  std::string store;  // its path
  Settings settings;
  HashstoreStatus hashstore;
  uint64_t free_bytes = 0;
  uint64_t total_bytes = 0;
  std::deque<Refusals::Entry> refusals;
};

// What `piecefs why` tells.
struct Biography {
  std::string mount;
  std::string path;  // below blobs/
  std::vector<VersionFate> fates;
  bool is_kept_by_rule = false;
};

HashstoreStatus inspect_hashstore(const File& ordinary_files);
Status gather_status(Store& store, const Refusals& refusals);

std::string_view state_name(SweepState state);
// "1,234"
std::string format_count(uint64_t count);
// "1,234 pieces (5.6 MB)"
std::string format_tally(const Tally& tally);
// With the name of a public Storj satellite, if it is one.
std::string namespace_label(const std::string& name);
// Valid UTF-8 that differs for each name.
std::string namespace_key(const std::string& name);
// A command of .control/ as it can be pasted into a shell.
std::string touch_command(const std::string& mount, std::string_view command);
// With its value in a column.
std::string report_line(std::string_view label, const std::string& value);
// Each says what is wrong and which command mends it.
std::vector<std::string> needs_attention(const Status& status);

std::string render_summary(const Status& status);
std::string render_report(const SweepStatus& status, const std::string& mount);
std::string render_metrics(const Status& status);
std::string render_json(const Status& status);
std::string render_sweep_json(const SweepStatus& status);
std::string render_biography(const Biography& biography);
std::string render_biography_json(const Biography& biography);
// Those in force for a namespace, or with an empty name those of the store and of each namespace.
std::string render_rules(const Store& store, const std::string& namespace_name);
std::string render_rules_json(const Store& store, const std::string& namespace_name);

}  // namespace piecefs
