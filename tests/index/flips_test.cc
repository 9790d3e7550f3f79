// One flipped bit anywhere in a store's index, journal or packs, then a right filter and a purge.
// No live piece may be swept, freed, called absent or answered with other bytes.
// PIECEFS_FLIPS asks for more of each kind.
#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include "fs/admin/repair/rebuild.h"
#include "fs/store/store.h"
#include "tests/support/fake_clock.h"
#include "tests/support/mount_test.h"

namespace piecefs {
namespace {

using namespace std::chrono_literals;

constexpr int kPieces = 400;
// Leaves few rows waiting, and covers only some of the names.
constexpr uint64_t kLittleMemoryBytes = 256 * kKiB;

enum class Verdict { kUnharmed, kRefused, kWrong };

std::string path_of(int number) {
  const std::string hex = to_hex(numbered_id(number));
  return number % 2 == 0 ? storj_path(numbered_id(number))
                         : fmt::format("{}/{}/data", number % 7, hex);
}

std::string content_of(int number) {
  return sample_content(number, number % 97 == 1 ? 300'000 : 100 + number);
}

bool is_garbage(int number) { return number % 4 == 0; }

class Flips : public ScratchTest, public testing::WithParamInterface<const char*> {
 protected:
  // Has merged blocks, waiting rows, trash, and a journal with uploads and a restore.
  void make_seed() {
    Store::create(scratch_ / "first");
    auto store = open("first", kLittleMemoryBytes);
    for (int number = 0; number < kPieces - 40; ++number) {
      upload(*store, number);
      if (number % 120 != 119) continue;
      store.reset();
      store = open("first", kLittleMemoryBytes);
    }
    sweep(*store, [](int number) { return number % 8 != 0; });
    const uint64_t mistake = sweep(*store, [](int number) { return number % 8 != 1; });
    store.reset();
    store = open("first", kLittleMemoryBytes);
    for (int number = kPieces - 40; number < kPieces; ++number) {
      upload(*store, number);
      if (number == kPieces - 20) store->restore(mistake);
    }
    store->sync();
    output_of("cp -a first seed; rm seed/.piecefs/index/{ballast,lock.mdb}");
  }

  std::unique_ptr<Store> open(const char* name, std::optional<uint64_t> memory_bytes) {
    return Store::open(scratch_ / name,
                       {.margin = Duration(), .memory_bytes = memory_bytes, .hold = false}, clock_);
  }

  static void upload(Store& store, int number) {
    const std::array<Attributes, 3> directories{{{0755}, {0755}, {0755}}};
    const auto name = store.make_directories_of("ns/" + path_of(number), directories);
    const OpenPiece piece = store.create_piece(name.value(), {0644});
    piece->write(0, content_of(number));
    piece->flush();
  }

  uint64_t sweep(Store& store, const std::function<bool(int)>& keeps) {
    clock_.advance(1s);
    FilterFile file{BloomFilter({3, 16, 16'384}), clock_.now(), "ns"};
    for (int number = 0; number < kPieces; ++number) {
      if (keeps(number)) file.filter.add({{piece_id(path_of(number))}});
    }
    return store.sweep(loaded_filter(encode_filter_file(file), "filter"), 1h).sweep.number;
  }

  static int count_listed(Store& store, DirectoryId directory) {
    int pieces = 0;
    const EntryLister list = store.list(directory);
    for (auto batch = list(); !batch.empty(); batch = list()) {
      for (const ListedEntry& entry : batch) {
        pieces += entry.is_directory() ? count_listed(store, entry.directory) : 1;
      }
    }
    return pieces;
  }

  // Returns how many gave EIO. Throws std::logic_error for a wrong answer.
  static int read_live_pieces(Store& store) {
    int refused = 0;
    for (int number = 0; number < kPieces; ++number) {
      if (is_garbage(number)) continue;
      std::string content(content_of(number).size() + 1, '\0');
      const Error error = error_of([&] {
        const auto piece = store.find_path("ns/" + path_of(number)).piece;
        if (!piece) throw std::logic_error(fmt::format("piece {} is called absent", number));
        content.resize(OpenPiece(piece, false)->read(0, content));
        if (content != content_of(number)) throw std::logic_error("other bytes");
      });
      if (error.code() != 0 && error.code() != EIO) throw std::logic_error(error.what());
      refused += error.code() == EIO ? 1 : 0;
    }
    return refused;
  }

  // Returns how many pieces gave EIO.
  int use_damaged_store(bool little_memory) {
    const auto store =
        open("copy", little_memory ? std::optional(kLittleMemoryBytes) : std::nullopt);
    read_live_pieces(*store);
    sweep(*store, std::not_fn(is_garbage));
    for (const uint64_t number : store->sweep_numbers()) store->purge(number);
    if (count_listed(*store, kBlobsRoot) < kPieces / 4 * 3) throw std::logic_error("not listed");
    const int refused = read_live_pieces(*store);
    store->close();
    return refused;
  }

  Verdict judge(bool little_memory, bool may_lose_one) try {
    try {
      const int refused = use_damaged_store(little_memory);
      if (refused <= (may_lose_one ? 1 : 0))
        return refused == 0 ? Verdict::kUnharmed : Verdict::kRefused;
    } catch (const Error& error) {
      if (error.code() != EIO) throw;
    }
    rebuild_index(scratch_ / "copy", clock_, {[](auto, auto, auto) {}, [](const Damage&) {}});
    if (read_live_pieces(*open("copy", {})) > 0) throw std::logic_error("a rebuild lacks pieces");
    return Verdict::kRefused;
  } catch (const std::exception& error) {
    fmt::print(stderr, "wrong: {}\n", error.what());
    return Verdict::kWrong;
  }

  // In a process of its own, as LMDB is left in any state by what it cannot read.
  int judge_apart(bool little_memory, bool may_lose_one) {
    const pid_t child = fork();
    if (child == 0) _exit(static_cast<int>(judge(little_memory, may_lose_one)));
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }

  // Seldom one of the many zeros.
  size_t choose_byte(std::string_view bytes) {
    while (true) {
      size_t at = random_() % bytes.size();
      // LMDB's own fields are at the start of each page.
      if (random_() % 4 == 0) at = std::min(at - at % 4096 + random_() % 160, at);
      if (bytes[at] != 0 || random_() % 16 == 0) return at;
    }
  }

  FakeClock clock_;
  std::mt19937_64 random_{1};
};

TEST_P(Flips, LoseNothing) {
  make_seed();
  std::string file = output_of(fmt::format("cd seed; find .piecefs/{} -size +0", GetParam()));
  file.pop_back();
  const std::string sound = read_file(scratch_ / "seed" / file);
  int noticed = 0;
  for (uint64_t trial = 0; trial < from_environment("PIECEFS_FLIPS", 30); ++trial) {
    output_of("rm -rf copy; cp -a seed copy");
    const size_t at = choose_byte(sound);
    const char flipped = static_cast<char>(sound[at] ^ 1 << random_() % 8);
    File::open(scratch_ / "copy" / file, O_WRONLY).write_at(at, {&flipped, 1});
    const int status = judge_apart(trial % 2 == 0, file.contains("packs"));
    const bool is_safe =
        WIFEXITED(status) && WEXITSTATUS(status) < static_cast<int>(Verdict::kWrong);
    EXPECT_TRUE(is_safe) << "trial " << trial << ", byte " << at << ", status " << status;
    const bool has_report = std::filesystem::exists(scratch_ / "copy/.piecefs/damage");
    noticed += status != 0 || has_report ? 1 : 0;
  }
  RecordProperty("noticed", noticed);
  EXPECT_GT(noticed, 3) << "the flips hit nothing that matters";
}

INSTANTIATE_TEST_SUITE_P(In, Flips,
                         testing::Values("index/data.mdb", "index/journal-?", "packs/0*"));

}  // namespace
}  // namespace piecefs
