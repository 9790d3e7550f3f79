// A clock that is wrong, and what only shows as time passes.
#include <thread>

#include "fs/store/engine/engine.h"
#include "tests/faults/fault_test.h"
#include "tests/support/fake_clock.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

constexpr Duration kYear = days(365);
constexpr Duration kBackTo1970 = -days(20'788);

// An unmounted store, on a clock whose error the test sets.
class TimeTest : public ScratchTest {
 protected:
  TimeTest() { Store::create(scratch_); }

  void open() {
    store_.emplace(scratch_, settings_, clock_);
    const auto found = store_->pieces.find({kBlobsRoot, "ns"}).directory;
    directory_ = found ? *found : store_->directory_tree.make(kBlobsRoot, "ns", {}).id;
  }

  void set_error(Duration error) { clock_.jump(error - std::exchange(error_, error)); }

  void reopen_with_error(Duration error) {
    store_.reset();
    clock_.advance(1min);
    set_error(error);
    open();
  }

  void upload(const std::string& name) { store_->pieces.create({directory_, name}, {})->flush(); }
  bool is_live(const std::string& name) {
    return store_->pieces.find({directory_, name}).piece != nullptr;
  }
  Time upload_time(const std::string& name) {
    return store_->pieces.find({directory_, name}).piece->status().uploaded;
  }

  // Trashes every piece that is older than `age`.
  uint64_t sweep(Duration age = {}) {
    const std::string filter = filter_keeping("ns", {}, clock_.now() - age);
    return store_->sweeper->submit(loaded_filter(filter, "filter"), Sweeper::kNoTimeout).number;
  }
  Sweep record_of(uint64_t number) {
    const ReadTransaction transaction(store_->index);
    return store_->catalog.sweeps.at(number);
  }
  bool expired_after(Duration time, uint64_t number) {
    store_->janitor->run_pass();
    clock_.advance(time);
    store_->janitor->run_pass();
    return record_of(number).state == SweepState::kExpired;
  }

  FakeClock clock_;
  Settings settings_{.hold = false};
  Duration error_{};
  std::optional<Engine> store_;
  DirectoryId directory_ = 0;
};

struct WrongClock {
  const char* name;
  Duration error;
  bool corrected_while_mounted;

  friend void PrintTo(const WrongClock& clock, std::ostream* out) { *out << clock.name; }
};

class Corrected : public TimeTest, public testing::WithParamInterface<WrongClock> {
 protected:
  Corrected() {
    open();
    upload("earlier");
    earlier_ = upload_time("earlier");
    clock_.advance(days(10));
    reopen_with_error(GetParam().error);
  }

  void correct() {
    clock_.advance(1h);
    if (!GetParam().corrected_while_mounted) return reopen_with_error({});
    set_error({});
  }

  Time earlier_;
};

TEST_P(Corrected, APieceIsNeitherOldNorUncollectable) {
  upload("piece");
  correct();
  sweep(2h);  // before any chore has seen the clock
  ASSERT_TRUE(is_live("piece"));
  EXPECT_LE(upload_time("piece"), clock_.now());
  EXPECT_FALSE(is_live("earlier"));

  // Frequent mounts must not keep it young.
  for (int day = 0; day < 4; ++day) {
    clock_.advance(days(1));
    store_->janitor->run_pass();
    reopen_with_error({});
  }
  sweep(days(4) + 90min);
  EXPECT_TRUE(is_live("piece"));
  sweep(days(3));
  EXPECT_FALSE(is_live("piece"));
}

TEST_P(Corrected, OtherPiecesKeepTheirTimes) {
  correct();
  store_->janitor->run_pass();
  upload("later");
  EXPECT_EQ(upload_time("earlier"), earlier_);
  EXPECT_LT(std::chrono::abs(upload_time("later") - clock_.now()), 1s);
}

TEST_P(Corrected, ASweepGetsItsRetentionAndBlocksNoFilter) {
  upload("piece");
  const uint64_t wrong = sweep();
  ASSERT_FALSE(is_live("piece"));
  correct();
  EXPECT_NO_THROW(sweep());
  EXPECT_FALSE(expired_after(days(6), wrong));
  EXPECT_TRUE(expired_after(days(1) + 1h, wrong));
}

INSTANTIATE_TEST_SUITE_P(, Corrected,
                         testing::Values(WrongClock{"from_1970_mounted", kBackTo1970, true},
                                         WrongClock{"from_1970_unmounted", kBackTo1970, false},
                                         WrongClock{"from_next_year_mounted", kYear, true},
                                         WrongClock{"from_next_year_unmounted", kYear, false},
                                         WrongClock{"from_last_week_mounted", -days(8), true}),
                         testing::PrintToStringParamName());

TEST_F(TimeTest, AnExcursionOfTheClockLeavesEverythingAsItWas) {
  open();
  upload("swept");
  const uint64_t number = sweep();
  upload("piece");
  const Time uploaded = upload_time("piece");
  for (const Duration error : {kYear, kBackTo1970, Duration(-days(40))}) {
    clock_.advance(1h);
    store_->janitor->run_pass();
    set_error(error);
    EXPECT_FALSE(expired_after(1h, number));
    set_error({});
    EXPECT_FALSE(expired_after(1h, number));
    EXPECT_LT(std::chrono::abs(upload_time("piece") - uploaded), 1s);
  }
  EXPECT_TRUE(expired_after(days(7), number));
}

TEST_F(TimeTest, APieceFromNextYearIsNotAgedByAMountInThePast) {
  set_error(kYear);
  open();
  upload("piece");
  reopen_with_error(-days(40));
  reopen_with_error({});
  sweep(1h);
  EXPECT_TRUE(is_live("piece"));
}

TEST_F(TimeTest, AShortMountExpiresOverdueTrash) {
  open();
  upload("piece");
  const uint64_t number = sweep();
  store_.reset();
  clock_.advance(days(100));
  open();
  EXPECT_TRUE(expired_after({}, number));
}

TEST_F(TimeTest, AClockThatLeapsAYearWaitsForADayOfMountedTime) {
  open();
  upload("piece");
  const uint64_t number = sweep();
  reopen_with_error(kYear);
  EXPECT_FALSE(expired_after(23h, number));
  set_error(2 * kYear);
  for (int mount = 0; mount < 23; ++mount) {
    ASSERT_FALSE(expired_after(1h, number));
    reopen_with_error(2 * kYear);
  }
  EXPECT_FALSE(expired_after(55min, number));
  reopen_with_error(2 * kYear);
  EXPECT_FALSE(expired_after(3min, number));
  reopen_with_error(2 * kYear);
  EXPECT_TRUE(expired_after(3min, number));
}

TEST_F(TimeTest, ASynchronisedClockIsBelievedAtOnce) {
  open();
  upload("piece");
  const uint64_t number = sweep();
  reopen_with_error(kYear);
  ASSERT_FALSE(expired_after(1s, number));
  clock_.vouched_for = true;
  EXPECT_TRUE(expired_after({}, number));
}

TEST_F(TimeTest, ALaterMountChangesNoSweepsExpiry) {
  settings_.retention = days(90);
  open();
  upload("promised");
  const uint64_t promised = sweep();
  settings_.retention = days(7);
  reopen_with_error({});
  upload("later");
  const uint64_t later = sweep();
  settings_.retention = days(1000);
  reopen_with_error({});
  EXPECT_TRUE(expired_after(days(8), later));
  settings_.retention = 1s;
  reopen_with_error({});
  EXPECT_FALSE(expired_after(days(81), promised));
  EXPECT_TRUE(expired_after(days(1), promised));
}

TEST_F(TimeTest, APieceThatJoinsADayOfTheTrashDoesNotShortenItsPromise) {
  const auto move_to_trash = [&](const std::string& name) {
    upload(name);
    const WriteTransaction transaction(store_->index);
    const PieceName piece{directory_, name};
    store_->catalog.trash_renamed(piece, store_->catalog.versions_of(piece).front(), "2026-12-01");
  };
  settings_.retention = days(90);
  open();
  move_to_trash("promised");
  settings_.retention = days(7);
  reopen_with_error({});
  move_to_trash("later");
  EXPECT_FALSE(expired_after(days(89), 1));
  EXPECT_TRUE(expired_after(days(2), 1));
}

class QueuedFilter : public TimeTest, public testing::WithParamInterface<Duration> {};

// The parameter is how long the clock has run since it went back, when the sweep runs at last.
TEST_P(QueuedFilter, TakesNoNewerPieceAfterTheClockHasGoneBack) {
  clock_.advance(-days(60));
  open();
  upload("garbage");
  clock_.advance(days(60));
  const std::string filter = filter_keeping("ns", {}, clock_.now());
  clock_.advance(days(3));
  upload("newer");
  store_->sweeper->stop();
  const uint64_t number = store_->sweeper->submit(loaded_filter(filter, "filter"), {}).number;
  settings_.read_only = true;
  reopen_with_error(-days(20));
  clock_.advance(GetParam());
  store_->janitor->run_pass();
  settings_.read_only = false;
  reopen_with_error(-days(20));
  store_->sweeper->await(number, Sweeper::kNoTimeout);
  EXPECT_TRUE(is_live("newer"));
  EXPECT_FALSE(is_live("garbage"));
}

INSTANTIATE_TEST_SUITE_P(, QueuedFilter, testing::Values(Duration(), Duration(days(18))));

TEST_F(TimeTest, ARestoreAtTheInstantOfExpiryTakesAllOrNothing) {
  constexpr uint64_t kPieces = 20;
  open();
  for (int round = 0; round < 30; ++round) {
    for (uint64_t i = 0; i < kPieces; ++i) {
      if (!is_live(std::to_string(i))) upload(std::to_string(i));
    }
    const uint64_t number = sweep();
    // A name that was used again makes the restore take several steps.
    upload("0");
    store_->pieces.remove({directory_, "0"});
    clock_.advance(days(7));
    std::thread expiry([&] { store_->janitor->run_pass(); });
    std::this_thread::sleep_for(round * 10us);
    const bool restored = error_of([&] { store_->trash.restore(number); }).code() == 0;
    expiry.join();
    EXPECT_EQ(record_of(number).restored.pieces, restored ? kPieces : 0);
    EXPECT_EQ(record_of(number).deleted.pieces, restored ? 0 : kPieces);
    for (uint64_t i = 0; i < kPieces; ++i) EXPECT_EQ(is_live(std::to_string(i)), restored);
  }
}

TEST_F(TimeTest, TheIndexStaysBoundedUnderChurnWithADirectoryHeldOpen) {
  open();
  upload("first");
  Listing held_open = store_->directory_tree.list(directory_);
  ASSERT_THAT(held_open.next(), Not(IsEmpty()));
  int next = 0;
  const auto size_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      for (int i = 0; i < 500; ++i) upload(std::to_string(next++));
      store_->trash.purge(sweep());
      store_->janitor->run_pass();
    }
    return file_size(scratch_ / ".piecefs/index/data.mdb");
  };
  const uint64_t early = size_after(24);
  EXPECT_LT(size_after(48), 2 * early);
}

