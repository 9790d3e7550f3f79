#include <algorithm>
#include <utility>

#include "fs/admin/repair/checks.h"
#include "fs/store/catalog/fingerprints.h"
#include "fs/store/scrub/stored_rows.h"

namespace piecefs {
namespace {

constexpr size_t kNameRowsPerStep = 1024;
constexpr uint64_t kSeqsPerGroup = 512;

// The versions in one state, and what the index says that they add up to.
struct CountedSet {
  std::string name;
  SeqSet seqs;
  std::optional<Tally> counter;
  Tally* total = nullptr;
  Tally recount;
};

// Touching a piece renews its upload time in its name's row alone.
uint64_t timeless_fingerprint(std::string_view key, Version version) {
  version.uploaded = {};
  return fingerprint(key, version);
}

uint64_t timeless_fingerprint(LedgerRow row) {
  row.uploaded = {};
  return fingerprint(row);
}

// The ledger and the names each sum fingerprints by group, and only groups that differ are looked
// into.
class IndexCheck final : public Check {
 public:
  explicit IndexCheck(Audit& audit) : audit_(audit), catalog_(audit.catalog) {
    const ReadTransaction transaction(catalog_.index);
    for (const auto& [name, record] : catalog_.namespaces()) namespaces_.push_back(name);
  }

  bool step() override {
    if (next_block_) {
      next_block_ = check_index_blocks(catalog_.index, *next_block_);
    } else if (!namespaces_.empty()) {
      const std::string name = std::move(namespaces_.back());
      namespaces_.pop_back();
      recount(name);
    } else if (next_key_) {
      read_names();
    } else if (!balances_.empty()) {
      const auto group = balances_.extract(balances_.begin());
      if (group.mapped() != 0) look_into(group.key());
    } else {
      return false;
    }
    return true;
  }

 private:
  std::vector<CountedSet> sets_of(const Namespace& record) IN_TRANSACTION {
    VerifyTotals& totals = audit_.outcome.totals;
    std::vector<CountedSet> sets;
    sets.push_back({"the live pieces of " + record.name,
                    catalog_.live().of_namespace(record.number), record.live, &totals.live});
    for (const auto& [number, sweep] : catalog_.sweeps.all()) {
      const SeqSet& versions = catalog_.sweeps.versions_of(sweep);
      if (sweep.namespace_name != record.name) continue;
      if (versions.empty() && sweep.in_trash == Tally()) continue;
      sets.push_back({fmt::format("the trashed pieces of sweep {}", number), versions,
                      sweep.in_trash, &totals.trash});
    }
    sets.push_back({"the deleted pieces of " + record.name,
                    catalog_.freeing().of_namespace(record.number), std::nullopt, &totals.freeing});
    return sets;
  }

  void recount(const std::string& namespace_name) {
    ReadTransaction reading(catalog_.index);
    const Namespace& record = catalog_.namespace_named(namespace_name);
    std::vector<CountedSet> sets = sets_of(record);
    auto snapshot = catalog_.ledger.snapshot(record.number);
    reading.end();
    for (const Ledger::Extent& extent : snapshot.extents()) {
      const LedgerBlock block = extent.load();
      for (CountedSet& set : sets) {
        if (set.seqs.count(extent.first, extent.last) > 0) count_block(block, set);
      }
    }
    SeqSet earlier;
    for (const CountedSet& set : sets) {
      judge(set, (set.seqs & earlier).count());
      earlier |= set.seqs;
    }
  }

  void count_block(const LedgerBlock& block, CountedSet& set) {
    SeqSet::Tester members(set.seqs);
    SeqSet::Inserter kept(audit_.kept);
    for (size_t at = 0; at < block.size(); ++at) {
      if (!members.contains(block.seq(at))) continue;
      const LedgerRow row = block.row(at);
      set.recount += Tally::one(row.size);
      if (!row.location.loose()) {
        audit_.unreclaimed_by_pack[row.location.place / kPackBlocks].insert(row.seq);
      }
      if (!set.counter) continue;
      kept.insert(row.seq);
      if (row.location.loose()) audit_.kept_loose.insert(row.seq);
      balances_[row.seq / kSeqsPerGroup] += timeless_fingerprint(row);
    }
  }

