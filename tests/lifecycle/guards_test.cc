// No upload lands in a bare mount point.
#include "tests/lifecycle/mount_point_test.h"

namespace piecefs {
namespace {

using Guards = MountPointTest;

constexpr const char* kEveryEnding = R"sh(
  piecefs init store > /dev/null
  for at in mnt store; do
    for ending in 'kill $daemon' 'piecefs unmount $at' 'fusermount3 -u $at' 'fusermount3 -uz $at' \
                  'kill -KILL $daemon; wait $daemon || true; fusermount3 -uz $at'; do
      rm -f $at/{blobs,trash,hashstore}
      serve store $at
      { eval "$ending"; wait; } 2>/dev/null
      landed $at
    done
  done
  head -qc 28 mnt/blobs)sh";

TEST_F(Guards, StopUploadsAfterEveryEndingOfRootsMount) {
  EXPECT_EQ(shell(kEveryEnding), "This file is a piecefs guard");
}

TEST_F(Guards, StopUploadsAfterEveryEndingOfAUsersMount) {
  EXPECT_EQ(shell_of_nobody(kEveryEnding), "This file is a piecefs guard");
}

TEST_F(Guards, EveryAcknowledgedUploadSurvivesRestartsUnderARunningNode) {
  EXPECT_EQ(shell(R"sh(
    piecefs init store > /dev/null; serve store mnt; touch acknowledged
    until test -e stop; do
      put mnt/blobs/ns/$((++n)) $n 2>/dev/null && echo $n >> acknowledged
    done & node=$!
    has_more() { (( $(wc -l < acknowledged) > $1 + 10 )); }
    for signal in TERM KILL TERM KILL; do
      await has_more $(wc -l < acknowledged)
      { kill -$signal $daemon; wait $daemon; } 2>/dev/null || true
      sleep 0.1; serve store mnt
    done
    touch stop; wait $node
    for n in $(< acknowledged); do test -e mnt/blobs/ns/$n || echo "lost $n"; done
    piecefs unmount mnt; grep -c 'taking in' daemon.log || true)sh"),
            "0\n");
}

TEST_F(Guards, AreThereWhileTheStoreOpensAndAfterAMountThatFails) {
  EXPECT_EQ(shell(R"sh(
    piecefs init store > /dev/null; mkdir slow failed late
    exec 3< store/.piecefs; flock 3
    piecefs mount store slow 3<&- & mounting=$!
    await test -f slow/hashstore; landed slow
    exec 3<&-; wait $mounting; piecefs unmount slow

    echo damaged > store/.piecefs/format
    piecefs mount store failed 2>/dev/null || landed failed
    piecefs mount disk/store late 2>/dev/null || landed late)sh"),
            "");
}

// A daemon that made no guards has died, on a directory or on the top of a disk.
TEST_F(Guards, GetBeneathADeadMountBeforeItIsCleared) {
  EXPECT_EQ(shell(R"sh(
    mkdir disk spy; mount -t tmpfs scratch disk; piecefs init disk > /dev/null
    piecefs init store > /dev/null
    # Looks at the directory in the first moment at which anyone can.
    printf '#!/bin/bash\n%s "$@"; ls -F "${@: -1}" | grep -v / | xargs\n' \
      "$(command -v fusermount3)" > spy/fusermount3; chmod +x spy/fusermount3
    for pair in 'store mnt' 'disk disk'; do
      at=${pair#* }
      for command in "mount $pair" "unmount $at"; do
        mkdir -p $at; exec 3< $at
        serve $pair 3<&-; { kill -KILL $daemon; wait $daemon; } 2>/dev/null || true
        rm /proc/self/fd/3/{blobs,trash,hashstore}; exec 3<&-
        PATH=$PWD/spy:$PATH piecefs $command 2>>daemon.log
        piecefs unmount $at 2>/dev/null || true
      done
    done | uniq -c | xargs)sh"),
            "4 blobs hashstore trash\n");
}

TEST_F(Guards, InitMakesThemAndAcceptsThem) {
  EXPECT_EQ(shell(R"sh(piecefs init store > /dev/null; landed store
                       piecefs mount store mnt; piecefs unmount mnt; piecefs init mnt > /dev/null)sh"),
            "");
  expect_refusal("mkdir mine; touch mine/blobs; chmod 444 mine/blobs; piecefs init mine",
                 "not empty");
}

TEST_F(Guards, LeaveAUsersOwnFilesAlone) {
  EXPECT_EQ(shell(R"sh(
    piecefs init store > /dev/null; rm store/hashstore; put store/hashstore mine
    put mnt/blobs ' and'; put mnt/trash/letter ' also mine'
    piecefs mount store mnt 2>/dev/null; piecefs unmount mnt; landed mnt
    piecefs eject store > /dev/null
    cat store/hashstore mnt/blobs mnt/trash.spill-*/letter)sh"),
            "mine and also mine");
}

TEST_F(Guards, ARefusedMountPointIsUnchanged) {
  shell(R"sh(piecefs init store; put node/blobs/ns/a a; put node/storage-dir-verification id
             piecefs init other; rm other/blobs; put other/blobs/ns/a a
             mkdir linked; ln -s ../node/blobs linked/blobs
             piecefs init outer/blobs/store; put home/trash/letter mine)sh");
  const std::string listing = "find node other linked outer home -printf '%p %y\\n' | sort";
  const std::string before = output_of(listing);
  expect_refusal("piecefs mount store node", "piecefs init --adopt");
  expect_refusal("piecefs mount node node", "not a piecefs store");
  expect_refusal("piecefs mount store other", "is another store");
  expect_refusal("piecefs mount store linked", "is a link");
  expect_refusal("piecefs mount outer/blobs/store outer", "move the store");
  expect_refusal("piecefs mount mistyped home", "No such file");
  EXPECT_EQ(output_of(listing), before);
}

TEST_F(Guards, AreNeededOnlyWhereSomethingCouldLand) {
  shell(R"sh(piecefs init store; mkdir sealed full crowded
             mount -t tmpfs scratch sealed; mkdir sealed/blobs; mount -o remount,ro sealed
             piecefs mount store sealed; piecefs unmount sealed
             mount -t tmpfs -o size=4k scratch full; head -c 4096 /dev/zero > full/filler
             piecefs mount store full; piecefs unmount full
             mount -t tmpfs -o nr_inodes=1 scratch crowded)sh");
  EXPECT_EQ(shell("landed full; rm full/filler; piecefs mount store full; piecefs unmount full"),
            "");
  expect_refusal("LC_ALL=C piecefs mount store crowded", "could land there: No space left");
}

}  // namespace
}  // namespace piecefs
