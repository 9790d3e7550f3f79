// Runs the scripts of docs/recipes.md as they stand, on a real mount.
#pragma once

#include "tests/support/mount_test.h"

namespace piecefs {

class RecipeTest : public MountTest {
 protected:
  // Also installs the manual's `reachable`.
  void SetUp() override;
  // Ends what start_in_background() started.
  void TearDown() override;

  // The first code block in that language under that heading.
  static std::string documented(const std::string& heading, const std::string& language = "sh");

  // As run and output_of, with $MOUNT, the functions of images.sh and whatever add_setting() gave.
  Outcome try_shell(const std::string& script) const { return run(settings_ + script); }
  std::string shell(const std::string& script) const { return output_of(settings_ + script); }
  void add_setting(const std::string& script) { settings_ += script + "\n"; }
  void start_in_background(const std::string& script);

  // Until the next remount(), pieces are written ten days ago, which is beyond the margin.
  void mount_in_the_past() { mount("", "faketime '10 days ago'"); }
  // Runs `script` once, when `program` has next printed its list and the sweep is still to come.
  void between_list_and_sweep(const std::string& program, const std::string& script) const;

  void purge_the_trash() const;
  void let_the_trash_expire();

 private:
  std::string settings_;
  std::vector<pid_t> background_;  // each leads a process group
};

}  // namespace piecefs
