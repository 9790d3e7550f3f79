// `piecefs unmount`, where the mount has users or copies.
#include "tests/lifecycle/mount_point_test.h"

namespace piecefs {
namespace {

using Unmount = MountPointTest;

constexpr const char* kIdleCopy = R"sh(
  piecefs init store > /dev/null; piecefs init other > /dev/null
  serve other elsewhere; bystander=$daemon
  for at in mnt store; do
    serve store $at; put $at/blobs/ns/$at "$at "
    contain true
    timeout 5 piecefs unmount $at; wait $daemon; kill -0 $contained
  done
  serve store mnt; cat mnt/blobs/ns/*; piecefs unmount mnt
  test -e elsewhere/.status; piecefs unmount elsewhere; wait $bystander)sh";

TEST_F(Unmount, FinishesThoughAnotherNamespaceHasAnIdleCopy) {
  EXPECT_EQ(shell(kIdleCopy), "mnt store ");
}

TEST_F(Unmount, FinishesSoForAUserToo) { EXPECT_EQ(shell_of_nobody(kIdleCopy), "mnt store "); }

// Prints each refusal, with the process's id as PID.
constexpr const char* kEveryUse = R"sh(
  piecefs init store > /dev/null; serve store store; cp /bin/sleep store/
  refuse() {
    timeout 5 piecefs unmount store 2>&1 | sed "s|$PWD/||; s/ $1 / PID /" || true
    test -e store/.status; { kill $1; wait $1; } 2>/dev/null || true
  }
  contain 'exec 3> store/file'; refuse $contained
  contain 'cd store/blobs'; refuse $contained
  contain 'exec store/sleep 100'; refuse $contained
  (cd store; exec sleep 100) & here=$!; await grep -qx sleep /proc/$here/comm; refuse $here
  piecefs unmount store; wait $daemon)sh";

std::string four_refusals() {
  const std::string line =
      "piecefs: store is busy, and stays mounted: it is in use by PID (sleep)\n";
  return line + line + line + line;
}

TEST_F(Unmount, NamesWhoeverUsesTheMountInAnyNamespace) {
  EXPECT_EQ(shell(kEveryUse), four_refusals());
}

TEST_F(Unmount, NamesThemForAUserToo) { EXPECT_EQ(shell_of_nobody(kEveryUse), four_refusals()); }

TEST_F(Unmount, ABindMountGoesAloneAndHoldsTheMountOnlyWhileInUse) {
  const std::string output = shell(R"sh(
    piecefs init store > /dev/null; serve store mnt; mkdir bound
    mount --bind mnt bound; piecefs unmount bound; test -e mnt/.status; rmdir bound
    mkdir bound; mount --bind mnt/blobs bound
    (cd bound; timeout 5 piecefs unmount ../mnt) && exit 1
    timeout 5 piecefs unmount mnt; wait $daemon)sh");
  EXPECT_THAT(output, HasSubstr("the store stays mounted at"));
  EXPECT_THAT(output, HasSubstr("is busy, and stays mounted"));
}

TEST_F(Unmount, InAnotherNamespaceRemovesOnlyTheCopy) {
  EXPECT_THAT(shell(R"sh(
    piecefs init store > /dev/null
    for at in mnt store; do
      serve store $at
      unshare --mount sh -ec "piecefs unmount $at; test ! -e $at/.status"
      test -e $at/.status; piecefs unmount $at; wait $daemon
    done)sh"),
              HasSubstr("that was a copy"));
}

TEST_F(Unmount, SignalsNoProcessThatItCannotProveToBeTheDaemon) {
  // The store's path now leads to a directory that a bystander has locked.
  EXPECT_THAT(shell(R"sh(
    piecefs init store > /dev/null; serve store mnt; mv store moved; mkdir -p store/.piecefs
    contain 'exec 3< store/.piecefs 4< /dev/fuse; flock 3'
    timeout 5 piecefs unmount mnt 2>&1 | sed "s/ $contained / PID /" || true
    kill -0 $contained; kill -0 $daemon)sh"),
              HasSubstr("The copy ends with PID (sleep)"));
}

TEST_F(Unmount, SaysSoWhereItCannotSeeTheDaemon) {
  EXPECT_THAT(shell(R"sh(
    piecefs init store > /dev/null; serve store mnt
    timeout -s KILL 5 unshare --pid --kill-child --mount-proc piecefs unmount mnt || true
    test -e mnt/.status)sh"),
              HasSubstr("cannot be seen from here"));
}

TEST_F(Unmount, TheDaemonLeavesTheDiskBeneathItMounted) {
  EXPECT_EQ(shell(R"sh(
    mkdir disk; mount -t tmpfs scratch disk; piecefs init disk > /dev/null
    serve disk disk; contain true; umount disk; kill $daemon; wait $daemon
    serve disk disk; contain true; timeout 5 piecefs unmount disk; wait $daemon
    findmnt --noheadings --output FSTYPE disk)sh"),
            "tmpfs\n");
}

TEST_F(Unmount, AMountNamesTheDaemonThatACopyKeepsAlive) {
  EXPECT_THAT(shell(R"sh(
    piecefs init store > /dev/null; serve store mnt; contain true; umount mnt
    piecefs mount store mnt 2>&1 | sed "s/kill $daemon/kill PID/" || true)sh"),
              HasSubstr("`kill PID` ends it cleanly"));
}

}  // namespace
}  // namespace piecefs
