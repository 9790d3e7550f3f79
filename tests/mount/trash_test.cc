// Browsing the trash, and the ways out of it.
#include "tests/mount/demo_namespace.h"
#include "util/file.h"

namespace piecefs {
namespace {

namespace fs = std::filesystem;
using TrashView = DemoNamespace;

TEST_F(TrashView, ShowsASweptPieceReadOnlyAndCountsLookUpsOfItsOldPath) {
  const std::string uploaded = output_of("stat -c %z mnt/blobs/demo/sub/c");
  output_of("cp ab.filter mnt/.control/");
  EXPECT_EQ(status("/namespaces/demo/trash_hits"), "0");
  EXPECT_FALSE(fs::exists(demo_ / "sub/c"));
  EXPECT_NE(status("/namespaces/demo/trash_hits"), "0");
  EXPECT_EQ(output_of("cat mnt/trash/demo/$(date -u +%F)/sub/c"), "sub/c\n");
  EXPECT_EQ(output_of("du -sb mnt/.trash | cut -f 1"), "6\n");
  EXPECT_EQ(output_of("stat -c %z mnt/.trash/demo/*/sub/c"), uploaded);
  EXPECT_EQ(error_of([&] { write_file(trash_day("demo") / "sub/c", "x"); }).code(), EPERM);
  EXPECT_EQ(error_of([&] { write_file(trash_day("demo") / "new", "x"); }).code(), EPERM);
  for (const std::string change : {"chmod 600", "touch -c", "touch -d 2020-01-01"}) {
    EXPECT_THAT(run(change + " mnt/.trash/demo/*/sub/c").output, HasSubstr("not permitted"));
  }
  EXPECT_EQ(status("/namespaces/demo/trash"), R"({"bytes":6,"pieces":1})");
}

TEST_F(TrashView, WarnsOnlyOfHitsOnPiecesThatAreStillMissing) {
  sweep_keeping("demo", "a");
  output_of("echo again > mnt/blobs/demo/b");
  EXPECT_NE(status("/namespaces/demo/trash_hits"), "0");
  EXPECT_THAT(summary(), Not(HasSubstr("looked for")));
  output_of("test ! -e mnt/blobs/demo/sub/c; test ! -e mnt/blobs/demo/sub/c");
  EXPECT_THAT(summary(), HasSubstr("looked for 1 of the pieces"));
  output_of("touch mnt/.control/restore");
  sweep_keeping("demo", "a b");
  EXPECT_THAT(summary(), Not(HasSubstr("looked for")));
}

TEST_F(TrashView, MovesOnePieceInAndOutAndKeepsItsUploadTime) {
  const std::string uploaded = output_of("stat -c %z mnt/blobs/demo/a");
  output_of(
      "mkdir -p mnt/trash/demo/2026-01-02; mv mnt/blobs/demo/{a,b} mnt/trash/demo/2026-01-02/");
  EXPECT_EQ(status("/sweeps/0/pieces"), "2");
  output_of("mv mnt/trash/demo/2026-01-02/a mnt/blobs/demo/; rm mnt/trash/demo/2026-01-02/b");
  remount();
  EXPECT_THAT(live(), ElementsAre("a", "sub/c"));
  EXPECT_EQ(output_of("stat -c %z mnt/blobs/demo/a"), uploaded);
  EXPECT_EQ(status("/namespaces/demo/trash/pieces"), "0");
  EXPECT_NE(run("mv mnt/blobs/demo/a mnt/trash/demo/2026-01-02/other").status, 0);
  EXPECT_THAT(live(), ElementsAre("a", "sub/c"));
}

TEST_F(TrashView, RestoresOneSweepAndPurgesAnother) {
  output_of("cp ab.filter mnt/.control/");
  sweep_keeping("demo", "a");
  EXPECT_THAT(output_of("piecefs restore mnt 2"), HasSubstr("1 restored"));
  EXPECT_THAT(output_of("piecefs purge mnt 1"), HasSubstr("1 deleted"));
  EXPECT_THAT(live(), ElementsAre("a", "b"));
  EXPECT_TRUE(fs::is_empty(mount_ / ".trash"));
  EXPECT_THAT(run("piecefs restore mnt 1").output, HasSubstr("sweep 1 has expired"));
  EXPECT_THAT(run("piecefs confirm mnt 9").output, HasSubstr("there is no sweep 9"));
  EXPECT_NE(run("touch mnt/.control/purge-9").status, 0);
}

TEST_F(TrashView, RestoresIntoADirectoryThatWasRemoved) {
  output_of("cp ab.filter mnt/.control/; rm -r mnt/blobs/demo");
  remount();
  output_of("echo anything > mnt/.control/restore");
  EXPECT_THAT(live(), ElementsAre("sub/c"));
}

TEST_F(TrashView, LeavesAPieceWhoseDirectorysNameIsAFileNow) {
  output_of("cp ab.filter mnt/.control/; rmdir mnt/blobs/demo/sub; echo new > mnt/blobs/demo/sub");
  output_of("touch mnt/.control/restore");
  EXPECT_THAT(live(), ElementsAre("a", "b", "sub"));
  EXPECT_THAT(report(1), HasSubstr("could not be restored"));
  output_of("rm mnt/blobs/demo/sub; touch mnt/.control/restore");
  EXPECT_EQ(read_file(demo_ / "sub/c"), "sub/c\n");
}

TEST_F(TrashView, HoldsASweepWhoseFilterKnowsNoPieceUntilItIsConfirmed) {
  sweep_keeping("demo", "x y z");
  sweep_keeping("demo", "x y z");
  EXPECT_THAT(report(1), HasSubstr("confirm-1"));
  EXPECT_THAT(summary(), HasSubstr("Sweep 1 is held"));
  unmount();
  mount("", "faketime '8 days'");
  EXPECT_TRUE(eventually([&] { return status("/sweeps/1/state") == "expired"; }));
  EXPECT_EQ(status("/sweeps/0/state"), "held");
  std::error_code error;
  fs::remove(trash_day("demo") / "a", error);
  EXPECT_EQ(error.value(), EPERM);
  output_of("touch mnt/.control/confirm-1");
  EXPECT_TRUE(eventually([&] { return status("/sweeps/0/state") == "expired"; }));
}

TEST_F(TrashView, HoldsASweepThatTakesMostOfManyPiecesUnlessToldNotTo) {
  for (int i = 0; i < 999; ++i) write_file(demo_ / std::to_string(i), "");
  sweep_keeping("demo", "a b");
  EXPECT_THAT(report(1), HasSubstr("more than half"));
  output_of("touch mnt/.control/restore");
  sweep_keeping("demo", "a b 0");
  EXPECT_EQ(status("/sweeps/1/state"), "trashed");
  output_of("touch mnt/.control/restore");
  remount("--no-hold");
  sweep_keeping("demo", "x");
  EXPECT_EQ(status("/sweeps/2/state"), "trashed");
}

TEST_F(TrashView, NeverTouchesOrdinaryFilesOrOtherNamespaces) {
  output_of("mkdir mnt/blobs/other; cd mnt; touch top blobs/beside blobs/other/c .trash/note");
  sweep_keeping("demo", "x");
  output_of("touch mnt/.control/purge-1");
  EXPECT_THAT(files_below(blobs_), ElementsAre("beside", "other/c"));
  EXPECT_THAT(files_below(mount_ / ".trash"), ElementsAre("note"));
  EXPECT_TRUE(fs::exists(mount_ / "top"));
}

TEST_F(TrashView, SaysWhenANamespaceHasHadNoFilterForLong) {
  EXPECT_THAT(summary(), Not(HasSubstr("no filter")));
  unmount();
  mount("", "faketime -f +30d");
  EXPECT_THAT(summary(), HasSubstr("demo has had no filter for 30 days"));
}

TEST_F(TrashView, ARestoreSaysEachTimeWhatStayed) {
  output_of("cp ab.filter mnt/.control/; echo new > mnt/blobs/demo/sub/c");
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(output_of("piecefs restore mnt"), HasSubstr("1 could not come back"));
  }
}

TEST_F(TrashView, AFilterThatHealsEverythingDoesNotDoubtItsNamespace) {
  sweep_keeping("demo", "x");
  sweep_keeping("demo", "a b sub/c");
  EXPECT_EQ(live().size(), 3);
  EXPECT_THAT(report(2), HasSubstr("every piece was in the trash already"));
}

}  // namespace
}  // namespace piecefs
