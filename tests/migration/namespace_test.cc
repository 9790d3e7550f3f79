// Any tree as one namespace, and back.
#include <sys/xattr.h>

#include "tests/migration/migration_test.h"

namespace piecefs {
namespace {

class AdoptedTree : public MigrationTest {
 protected:
  // With the names that mean something to a node or a mount.
  void make_tree(const std::string& directory = "store") const {
    output_of("mkdir -p " + directory + "; cd " + directory + R"(
      mkdir -p blobs/x trash .trash .control lost+found photos/{2026,empty}
      for name in top hashstore storage-dir-verification blobs/x/y trash/z photos/2026/a.jpg
      do echo $name >$name; done
      ln -s photos/2026 latest; ln -s ../top photos/link; chmod 750 . photos; chmod 444 top
      find . -exec touch -h -d '2026-10-01 12:00:00.5 UTC' {} +)");
  }
  void add_xattr(const Path& path) const {
    ASSERT_EQ(setxattr(path.c_str(), "user.type", "jpeg", 4, 0), 0);
  }

  static constexpr const char* kAdopt = "piecefs init store --adopt --namespace app";
};

TEST_F(AdoptedTree, IsServedWholeAndComesBackTheSame) {
  make_tree();
  const std::string before = tree_of("store") + output_of("stat -c '%a %y' store");
  output_of("cp -a store copy; rmdir copy/lost+found");
  output_of(kAdopt);
  mount();
  EXPECT_EQ(tree_of("mnt/blobs/app"), tree_of("copy"));
  unmount();
  output_of("piecefs verify store; piecefs eject store");
  EXPECT_EQ(tree_of("store") + output_of("stat -c '%a %y' store"), before);
}

TEST_F(AdoptedTree, ComesBackWithItsChangesAndTheRestIsSetAside) {
  make_tree();
  output_of(kAdopt);
  mount("--margin 0s");
  output_of(R"(cd mnt/blobs; mkdir other; echo 1 >other/piece; echo 2 >../ordinary; cd app
               echo 3 >new; mv photos pictures; rm hashstore; mkdir .piecefs; echo 4 >.piecefs/f
               piecefs gc . --literal -- find . -type f ! -name top -printf '%P\n')");
  output_of("cp -a mnt/blobs/app copy; rm -r copy/.piecefs");
  unmount();
  EXPECT_THAT(output_of("piecefs eject store"), HasSubstr("piecefs-set-aside"));
  EXPECT_EQ(output_of("find store/piecefs-set-aside -type f -exec cat {} + | sort"),
            "1\n2\n4\ntop\n");
  output_of("rm -r store/{piecefs-set-aside,lost+found}");
  EXPECT_EQ(tree_of("store"), tree_of("copy"));
}

TEST_F(AdoptedTree, KeepsItsPathAsTheManualSays) {
  make_tree("srv/uploads");
  const std::string before = tree_of("srv/uploads");
  const auto run_block = [&](int number) {
    output_of(fmt::format(R"(awk '/^```/ {{ ++fences; next }} fences == {}' {}/docs/clients.md |
                             sed "s, /, $PWD/,g" | bash -e)",
                          2 * number - 1, source_directory().string()));
  };
  run_block(1);
  EXPECT_EQ(read_file(scratch_ / "srv/uploads/latest/a.jpg"), "photos/2026/a.jpg\n");
  if (geteuid() == 0) {
    output_of(R"(chmod 755 .; chmod o+rx srv/uploads/ mnt/uploads{,/blobs}
                 setpriv --reuid 33 --regid 33 --clear-groups cat srv/uploads/top)");
  }
  output_of("piecefs unmount mnt/uploads");
  EXPECT_NE(run("mkdir -p srv/uploads/new").status, 0);
  output_of("piecefs mount srv/uploads.store mnt/uploads");
  run_block(2);
  EXPECT_EQ(tree_of("srv/uploads"), before);
}

TEST_F(AdoptedTree, BothWaysFinishAfterAKill) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  use_memory_disk();
  const std::array<std::string, 2> commands{"piecefs init fast/tree --adopt --namespace app",
                                            "piecefs eject fast/tree"};
  int kills = 0;
  for (int count = 1, before = -1; kills > before; ++count) {
    before = kills;
    output_of("rm -rf fast/tree");
    make_tree("fast/tree");
    const std::string tree = tree_of("fast/tree");
    for (const std::string& command : commands) {
      if (run(killed_at("rename", count) + " " + command).status == 0) continue;
      ++kills;
      output_of(command);
    }
    ASSERT_EQ(tree_of("fast/tree"), tree) << "killed at rename " << count;
  }
  EXPECT_GT(kills, 16);
}

TEST_F(AdoptedTree, ExtendedAttributesAreHiddenOnlyIfAsked) {
  make_tree();
  for (const char* name : {".", "top", "photos/empty", "photos/2026/a.jpg"}) {
    add_xattr(store_ / name);
    const Outcome refused = run(kAdopt);
    EXPECT_EQ(refused.status, 1) << name;
    EXPECT_THAT(refused.output, HasSubstr("user.type"));
    removexattr((store_ / name).c_str(), "user.type");
  }
  add_xattr(store_ / "photos/2026/a.jpg");
  output_of(fmt::format("{} --hide-xattrs; piecefs eject store", kAdopt));
  EXPECT_EQ(getxattr((store_ / "photos/2026/a.jpg").c_str(), "user.type", nullptr, 0), 4);
}

TEST_F(AdoptedTree, ANodesExtendedAttributesAreRefusedToo) {
  make_node(3);
  add_xattr(store_ / "blobs" / piece_path(2));
  EXPECT_THAT(run("piecefs init store --adopt").output, HasSubstr("--hide-xattrs"));
  EXPECT_FALSE(exists(store_ / ".piecefs"));
}

TEST_F(AdoptedTree, MistakesAreRefused) {
  EXPECT_EQ(run("piecefs init new --namespace app").status, 2);
  EXPECT_EQ(run("mkdir plain; piecefs init plain --adopt --namespace a/b").status, 2);
  EXPECT_THAT(run("piecefs init plain --adopt").output, HasSubstr("--namespace"));
  EXPECT_THAT(run(R"((cd plain; for _ in $(seq 16); do mkdir $(printf %0250d 0); cd 0*; done)
                     piecefs init plain --adopt --namespace app --hide-xattrs)")
                  .output,
              HasSubstr("at most 4000 bytes"));
  EXPECT_THAT(
      run("mkdir plain/piecefs-set-aside; piecefs init plain --adopt --namespace app").output,
      HasSubstr("from an eject"));
  mount();
  EXPECT_THAT(run("mkdir mnt/blobs/x; piecefs init mnt/blobs/x --adopt --namespace x").output,
              HasSubstr("store already"));
}

}  // namespace
}  // namespace piecefs
