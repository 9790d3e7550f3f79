// Renaming a directory within its namespace.
#include <dirent.h>

#include <future>

#include "fs/store/store.h"
#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

class DirectoryRenames : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    mount();
    output_of(R"(mkdir -p mnt/blobs/ns/{old/{sub/deep,empty},there}; cd mnt/blobs/ns/old
                 echo a >a; echo b >sub/deep/b; seq 900000 >sub/large; ln -s ../a sub/link
                 chmod 750 sub; find . -exec touch -h -d 2001-02-03 {} +)");
  }

  std::string tree_at(const std::string& name) const {
    return output_of("cd mnt/blobs/ns/" + name + R"(
      find . -printf '%p %y %m %i %T@ %l\n' | sort; find . -type f | sort | xargs md5sum)");
  }
  // The errno, or 0.
  int move(const std::string& from, const std::string& to) const {
    return rename((ns_ / from).c_str(), (ns_ / to).c_str()) == 0 ? 0 : errno;
  }
  // Of old to new, at its second packed piece.
  void kill_a_rename() {
    unmount();
    mount("",
          "strace -f -o /dev/null -P store/.piecefs/packs/00000000 -e "
          "inject=pwritev:signal=KILL:when=2");
    EXPECT_NE(move("old", "new"), 0);
    kill_daemon();
    output_of("fusermount3 -u mnt");
  }

  const Path ns_ = blobs_ / "ns";
};

TEST_F(DirectoryRenames, KeepEverythingAndSurviveARemountAndARebuild) {
  const std::string before = tree_at("old");
  ASSERT_EQ(move("old", "there/new"), 0);
  EXPECT_FALSE(exists(ns_ / "old"));
  EXPECT_EQ(tree_at("there/new"), before);
  remount();
  EXPECT_EQ(tree_at("there/new"), before);
  unmount();
  output_of("piecefs verify store; piecefs rebuild store");
  mount();
  EXPECT_THAT(files_below(ns_), testing::IsSupersetOf({"there/new/sub/large", "there/new/a"}));
  EXPECT_FALSE(exists(ns_ / "old/a"));
}

TEST_F(DirectoryRenames, TheNewPathsAreTheIds) {
  ASSERT_EQ(move("old", "new"), 0);
  sweep_keeping("ns", "new/a new/sub/large");
  EXPECT_THAT(files_below(trash_day("ns")), ElementsAre("new/sub/deep/b"));
}

TEST_F(DirectoryRenames, OpenFilesAndWorkingDirectoriesFollow) {
  EXPECT_EQ(output_of(R"(
    cd mnt/blobs/ns/old/sub; exec 3>draft 4>>large 5<deep/b; echo one >&3
    mv ../../old ../../new
    echo two >&3; echo more >&4; exec 3>&- 4>&-; echo c >deep/c
    cat <&5; cd ../../new/sub; cat draft deep/c link; tail -1 large)"),
            "b\none\ntwo\nc\na\nmore\n");
  kill_daemon();
  mount();
  EXPECT_EQ(read_file(ns_ / "new/sub/draft"), "one\ntwo\n");
}

TEST_F(DirectoryRenames, WhatAnOpenUploadReplacesGoesToTheTrash) {
  const std::string large = read_file(ns_ / "old/sub/large");
  const std::array uploads{File::open(ns_ / "old/a", O_WRONLY | O_TRUNC),
                           File::open(ns_ / "old/sub/large", O_WRONLY | O_TRUNC)};
  for (const File& upload : uploads) upload.write_at(0, "half");
  ASSERT_EQ(move("old", "new"), 0);
  kill_daemon();
  mount();
  EXPECT_EQ(read_file(trash_day("ns") / "old/a"), "a\n");
  EXPECT_TRUE(read_file(trash_day("ns") / "old/sub/large") == large);
  output_of("piecefs verify mnt");
}

TEST_F(DirectoryRenames, OneThatWasKilledIsFinishedAfterARebuild) {
  output_of("cd mnt/blobs/ns; mkdir -p new/sub/deep; echo swept >new/sub/deep/b");
  sweep_keeping("ns", "old/a old/sub/deep/b old/sub/large");
  output_of(R"(cd mnt; rm -r blobs/ns/new; day=.trash/ns/2026-01-01/old; mkdir -p $day
               echo garbage >blobs/ns/old/0; mv blobs/ns/old/0 $day; seq 900000 >blobs/ns/old/0)");
  kill_a_rename();
  output_of("mv store first; cp -a first store; piecefs rebuild store");
  mount();
  EXPECT_EQ(output_of("cd mnt/blobs/ns/new; cat a sub/deep/b sub/link; wc -l <sub/large; wc -l <0"),
            "a\nb\na\n900000\n900000\n");
  EXPECT_FALSE(exists(ns_ / "old"));
}

TEST_F(DirectoryRenames, InACopyOfTheStoreASweptFileDoesNotPassForOneThatMoved) {
  output_of("cd mnt/blobs/ns; mkdir -p new/sub/deep; seq 900000 >new/sub/deep/b");
  sweep_keeping("ns", "old/a old/sub/deep/b old/sub/large");
  output_of("rm -r mnt/blobs/ns/new");
  kill_a_rename();
  output_of("mv store first; cp -a first store; piecefs rebuild store");
  mount();
  EXPECT_TRUE(read_file(ns_ / "new/sub/deep/b") == "b\n");
  EXPECT_EQ(output_of("cat mnt/.trash/ns/*/new/sub/deep/b | wc -l"), "900000\n");
}

