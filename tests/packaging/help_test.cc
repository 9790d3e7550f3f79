// --help, usage errors, the manual page and bash's completion.
#include "tests/packaging/packaging_test.h"

namespace piecefs {
namespace {

class Help : public PackagingTest {
 protected:
  // Runs `script` for each command that --help leads to, with $path and the file `help` set.
  std::string for_each_command(const std::string& script) const {
    return project_output(R"(
        MANWIDTH=500 LC_ALL=C.UTF-8 man --warnings --local-file "$BUILD/tools/packaging/piecefs.1.gz" > manual
        visit() {
          local path=$1 name names
          $path --help > help
          names=$(sed -n '/^Subcommands:/I,/^Examples:/s/^  \([a-z][a-z-]*\)\( .*\)\?$/\1/p' help)
          )" + script + R"(
          for name in $names; do visit "$path $name"; done
        }
        visit piecefs)");
  }
  std::string completions(const std::string& words) const {
    return project_output(fmt::format(R"(source "$BUILD/tools/packaging/piecefs.bash"
        COMP_WORDS=(piecefs {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _piecefs; echo -n "${{COMPREPLY[*]}}")",
                                      words));
  }
};

TEST_F(Help, EveryCommandHasAnExampleOfItself) {
  EXPECT_THAT(for_each_command(R"(sed -n '/^Examples:/,$p' help | grep -F "$path ")"),
              HasSubstr("piecefs filter counting add"));
}

TEST_F(Help, TheManualHasEachCommandsOptionsAndExamples) {
  EXPECT_EQ(for_each_command(R"sh(
      if [[ -z $names ]]; then
        awk -v start="^   $path( |$)" '/^(   )?[^ ]/ { inside = $0 ~ start } inside' manual > entry
        { grep -oE -e '--[a-z-]+' help | grep -vx -e --help || true
          sed '1,/^Examples:/d; s/^ *//; /^$/d' help; } | while read -r text; do
          grep -qF -e "$text" entry || echo "$path lacks $text"
        done
      fi)sh"),
            "");
}

TEST_F(Help, EveryCommandThatReportsHasJson) {
  EXPECT_EQ(for_each_command(R"([[ -n $names ]] || grep -q -e --json help || echo "$path")"),
            "piecefs init\npiecefs mount\npiecefs unmount\n");
}

TEST_F(Help, TheDocsHaveEachExitCodeAndTheVersion) {
  EXPECT_THAT(project_output(R"(piecefs --help | sed '1,/^Exit codes:/d; /^$/d' |
      while read -r code name meaning; do grep -F "| $code | $name | $meaning |" "$SOURCE/docs/operations.md"; done
      read -r _ version < <(piecefs --version); grep "^## $version" "$SOURCE/CHANGELOG.md")"),
              HasSubstr("| 4 | damage |"));
}

TEST_F(Help, AUsageErrorNamesTheMistakeAndWhereToLook) {
  for (const auto& [words, cause, command] : std::vector<std::array<std::string, 3>>{
           {"", "subcommand is required", "piecefs"},
           {"stauts mnt", "'stauts' is not expected", "piecefs"},
           {"filter bild", "'bild' is not expected", "piecefs filter"},
           {"mount store", "MOUNT is required", "piecefs mount"},
           {"mount store mnt --retension 1d", "'--retension' is not expected", "piecefs mount"},
           {"mount store mnt --capacity lots", "--capacity: ", "piecefs mount"}}) {
    const Outcome outcome = run("piecefs " + words);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.output, HasSubstr(cause));
    EXPECT_THAT(outcome.output, HasSubstr("`" + command + " --help`"));
  }
}

TEST_F(Help, BashCompletesCommandsAndOptionsAndLeavesTheRestToFileNames) {
  EXPECT_EQ(completions("unm"), "unmount");
  EXPECT_EQ(completions("filter co"), "counting");
  EXPECT_EQ(completions("filter build list --as"), "--as-of");
  EXPECT_EQ(completions("mount status mnt --re"), "--retention --read-only");
  EXPECT_EQ(completions("mount st"), "");
}

}  // namespace
}  // namespace piecefs
