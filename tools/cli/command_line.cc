#include "tools/cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>

#include "gc/support/error.h"
#include "gc/support/text.h"

namespace piecefs {

Command Command::subcommand(const std::string& name, const std::string& summary) {
  app_->require_subcommand(1);
  return Command(*app_->add_subcommand(name, summary)->footer("")->require_subcommand(0, 1));
}

Command& Command::example(const std::string& command_line) {
  const std::string earlier = app_->get_footer();
  app_->footer((earlier.empty() ? "Examples:" : earlier) + "\n  " + command_line);
  return *this;
}

Command& Command::argument(const std::string& name, std::string& value, const std::string& help,
                           Presence presence) {
  app_->add_option(name, value, help)->type_name("")->required(presence == kRequired);
  return *this;
}

Command& Command::arguments(const std::string& name, std::vector<std::string>& values,
                            const std::string& help) {
  app_->add_option(name, values, help)->type_name("")->required();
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
      set(text);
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

int run_program(const std::string& name, const std::string& summary, int argc, char** argv,
                const std::function<void(Command)>& declare) {
  CLI::App app(summary, name);
  try {
    app.set_version_flag("--version", name + " " PIECEFS_VERSION);
    declare(Command(app));
    app.parse(argc, argv);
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