  void judge(const CountedSet& set, uint64_t in_two_states) {
    const auto report = [&](const std::string& cause) {
      audit_.report(DamageKind::kIndex, "index", cause);
    };
    *set.total += set.recount;
    if (in_two_states > 0) {
      report(fmt::format("{} of {} are in another state as well", in_two_states, set.name));
    }
    if (set.recount.pieces != set.seqs.count()) {
      report(fmt::format("{} are {}, and the ledger has {} of them", set.name, set.seqs.count(),
                         set.recount.pieces));
    } else if (set.counter && *set.counter != set.recount) {
      report(fmt::format("{} are counted as {} with {} bytes, and a recount gives {} with {}",
                         set.name, set.counter->pieces, set.counter->bytes, set.recount.pieces,
                         set.recount.bytes));
    }
  }

  void read_names() {
    const KeyRange rest =
        KeyRange::under(key_in(Table::kNames), std::exchange(next_key_, std::nullopt).value());
    std::vector<Flaw> suspects;
    catalog_.index.warm(rest, kNameRowsPerStep);
    {
      const ReadTransaction transaction(catalog_.index);
      size_t rows = 0;
      catalog_.index.scan(rest, [&](const Row& row) IN_TRANSACTION {
        if (++rows == kNameRowsPerStep) next_key_ = row.key;
        if (!next_key_) read_name(row, suspects);
        return !next_key_;
      });
    }
    for (const Flaw& suspect : suspects) audit_.confirm(suspect);
  }

  void read_name(const Row& row, std::vector<Flaw>& suspects) IN_TRANSACTION {
    bool has_live = false;
    for (const Version& version : decode_versions(row.value)) {
      if (!audit_.kept.contains(version.seq)) continue;
      const auto suspect = [&](const char* cause) {
        suspects.push_back({version.seq, Flaw::Kind::kIndex, cause});
      };
      balances_[version.seq / kSeqsPerGroup] -= timeless_fingerprint(row.key, version);
      if (named_.contains(version.seq)) suspect("the index lists it under two names");
      named_.insert(version.seq);
      if (!catalog_.is_kept(version.seq)) continue;
      const bool live = catalog_.is_live(version.seq);
      if (live && std::exchange(has_live, true)) suspect("its name has two live versions");
      const PieceName name = name_in_key(row.key);
      const Directory* directory = catalog_.directories.find(name.directory);
      if (directory == nullptr || (live && is_out_of_sight(*directory))) {
        suspect("the index lacks its directory");
      } else if (live && catalog_.directories.visible_child(*directory, name.leaf) != nullptr) {
        suspect("a directory has its name");
      }
    }
  }

  bool is_out_of_sight(const Directory& directory) IN_TRANSACTION {
    if (directory.hidden || directory.parent == 0) return directory.hidden;
    return is_out_of_sight(catalog_.directories.parent_of(directory));
  }

  void look_into(uint64_t group) {
    for (Seq seq = group * kSeqsPerGroup; seq < (group + 1) * kSeqsPerGroup; ++seq) {
      if (!audit_.kept.contains(seq)) continue;
      if (!name_agrees_with_ledger(seq)) {
        audit_.confirm({seq, Flaw::Kind::kIndex, "its name's row disagrees with the ledger"});
      }
    }
  }

  bool name_agrees_with_ledger(Seq seq) {
    ReadTransaction in_ledger(catalog_.index);
    if (!catalog_.is_kept(seq)) return true;
    const LedgerRow row = catalog_.ledger.find(seq);
    in_ledger.end();

    const std::string key = name_key(row.name);
    catalog_.warm(row.name);
    const ReadTransaction in_names(catalog_.index);
    return std::ranges::any_of(catalog_.versions_of(row.name), [&](const Version& version) {
      return timeless_fingerprint(key, version) == timeless_fingerprint(row);
    });
  }

  Audit& audit_;
  Catalog& catalog_;
  std::optional<std::string> next_block_ = "";
  std::vector<std::string> namespaces_;  // still to be recounted
  std::optional<std::string> next_key_ = key_in(Table::kNames);
  std::map<uint64_t, uint64_t> balances_;  // by group: the ledger's sum less the names'
  SeqSet named_;
};

}  // namespace

std::unique_ptr<Check> check_index(Audit& audit) { return std::make_unique<IndexCheck>(audit); }

}  // namespace piecefs
