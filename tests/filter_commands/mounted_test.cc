// Filters that the commands make, applied by real mounts.
#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

using MountedFilter = MountTest;

TEST_F(MountedFilter, BuildingIntoControlSweepsOrFails) {
  mount();
  const std::string build = "echo a | piecefs filter build --margin 0s -o mnt/.control/weekly ";
  output_of("mkdir mnt/blobs/demo; touch mnt/blobs/demo/{a,b}");
  const Names commands = files_below(mount_ / ".control");
  for (const auto& [options, cause] :
       {std::pair{"--namespace other", "other"},
        {"--namespace demo --count 1 --seed 1 --shard 1/2", "only shard 1 of 2"}}) {
    const Outcome refused = run(build + options);
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.output, HasSubstr("mnt/.status/summary says why"));
    EXPECT_THAT(read_file(mount_ / ".status/summary"), HasSubstr(cause));
    EXPECT_EQ(files_below(mount_ / ".control"), commands);
    EXPECT_THAT(files_below(blobs_ / "demo"), ElementsAre("a", "b"));
  }

  output_of(build + "--namespace demo");
  ASSERT_TRUE(eventually([&] { return files_below(blobs_ / "demo") == Names{"a"}; }));
  output_of("touch mnt/blobs/demo/c; " + build + "--namespace demo");
  EXPECT_TRUE(eventually([&] { return files_below(blobs_ / "demo") == Names{"a"}; }));
  output_of("piecefs filter test mnt/.control/weekly <<<a; test ! -e mnt/.status/sweeps/3");
}

TEST_F(MountedFilter, EachCycleLeavesATenthOfTheGarbage) {
  constexpr int kLive = 8000;
  constexpr int kGarbage = 20'000;
  mount("--margin 0s --no-hold");
  output_of(fmt::format("mkdir mnt/blobs/demo; cd mnt/blobs/demo; seq {} | xargs -n 500 tee",
                        kLive + kGarbage));
  double expected = kGarbage;
  // These seeds share rounds, which is the worst case.
  for (const int seed : {0, 9, 128}) {
    output_of(fmt::format(
        "seq {} | piecefs filter build --namespace demo --seed {} -o f --false-positives 10%\n"
        "piecefs sweep mnt f",
        kLive, seed));
    const Names left = files_below(blobs_ / "demo");
    for (int i = 1; i <= kLive; ++i) ASSERT_TRUE(left.contains(std::to_string(i))) << i;
    expected /= 10;
    EXPECT_NEAR(left.size() - kLive, expected, 3 * std::sqrt(expected) + expected / 10) << seed;
  }
}

// A server of its own, on a socket in the scratch directory.
class Coordinator : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    if (run("type parallel; ls /usr/lib/postgresql/*/bin/initdb").status != 0) {
      GTEST_SKIP() << "needs PostgreSQL and GNU parallel";
    }
    output_of(environment_ + R"(
        mkdir pg; ((EUID != 0)) || chown postgres pg
        server initdb --no-sync --auth trust --username postgres pg/data
        server pg_ctl -D pg/data -l pg/log -o "-F -h '' -k $PGHOST" start)");
  }

  void TearDown() override {
    run(environment_ + "server pg_ctl -D pg/data -m immediate stop");
    MountTest::TearDown();
  }

  // The first code block of that language in the manual.
  static std::string documented(const std::string& language) {
    const std::string page = read_file(source_directory() / "docs/fleet.md");
    const std::string rest =
        page.substr(page.find("```" + language + "\n")).substr(3 + language.size());
    return rest.substr(0, rest.find("```"));
  }

  const std::string environment_ = fmt::format(R"(
      unset "${{!PG@}}"
      export PGHOST=$PWD/pg PGUSER=postgres HOME=$PWD namespace={}
      server() {{
        local programs=(/usr/lib/postgresql/*/bin/$1) as_owner=()
        ((EUID != 0)) || as_owner=(runuser -u postgres --)
        "${{as_owner[@]}}" "${{programs[-1]}}" "${{@:2}}"
      }}
      )",
                                               kSatellite);
};

TEST_F(Coordinator, TheDocumentedPipelineSweepsThreeMounts) {
  // Each node has the pieces 0..119, and is to keep a third of them.
  output_of(environment_ + R"(
      psql -Xc "CREATE TABLE placements AS SELECT 'n' || i % 3 AS node, sha256(i::text::bytea) AS piece
                FROM generate_series(0, 119) i"
      for node in n0 n1 n2; do
        mkdir -p mounts/$node; piecefs init $node; piecefs mount $node mounts/$node --margin 0s
      done)");
  std::map<Path, Names> live;
  for (int node = 0; node < 3; ++node) {
    const Path pieces = scratch_ / fmt::format("mounts/n{}/blobs/{}", node, kSatellite);
    for (int i = 0; i < 120; ++i) {
      const std::string path = storj_path(numbered_id(i));
      std::filesystem::create_directories((pieces / path).parent_path());
      write_file(pieces / path, path);
      if (i % 3 == node) live[pieces].insert(path);
    }
  }
  // Assigning to RANDOM seeds it.
  output_of(environment_ + "RANDOM=1" + documented("bash"));
  for (const auto& node : live) {
    EXPECT_TRUE(eventually([&] { return files_below(node.first) == node.second; })) << node.first;
  }

  write_file(scratch_ / "sum.sql", documented("sql"));
  output_of(environment_ + R"(
      piecefs filter counting create c --namespace $namespace --count 120
      psql -Xc 'SELECT * FROM placements' | piecefs filter counting add c --column piece
      sum=$(psql -XAtf sum.sql); piecefs filter counting export c --sum $sum -o all
      find mounts/*/blobs/* -type f | piecefs filter test all)");
}

}  // namespace
}  // namespace piecefs
