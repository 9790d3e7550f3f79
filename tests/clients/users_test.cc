// Daemons and clients that run as different users.
#include <unistd.h>

#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

class Users : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    if (geteuid() != 0) GTEST_SKIP() << "needs root";
    // The build may be in a directory that only root can enter.
    output_of(R"sh(
      chmod 755 .; mkdir bin; cp "$(command -v piecefs)" bin/
      install -d -o 1000 -g 1000 store mnt home
      mkdir -m 700 private; echo secret > private/file)sh");
  }

  // The script's output when run by that user.
  std::string as_user(int user, const std::string& script, const std::string& launcher = "") {
    write_file(scratch_ / "script", "PATH=$PWD/bin:$PATH; export LC_ALL=C\n" + script);
    return run(fmt::format("chmod 644 script; {0} setpriv --reuid {1} --regid {1} --clear-groups "
                           "bash -e script",
                           launcher, user))
        .output;
  }

  void expect_private_untouched() {
    EXPECT_EQ(output_of("stat -c '%n %a %u' private private/*; cat private/file"),
              "private 700 0\nprivate/file 644 0\nsecret\n");
  }
};

TEST_F(Users, ANodeOfAnotherUserRunsTheWholeCycleOnARootDaemon) {
  mount("--allow-other");
  EXPECT_EQ(as_user(1000, R"sh(
    mkdir -p mnt/temp mnt/blobs/ns/aa
    sqlite3 mnt/node.db 'pragma journal_mode=wal; create table t(x)'
    echo kept > mnt/blobs/ns/aa/kept
    for name in one two; do echo $name > mnt/temp/upload; mv mnt/temp/upload mnt/blobs/ns/aa/$name; done
    echo aa/kept | piecefs filter build --namespace ns --margin 0s -o home/filter 2>/dev/null >&2
    cp home/filter mnt/.control/
    mv mnt/trash/ns/*/aa/one mnt/blobs/ns/aa/
    ls -m mnt/blobs/ns/aa
    touch mnt/.control/restore
    cat mnt/blobs/ns/aa/*
    mkdir -p mnt/trash/ns/2020-01-01/aa; mv mnt/blobs/ns/aa/two mnt/trash/ns/2020-01-01/aa/
    rm -r mnt/trash/ns/2020-01-01
    find mnt ! -user 1000 -o ! -group 1000)sh"),
            "wal\nkept, one\nkept\none\ntwo\n");
}

TEST_F(Users, EverythingInASetGidDirectoryInheritsItsGroup) {
  mount("--allow-other");
  output_of(
      "mkdir mnt/d mnt/blobs/ns; chgrp 50 mnt/{d,blobs,blobs/ns}; chmod 2777 "
      "mnt/{d,blobs,blobs/ns}");
  EXPECT_EQ(as_user(1000, R"sh(
    for place in mnt/{d,blobs,blobs/ns}; do
      touch $place/x-file; mkdir $place/x-directory; ln -s a $place/x-link; stat -c %u:%g $place/x-*
    done | uniq)sh"),
            "1000:50\n");
}

TEST_F(Users, OnlyTheStoresOwnerReachesControl) {
  mount("--allow-other");
  output_of("chmod 777 mnt; chmod 777 mnt/.control; chown 1001 mnt/.control");
  EXPECT_EQ(as_user(1001, R"sh(
    try() { "$@" 2>/dev/null && echo "could $*"; true; }
    echo x > mnt/mine
    try ls mnt/.control
    try touch mnt/.control/restore
    try mv mnt/mine mnt/.control/restore
    try ln mnt/mine mnt/.control/restore
    try chmod 777 mnt/.control
    try mv mnt/.control mnt/taken
    try rmdir mnt/.control
    try cat mnt/mine)sh"),
            "x\ncould cat mnt/mine\n");
}

TEST_F(Users, LinksInTheMountLeadAUserNowhereNew) {
  mount("--allow-other");
  EXPECT_EQ(as_user(1000, R"sh(
    try() { "$@" 2>/dev/null && echo "could $*"; true; }
    mkdir mnt/blobs/ns
    for place in mnt mnt/blobs mnt/blobs/ns mnt/.trash; do
      ln -s "$PWD/private" $place/directory; ln -s "$PWD/private/file" $place/file
      try cat $place/file
      try chmod 666 $place/file
      try touch $place/directory/new
      chown -h 1000:1000 $place/file; touch -h $place/file
      echo mine > mnt/mine; mv -T mnt/mine $place/file
    done
    echo done)sh"),
            "done\n");
  expect_private_untouched();
}

TEST_F(Users, RootAdoptsAUsersDirectoryWithoutFollowingItsLinks) {
  as_user(1000, R"sh(
    mkdir -p store/blobs/ns/aa store/trash/ns; echo old > store/blobs/ns/aa/piece
    for place in . blobs blobs/ns blobs/ns/aa trash trash/ns; do
      ln -s "$PWD/private" store/$place/directory; ln -s "$PWD/private/file" store/$place/file
    done)sh");
  output_of("piecefs init store --adopt");
  mount("--allow-other");
  ASSERT_TRUE(eventually([&] { return status("/adopting") == "false"; }));
  EXPECT_EQ(as_user(1000, R"sh(
    echo new >> mnt/blobs/ns/aa/piece; touch mnt/blobs/ns/aa/next
    find mnt/blobs mnt/.trash -type f -exec cat {} +)sh"),
            "old\nnew\n");
  sweep_keeping("ns", "nothing");
  output_of("touch mnt/.control/purge-1");
  expect_private_untouched();
}

// A user who held a directory open before root adopted it can still change what is in it.
TEST_F(Users, ALinkSwappedInBehindTheDaemonIsNotFollowed) {
  mount("--allow-other");
  const Outcome outcome = run(R"sh(
    top=$PWD; mkdir mnt/d; cd mnt/d
    rmdir $top/store/.piecefs/files/d; ln -s $top/private $top/store/.piecefs/files/d
    ! cat file && ! touch new && ! rm file && { chmod 777 . || true; })sh");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  expect_private_untouched();
}

TEST_F(Users, RootRefusesAStoreThatAUserMade) {
  as_user(1000, "piecefs init store; ln -sf $PWD/private/file store/.piecefs/index/lock.mdb");
  EXPECT_THAT(run("piecefs mount store mnt").output, HasSubstr("belongs to user 1000"));
  // Even when it is handed over, LMDB is not led out of it.
  EXPECT_THAT(run("chown -R root store; piecefs mount store mnt").output, HasSubstr("lock.mdb"));
  expect_private_untouched();
}

TEST_F(Users, RootRefusesAnIndexThatAUserCanReplace) {
  EXPECT_THAT(run("piecefs init store --index home").output, HasSubstr("belongs to user 1000"));
  output_of("piecefs init store --index home/index");
  as_user(1000, "mv home/index home/moved; ln -s ../private home/index");
  EXPECT_THAT(run("piecefs mount store mnt").output, HasSubstr("by way of another link"));
  expect_private_untouched();
}

TEST_F(Users, AUserIsToldWhyRootsStoreDoesNotMount) {
  output_of("piecefs init store");
  EXPECT_THAT(as_user(1000, "piecefs mount store mnt"),
              HasSubstr("belongs to user 0, and only that user may open it"));
}

class UserMounts : public Users {
 protected:
  void SetUp() override {
    Users::SetUp();
    if (IsSkipped()) return;
    if (run("unshare --mount true").status != 0) GTEST_SKIP() << "needs mount namespaces";
  }

  // The machine's own /dev/fuse may be for root alone, and stays so. fusermount3 wants a user name.
  std::string as_nobody(const std::string& script) {
    write_file(scratch_ / "with-fuse", R"sh(
      mkdir dev; mount -t tmpfs tmpfs dev; mknod -m 666 dev/fuse c 10 229
      mount --bind dev/fuse /dev/fuse; exec "$@")sh");
    output_of("chown nobody store mnt home");
    return as_user(std::stoi(output_of("id -u nobody")), script,
                   "unshare --mount bash -e with-fuse");
  }
};

TEST_F(UserMounts, AdoptedDirectoriesThatAreReadOnlyDoNotHinderTheirOwner) {
  EXPECT_EQ(as_nobody(R"sh(
    mkdir -p store/objects/{a,b}; echo x | tee store/objects/{a,b}/data; chmod 555 store/objects{,/*}
    piecefs init store --adopt --namespace ns 2>&1 | grep -o 'has to be writable'
    chmod 755 store/objects
    (piecefs init store --adopt --namespace ns; piecefs mount store mnt) &>/dev/null
    trap 'piecefs unmount mnt &>/dev/null || true' EXIT
    chmod u+w mnt/blobs/ns/objects/a; mv mnt/blobs/ns/objects/a/data mnt/blobs/ns/moved
    (piecefs unmount mnt; piecefs eject store) &>/dev/null
    cat store/moved; stat -c %a store/objects/b)sh"),
            "x\nhas to be writable\nx\n555\n");
}

TEST_F(UserMounts, AUserWhoIsNotRootCanMount) {
  EXPECT_EQ(as_nobody(R"sh(
    { piecefs init store; piecefs mount store mnt; } > home/log 2>&1 || cat home/log
    trap 'piecefs unmount mnt' EXIT
    mkdir mnt/blobs/ns
    head -c 5M /dev/zero > mnt/blobs/ns/large; chmod 0 mnt/blobs/ns/large
    cat mnt/blobs/ns/large 2>&1 || chmod 400 mnt/blobs/ns/large; wc -c < mnt/blobs/ns/large
    install -m 100 /bin/echo mnt/program; mnt/program ran
    exec 3> mnt/blobs/ns/open; chmod 444 mnt/blobs/ns/open; mv mnt/blobs/ns/open mnt/
    echo written >&3; exec 3>&-; cat mnt/open; stat -c %a mnt/open mnt/program)sh"),
            "cat: mnt/blobs/ns/large: Permission denied\n5242880\nran\nwritten\n444\n100\n");
}

}  // namespace
}  // namespace piecefs
