#include "tools/cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <span>
#include <sstream>

#include "tools/cli/manual.h"
#include "util/error.h"
#include "util/text.h"

namespace piecefs {
namespace {

constexpr std::string_view kExampleIndent = "  ";
// Goes before a word that CLI11 must leave as it is: it would cut "[a,b]" up, and drop "{}".
constexpr char kVerbatimMark = '\0';

std::string without_mark(std::string word) {
  if (word.starts_with(kVerbatimMark)) word.erase(0, 1);
  return word;
}

// In the order that CLI11 takes, which is the last first.
std::vector<std::string> words_to_parse(std::span<char*> arguments) {
  std::vector<std::string> words;
  bool options_have_ended = false;
  for (const std::string word : arguments) {
    const bool is_verbatim = options_have_ended || word.starts_with('[') || word == "{}";
    words.push_back(is_verbatim ? kVerbatimMark + word : word);
    options_have_ended |= word == "--";
  }
  std::ranges::reverse(words);
  return words;
}

// How many letters must be added, dropped, changed or swapped.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector table(from.size() + 1, std::vector<size_t>(to.size() + 1));
  for (size_t i = 0; i <= from.size(); ++i) {
    for (size_t j = 0; j <= to.size(); ++j) {
      size_t& distance = table[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      distance = std::min({table[i - 1][j] + 1, table[i][j - 1] + 1,
                           table[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      const bool is_swap = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (is_swap) distance = std::min(distance, table[i - 2][j - 2] + 1);
    }
  }
  return table.back().back();
}

// For a word that is none of the app's commands or options. Empty if none is near.
std::string suggestion_for(const std::string& word, const CLI::App& app) {
  std::vector<std::string> known;
  for (const CLI::App* below : app.get_subcommands({})) known.push_back(below->get_name());
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  const std::string typed = lower_case(word.substr(0, word.find('=')));
  const auto distance = [&](const std::string& name) { return edit_distance(typed, name); };
  // A letter is likelier to be left out than added: umount is unmount.
  const auto rank = [&](const std::string& name) {
    return std::pair(distance(name), -std::ssize(name));
  };
  const auto nearest = std::ranges::min_element(known, {}, rank);
  const size_t most_edits = typed.size() < 5 ? 1 : 2;
  if (nearest == known.end() || distance(*nearest) > most_edits) return "";
  return fmt::format("; did you mean '{}'?", *nearest);
}

std::string usage_message(std::string_view command, std::string_view mistake) {
  return fmt::format("{0}: {1}\n`{0} --help` shows how to use it.\n", command, printable(mistake));
}

CommandDescription describe_command(const CLI::App& app) {
  CommandDescription command{app.get_name(), app.get_description()};
  std::istringstream footer(app.get_footer());
  for (std::string line; std::getline(footer, line) && !line.empty();) {
    if (line.starts_with(kExampleIndent)) {
      command.examples.push_back(line.substr(kExampleIndent.size()));
    }
  }
  for (const CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr() || option->get_group().empty()) continue;
    std::vector<std::string> names;
    for (const std::string& name : option->get_snames()) names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    if (names.empty()) names.push_back(option->get_name());
    command.options.push_back({names, option->get_type_name(), option->get_description(),
                               option->get_required(), option->get_items_expected_max() > 1});
  }
  for (const CLI::App* below : app.get_subcommands({})) {
    command.subcommands.push_back(describe_command(*below));
  }
  return command;
}

// A flag that --help leaves out, with which the build makes a file to install.
void add_generator(CLI::App& app, const std::string& flag,
                   std::string (*render)(const CommandDescription&)) {
  const auto generate = [&app, render] {
    fmt::print("{}", render(describe_command(app)));
    check(std::fflush(stdout), "cannot write the output");
    throw CLI::Success();
  };
  app.add_flag_callback(flag, generate)->group("");
}

std::string explain_usage_error(const CLI::App* app, const CLI::Error& error) {
  std::string path = app->get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    path += " " + app->get_name();
  }
  // For a misspelt word, CLI11 would name whatever is missing as a result.
  std::string cause = error.what();
  if (const auto unknown = app->remaining(); !unknown.empty() && unknown.front() != "--") {
    cause = fmt::format("'{}' is not expected here{}", without_mark(unknown.front()),
                        suggestion_for(unknown.front(), *app));
  }
  return usage_message(path, cause);
}

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& summary) {
  app_->require_subcommand(1);
  return Command(*app_->add_subcommand(name, summary)->footer("")->require_subcommand(0, 1));
}

Command& Command::example(const std::string& command_line) {
  const std::string earlier = app_->get_footer();
  app_->footer(fmt::format("{}\n{}{}", earlier.empty() ? "Examples:" : earlier, kExampleIndent,
                           command_line));
  return *this;
}

Command& Command::argument(const std::string& name, std::string& value, const std::string& help,
                           Presence presence) {
  app_->add_option(name, value, help)
      ->type_name("")
      ->transform(without_mark)
      ->required(presence == kRequired);
  return *this;
}

Command& Command::arguments(const std::string& name, std::vector<std::string>& values,
                            const std::string& help, Presence presence) {
  app_->add_option(name, values, help)
      ->type_name("")
      ->transform(without_mark)
      ->required(presence == kRequired);
  return *this;
}

Command& Command::flag(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag(names, value, help);
  return *this;
}

Command& Command::option(const std::string& names, const std::string& value_name, const Setter& set,
                         const std::string& help, Presence presence) {
  const auto set_or_refuse = [names, set](const std::string& text) {
    try {
      set(without_mark(text));
    } catch (const Error& error) {
      throw CLI::ValidationError(names, error.what());
    }
  };
  app_->add_option_function<std::string>(names, set_or_refuse, help)
      ->type_name(value_name)
      ->required(presence == kRequired);
  return *this;
}

void Command::action(std::function<ExitCode()> run) {
  app_->callback([run = std::move(run)] {
    const ExitCode code = run();
    check(std::fflush(stdout), "cannot write the output");
    if (code != ExitCode::kSuccess) throw CLI::RuntimeError(static_cast<int>(code));
  });
}

ExitCode report_usage_mistake(std::string_view command, std::string_view mistake) {
  fmt::print(stderr, "{}", usage_message(command, mistake));
  return ExitCode::kUsage;
}

int run_program(const std::string& name, const std::string& summary, int argc, char** argv,
                const std::function<void(Command)>& declare) {
  CLI::App app(summary, name);
  try {
    app.set_version_flag("--version", name + " " PIECEFS_VERSION);
    app.failure_message(explain_usage_error);
    add_generator(app, "--manual", render_manual);
    add_generator(app, "--bash-completion", render_bash_completion);
    declare(Command(app));
    app.footer(app.get_footer() + "\n\n" + exit_code_help());
    app.parse(words_to_parse({argv + 1, argv + argc}));
    return static_cast<int>(ExitCode::kSuccess);
  } catch (const CLI::RuntimeError& outcome) {
    return outcome.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return static_cast<int>(app.exit(error) == 0 ? ExitCode::kSuccess : ExitCode::kUsage);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", name, printable(error.what()));
    return static_cast<int>(ExitCode::kFailure);
  }
}

}  // namespace piecefs
