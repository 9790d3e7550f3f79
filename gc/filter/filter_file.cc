#include "gc/filter/filter_file.h"

#include <unistd.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "gc/namespace_name.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/memory.h"

namespace piecefs {
namespace {

using protozero::pbf_wire_type;
using protozero::tag_and_type;

enum Field : protozero::pbf_tag_type {
  kDate = 1,
  kFilter = 2,
  kHashAlgorithm = 3,
  kHash = 4,
  // Ours come first in a file and the seal comes last, so no prefix of ours is a valid file.
  kNamespace = 1000,
  kMarginNanos = 1001,
  kNode = 1002,
  kShardNumber = 1003,
  kShardCount = 1004,
  kShardFilter = 1005,  // in place of kFilter, so that a Storj node finds no filter in a shard
  kEntries = 1006,      // the first level that was counted, and then the count of each from there
  kAllowedMissing = 1007,
  kAllowedMissingMillionths = 1008,
  kSpareCount = 1009,
  kSpareReadings = 1010,   // after the table, which has to start early
  kEntriesAtLeast = 1011,  // in place of kEntries
  kSeal = 1015,            // SHA-256 of every byte before this field
};
// For the fields after the table: hashes, and whatever Storj may add.
constexpr uint64_t kMostTailBytes = 64 * kKiB;

enum DateField : protozero::pbf_tag_type { kSeconds = 1, kNanos = 2 };
enum HashAlgorithm : uint64_t { kSha256 = 0, kBlake3 = 1 };

constexpr uint32_t bytes_field(Field field) {
  return tag_and_type(field, pbf_wire_type::length_delimited);
}
constexpr uint32_t number_field(protozero::pbf_tag_type field) {
  return tag_and_type(field, pbf_wire_type::varint);
}

struct Message {
  std::optional<Time> date;
  std::optional<std::string_view> filter;
  std::optional<uint64_t> hash_algorithm;
  std::optional<std::string_view> hash;
  std::optional<std::string_view> namespace_name;
  std::optional<Duration> margin;
  std::string_view node;
  Shard shard;
  std::optional<EntryCount> entries;
  Quota allowed_missing;
  SpareReadings spares;
  bool is_shard = false;
  bool sealed = false;
};

std::string_view take_bytes(protozero::pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

Time take_date(protozero::pbf_reader reader) {
  timespec date{};
  while (reader.next()) {
    if (reader.tag_and_type() == number_field(kSeconds)) {
      date.tv_sec = reader.get_int64();
    } else if (reader.tag_and_type() == number_field(kNanos)) {
      date.tv_nsec = reader.get_int32();
    } else {
      reader.skip();
    }
  }
  if (date.tv_nsec < 0 || date.tv_nsec >= std::nano::den) fail(EINVAL, "its date is damaged");
  return from_timespec(date);
}

EntryCount take_entries(protozero::pbf_reader& reader) {
  const auto packed = reader.get_packed_uint64();
  const std::vector<uint64_t> numbers(packed.begin(), packed.end());
  const bool has_every_level = numbers.size() >= 2 && numbers.front() < EntryCount::kLevels &&
                               numbers.front() + numbers.size() - 1 == EntryCount::kLevels;
  if (!has_every_level) fail(EINVAL, "its count of entries is damaged");
  EntryCount entries{.first_level = static_cast<unsigned>(numbers.front())};
  std::copy(numbers.begin() + 1, numbers.end(), &entries.by_level[entries.first_level]);
  return entries;
}

void add_entries(const EntryCount& entries, protozero::pbf_writer& writer) {
  std::vector<uint64_t> numbers{entries.first_level};
  numbers.insert(numbers.end(), entries.by_level.begin() + entries.first_level,
                 entries.by_level.end());
  writer.add_packed_uint64(entries.is_lower_bound ? kEntriesAtLeast : kEntries, numbers.begin(),
                           numbers.end());
}

Message take_message(std::string_view bytes) {
  Message message;
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  for (size_t start = 0; reader.next(); start = bytes.size() - reader.length()) {
    if (message.sealed) fail(EINVAL, "it is damaged: more data follows its end");
    switch (reader.tag_and_type()) {
      case bytes_field(kDate):
        message.date = take_date(reader.get_message());
        break;
      case bytes_field(kShardFilter):
        message.is_shard = true;
        [[fallthrough]];
      case bytes_field(kFilter):
        if (message.filter) fail(EINVAL, "it holds two filters; drop one file at a time");
        message.filter = take_bytes(reader);
        break;
      case number_field(kHashAlgorithm):
        message.hash_algorithm = reader.get_uint64();
        break;
      case bytes_field(kHash):
        message.hash = take_bytes(reader);
        break;
      case bytes_field(kNamespace):
        message.namespace_name = take_bytes(reader);
        break;
      case number_field(kMarginNanos):
        message.margin = Duration(reader.get_int64());
        break;
      case bytes_field(kNode):
        message.node = take_bytes(reader);
        break;
      case number_field(kShardNumber):
        message.shard.number = reader.get_uint64();
        break;
      case number_field(kShardCount):
        message.shard.count = reader.get_uint64();
        break;
      case bytes_field(kEntries):
        message.entries = take_entries(reader);
        break;
      case bytes_field(kEntriesAtLeast):
        message.entries = take_entries(reader);
        message.entries->is_lower_bound = true;
        break;
      case number_field(kAllowedMissing):
        message.allowed_missing = {reader.get_uint64(), false};
        break;
      case number_field(kAllowedMissingMillionths):
        message.allowed_missing = {reader.get_uint64(), true};
        break;
      case bytes_field(kSpareReadings):
        message.spares = SpareReadings::decode(take_bytes(reader));
        break;
      case bytes_field(kSeal):
        message.sealed = take_bytes(reader) == bytes_of(sha256(bytes.substr(0, start)));
        if (!message.sealed) fail(EINVAL, "it is damaged: its SHA-256 hash does not match");
        break;
      default:
        reader.skip();
    }
  }
  return message;
}

// No filter passes for text, since its table starts with the byte 1.
bool is_text(std::string_view bytes) {
  constexpr std::string_view kSeparators("\t\n\r\0", 4);
  const auto is_control = [](char byte) { return static_cast<uint8_t>(byte) < ' '; };
  const auto is_foreign = [&](char byte) {
    return is_control(byte) && !kSeparators.contains(byte);
  };
  return std::ranges::none_of(bytes, is_foreign) && !std::ranges::all_of(bytes, is_control);
}

// Names the files that are most often mistaken for a filter.
void refuse_other_kinds(std::string_view bytes) {
  if (bytes.empty()) fail(EINVAL, "the file is empty");
  if (is_text(bytes.substr(0, kFilterHeadBytes))) {
    fail(EINVAL,
         "it is not a filter file but text, and looks like a keep-list; `piecefs filter build` "
         "makes a filter of one");
  }
  // No message starts with this byte: it would be field number 0.
  if (bytes.front() == 1) {
    fail(EINVAL,
         "it is a bare bit table, whose truncation cannot be detected; use the .pb file that a "
         "current node saves");
  }
}

// Leaves `reader` at the table's length. Returns how many spare readings are to follow the table.
uint64_t skip_to_table(protozero::pbf_reader& reader) {
  uint64_t spares = 0;
  while (reader.next()) {
    const uint32_t field = reader.tag_and_type();
    if (field == bytes_field(kFilter) || field == bytes_field(kShardFilter)) return spares;
    if (field == number_field(kSpareCount)) {
      spares = std::min<uint64_t>(reader.get_uint64(), SpareReadings::kMost);
    } else {
      reader.skip();
    }
  }
  throw protozero::end_of_buffer_exception();
}

// Appends what `file` gives until it ends, or `bytes` has `size`.
void read_up_to(const File& file, uint64_t size, std::string& bytes) {
  std::array<char, 64 * kKiB> buffer;
  while (bytes.size() < size) {
    const size_t wanted = std::min<uint64_t>(buffer.size(), size - bytes.size());
    const ssize_t count =
        check(read(file.descriptor(), buffer.data(), wanted), "cannot read {}", file.name());
    if (count == 0) return;
    bytes.append(buffer.data(), count);
  }
}

Message parse_message(std::string_view bytes) {
  refuse_other_kinds(bytes);
  try {
    return take_message(bytes);
  } catch (const protozero::end_of_buffer_exception&) {
    fail(EINVAL, "it is cut short, or is not a filter file");
  } catch (const protozero::exception&) {
    fail(EINVAL, "it is damaged, or is not a filter file");
  }
}

void check_hash(const Message& message) {
  if (!message.hash) {
    if (message.hash_algorithm) fail(EINVAL, "it is cut short: its hash is missing");
    return;
  }
  const uint64_t algorithm = message.hash_algorithm.value_or(kSha256);
  if (algorithm > kBlake3) fail(EINVAL, "it uses the unknown hash algorithm {}", algorithm);
  const Digest actual = algorithm == kBlake3 ? blake3(*message.filter) : sha256(*message.filter);
  if (*message.hash != bytes_of(actual)) fail(EINVAL, "it is damaged: its hash does not match");
}

// Storj's names are SAT-UNIXNANOS.pb and BASE58.bloomfilter.
std::string namespace_in(std::string_view file_name) {
  const std::string_view stem = file_name.substr(0, file_name.find_first_of("-."));
  return is_satellite(lower_case(stem)) ? lower_case(stem)
                                        : satellite_from_base58(stem).value_or("");
}

// The result borrows its table from `bytes`.
FilterFile decode_in_place(std::string_view bytes, std::string_view file_name,
                           Accepting accepting) {
  Message message = parse_message(bytes);
  if ((message.namespace_name || message.margin) && !message.sealed) {
    fail(EINVAL, "it is cut short: its closing hash is missing");
  }
  if (!message.filter) fail(EINVAL, "it is cut short, or is not a filter file: it has no table");
  if (!message.date || *message.date <= Time()) fail(EINVAL, "it has no date");
  if (message.margin && *message.margin < Duration()) fail(EINVAL, "its margin is negative");
  if (message.is_shard && accepting != kShardsToo) {
    fail(EINVAL, "it is only shard {} of {}; combine them with piecefs filter merge",
         message.shard.number, message.shard.count);
  }
  if (!message.sealed) check_hash(message);
  const bool came_with_hash = message.sealed || message.hash.has_value();
  BloomFilter filter = BloomFilter::borrow(*message.filter);
  // The gaps of a sparse or preallocated download read as zeros.
  if (!came_with_hash && filter.has_unlikely_gap()) {
    fail(EINVAL, "it is incomplete: it has no hash, and part of its table is blank");
  }
  return {.filter = std::move(filter),
          .date = *message.date,
          .namespace_name = message.namespace_name ? parse_namespace(*message.namespace_name)
                                                   : namespace_in(file_name),
          .margin = message.margin,
          .node = std::string(message.node),
          .shard = message.is_shard ? std::optional(message.shard) : std::nullopt,
          .entries = message.entries,
          .allowed_missing = message.allowed_missing,
          .spares = std::move(message.spares),
          .came_with_hash = came_with_hash};
}

}  // namespace

LoadedFilter::LoadedFilter(std::shared_ptr<const LeasedBytes> file_bytes, std::string file_name)
    : bytes(std::move(file_bytes)),
      name(std::move(file_name)),
      file(decode_in_place(bytes->view(), name, kWholeFilters)) {}

FilterFile decode_filter_file(std::string_view bytes, std::string_view file_name,
                              Accepting accepting) {
  FilterFile file = decode_in_place(bytes, file_name, accepting);
  file.filter = BloomFilter::decode(file.filter.encoded());
  return file;
}

uint64_t check_filter_head(std::string_view head) try {
  refuse_other_kinds(head);
  protozero::pbf_reader reader(head.data(), head.size());
  const uint64_t tail_bytes = skip_to_table(reader) * SpareReadings::kBytesOfEach + kMostTailBytes;
  const char* const head_end = head.data() + head.size();
  const char* table = head_end - reader.length();
  const uint64_t table_bytes = protozero::decode_varint(&table, head_end);
  check_filter_size(table_bytes);
  // This checks the table's own header.
  BloomFilter::decode(std::string_view(table, head_end).substr(0, table_bytes));
  return std::min((table - head.data()) + table_bytes + tail_bytes, kMaxFilterFileBytes);
} catch (const protozero::exception&) {
  fail(EINVAL, "it is damaged, or is not a filter file: no table starts in its first {} bytes",
       head.size());
}

void check_filter_size(uint64_t bytes, uint64_t most_bytes) {
  if (bytes > kMaxFilterFileBytes) fail(EFBIG, "it is over the limit of 1 GiB");
  if (bytes > most_bytes) {
    fail(EINVAL, "it is damaged, or holds two filters: more data follows its end");
  }
}

std::string encode_filter_file(const FilterFile& file) {
  if (file.date <= Time()) fail(EINVAL, "a filter's date must be after 1970; give --as-of");
  std::string bytes;
  bytes.reserve(file.filter.encoded().size() + file.spares.encoded().size() + kKiB);
  protozero::pbf_writer writer(bytes);
  const auto add_bytes = [&](Field field, std::string_view value) {
    if (bytes.size() + value.size() + 16 > kMaxFilterFileBytes) {
      fail(EFBIG, "the filter would be over the limit of 1 GiB; allow more false positives");
    }
    writer.add_bytes(field, value.data(), value.size());
  };
  add_bytes(kNamespace, parse_namespace(file.namespace_name));
  if (file.margin) writer.add_int64(kMarginNanos, file.margin->count());
  if (!file.node.empty()) add_bytes(kNode, file.node);
  if (file.shard) {
    writer.add_uint64(kShardNumber, file.shard->number);
    writer.add_uint64(kShardCount, file.shard->count);
  }
  if (file.entries) add_entries(*file.entries, writer);
  if (file.spares.size() > 0) writer.add_uint64(kSpareCount, file.spares.size());
  if (const Quota allowed = file.allowed_missing; allowed.amount > 0) {
    writer.add_uint64(allowed.is_share ? kAllowedMissingMillionths : kAllowedMissing,
                      allowed.amount);
  }
  {
    const timespec date = to_timespec(file.date);
    protozero::pbf_writer date_writer(writer, kDate);
    date_writer.add_int64(kSeconds, date.tv_sec);
    date_writer.add_int32(kNanos, static_cast<int32_t>(date.tv_nsec));
  }
  add_bytes(file.shard ? kShardFilter : kFilter, file.filter.encoded());
  add_bytes(kHash, bytes_of(sha256(file.filter.encoded())));
  if (file.spares.size() > 0) add_bytes(kSpareReadings, file.spares.encoded());
  add_bytes(kSeal, bytes_of(sha256(bytes)));
  return bytes;
}

std::string read_filter_bytes(const File& file) {
  std::string bytes;
  read_up_to(file, kFilterHeadBytes, bytes);
  if (bytes.size() < kFilterHeadBytes) return bytes;
  const uint64_t most_bytes = check_filter_head(bytes);
  const uint64_t available_bytes = memory_allowance().available_bytes;
  if (2 * most_bytes > available_bytes) {
    fail(ENOMEM, "reading it takes {} of memory, and the machine and the cgroup leave {} free",
         format_size(2 * most_bytes), format_size(available_bytes));
  }
  bytes.reserve(most_bytes + 1);
  read_up_to(file, most_bytes + 1, bytes);
  check_filter_size(bytes.size(), most_bytes);
  return bytes;
}

FilterFile read_filter_file(const std::string& path, Accepting accepting) {
  const File file = File::open(path, O_RDONLY);
  try {
    return decode_filter_file(read_filter_bytes(file), split_path(path).second, accepting);
  } catch (const Error& error) {
    fail(error.code(), "{} is not a usable filter: {}", path, error.what());
  }
}

}  // namespace piecefs
