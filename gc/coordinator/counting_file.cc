#include "gc/coordinator/counting_file.h"

#include <sys/file.h>

#include <filesystem>

#include "gc/coordinator/files.h"
#include "util/error.h"

namespace piecefs {
namespace {

// An update replaces the file, so a lock counts only if the name still leads to what was locked.
File lock_counters(const std::string& path) {
  while (true) {
    File file = File::open(path, O_RDONLY);
    check(flock(file.descriptor(), LOCK_EX), "cannot lock {}", path);
    if (File::open(path, O_PATH).stat().st_ino == file.stat().st_ino) return file;
  }
}

CountingFilter read_counters(const File& file) {
  const std::string bytes = file.read_all(CountingFilter::kMaxFileBytes);
  try {
    return CountingFilter::decode(bytes);
  } catch (const Error& error) {
    fail(error.code(), "cannot use {}: {}", file.name(), error.what());
  }
}

void remove_batch(CountingFilter& filter, const ListBatch& batch, const File& list) {
  for (size_t i = 0; i < batch.ids.size(); ++i) {
    if (filter.remove(batch.ids[i])) continue;
    fail(ENOENT, "{}, line {}: the filter lacks '{}', so nothing was removed", list.name(),
         batch.entries[i].line_number, batch.entries[i].text);
  }
}

}  // namespace

CountingFilter create_counting_file(const std::string& path, const std::string& namespace_name,
                                    uint64_t id_count, Sizing sizing) {
  if (!sizing.false_positive_rate) sizing.false_positive_rate = Sizing::kThriftyRate;
  if (std::filesystem::exists(path)) fail(EEXIST, "{} exists already", path);
  CountingFilter filter(choose_shape(id_count, sizing), namespace_name, system_clock().now());
  Output(path).write(filter.encode());
  return filter;
}

CountingFilter read_counting_file(const std::string& path) {
  return read_counters(File::open(path, O_RDONLY));
}

CountingFilter update_counting_file(const std::string& path, CountingUpdate update,
                                    const std::string& list, ListFormat format) {
  const File entries = open_list(list);
  const Time date = list_date(entries);
  const File locked = lock_counters(path);
  CountingFilter filter = read_counters(locked);
  format.namespace_name = filter.namespace_name();
  if (update == CountingUpdate::kAdd) {
    read_keep_list(entries, format, [&](const ListBatch& batch) { filter.add(batch.ids); });
    filter.set_date(date);
  } else {
    read_keep_list(entries, format,
                   [&](const ListBatch& batch) { remove_batch(filter, batch, entries); });
  }
  Output(path).write(filter.encode());
  return filter;
}

ExportedFilter export_counting_file(const std::string& path, IdSum expected,
                                    const StampOptions& stamp, const std::string& output) {
  const File input = File::open(path, O_RDONLY);
  const Output target(output);
  target.check_is_not(input);
  const CountingFilter filter = read_counters(input);
  if (filter.sum() != expected) {
    fail(EINVAL,
         "the sum of the {} ids in {} is not the coordinator's: a change was missed, repeated or "
         "wrong, and the filter could lack live pieces; apply what is missing, or create it anew",
         filter.id_count(), path);
  }
  stamp.check_not_empty(filter.id_count() > 0, path);
  FilterFile file{.filter = filter.flatten(),
                  .date = stamp.as_of.value_or(filter.date()),
                  .namespace_name = filter.namespace_name(),
                  .margin = stamp.margin,
                  .allowed_missing = stamp.allowed_missing.value_or(Quota())};
  // An id may have been added twice.
  file.entries = EntryCount::at_least(std::min(filter.id_count(), file.filter.fewest_ids()));
  target.write(encode_filter_file(file));
  return {std::move(file), filter.id_count()};
}

ListSum sum_list(const std::string& list, const ListFormat& format) {
  ListSum total;
  read_keep_list(open_list(list), format, [&](const ListBatch& batch) {
    total.ids += batch.ids.size();
    total.sum += sum_of(batch.ids);
  });
  return total;
}

}  // namespace piecefs
