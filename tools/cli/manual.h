// The manual page's reference and bash's completion, made from the commands' own declarations.
#pragma once

#include <string>
#include <vector>

namespace piecefs {

struct OptionDescription {
  std::vector<std::string> names;  // with their dashes; an argument has one, without
  std::string value;               // empty for a flag or an argument
  std::string help;
  bool required = false;
  bool repeats = false;

  bool is_argument() const { return !names.front().starts_with('-'); }
};

struct CommandDescription {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<OptionDescription> options;
  std::vector<CommandDescription> subcommands;
};

// The end of the program's --help.
std::string exit_code_help();

// The sections COMMANDS and EXIT STATUS, in man(7)'s macros.
std::string render_manual(const CommandDescription& program);

std::string render_bash_completion(const CommandDescription& program);

}  // namespace piecefs
