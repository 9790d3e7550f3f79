// The rules that a store keeps, touching, and copies of a mount.
#include "gc/sweep/glob.h"
#include "tests/cron/cron_test.h"

namespace piecefs {
namespace {

using StoredRules = CronTest;

TEST_F(StoredRules, ANamespacesComeFirstThenTheMountsOptionsThenTheStores) {
  output_of("piecefs set mnt retention=9d margin=5h capacity=1MB; piecefs set mnt ns retention=2d");
  const auto rule = [&](const std::string& where, const std::string& key) {
    return std::stod(output_of(fmt::format("piecefs set {} --json | jq .{}", where, key)));
  };
  EXPECT_EQ(rule("mnt", "margin_seconds"), 0);
  EXPECT_THAT(run("head -c 2M /dev/zero >mnt/blobs/ns/big").output, HasSubstr("No space"));
  unmount();
  output_of("piecefs rebuild store");
  mount("--retention 4d");
  EXPECT_EQ(rule("mnt", "retention_seconds"), 4 * 86400);
  EXPECT_EQ(rule("mnt/blobs/ns", "retention_seconds"), 2 * 86400);
  EXPECT_THAT(gc().output, HasSubstr("margin of 5h"));
  EXPECT_EQ(output_of(R"(piecefs gc mnt/blobs/ns --keep keep.txt --margin 0s --json |
                         jq '(.expires | fromdate) - (.time | fromdate) | floor')"),
            "172800\n");
  output_of("piecefs set mnt ns retention=");
  EXPECT_EQ(rule("mnt ns", "retention_seconds"), 4 * 86400);
}

TEST_F(StoredRules, AWrongOneChangesNothing) {
  const std::string before = output_of("piecefs set mnt");
  for (const auto& [words, cause] : {std::pair{"prune=on retension=1d", "no rule 'retension'"},
                                     {"prune=on max-trash=lots", "5000 or 10%"},
                                     {"ns capacity=1GB", "of the whole store"},
                                     {"typo prune=on", "no directory blobs/typo"},
                                     {"ns 'keep=*.{a,b}'", "several patterns"},
                                     {"ns keep=/mnt/blobs/ns/a", "below the namespace"},
                                     {"ns prune on", "not KEY=VALUE"}}) {
    EXPECT_THAT(run(std::string("piecefs set mnt ") + words).output, HasSubstr(cause));
  }
  EXPECT_EQ(output_of("piecefs set mnt"), before);
}

TEST_F(StoredRules, KeepProtectsFromEverySweepAndItsLossStopsThem) {
  output_of("piecefs set mnt ns 'keep=d/**'");
  EXPECT_THAT(filter_and_sweep().output, HasSubstr("Kept by rule:          1 piece"));
  EXPECT_EQ(gc().status, 0);
  EXPECT_EQ(live(), 301);
  EXPECT_THAT(files_below(trash_day("ns")), ElementsAre("junk"));
  unmount();
  output_of("sed -i s/keep/kelp/ store/.piecefs/rules");
  mount("--margin 0s");
  EXPECT_THAT(gc().output, HasSubstr("rules are lost"));
  EXPECT_THAT(output_of("piecefs status mnt"), HasSubstr("rules are lost"));
  output_of("piecefs set mnt ns 'keep=d/**'");
  remount("--margin 0s");
  EXPECT_THAT(gc().output, HasSubstr("paused=off"));
  EXPECT_EQ(output_of("piecefs set mnt --json | grep -c 'paused.: true'"), "2\n");
  output_of("piecefs set mnt paused=off");
  EXPECT_EQ(gc().status, 0);
  EXPECT_EQ(live(), 301);
}

TEST_F(StoredRules, RescueUndoesNoDeletion) {
  output_of(R"(piecefs gc mnt/blobs/ns --keep keep.txt; echo new >mnt/blobs/ns/junk
               piecefs set mnt ns rescue=on; rm mnt/blobs/ns/junk)");
  EXPECT_FALSE(exists(ns_ / "junk"));
  EXPECT_TRUE(exists(ns_ / "d/junk"));
}

TEST_F(StoredRules, MaxTrashRefusesASweepByAnyWayIn) {
  output_of("piecefs set mnt ns max-trash=1");
  EXPECT_EQ(gc().status, 1);
  EXPECT_THAT(filter_and_sweep().output, HasSubstr("would take 2 of 302 pieces"));
  EXPECT_NE(run("cp f mnt/.control/").status, 0);
  EXPECT_NE(run("rsync f mnt/.control/").status, 0);
  remount("--margin 0s");
  EXPECT_FALSE(std::filesystem::exists(mount_ / ".control/f"));
  EXPECT_THAT(output_of("piecefs status mnt"), HasSubstr("Sweep 4 of ns was refused"));
  EXPECT_EQ(live(), 302);
  output_of("piecefs set mnt ns max-trash=1%; cp f mnt/.control/");
  EXPECT_EQ(live(), 300);
}

TEST_F(StoredRules, RescueBringsBackWhatIsLookedUp) {
  write_file(ns_ / "wanted", "here");
  change_then_list("piecefs set mnt ns rescue=on");
  EXPECT_EQ(gc().status, 0);
  output_of("piecefs why mnt/blobs/ns/junk");
  EXPECT_EQ(read_file(ns_ / "wanted"), "here");
  EXPECT_EQ(live(), 301);
}

TEST_F(StoredRules, PruneRemovesOnlyWhatExpiryEmpties) {
  change_then_list("mkdir -p mnt/blobs/ns/{xy/z,unused,used}; touch mnt/blobs/ns/{xy/z,used}/junk");
  output_of("piecefs set mnt ns prune=on keep=used");
  remount("--margin 0s");
  output_of("ls mnt/blobs/ns/xy/z; piecefs gc mnt/blobs/ns --keep keep.txt; piecefs purge mnt 1");
  EXPECT_EQ(output_of("cd mnt/blobs; test ! -e ns/xy; find ns -type d | sort"),
            "ns\nns/unused\nns/used\n");
}

TEST(KeepPatterns, AreReadAsInAGitignore) {
  for (const char* pattern :
       {"a/**", "a", "a/", "./a/b", "*.jpg", "**/c.jpg", "a/**.jpg", "b", "a/*/?.jpg"}) {
    EXPECT_TRUE(Glob(pattern).matches("a/b/c.jpg")) << pattern;
  }
  for (const char* pattern : {"b/**", "a/*.jpg", "./b", "*.png", "a/b/c", "a/b/c.jpg/d"}) {
    EXPECT_FALSE(Glob(pattern).matches("a/b/c.jpg")) << pattern;
  }
  EXPECT_TRUE(Glob(R"(a\,b)").matches("a,b"));
}

using Touching = CronTest;

TEST_F(Touching, SparesAPieceFromAnEarlierListOnly) {
  change_then_list("head -c 5M /dev/zero >mnt/blobs/ns/loose");
  output_of(
      "touch -d 2001-01-01 mnt/blobs/ns/junk; touch -a mnt/blobs/ns/loose; chmod 600 "
      "mnt/blobs/ns/d/junk");
  kill_daemon();
  mount("--margin 0s");
  EXPECT_EQ(output_of("find mnt/blobs/ns -type f -cnewer keep.txt | wc -l"), "2\n");
  EXPECT_EQ(filter_and_sweep().status, 0);
  EXPECT_THAT(files_below(trash_day("ns")), ElementsAre("d/junk"));
  output_of("piecefs verify mnt");
  change_then_list("true");
  EXPECT_EQ(gc().status, 0);
  EXPECT_EQ(live(), 300);
}

TEST_F(Touching, OutlastsARebuild) {
  output_of("touch mnt/blobs/ns/junk");
  unmount();
  output_of("piecefs rebuild store; piecefs verify store");
  mount("--margin 0s");
  EXPECT_EQ(gc().status, 0);
  EXPECT_THAT(files_below(trash_day("ns")), ElementsAre("d/junk"));
}

TEST_F(Touching, TooLateHoldsTheSweep) {
  change_then_list("echo wanted >mnt/blobs/ns/junk");
  EXPECT_EQ(gc().status, 0);
  output_of("touch mnt/blobs/ns/junk");
  EXPECT_EQ(status("/sweeps/0/state"), "held");
  EXPECT_THAT(read_file(mount_ / ".status/sweeps/1"), HasSubstr("Touching blobs/ns/junk"));
  output_of("piecefs restore mnt 1");
  EXPECT_EQ(status("/sweeps/0/state"), "held");
  output_of("rm mnt/blobs/ns/junk; piecefs restore mnt 1");
  EXPECT_EQ(read_file(ns_ / "junk"), "wanted\n");
}

using CopyOfAMount = CronTest;

TEST_F(CopyOfAMount, NeverSweepsItsDestination) {
  output_of(R"(piecefs filter build keep.txt --namespace ns -o mnt/.control/f
               piecefs init backup-store; piecefs mount backup-store backup
               mkdir backup/blobs/ns; touch backup/blobs/ns/only-here
               sleep 0.02; seq 300 | piecefs filter build --namespace ns --margin 0s -o mnt/.control/g)");
  for (const char* copy : {"rsync -a mnt/ backup/", "cp -a mnt/. backup", "cp -r mnt/. backup"}) {
    run(copy);  // it cannot write the status or the trash
    EXPECT_EQ(files_below(scratch_ / "backup/blobs/ns").size(), 301) << copy;
  }
  output_of("rsync -a --exclude=/.status --exclude=/.trash --exclude=/trash mnt/ backup/");
  EXPECT_EQ(output_of("ls backup/.status/sweeps"), "");
  EXPECT_THAT(output_of("piecefs sync mnt backup"), HasSubstr("Left out: SOURCE's ordinary files"));
  output_of("piecefs unmount backup/blobs/ns");
}

}  // namespace
}  // namespace piecefs
