// A journal or an index that has lost more than a crash explains.
#include "fs/admin/repair/bare_store.h"
#include "tests/faults/recovery_test.h"

namespace piecefs {
namespace {

class LostJournal : public EitherStore {
 protected:
  // Whatever follows is in the journal alone.
  void begin() {
    mount_on(GetParam());
    for (const char* name : {"renamed", "replaced", "swept", "in the way"}) {
      write_file(pieces_ / name, name);
    }
    sweep_keeping("ns", "renamed replaced 'in the way'");
    remount();
  }

  void sync_and_kill() {
    output_of("sync mnt/blobs");
    kill_daemon();
  }

  std::string journal() const {
    const bool first = file_size(inside_ / "index/journal-0") > 0;
    return first ? "index/journal-0" : "index/journal-1";
  }
};

TEST_P(LostJournal, EveryUploadAndRenameComesBack) {
  begin();
  write_file(pieces_ / "first", "first");
  output_of("cd mnt/blobs/ns; mkdir -p new/deeper; mv renamed new/name");
  write_file(pieces_ / "new/deeper/a", first_);
  write_file(pieces_ / "large", sample_content(3, 5 * kMiB));
  write_file(pieces_ / "replaced", second_);
  sync_and_kill();
  flip_bit(journal(), 20);
  mount();
  EXPECT_THAT(files_below(pieces_), ElementsAre("first", "in the way", "large", "new/deeper/a",
                                                "new/name", "replaced", "swept"));
  EXPECT_EQ(read_file(pieces_ / "new/name"), "renamed");
  EXPECT_TRUE(read_file(pieces_ / "new/deeper/a") == first_);
  EXPECT_TRUE(read_file(pieces_ / "large") == sample_content(3, 5 * kMiB));
  EXPECT_TRUE(read_file(pieces_ / "replaced") == second_);
  EXPECT_THAT(trashed(), ElementsAre("replaced"));
  EXPECT_THAT(read_file(mount_ / ".status/sweeps/2"), HasSubstr("It is held: after a crash"));
  EXPECT_THAT(status("/attention"), HasSubstr("Recovery took in 5"));
  output_of("piecefs verify store");
}

TEST_P(LostJournal, NoFlippedBitCostsASyncedPiece) {
  begin();
  for (int i = 0; i < 5; ++i) write_file(pieces_ / std::to_string(i), sample_content(i, 5000));
  sync_and_kill();
  output_of("piecefs unmount mnt; mv store crashed");
  const std::string file = "crashed/.piecefs/index/journal-";
  const uint64_t bytes = file_size(scratch_ / (file + "0")) + file_size(scratch_ / (file + "1"));
  for (uint64_t at = 0; at < bytes; at += bytes / 12) {
    SCOPED_TRACE(at);
    output_of("rm -rf store; cp -a crashed store");
    flip_bit(journal(), at);
    mount();
    for (int i = 0; i < 5; ++i) {
      EXPECT_TRUE(read_file(pieces_ / std::to_string(i)) == sample_content(i, 5000));
    }
    unmount();
    output_of("piecefs verify store");
  }
}

TEST_P(LostJournal, APieceWhoseDirectoryIsAPieceIsHeld) {
  begin();
  output_of("cd mnt/blobs/ns; rm 'in the way'; mkdir 'in the way'; echo x >'in the way/x'");
  sync_and_kill();
  std::filesystem::resize_file(inside_ / journal(), 0);
  mount();
  EXPECT_EQ(trashed().count("x\n"), 1);
  output_of("rm 'mnt/blobs/ns/in the way'; piecefs restore mnt 2; piecefs verify store");
  EXPECT_EQ(read_file(pieces_ / "in the way/x"), "x\n");
}

TEST_P(LostJournal, ARestoreThatWasLostIsMadeUpFor) {
  begin();
  const uint64_t before_restore = file_size(inside_ / journal());
  output_of("piecefs restore mnt");
  sync_and_kill();
  flip_bit(journal(), before_restore + 20);
  output_of("piecefs unmount mnt");
  EXPECT_THAT(run("piecefs verify store 2>/dev/null").output, HasSubstr("journal was damaged"));
  output_of("piecefs verify store");
  mount("", "faketime '8 days'");
  EXPECT_THAT(status("/attention"), HasSubstr("the trash was restored"));
  EXPECT_TRUE(exists(pieces_ / "swept"));

  // It happens once.
  output_of("mkdir -p mnt/.trash/ns/2026-01-01; mv mnt/blobs/ns/swept mnt/.trash/ns/2026-01-01/");
  unmount();
  mount("", "faketime '8 days'");
  EXPECT_THAT(trashed(), ElementsAre("swept"));
  EXPECT_THAT(status("/attention"), HasSubstr("the trash was restored"));
  output_of("piecefs verify mnt");
  EXPECT_THAT(status("/attention"), Not(HasSubstr("journal")));
}

TEST_P(LostJournal, ManyVersionsOfOneNameLeaveFewBehind) {
  begin();
  for (int i = 0; i < 200; ++i) write_file(pieces_ / "replaced", std::to_string(i));
  sync_and_kill();
  std::filesystem::resize_file(inside_ / journal(), 0);
  mount();
  EXPECT_EQ(read_file(pieces_ / "replaced"), "199");
  EXPECT_LE(trashed().size(), 4);
  output_of("piecefs verify store");
}

TEST_P(LostJournal, WhatItDisplacesStaysHeldUntilItsNameIsFree) {
  begin();
  write_file(pieces_ / "replaced", "newcomer");
  sync_and_kill();
  std::filesystem::resize_file(inside_ / journal(), 0);
  mount();
  output_of("piecefs restore mnt 2");
  EXPECT_EQ(status("/sweeps/1/state"), "held");
  output_of("rm mnt/blobs/ns/replaced; piecefs restore mnt 2");
  EXPECT_EQ(read_file(pieces_ / "replaced"), "replaced");
  EXPECT_EQ(status("/sweeps/1/state"), "restored");
}

TEST_P(LostJournal, EarlyClosesDisplaceNothing) {
  begin();
  rename_in("replaced", first_);
  const File upload = File::open(pieces_ / "replaced", O_WRONLY | O_TRUNC);
  for (int attempt = 0; attempt < 4; ++attempt) {
    upload.truncate(0);
    for (const uint64_t offset : {0, 4}) {
      upload.write_at(offset, "part");
      output_of("true");  // whose process closes a copy of the descriptor
    }
  }
  kill_daemon();
  output_of("truncate -s 0 store/.piecefs/index/journal-?");
  mount();
  EXPECT_TRUE(read_file(pieces_ / "replaced") == first_);
  EXPECT_GT(trashed().count("partpart"), 0);
}

TEST_P(LostJournal, ASyncedUploadThatAChildWroteComesBack) {
  begin();
  output_of("cd mnt/blobs/ns; for name in new replaced; do { /bin/echo whole; } >$name; done");
  sync_and_kill();
  flip_bit(journal(), 20);
  mount();
  EXPECT_EQ(output_of("cd mnt/blobs/ns; cat new replaced"), "whole\nwhole\n");
}

TEST_P(LostJournal, EarlierDamageMakesNoEarlyCloseFinal) {
  begin();
  rename_in("replaced", first_);
  sync_and_kill();
  flip_bit(journal(), 20);
  mount();
  ASSERT_THAT(status("/attention"), HasSubstr("the journal was damaged"));
  remount();
  const File upload = File::open(pieces_ / "replaced", O_WRONLY | O_TRUNC);
  upload.write_at(0, "part");
  output_of("true");  // whose process closes a copy of the descriptor
  kill_daemon();
  output_of("truncate -s 0 store/.piecefs/index/journal-?");
  mount();
  EXPECT_TRUE(read_file(pieces_ / "replaced") == first_);
}

TEST_P(LostJournal, RenamesByWayOfOneNameLeaveNoPieceTwice) {
  begin();
  output_of("cd mnt/blobs; mkdir chain; for i in {1..5}; do echo $i >chain/a$i; done");
  remount();
  output_of("cd mnt/blobs/chain; for i in {1..5}; do mv a$i t; mv t b$i; done");
  sync_and_kill();
  std::filesystem::resize_file(inside_ / journal(), 0);
  mount();
  EXPECT_THAT(files_below(blobs_ / "chain"), ElementsAre("b1", "b2", "b3", "b4", "b5"));
}

FOR_EITHER_STORE(LostJournal);

TEST_F(Recovery, ADamagedJournalMountsWithoutAFreeInode) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  EXPECT_EQ(output_of(R"sh(
    mkdir disk at; mount -t tmpfs -o nr_inodes=200 scratch disk; piecefs init disk/store >/dev/null
    piecefs mount -f disk/store at 2>/dev/null & daemon=$!
    for _ in {1..3000}; do test -e at/.status && break; sleep 0.01; done
    mkdir at/blobs/ns; echo kept >at/blobs/ns/piece; sync at/blobs
    { kill -KILL $daemon; wait $daemon; } 2>/dev/null || true
    for journal in $(find disk/store -name 'journal-?' -size +0); do
      printf damage | dd of=$journal bs=1 seek=20 conv=notrunc status=none
    done
    touch disk/{1..200} 2>/dev/null || true
    piecefs mount disk/store at 2>/dev/null
    cat at/blobs/ns/piece; grep -c 'journal was damaged' at/.status/summary
    rm -f disk/{1..200}
    mkdir -p at/.trash/ns/2026-01-01; mv at/blobs/ns/piece at/.trash/ns/2026-01-01
    piecefs unmount at
    piecefs mount disk/store at 2>/dev/null; grep -c 'journal was damaged' at/.status/summary
    ls at/.trash/ns/2026-01-01
    piecefs unmount at)sh"),
            "kept\n1\n1\npiece\n");
}

TEST_F(Recovery, AJournalThatEndsAnywhereIsNoDamage) {
  mount_on({"directory"});
  remount();
  for (const char* name : {"a", "b"}) write_synced(pieces_ / name, name);
  kill_daemon();
  output_of("cd store/.piecefs/index; find journal-? -size +0 -exec truncate -s -3 {} +");
  mount();
  EXPECT_EQ(status("/attention"), "[]");
}

class WrongTail : public Recovery {
 protected:
  void set_tail(const std::function<uint64_t(uint64_t)>& change) const {
    const Layout layout(store_);
    BareStore store(layout, system_clock());
    {
      const WriteTransaction transaction(store.index);
      store.catalog.counters.pack_tail = change(store.catalog.counters.pack_tail);
      store.catalog.save_counters();
    }
    store.index.checkpoint();
  }
};

TEST_F(WrongTail, CostsNoPieceWhereverItPoints) {
  mount_on({"directory"});
  write_file(pieces_ / "a", first_);
  write_file(pieces_ / "b", second_);
  unmount();
  output_of("mv store sound");
  // Within the last record, at its start, within the first, and at the start of the pack.
  for (const uint64_t blocks_short : {1, 5, 7, 13}) {
    SCOPED_TRACE(blocks_short);
    output_of("rm -rf store; cp -a sound store");
    set_tail([&](uint64_t tail) { return tail - blocks_short; });
    mount();
    EXPECT_THAT(status("/attention"), HasSubstr("the index was damaged"));
    write_file(pieces_ / "c", "c");
    remount();
    EXPECT_TRUE(read_file(pieces_ / "a") == first_);
    EXPECT_TRUE(read_file(pieces_ / "b") == second_);
    EXPECT_THAT(trashed(), IsEmpty());
    unmount();
    output_of("piecefs verify store");
  }
}

TEST_F(WrongTail, IsFoundByVerify) {
  mount_on({"directory"});
  write_file(pieces_ / "a", first_);
  unmount();
  set_tail([](uint64_t) { return 0; });
  EXPECT_THAT(run("piecefs verify store").output, HasSubstr("packs end before their last pieces"));
}

TEST_F(WrongTail, GivesADeletedRecordNoSecondOwner) {
  mount_on({"directory"});
  write_file(pieces_ / "deleted", first_);
  {
    const File still_open = File::open(pieces_ / "deleted", O_RDONLY);
    output_of("rm mnt/blobs/ns/deleted");
    kill_daemon();
  }
  set_tail([](uint64_t) { return 0; });
  mount();
  EXPECT_THAT(files_below(pieces_), IsEmpty());
}

TEST_F(Recovery, AnotherStoresPackIsLeftAlone) {
  mount_on({"directory"});
  unmount();
  write_file(inside_ / "packs/00000007", first_);
  mount();
  write_file(pieces_ / "a", second_);
  EXPECT_THAT(status("/attention"), HasSubstr("packs/00000007"));
  EXPECT_TRUE(read_file(inside_ / "packs/00000007").starts_with(first_));
}

TEST_F(Recovery, AChangedFileThatTheIndexLacksIsLeftForARebuild) {
  mount_on({"directory"});
  unmount();
  output_of("cd store/.piecefs; mkdir -p loose/0/ns; echo x >loose/0/ns/a; ln -s 0/ns/a notes/c1");
  mount();
  EXPECT_THAT(status("/attention"), HasSubstr("loose/0/ns/a"));
  unmount();
  output_of("piecefs rebuild store");
  mount();
  EXPECT_EQ(read_file(pieces_ / "a"), "x\n");
  EXPECT_EQ(status("/attention"), "[]");
}

}  // namespace
}  // namespace piecefs
