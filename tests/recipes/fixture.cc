#include <sys/wait.h>

#include <csignal>

#include "tests/recipes/recipe_test.h"

namespace piecefs {

void RecipeTest::SetUp() {
  MountTest::SetUp();
  add_setting(fmt::format("export MOUNT='{0}/mnt'; PATH='{0}/hooks:{0}/bin':$PATH; source '{1}'",
                          scratch_.string(),
                          (source_directory() / "tests/recipes/images.sh").string()));
  output_of("mkdir bin hooks");
  write_file(scratch_ / "bin/reachable", documented("Following manifests"));
  output_of("chmod +x bin/reachable");
}

void RecipeTest::TearDown() {
  for (const pid_t leader : background_) {
    kill(-leader, SIGKILL);
    waitpid(leader, nullptr, 0);
  }
  MountTest::TearDown();
}

std::string RecipeTest::documented(const std::string& heading, const std::string& language) {
  const std::string page = read_file(source_directory() / "docs/recipes.md");
  const std::string fence = "```" + language + "\n";
  const size_t fence_at = page.find(fence, page.find("# " + heading + "\n"));
  if (fence_at == std::string::npos) fail(ENOENT, "no {} block under {}", language, heading);
  const size_t start = fence_at + fence.size();
  return page.substr(start, page.find("```\n", start) - start);
}

void RecipeTest::start_in_background(const std::string& script) {
  background_.push_back(start(settings_ + script));
}

void RecipeTest::between_list_and_sweep(const std::string& program,
                                        const std::string& script) const {
  // The hook stays, as a shell may remember where it found the program.
  write_file(scratch_ / "hooks" / program,
             fmt::format(R"sh(#!/bin/bash
               set -euo pipefail
               '{real}' "$@"
               cd '{scratch}'
               mkdir hook-has-run 2>/dev/null || exit 0
               exec >&2
               {settings}
               {script})sh",
                         fmt::arg("real", shell("printf %s \"$(type -P " + program + ")\"")),
                         fmt::arg("scratch", scratch_.string()), fmt::arg("settings", settings_),
                         fmt::arg("script", script)));
  output_of("chmod +x hooks/*");
}

void RecipeTest::purge_the_trash() const {
  output_of(R"sh(
    for sweep in $(jq '.sweeps[] | select(.state == "trashed") | .number' mnt/.status/status.json)
    do piecefs purge mnt "$sweep"; done)sh");
  EXPECT_THAT(files_below(mount_ / ".trash"), IsEmpty());
}

void RecipeTest::let_the_trash_expire() {
  unmount();
  mount("", "faketime '8 days'");
  EXPECT_TRUE(eventually([&] { return run("find mnt/.trash -type f").output.empty(); }));
}

}  // namespace piecefs
