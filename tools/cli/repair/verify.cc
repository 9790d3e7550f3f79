#include <unistd.h>

#include "fs/admin/repair/verification.h"
#include "fs/tree/control/commands.h"
#include "tools/cli/progress.h"
#include "tools/cli/repair/damage_list.h"
#include "tools/cli/repair/repair_commands.h"

namespace piecefs {
namespace {

class VerifyPrinter {
 public:
  explicit VerifyPrinter(bool json) : json_(json), damage_(json) {}

  // Returns whether more steps follow.
  bool show(const VerifyStep& step) {
    if (!step.damage.empty()) progress_.clear();
    for (const Damage& damage : step.damage) {
      damage_.print(damage);
      index_is_damaged_ |= damage.kind == DamageKind::kIndex;
    }
    totals_ = step.totals;
    progress_.update(totals_.checked_bytes, totals_.live.bytes + totals_.trash.bytes);
    return !step.last;
  }

  ExitCode finish() {
    progress_.clear();
    if (json_) {
      finish_json();
    } else {
      finish_text();
    }
    return damage_.exit_code();
  }

 private:
  void finish_json() const {
    damage_.end_json({{"live", DamageList::to_json(totals_.live)},
                      {"trash", DamageList::to_json(totals_.trash)},
                      {"freeing", DamageList::to_json(totals_.freeing)},
                      {"unindexed", DamageList::to_json(totals_.unindexed)},
                      {"named_by_hash", totals_.named_by_hash},
                      {"leaked_bytes", totals_.leaked_bytes}});
  }

  void finish_text() const {
    fmt::print("Checked {} live and {} trashed pieces, {}. ", totals_.live.pieces,
               totals_.trash.pieces, format_size(totals_.checked_bytes));
    if (totals_.unindexed.pieces > 0) {
      fmt::print("That includes the bytes of {} adopted pieces that were not indexed yet. ",
                 totals_.unindexed.pieces);
    }
    if (totals_.named_by_hash > 0) {
      fmt::print("{} adopted pieces match the SHA-256 in their names. ", totals_.named_by_hash);
    }
    if (damage_.count() == 0) return fmt::print("No damage.\n");
    fmt::print("Problems: {}.\n", damage_.count());
    if (index_is_damaged_) {
      fmt::print("`piecefs rebuild` makes a new index from the pieces themselves.\n");
    }
  }

  const bool json_;
  ProgressLine progress_{"Verifying", ProgressLine::Unit::kBytes};
  VerifyTotals totals_;
  DamageList damage_;
  bool index_is_damaged_ = false;
};

void verify_mounted(const MountEntry& mount, VerifyPrinter& printer) {
  const File steps = File::open(fmt::format("{}/.control/{}", mount.mount_point, kVerifyCommand),
                                O_RDWR | O_CREAT);
  while (printer.show(decode_step(steps.read_all()))) {
    check(lseek(steps.descriptor(), 0, SEEK_SET), "cannot read {}", steps.name());
  }
}

void verify_unmounted(const std::string& path, VerifyPrinter& printer) {
  const Verification next_step = verify_closed_store(path, system_clock());
  while (printer.show(next_step())) continue;
}

}  // namespace

void add_verify(Command piecefs) {
  struct Options {
    std::string store;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  piecefs.subcommand("verify", "Read every piece and list any damage; exits with 4 if there is any")
      .argument("STORE", options->store, "The store, mounted or not")
      .flag("--json", options->json, "Print JSON")
      .example("piecefs verify /srv/store")
      .action([options] {
        VerifyPrinter printer(options->json);
        if (const auto mount = mount_of(options->store)) {
          verify_mounted(*mount, printer);
        } else {
          verify_unmounted(options->store, printer);
        }
        return printer.finish();
      });
}

}  // namespace piecefs
