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
    for n in $(< acknowledged); do test "$(cat mnt/blobs/ns/$n)" = $n || echo "lost $n"; done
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
    piecefs mount store failed 2>/dev/null && echo 'mounted a damaged store'
    piecefs mount disk/store late 2>/dev/null && echo 'mounted a missing store'
    landed failed; landed late)sh"),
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
    cat store/hashstore mnt/blobs mnt/trash/letter)sh"),
            "landed in mnt/trash\nmine and also mine");
}

TEST_F(Guards, LeaveAUsersOwnDirectoriesAlone) {
  shell(R"sh(piecefs init store; put only/trash/photos/2024-05-01/x.jpg photo
             put only/hashstore/notes.txt notes; cp -a only home; put home/notes notes; put home/hashstore/log-1 log
             put home/blobs file)sh");
  const std::string listing = "find only/{trash,hashstore} home -printf '%p %y\\n' | sort";
  const std::string before = output_of(listing);
  EXPECT_EQ(shell(R"sh(for at in only only home; do
                         serve store $at; ls $at/blobs; piecefs unmount $at; wait $daemon
                       done; ls -F only)sh"),
            "blobs\nhashstore/\ntrash/\n");
  EXPECT_EQ(output_of(listing), before);
}

TEST_F(Guards, AFailedMountMovesAndMakesNothing) {
  shell(R"sh(piecefs init store; piecefs mount store mnt; put spilt/blobs/ns/a a
             piecefs init theirs; chown -R nobody theirs
             piecefs init damaged; echo damaged > damaged/.piecefs/format)sh");
  for (const std::string at : {"spilt", "missing"}) {
    expect_refusal("piecefs mount store " + at, "is in use");
    expect_refusal("piecefs mount theirs " + at, "belongs to user");
  }
  EXPECT_EQ(output_of("ls -F spilt"), "blobs/\n");
  expect_refusal("piecefs mount damaged spilt", "is damaged");
  expect_refusal("piecefs mount damaged missing", "is damaged");
  EXPECT_EQ(output_of("ls -F spilt"), "blobs/\nhashstore\ntrash\n");
  EXPECT_FALSE(exists(scratch_ / "missing"));
  output_of("piecefs unmount mnt");
}

TEST_F(Guards, OutlastARefusedAdoption) {
  output_of("piecefs init store; printf import-hashstore > store/.piecefs/task");
  expect_refusal("piecefs init store --adopt", "has not finished");
  EXPECT_EQ(shell("landed store"), "");
}

TEST_F(Guards, AreMadeAtTheEndIfTheDiskHasBecomeWritable) {
  EXPECT_EQ(shell(R"sh(
    piecefs init store > /dev/null; mkdir disk; mount -t tmpfs scratch disk
    mkdir -p disk/mnt/blobs; mount -o remount,ro disk
    serve store disk/mnt; mount -o remount,rw disk; kill $daemon; wait $daemon
    landed disk/mnt)sh"),
            "");
}

// As under a daemon that made no guards.
TEST_F(Guards, ReplaceEmptyDirectoriesAtAnUnmount) {
  EXPECT_EQ(shell(R"sh(
    piecefs init store > /dev/null; mkdir -p mnt; exec 3< mnt; serve store mnt 3<&-
    rm /proc/self/fd/3/{blobs,trash,hashstore}; mkdir /proc/self/fd/3/{blobs,.keep}
    piecefs unmount mnt; landed mnt)sh"),
            "");
}

TEST_F(Guards, AnImmutableMountPointWithADirectoryIsRefusedWithTheRemedy) {
  REQUIRE_LOOP_DEVICES();
  mount_image("disk", "16M");
  output_of("piecefs init store; mkdir -p disk/mnt/trash; chattr +i disk/mnt");
  expect_refusal("piecefs mount store disk/mnt", "chattr -i");
}

TEST_F(Guards, ARefusedMountPointIsUnchanged) {
  shell(R"sh(piecefs init store; put node/blobs/ns/a a; put node/storage-dir-verification id
             piecefs init other; rm other/blobs; put other/blobs/ns/a a
             mkdir linked; ln -s ../node/blobs linked/blobs; touch linked/bandwidth.db
             piecefs init outer/blobs/store; put home/trash/letter mine
             put image/oci-layout {}; put image/index.json {}; put image/blobs/sha256/abc layer
             put image/trash/photos/2024-05-01/x.jpg photo
             put app/blobs/a/b upload; touch app/index.db)sh");
  shell(fmt::format("cp -a home mixed; mkdir mixed/Documents mixed/trash/{}", kSatellite));
  const std::string listing =
      "find node other linked outer home image app mixed -printf '%p %y\\n' | sort";
  const std::string before = output_of(listing);
  expect_refusal("piecefs mount store node", "piecefs init --adopt");
  expect_refusal("piecefs mount node node", "not a piecefs store");
  expect_refusal("piecefs mount store other", "is another store");
  expect_refusal("piecefs mount store linked", "is a link");
  expect_refusal("piecefs mount outer/blobs/store outer", "move the store");
  expect_refusal("piecefs mount store image", "move the other entries away");
  expect_refusal("piecefs mount store app", "as index.db is beside them");
  expect_refusal("piecefs mount store mixed", "mixed/trash, which may not all be pieces");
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
