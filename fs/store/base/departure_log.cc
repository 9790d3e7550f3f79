#include "fs/store/base/departure_log.h"

#include "fs/store/codec.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr uint64_t kDepartureFileBytes = 4 * kMiB;
constexpr size_t kMostDepartureFiles = 16;
// Starts each frame, so that a reader finds its way again after a torn one.
constexpr std::string_view kFrameMark = "PFSD";
constexpr size_t kFrameHeadBytes = kFrameMark.size() + sizeof(uint32_t) + sizeof(uint64_t);

uint32_t namespace_tag(std::string_view name) { return static_cast<uint32_t>(checksum(name)); }

std::string framed(std::string_view content) {
  std::string frame(kFrameMark);
  frame += bytes_of(static_cast<uint32_t>(content.size()));
  frame += bytes_of(checksum(content));
  return frame.append(content);
}

// Empty if there is no whole one left.
std::string_view take_frame(std::string_view& rest) {
  while (true) {
    rest.remove_prefix(std::min(rest.find(kFrameMark), rest.size()));
    if (rest.size() < kFrameHeadBytes) return {};
    const auto length = load<uint32_t>(&rest[kFrameMark.size()]);
    const auto sum = load<uint64_t>(&rest[kFrameMark.size() + sizeof length]);
    const std::string_view content = rest.substr(kFrameHeadBytes, length);
    const bool is_whole = checksum(content) == sum;
    rest.remove_prefix(is_whole ? kFrameHeadBytes + content.size() : 1);
    if (is_whole) return content;
  }
}

std::string content_or_nothing(const File& directory, const std::string& name) try {
  return directory.open_below(name, O_RDONLY).read_all(2 * kDepartureFileBytes);
} catch (const Error&) {
  return {};
}

}  // namespace

DepartureLog::DepartureLog(const File& directory, std::string kind, size_t key_bytes)
    : directory_(directory), kind_(std::move(kind)), key_bytes_(key_bytes) {
  for (const DirectoryEntry& entry : directory_.list()) {
    if (!entry.name.starts_with(kind_ + '-')) continue;
    numbers_.insert(std::strtoull(&entry.name[kind_.size() + 1], nullptr, 10));
  }
}

std::string DepartureLog::file_name(uint64_t number) const {
  return fmt::format("{}-{}", kind_, number);
}

void DepartureLog::start_next_file() {
  const uint64_t number = numbers_.empty() ? 1 : *numbers_.rbegin() + (last_ ? 1 : 0);
  last_ = directory_.open_below(file_name(number), O_WRONLY | O_CREAT);
  last_bytes_ = last_.size();
  numbers_.insert(number);
  while (numbers_.size() > kMostDepartureFiles) {
    directory_.remove(file_name(numbers_.extract(numbers_.begin()).value()));
  }
}

void DepartureLog::add(std::string_view namespace_name, std::span<const Departure> departures) try {
  const Departure& first = departures.front();
  std::string content = encode(first.left, namespace_tag(namespace_name), first.sweep);
  for (const Departure& departure : departures) {
    content += departure.key;
    Encoder{content}(to_timespec(departure.uploaded).tv_sec);
  }
  const std::string frame = framed(content);
  const std::lock_guard lock(mutex_);
  while (!last_ || last_bytes_ >= kDepartureFileBytes) start_next_file();
  last_.write_at(last_bytes_, frame);
  last_bytes_ += frame.size();
} catch (const Error&) {
  // Deleting has to work on a full disk.
}

void DepartureLog::for_each(std::string_view namespace_name, Time since,
                            const std::function<void(const Departure&)>& visit) const {
  std::unique_lock lock(mutex_);
  const std::vector<uint64_t> newest_first(numbers_.rbegin(), numbers_.rend());
  lock.unlock();
  const uint32_t wanted_tag = namespace_tag(namespace_name);
  for (const uint64_t number : newest_first) {
    const std::string bytes = content_or_nothing(directory_, file_name(number));
    std::string_view rest = bytes;
    bool has_recent = bytes.empty();
    for (std::string_view frame; !(frame = take_frame(rest)).empty();) {
      Departure departure;
      uint32_t tag = 0;
      Decoder decoder(frame);
      decoder(departure.left, tag, departure.sweep);
      if (departure.left < since) continue;
      has_recent = true;
      while (tag == wanted_tag && !decoder.rest().empty()) {
        departure.key = decoder.take(key_bytes_);
        departure.uploaded = from_timespec({static_cast<time_t>(decoder.varint())});
        visit(departure);
      }
    }
    if (!has_recent) return;
  }
}

}  // namespace piecefs
