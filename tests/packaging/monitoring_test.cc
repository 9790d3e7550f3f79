// The metrics, the alert rules, and the page that describes them.
#include "tests/packaging/packaging_test.h"

namespace piecefs {
namespace {

class Monitoring : public PackagingTest {
 protected:
  void mount_with_a_sweep() {
    mount();
    output_of("mkdir mnt/blobs/ns; touch mnt/blobs/ns/{a,b}");
    sweep_keeping("ns", "a");
  }
  // Those of the lines that `script` prints which docs/operations.md does not have in backquotes.
  std::string undocumented(const std::string& script) const {
    return project_output("(" + script + R"() | sort -u > names; test -s names
        while read -r name; do grep -qF "\`$name\`" "$SOURCE/docs/operations.md" || echo "$name"; done < names)");
  }
};

TEST_F(Monitoring, PromtoolAcceptsTheMetricsWhateverTheNamespacesAreCalled) {
  const std::string check =
      R"("$SOURCE/tests/packaging/promtool.sh" check metrics < mnt/.status/metrics)";
  mount_with_a_sweep();
  for (const char* name : {"quo\"te", "back\\slash\\", "two\nlines", "carriage\rreturn",
                           "a b,c={d}", "#", "größe", "stray\xff", "stray\xfe", "stray\\xff"}) {
    std::filesystem::create_directory(blobs_ / name);
    write_file(blobs_ / name / "piece", "x");
  }
  project_output(check);
  // promtool does not notice two samples of one series.
  EXPECT_EQ(output_of("grep -a '^piecefs_live_pieces{' mnt/.status/metrics | sort -u | wc -l"),
            "11\n");
  EXPECT_EQ(output_of("jq '.namespaces | length' mnt/.status/status.json"), "11\n");
}

TEST_F(Monitoring, TheAlertRulesFireWhenTheyShould) {
  EXPECT_THAT(
      project_output(R"(cd "$SOURCE/tests/packaging"; ./promtool.sh test rules alerts.yml)"),
      HasSubstr("SUCCESS"));
}

TEST_F(Monitoring, TheAlertRulesUseOnlyMetricsThatExist) {
  mount_with_a_sweep();
  project_output(R"(grep -o 'piecefs_[a-z_]*' "$SOURCE/tools/packaging/alerts.yml" |
      while read -r name; do grep "^$name[ {]" mnt/.status/metrics; done)");
}

TEST_F(Monitoring, EveryMetricAlertAndStatusFieldIsDocumented) {
  mount_with_a_sweep();
  run("echo rubbish > mnt/.control/bad");
  EXPECT_EQ(undocumented(R"(sed -n 's/^# TYPE piecefs_\([a-z_]*\) .*/\1/p' mnt/.status/metrics
      sed -n 's/.*- alert: //p' "$SOURCE/tools/packaging/alerts.yml"
      jq -r '.. | objects | keys[] | select(. != "ns")' mnt/.status/status.json)"),
            "");
}

}  // namespace
}  // namespace piecefs
