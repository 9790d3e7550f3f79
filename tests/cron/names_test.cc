// list, why, restoring by path, trash hits, and the terminal.
#include "tests/cron/cron_test.h"

namespace piecefs {
namespace {

class SweptNames : public CronTest {
 protected:
  void SetUp() override {
    CronTest::SetUp();
    if (!IsSkipped()) output_of("piecefs gc mnt/blobs/ns --keep keep.txt");
  }
  bool exists(const std::string& below) const { return access(path(below).c_str(), F_OK) == 0; }
  std::string hits() const { return status("/namespaces/ns/trash_hits"); }
};

TEST_F(SweptNames, AreListedBySweep) {
  EXPECT_EQ(output_of("piecefs list mnt/blobs --sweep 1 | sort"),
            path("d/junk") + '\n' + path("junk") + '\n');
  EXPECT_EQ(output_of("piecefs list mnt --sweep 1 --json | jq -c 'map(.sweep)'"), "[1,1]\n");
  EXPECT_THAT(run("piecefs list mnt --sweep 9").output, HasSubstr("there is no sweep 9"));
}

TEST_F(SweptNames, OneCallIsOneHitAndHitsOutlastARemount) {
  EXPECT_FALSE(exists("junk"));
  EXPECT_EQ(hits(), "1");
  EXPECT_FALSE(exists("junk"));
  EXPECT_EQ(hits(), "2");
  remount();
  EXPECT_EQ(output_of("piecefs list mnt --hits"), path("junk") + '\n');
  EXPECT_THAT(output_of("piecefs status mnt"), HasSubstr("Clients have looked for 1 "));
  EXPECT_FALSE(exists("junk") || exists("junk"));
  EXPECT_EQ(hits(), "4");
  output_of("piecefs list mnt --hits -0 | xargs -0 piecefs restore");
  EXPECT_EQ(live(), 301);
  EXPECT_EQ(output_of("piecefs list mnt --hits"), "");
}

TEST_F(SweptNames, WhyTellsEachFate) {
  EXPECT_THAT(output_of("piecefs why mnt/blobs/ns/1"), HasSubstr("is live"));
  const std::string trashed = output_of("cd mnt/blobs/ns/d; piecefs why junk");
  for (const char* part : {"is in the trash", "sweep 1,", "keep.txt", "margin of 0s", "Expires:"}) {
    EXPECT_THAT(trashed, HasSubstr(part));
  }
  EXPECT_EQ(output_of("piecefs why mnt/trash/ns/*/d/junk"), trashed);
  EXPECT_EQ(hits(), "0");

  output_of("rm mnt/blobs/ns/1; piecefs purge mnt 1");
  remount();
  const std::string expired = output_of("piecefs why mnt/blobs/ns/d/junk");
  for (const char* part : {"has expired", "Uploaded:", "sweep 1,", "keep.txt", "Expired:"}) {
    EXPECT_THAT(expired, HasSubstr(part));
  }
  EXPECT_EQ(output_of("piecefs why mnt/blobs/ns/1 --json | jq -r .versions[].state"), "deleted\n");
  EXPECT_EQ(run("piecefs why mnt/blobs/ns/never").status, 1);
}

TEST_F(SweptNames, ComeBackByPieceDirectoryOrNamespace) {
  for (const auto& [given, left] : {std::pair{"ns/junk", 301}, {"ns/d/", 301}, {"ns", 302}}) {
    output_of("piecefs gc mnt/blobs/ns --keep keep.txt; piecefs restore mnt/blobs/" +
              std::string(given));
    EXPECT_EQ(live(), left) << given;
  }
  EXPECT_EQ(run("piecefs restore mnt/blobs/ns/1").status, 0);
  EXPECT_EQ(run("piecefs restore mnt/blobs/ns/never").status, 1);
}

TEST_F(SweptNames, ARestoreByPathNeverOverwrites) {
  write_file(ns_ / "junk", "new");
  EXPECT_THAT(run("piecefs restore mnt/blobs/ns").output, HasSubstr("1 could not come back"));
  EXPECT_EQ(read_file(ns_ / "junk"), "new");
  EXPECT_EQ(live(), 302);
}

TEST_F(SweptNames, CommandsFindTheMountThroughLinksAndBindMounts) {
  output_of(R"(ln -s mnt/blobs/ns link; mkdir bound; mount --bind mnt/blobs/ns/d bound
               piecefs status link; piecefs verify link/d; piecefs restore link/junk bound/junk
               umount bound)");
  EXPECT_EQ(live(), 302);
}

using Terminal = CronTest;

TEST_F(Terminal, HintsCanBePasted) {
  EXPECT_EQ(run("piecefs gc mnt/blobs/ns -- seq 301").status, 5);
  output_of("hint=$(grep 'brings them back' mnt/.status/sweeps/1); cd /; eval \"$hint\"");
  EXPECT_EQ(live(), 302);
}

TEST_F(Terminal, PurgeAsksAboutAHeldSweep) {
  EXPECT_EQ(run("piecefs gc mnt/blobs/ns -- seq 301").status, 5);
  EXPECT_THAT(run("echo n | script -qec 'piecefs purge mnt 1' /dev/null").output,
              HasSubstr("[y/N]"));
  EXPECT_EQ(status("/sweeps/0/state"), "held");
  output_of("echo y | script -qec 'piecefs purge mnt 1' /dev/null");
  EXPECT_EQ(status("/sweeps/0/state"), "expired");
}

TEST_F(Terminal, AMistypedWordGetsASuggestion) {
  EXPECT_THAT(run("piecefs stauts mnt").output, HasSubstr("did you mean 'status'?"));
  EXPECT_THAT(run("piecefs filter biuld").output, HasSubstr("did you mean 'build'?"));
  EXPECT_THAT(run("piecefs sweep mnt f --dryrun").output, HasSubstr("did you mean '--dry-run'?"));
  EXPECT_THAT(run("piecefs frobnicate").output, Not(HasSubstr("did you mean")));
}

TEST_F(Terminal, TheHintOfWhyCanBePastedForAnyName) {
  change_then_list(R"(touch mnt/blobs/ns/{$'a\n\\\'\xffb','[x,y]'})");
  output_of(R"sh(piecefs gc mnt/blobs/ns --keep keep.txt; cd mnt/blobs/ns; piecefs restore '[x,y]'
                 eval "$(piecefs why $'a\n\\\'\xffb' | grep -o 'piecefs restore .*')")sh");
  EXPECT_EQ(live(), 302);
}

TEST_F(Terminal, APathInTheTrashRestoresOnlyThatDay) {
  output_of(R"(cd mnt; mkdir -p .trash/ns/2026-01-0{1,2}; echo old >blobs/ns/1
               mv blobs/ns/{1,2} .trash/ns/2026-01-01; echo new >blobs/ns/1
               mv blobs/ns/{1,3} .trash/ns/2026-01-02)");
  EXPECT_EQ(run("piecefs restore mnt/.trash/ns/2020-01-01").status, 1);
  output_of("piecefs restore mnt/.trash/ns/2026-01-01/1");
  EXPECT_EQ(read_file(ns_ / "1"), "old\n");
  output_of("piecefs restore mnt/trash/ns/2026-01-01");
  EXPECT_TRUE(exists(ns_ / "2"));
  EXPECT_FALSE(exists(ns_ / "3"));
}

TEST_F(Terminal, ADirectoryComesBackWithTheNewestVersionOfEachName) {
  EXPECT_EQ(gc().status, 0);
  change_then_list("echo new >mnt/blobs/ns/d/junk");
  EXPECT_EQ(gc().status, 0);
  output_of("piecefs restore mnt/blobs/ns/d");
  EXPECT_EQ(read_file(ns_ / "d/junk"), "new\n");
}

TEST_F(Terminal, SetSaysWhatWouldProtectNothing) {
  EXPECT_EQ(run("piecefs set mnt/ns retention=1h").status, 1);
  EXPECT_THAT(output_of("piecefs set mnt ns 'keep=d/**' 'keep=ns/d/**' >/dev/null"),
              testing::AllOf(HasSubstr("keep='ns/d/**' matches no piece"), Not(HasSubstr("'d/"))));
  EXPECT_THAT(run("piecefs umount mnt").output, HasSubstr("'unmount'"));
}

TEST_F(Terminal, CompletionKnowsSweepsAndNamespaces) {
  output_of("piecefs gc mnt/blobs/ns --keep keep.txt; mkdir 'mnt/blobs/n`touch ran`'");
  const auto complete = [&](const std::string& words) {
    return output_of(fmt::format(R"(set +e; source <(piecefs --bash-completion)
        COMP_WORDS=(piecefs {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _piecefs
        echo -n "${{COMPREPLY[*]}}")",
                                 words));
  };
  EXPECT_EQ(complete("confirm mnt ''"), "1");
  EXPECT_EQ(complete("purge --yes mnt ''"), "1");
  EXPECT_EQ(complete("set mnt --j"), "--json");
  EXPECT_EQ(complete("set mnt ns ma"), "margin= max-trash=");
  EXPECT_EQ(complete("list mnt --sweep ''"), "1");
  EXPECT_EQ(complete("set mnt n"), R"(n\`touch\ ran\` ns)");
  EXPECT_EQ(complete("sweep mnt f --namespace ns"), "ns");
  EXPECT_FALSE(std::filesystem::exists(scratch_ / "ran"));
}

}  // namespace
}  // namespace piecefs
