#include "tests/faults/client.h"

#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

namespace piecefs {
namespace {

// Few, so that names are reused all the time.
constexpr uint64_t kNamesPerClient = 10;
constexpr size_t kPackedLimit = 4 * kMiB;

std::string kind_of(const std::string& key) { return key.substr(0, key.find('/')); }
std::string name_of(const std::string& key) { return key.substr(key.find('/') + 1); }

}  // namespace

uint64_t last_sweep(const Path& mount, const std::string& name_space) {
  const std::string json = read_file(mount / ".status/status.json");
  const std::string label = "\"number\": ";
  const std::string owner = "\"namespace\": \"" + name_space;
  uint64_t last = 0;
  for (size_t at = 0; (at = json.find(label, at)) != std::string::npos;) {
    at += label.size();
    if (json.compare(json.find('"', at), owner.size(), owner) != 0) continue;
    last = std::max<uint64_t>(last, std::strtoull(&json[at], nullptr, 10));
  }
  return last;
}

bool Client::Content::may_have_left(const std::string& found) const {
  return found.size() <= size && found.starts_with(sample_content(seed, certain));
}

Client::Client(Path mount, std::string client_namespace, uint64_t seed, Crash crash, bool packs)
    : name_space(std::move(client_namespace)),
      mount_(std::move(mount)),
      crash_(crash),
      packs_(packs),
      random_(seed) {}

void Client::make_directories(const Path& top) const {
  for (const char* key : {"live/0", "live/1", "temp/"}) {
    std::filesystem::create_directories(top / path_of(key).lexically_relative(mount_));
  }
}

void Client::plant_pieces(const Path& top) {
  for (uint64_t i = 0; i < 2 * kNamesPerClient; ++i) {
    const std::string key = random_key();
    const Content& content = possible_.back()[key] = new_content();
    write_file(top / path_of(key).lexically_relative(mount_), content.bytes());
  }
}

Path Client::path_of(const std::string& key) const {
  return mount_ / (kind_of(key) == "temp" ? "temp" : "blobs") / name_space / name_of(key);
}

std::string Client::random_key() {
  const uint64_t number = random_() % kNamesPerClient;
  return fmt::format("live/{}/{}", number % 2, number);
}

Client::Content Client::new_content() {
  const uint64_t kind = random_() % 200;
  const size_t least = kind == 0 ? kPackedLimit + 1 : kind < 10 ? 200 * kKiB : 16;
  const size_t size = least + random_() % (kind < 10 ? 200 * kKiB : 20 * kKiB);
  return {random_(), size, size};
}

void Client::step() {
  const std::string key = random_key();
  const bool exists = possible_.back().contains(key);
  const uint64_t choice = random_() % 100;
  history_ += fmt::format("\n{} {}: ", choice, key);
  if (choice < 6) return standing_sweep_ == 0 ? sweep() : choice < 3 ? restore() : purge();
  if (choice < 20) return rename_in(key);
  if (choice < 26) return upload_as_a_shell_does(key);
  if (choice < 50 || !exists) return upload(key, random_() % 5 == 0);
  if (choice < 66) return append(key);
  if (choice < 70) return shorten(key);
  if (choice < 85) return rename(key, random_key());
  if (choice < 89) return rename_out(key);
  remove(key);
}

void Client::perform(const State& next, bool durable, const std::function<void()>& action) {
  possible_.push_back(next);
  action();
  history_ += durable ? " (durable)" : " (done)";
  if (!durable && crash_ == Crash::kPowerCut) return;
  possible_.erase(possible_.begin(), possible_.end() - 1);
  for (auto& [key, content] : possible_.back()) content.certain = content.size;
}

void Client::upload(const std::string& key, bool synced) {
  State next = possible_.back();
  Content& content = next[key] = new_content();
  history_ += fmt::format("upload of {} bytes", content.size);
  if (crash_ == Crash::kPowerCut && (!packs_ || content.size > kPackedLimit)) content.certain = 0;
  perform(next, synced,
          [&] { (synced ? write_synced : write_file)(path_of(key), content.bytes()); });
}

void Client::upload_as_a_shell_does(const std::string& key) {
  State next = possible_.back();
  const bool replaces = next.contains(key);
  if (replaces) replaced_by_shell_.emplace(name_of(key), next[key]);
  Content& content = next[key] = new_content();
  history_ += fmt::format("redirection of {} bytes", content.size);
  const bool may_tear = crash_ == Crash::kPowerCut && (!packs_ || content.size > kPackedLimit);
  if (may_tear || !replaces) content.certain = 0;
  perform(next, false, [&] {
    File file = File::open(path_of(key), O_WRONLY | O_CREAT | O_TRUNC);
    close_a_copy(file);
    file.write_at(0, content.bytes());
    file.close();
  });
}

void Client::append(const std::string& key) {
  State next = possible_.back();
  Content& content = next[key];
  const size_t old_size = content.size;
  content.size += 1 + random_() % (10 * kKiB);
  history_ += fmt::format("append up to {} bytes", content.size);
  perform(next, false, [&] { append_to(path_of(key), content.bytes().substr(old_size)); });
}

void Client::shorten(const std::string& key) {
  State next = possible_.back();
  Content& content = next[key];
  content.size -= random_() % content.size / 2;
  content.certain = std::min(content.certain, content.size);
  // A filesystem may zero the bytes that go before it has recorded the new size.
  for (State& state : possible_) {
    for (auto& [name, earlier] : state) {
      if (crash_ != Crash::kPowerCut || earlier.seed != content.seed) continue;
      earlier.certain = std::min(earlier.certain, content.size);
    }
  }
  history_ += fmt::format("shorten to {} bytes", content.size);
  perform(next, false,
          [&] { check(truncate(path_of(key).c_str(), content.size), "cannot shorten {}", key); });
}

void Client::rename(const std::string& from, const std::string& to) {
  history_ += "rename to " + to;
  State next = possible_.back();
  const Content content = next.extract(from).mapped();
  next[to] = content;
  perform(next, false, [&] {
    check(::rename(path_of(from).c_str(), path_of(to).c_str()), "cannot rename {}", from);
  });
}

void Client::rename_in(const std::string& key) {
  const Content content = new_content();
  const std::string temporary = fmt::format("temp/{}", content.seed);
  history_ += fmt::format("{} bytes in {}, ", content.size, temporary);
  write_synced(path_of(temporary), content.bytes());
  for (State& state : possible_) state[temporary] = content;
  rename(temporary, key);
}

void Client::rename_out(const std::string& key) {
  rename(key, fmt::format("temp/out-{}", possible_.back().at(key).seed));
}

void Client::remove(const std::string& key) {
  history_ += "unlink";
  State next = possible_.back();
  next.erase(key);
  perform(next, false, [&] { check(unlink(path_of(key).c_str()), "cannot remove {}", key); });
}

void Client::sweep() {
  history_ += "sweep";
  State next = possible_.back();
  Names kept;
  Names garbage;
  for (const auto& [key, content] : next) {
    if (kind_of(key) == "live") (random_() % 2 == 0 ? kept : garbage).insert(name_of(key));
  }
  for (const std::string& name : garbage)
    next["trash/" + name] = next.extract("live/" + name).mapped();
  perform(next, true, [&] {
    write_file(mount_ / ".control" / name_space,
               filter_keeping(name_space, kept, system_clock().now()));
    // The kernel reports a close late, so a piece may be spared as still open for writing.
    for (const std::string& name : garbage) {
      if (access(path_of("live/" + name).c_str(), F_OK) == 0) {
        possible_.back()["live/" + name] = possible_.back().extract("trash/" + name).mapped();
      } else {
        if (errno != ENOENT) check(-1, "cannot find {}", name);
        ++swept_pieces;
      }
    }
  });
  standing_sweep_ = last_sweep(mount_, name_space);
}

void Client::command(const std::string& verb) const {
  write_file(mount_ / ".control" / fmt::format("{}-{}", verb, standing_sweep_), "");
}

void Client::restore() {
  history_ += "restore";
  State next = possible_.back();
  for (const auto& [key, content] : possible_.back()) {
    if (kind_of(key) == "trash" && next.emplace("live/" + name_of(key), content).second) {
      next.erase(key);
    }
  }
  perform(next, true, [&] { command("restore"); });
  purge();  // of the pieces whose names were taken
}

void Client::purge() {
  history_ += " purge";
  State next = possible_.back();
  std::erase_if(next, [](const auto& entry) { return kind_of(entry.first) == "trash"; });
  perform(next, true, [&] { command("purge"); });
  standing_sweep_ = 0;
}

Client::Found Client::read_everything() const {
  Found found;
  const auto read_below = [&](const Path& directory, const std::string& prefix) {
    for (const std::string& name : files_below(directory)) {
      const Error error = error_of([&] { found[prefix + name] = read_file(directory / name); });
      EXPECT_EQ(error.code(), 0) << error.what() << history_;
    }
  };
  read_below(path_of("live/"), "live/");
  read_below(path_of("temp/"), "temp/");
  if (const Path trash = mount_ / ".trash" / name_space; exists(trash)) {
    std::set<Path> days;
    for (const auto& day : std::filesystem::directory_iterator(trash)) days.insert(day);
    for (const Path& day : days) {
      read_below(day, day == *days.begin() ? "trash/" : day.filename().string() + "/");
    }
  }
  return found;
}

bool Client::allows(const std::string& key, const std::string* found) const {
  return std::ranges::any_of(possible_, [&](const State& state) {
    const auto entry = state.find(key);
    if (entry == state.end()) return found == nullptr;
    return found != nullptr && entry->second.may_have_left(*found);
  });
}

// A recovery holds what it has displaced in the trash.
bool Client::may_be_set_aside(const std::string& name, const std::string& found) const {
  const auto [first, last] = replaced_by_shell_.equal_range(name);
  return allows("live/" + name, &found) ||
         std::any_of(first, last, [&](const auto& at) { return at.second.may_have_left(found); });
}

// Each name by itself may look right while a piece was lost on its way from one to another.
void Client::expect_survivors(const Found& found) const {
  for (const auto& [key, first] : possible_.front()) {
    Content content = first;
    const bool always_there = std::ranges::all_of(possible_, [&](const State& state) {
      return std::ranges::any_of(state, [&](const auto& entry) {
        if (entry.second.seed != content.seed) return false;
        content.size = std::max(content.size, entry.second.size);
        content.certain = std::min(content.certain, entry.second.certain);
        return true;
      });
    });
    const auto is_it = [&](const auto& entry) { return content.may_have_left(entry.second); };
    EXPECT_TRUE(!always_there || std::ranges::any_of(found, is_it))
        << name_space << " lost what was at " << key << history_;
  }
}

void Client::check_after_crash() {
  const Found found = read_everything();
  Names keys;
  for (const auto& [key, bytes] : found) keys.insert(key);
  for (const auto& [key, content] : possible_.front()) keys.insert(key);
  for (const std::string& key : keys) {
    const std::string* bytes = found.contains(key) ? &found.at(key) : nullptr;
    const bool replaced =
        kind_of(key) != "live" && bytes != nullptr && may_be_set_aside(name_of(key), *bytes);
    EXPECT_TRUE(kind_of(key) == "temp" || replaced || allows(key, bytes))
        << name_space << " " << key << " has "
        << (bytes != nullptr ? std::to_string(bytes->size()) + " bytes" : "gone") << history_;
  }
  expect_survivors(found);
  adopt(found);
}

void Client::adopt(const Found& found) {
  State present;
  live_pieces = live_bytes = standing_sweep_ = 0;
  for (const auto& [key, bytes] : found) {
    if (kind_of(key) != "live" && kind_of(key) != "temp") continue;
    for (const State& state : possible_) {
      if (kind_of(key) != "live" || !state.contains(key) || present.contains(key)) continue;
      const Content content{state.at(key).seed, bytes.size(), bytes.size()};
      if (!bytes.empty() && content.bytes() == bytes) present[key] = content;
    }
    // Leftovers of temp/, and loose pieces that a power cut was free to tear.
    if (!present.contains(key)) {
      std::filesystem::remove(path_of(key));
      continue;
    }
    ++live_pieces;
    live_bytes += bytes.size();
  }
  possible_ = {present};
  replaced_by_shell_.clear();
  history_.clear();
}

}  // namespace piecefs
