// init, mount and unmount, and the scripts around them.
#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

class Lifecycle : public MountTest {
 protected:
  void expect_failure(const std::string& script, const std::string& cause) {
    const Outcome outcome = run(script);
    EXPECT_NE(outcome.status, 0) << script;
    EXPECT_THAT(outcome.output, HasSubstr(cause));
  }
};

TEST_F(Lifecycle, MountRefusesWhatIsNotAStoreAndLeavesItAlone) {
  expect_failure("mkdir plain; touch plain/file; piecefs mount plain mnt", "not a piecefs store");
  expect_failure("piecefs init plain", "not empty");
  expect_failure("piecefs mount missing mnt", "No such file");
  EXPECT_EQ(output_of("ls -A . plain"), ".:\nplain\n\nplain:\nfile\n");
}

TEST_F(Lifecycle, AStoreHasOneDaemon) {
  mount();
  expect_failure("piecefs mount store second", "mounted at");
  expect_failure("piecefs init store", "a store already");
  expect_failure("piecefs init other; piecefs mount other mnt", "already");
}

TEST_F(Lifecycle, MountRefusesALaterFormat) {
  expect_failure(
      "piecefs init store; sed -i '1s/.*/piecefs 99/' store/.piecefs/format; piecefs mount store "
      "mnt",
      "format version 99");
}

TEST_F(Lifecycle, MountRefusesAnOldCopyOfTheIndex) {
  output_of(R"(piecefs init store --index index; cp -a index old
               piecefs mount store mnt; mkdir mnt/blobs/ns; echo x > mnt/blobs/ns/x; piecefs unmount mnt
               mv index current; mv old index)");
  expect_failure("piecefs mount store mnt", "older than the store");
  EXPECT_EQ(output_of("rm -r index; mv current index; piecefs mount store mnt; cat mnt/blobs/ns/x"),
            "x\n");
}

TEST_F(Lifecycle, MountDoesNotHideTheStoresInsides) {
  expect_failure("piecefs init store; piecefs mount store store/.piecefs/files",
                 "a part of the store");
  EXPECT_EQ(output_of("find store/.piecefs/files -type f"), "");
}

TEST_F(Lifecycle, MountRecoversItsDeadMountPointWithWhatWasClosed) {
  mount();
  output_of("mkdir mnt/blobs/ns; echo x > mnt/blobs/ns/x");
  kill_daemon();
  expect_failure("piecefs status mnt", "has died");
  output_of("piecefs mount store mnt/");
  EXPECT_EQ(read_file(blobs_ / "ns/x"), "x\n");
  EXPECT_EQ(output_of("grep -c \" $PWD/mnt \" /proc/self/mounts"), "1\n");
}

TEST_F(Lifecycle, AStoreCanBeItsOwnMountPointUnderAnyName) {
  EXPECT_THAT(output_of(R"(name='my store,1'; piecefs init "$name"
                           piecefs mount "$name" "$name"; echo x > "$name/file"; piecefs unmount "$name"
                           piecefs mount "$name" "$name"; cat "$name/file"; piecefs unmount "$name"
                           LC_ALL=C ls -A "$name")"),
              testing::EndsWith("x\n.piecefs\nblobs\nhashstore\ntrash\n"));
}

TEST_F(Lifecycle, UnmountWaitsForTheDaemonAndRefusesWhileTheMountIsInUse) {
  output_of("piecefs init store; faketime 2026-11-01 piecefs mount store mnt");
  expect_failure("exec 3> mnt/file; piecefs unmount mnt", "busy");
  output_of("piecefs unmount mnt; flock --nonblock store/.piecefs true");
  expect_failure("piecefs unmount mnt", "not a piecefs mount");
  expect_failure("piecefs restore mnt", "not a piecefs mount");
}

TEST_F(Lifecycle, SigtermUnmountsCleanly) {
  EXPECT_EQ(
      output_of(R"(piecefs init store > /dev/null; piecefs mount -f store mnt 2> log & daemon=$!
                         until test -e mnt/.status; do kill -0 $daemon; sleep 0.01; done
                         mkdir mnt/blobs/ns; exec 3> mnt/blobs/ns/open; echo x >&3
                         kill $daemon; wait $daemon; test ! -e mnt/.status
                         piecefs mount store mnt; cat mnt/blobs/ns/open)"),
      "x\n");
}

// With a build that does nothing.
TEST_F(Lifecycle, MountShMakesAStoreOnlyOfADirectoryThatIsNewOrEmpty) {
  EXPECT_EQ(output_of(fmt::format(R"sh(
    mkdir -p tools/setup; cp '{}/mount.sh' .
    echo 'ROOT=.; BUILD=$(dirname "$(command -v piecefs)"); install_packages() {{ :; }}; build() {{ :; }}' \
      > tools/setup/common.sh
    ./mount.sh store mnt; piecefs unmount mnt
    ./mount.sh mnt mnt; piecefs unmount mnt
    piecefs mount -f mnt mnt 2> log & daemon=$!
    until test -e mnt/.status; do kill -0 $daemon; sleep 0.01; done
    {{ kill -KILL $daemon; wait $daemon || true; ./mount.sh mnt mnt; }} 2> log)sh",
                                  source_directory().string())),
            "Made a new store in store\nMade a new store in mnt\n");
}

TEST_F(Lifecycle, TheDemoRunsAndCleansUp) {
  EXPECT_THAT(
      output_of(fmt::format("TMPDIR=$PWD {}/tools/setup/demo.sh", source_directory().string())),
      HasSubstr("\nEvery byte is back.\n"));
  EXPECT_TRUE(std::filesystem::is_empty(scratch_));
}

}  // namespace
}  // namespace piecefs
