#pragma once

#include "tests/support/support.h"

namespace piecefs {

class FilterCommandTest : public ScratchTest {
 protected:
  // What the jq expression `query` makes of the command's JSON report. Without the addition,
  // some releases of jq print 0.0 as it was written and others as 0.
  std::string report(const std::string& command, const std::string& query) const {
    std::string text = output_of(fmt::format(
        "{{ {} --json || [ $? = 3 ]; }} | jq -cr '(.. | numbers) += 0 | {}'", command, query));
    if (!text.empty()) text.pop_back();
    return text;
  }

  void expect_failure(const std::string& script, const std::string& cause, int status = 1) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status) << script;
    EXPECT_THAT(outcome.output, HasSubstr(cause)) << script;
  }

  // Writes the ids numbered from `first`, in hex.
  void write_ids(const std::string& name, int first, int count) const {
    std::string list;
    for (int i = first; i < first + count; ++i) list += to_hex(numbered_id(i)) + "\n";
    write_file(scratch_ / name, list);
  }
};

}  // namespace piecefs