class FakeTime : public FaultTest {
 protected:
  void upload_under(const std::string& date, const std::string& name) {
    mount("", date.empty() ? "" : "faketime '" + date + "'");
    std::filesystem::create_directory(blobs_ / "ns");
    write_file(blobs_ / "ns" / name, name);
    unmount();
  }

  Duration age_of(const std::string& name) const {
    const timespec changed = File::open(blobs_ / "ns" / name, O_PATH).stat().st_ctim;
    return system_clock().now() - from_timespec(changed);
  }
};

TEST_F(FakeTime, TheStatusSaysWhyNothingExpires) {
  upload_under("", "garbage");
  mount("--no-hold");
  sweep_keeping("ns", "another");
  unmount();
  mount("", "faketime '1 year'");
  EXPECT_THAT(status("/attention"), HasSubstr("No trash expires for now"));
  unmount();
  mount();
  EXPECT_EQ(status("/sweeps/0/state"), "trashed");
  unmount();
  mount("", "faketime '8 days'");
  EXPECT_TRUE(eventually([&] { return status("/sweeps/0/state") == "expired"; }));
  EXPECT_THAT(status("/attention"), Not(HasSubstr("expires")));
}

TEST_F(FakeTime, OnlyAPlausiblePastIsBelieved) {
  upload_under("", "real");
  upload_under("1970-01-02", "unset");
  upload_under("1 year", "ahead");
  upload_under("", "real again");
  upload_under("60 days ago", "old");
  mount();
  EXPECT_LT(std::chrono::abs(age_of("old") - days(60)), 2h);
  for (const char* name : {"real", "unset", "ahead", "real again"}) {
    EXPECT_GE(age_of(name), 0s) << name;
    EXPECT_LT(age_of(name), 1h) << name;
  }
  output_of("echo real | piecefs filter build --namespace ns -o mnt/.control/weekly");
  EXPECT_THAT(files_below(trash_day("ns")), ElementsAre("old"));
  sweep_keeping("ns", "real");
  EXPECT_THAT(files_below(blobs_ / "ns"), ElementsAre("real"));
}

}  // namespace
}  // namespace piecefs
