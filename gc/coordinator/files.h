// The lists that a coordinator reads, and the files that it writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "util/clock.h"
#include "util/file.h"

namespace piecefs {

// An empty path and "-" mean standard input.
File open_list(const std::string& path);

// These give a list that can be read twice, in an unnamed file of the temporary directory if need
// be.
File rereadable(File list);
// Throws unless the command succeeds, as its list may be cut short.
File output_of_command(const std::vector<std::string>& words);

// When the list was complete at the latest: its mtime, or now for a pipe.
Time list_date(const File& list);

// Whether `path` is "-", or another name of standard output.
bool is_standard_output(const std::string& path);

// Where -o points. It is checked when made, before any long work.
class Output {
 public:
  // "-" means standard output.
  explicit Output(const std::string& path);

  // Throws if writing would destroy `input`.
  void check_is_not(const File& input) const;
  // A file appears whole or not at all.
  void write(std::string_view content) const;

 private:
  std::string path_;
  File stream_;  // for a pipe or a device, which is written to and never replaced
  File directory_;
  std::string name_;
};

}  // namespace piecefs
