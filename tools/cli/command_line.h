// Declares commands and their options. Only command_line.cc includes CLI11, which is slow to
// compile. Whatever an option refers to must live as long as the command's action does.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace piecefs {

// Scripts rely on these numbers.
enum class ExitCode {
  kSuccess = 0,
  kFailure = 1,
  kUsage = 2,
  kMissing = 3,
  kDamage = 4,
  kHeld = 5
};

class Command {
 public:
  // May throw an Error, which is reported as a usage error of that option.
  using Setter = std::function<void(const std::string&)>;
  enum Presence { kOptional, kRequired };

  explicit Command(CLI::App& app) : app_(&app) {}

  Command subcommand(const std::string& name, const std::string& summary);
  Command& example(const std::string& command_line);

  Command& argument(const std::string& name, std::string& value, const std::string& help,
                    Presence presence = kRequired);
  Command& arguments(const std::string& name, std::vector<std::string>& values,
                     const std::string& help, Presence presence = kRequired);
  Command& flag(const std::string& names, bool& value, const std::string& help);
  Command& option(const std::string& names, const std::string& value_name, const Setter& set,
                  const std::string& help, Presence presence = kOptional);

  void action(std::function<ExitCode()> run);

 private:
  CLI::App* app_;
};

// For a mistake that only the whole command line shows. `command` starts with the program's name.
ExitCode report_usage_mistake(std::string_view command, std::string_view mistake);

// A Setter that stores the text, or what `parse` makes of it.
inline Command::Setter into(std::string& target) {
  return [&target](const std::string& text) { target = text; };
}
template <typename Target, typename Parse>
Command::Setter into(Target& target, Parse parse) {
  return [&target, parse](const std::string& text) { target = parse(text); };
}

// Runs the chosen command. This is where a program's failures are caught and printed.
int run_program(const std::string& name, const std::string& summary, int argc, char** argv,
                const std::function<void(Command)>& declare);

}  // namespace piecefs