TEST_F(DirectoryRenames, OneThatCannotBeFinishedStaysInTheStatus) {
  write_file(ns_ / "old/sub/deep/z", "a mark in the pack");
  kill_a_rename();
  output_of("sed -i 's/a mark in the pack/a flaw in the pack/' store/.piecefs/packs/00000000");
  mount();
  output_of("rm mnt/blobs/ns/old/sub/deep/z; piecefs verify mnt");
  remount();
  EXPECT_THAT(status("/attention"), HasSubstr("under both names"));
  output_of("rm -r mnt/blobs/ns/old");
  EXPECT_THAT(status("/attention"), Not(HasSubstr("under both names")));
}

TEST_F(DirectoryRenames, AListingGoesOnAfterwards) {
  output_of("cd mnt/blobs/ns/old/empty; seq 2000 | xargs touch");
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir((ns_ / "old/empty").c_str()), closedir);
  std::multiset<std::string> names{readdir(stream.get())->d_name};
  ASSERT_EQ(move("old", "new"), 0);
  while (const dirent* entry = readdir(stream.get())) names.insert(entry->d_name);
  EXPECT_EQ(names.size(), 2002);
  EXPECT_EQ(Names(names.begin(), names.end()).size(), 2002);
}

TEST_F(DirectoryRenames, ReplaceOnlyAnEmptyDirectory) {
  output_of("cd mnt/blobs/ns; mkdir piece link; echo x >piece/x; ln -s x link/x");
  EXPECT_EQ(move("old", "piece"), ENOTEMPTY);
  EXPECT_EQ(move("old", "link"), ENOTEMPTY);
  EXPECT_EQ(move("old", "piece/x"), ENOTDIR);
  const std::string before = tree_at("old");
  EXPECT_EQ(move("old", "there"), 0);
  EXPECT_EQ(tree_at("there"), before);
}

TEST_F(DirectoryRenames, TheTrashKeepsItsPaths) {
  sweep_keeping("ns", "old/a");
  ASSERT_EQ(move("old", "new"), 0);
  output_of("piecefs restore mnt");
  EXPECT_TRUE(exists(ns_ / "new/a"));
  EXPECT_THAT(files_below(ns_ / "old"), ElementsAre("sub/deep/b", "sub/large"));
  EXPECT_FALSE(equivalent(ns_ / "old/sub", ns_ / "new/sub"));
}

TEST_F(DirectoryRenames, RefuseOtherNamespacesAndPathsThatGrowTooLong) {
  output_of("mkdir mnt/blobs/other");
  EXPECT_EQ(move("old", "../other/new"), EXDEV);
  EXPECT_EQ(move("old", "../new"), EXDEV);
  EXPECT_EQ(move("../ns", "../other/ns"), EXDEV);
  output_of(R"(cd mnt/blobs/ns/old; name=$(printf %0250d 0)
               for _ in $(seq 15); do mkdir $name; cd $name; done)");
  EXPECT_EQ(move("old", std::string(250, 'n')), ENAMETOOLONG);
  EXPECT_EQ(read_file(ns_ / "old/a"), "a\n");
}

TEST_F(DirectoryRenames, WorkUpToTheLimit) {
  output_of(fmt::format("cd mnt/blobs/ns/there; seq {} | xargs touch", kMostRenamedEntries + 1));
  EXPECT_EQ(move("there", "new"), EXDEV);
  output_of("rm mnt/blobs/ns/there/1");
  EXPECT_EQ(move("there", "new"), 0);
  EXPECT_EQ(files_below(ns_ / "new").size(), kMostRenamedEntries);
}

TEST_F(DirectoryRenames, ADamagedPieceUndoesIt) {
  write_file(ns_ / "old/sub/deep/z", "a mark in the pack");
  unmount();
  output_of("sed -i 's/a mark in the pack/a flaw in the pack/' store/.piecefs/packs/00000000");
  mount();
  const Names before = files_below(ns_);
  EXPECT_EQ(move("old", "new"), EIO);
  EXPECT_FALSE(exists(ns_ / "new"));
  remount();
  EXPECT_EQ(files_below(ns_), before);
}

TEST_F(DirectoryRenames, NoClientSeesOneHalfDone) {
  const File inside = File::open(ns_ / "old/sub", O_RDONLY | O_DIRECTORY);
  auto renaming = std::async(std::launch::async, [&] {
    int failures = 0;
    for (int round = 0; round < 20; ++round) failures += move("old", "new") + move("new", "old");
    return failures;
  });
  int misses = 0;
  do {
    misses += inside.find_below("deep/b", O_RDONLY) ? 0 : 1;
    misses += inside.list().size() == 3 ? 0 : 1;
  } while (renaming.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  EXPECT_EQ(renaming.get(), 0);
  EXPECT_EQ(misses, 0);
}

}  // namespace
}  // namespace piecefs
