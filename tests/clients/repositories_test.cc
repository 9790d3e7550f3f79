// Programs that lock and move by renaming directories, with their repositories in a namespace.
#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

class Repositories : public MountTest {
 protected:
  void SetUp() override {
    MountTest::SetUp();
    if (IsSkipped()) return;
    mount();
    output_of("mkdir -p in mnt/blobs/ns; seq 1000 >in/small; seq 900000 >in/large");
  }

  void run_in_own_home(const std::string& script) const {
    output_of(R"(export HOME=$PWD BORG_BASE_DIR=$PWD
                 git config --global user.name Tester; git config --global user.email t@example.org
                 )" +
              script);
  }
};

TEST_F(Repositories, BorgBacksUpCompactsAndRestores) {
  run_in_own_home(R"(export BORG_REPO=$PWD/mnt/blobs/ns
    borg init --encryption none; borg create ::one in; echo more >>in/small; borg create ::two in
    borg delete ::one; borg compact)");
  remount();
  run_in_own_home(R"(export BORG_REPO=$PWD/mnt/blobs/ns
    borg check --verify-data; mkdir out; cd out; borg extract ::two; diff -r in ../in)");
}

TEST_F(Repositories, GitAnnexAddsCopiesAndDrops) {
  run_in_own_home(R"(git init -q mnt/blobs/ns/repo; mkdir mnt/blobs/remote; cd mnt/blobs/ns/repo
    git annex init; cp -r ~/in .; git annex add in; git commit -qm Add
    git mv in moved; git commit -qm Move
    git annex initremote other type=directory directory=$HOME/mnt/blobs/remote encryption=none
    git annex move --to other; git annex get)");
  remount();
  run_in_own_home("cd mnt/blobs/ns/repo; git annex fsck; git fsck; diff -r moved ~/in");
}

}  // namespace
}  // namespace piecefs
