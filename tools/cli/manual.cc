#include "tools/cli/manual.h"

#include <fmt/format.h>

#include <array>
#include <ranges>

#include "tools/cli/command_line.h"

namespace piecefs {
namespace {

struct ExitMeaning {
  ExitCode code;
  const char* name;
  const char* meaning;
};

constexpr std::array<ExitMeaning, 6> kExitMeanings{{
    {ExitCode::kSuccess, "success", "The command did its work"},
    {ExitCode::kFailure, "failure", "It could not; stderr has the cause"},
    {ExitCode::kUsage, "usage", "The command line is wrong, and nothing was done"},
    {ExitCode::kMissing, "missing", "A filter lacks a listed piece, or a piece was not copied"},
    {ExitCode::kDamage, "damage", "Damaged or differing pieces were found"},
    {ExitCode::kHeld, "held", "The sweep looks wrong, and is held"},
}};

// Text that roff prints as it is, so that it can be pasted into a shell.
std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      case '`':
        escaped += "\\(ga";
        break;
      default:
        escaped += letter;
    }
  }
  return escaped;
}

std::string arguments_of(const CommandDescription& command) {
  std::string text;
  for (const OptionDescription& option : command.options) {
    if (!option.is_argument()) continue;
    const std::string name = option.names.front() + (option.repeats ? "..." : "");
    text += option.required ? " " + name : " [" + name + "]";
  }
  return text;
}

std::string manual_entry(const CommandDescription& command, const std::string& path) {
  std::string text =
      fmt::format(".SS {}\n{}.\n", roff(path + arguments_of(command)), roff(command.summary));
  for (const OptionDescription& option : command.options) {
    text += fmt::format(
        ".TP\n\\fB{}\\fR{}\n{}{}.\n", roff(fmt::to_string(fmt::join(option.names, ", "))),
        option.value.empty() ? "" : " \\fI" + roff(option.value) + "\\fR", roff(option.help),
        option.required && !option.is_argument() ? " (required)" : "");
  }
  text += ".PP\n.EX\n";
  for (const std::string& example : command.examples) text += roff(example) + "\n";
  return text + ".EE\n";
}

// Calls `visit(command, path)` for `command` and for everything below it.
template <typename Visit>
void visit_commands(const CommandDescription& command, const std::string& path,
                    const Visit& visit) {
  visit(command, path);
  for (const CommandDescription& below : command.subcommands) {
    visit_commands(below, path + " " + below.name, visit);
  }
}

// Where there is no match, `-o default` has bash offer file names.
constexpr std::string_view kCompletion = R"bash(# bash completion for {0}
_{0}() {{
  local -A commands=() options=()
{1}  local path={0} word current=${{COMP_WORDS[COMP_CWORD]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ -n $word && " ${{commands[$path]}} " == *" $word "* ]] && path+=" $word"
  done
  local words=${{commands[$path]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} mount place arguments=()
  for word in "${{COMP_WORDS[@]:2:COMP_CWORD>2?COMP_CWORD-2:0}}"; do
    [[ $word == -* ]] || arguments+=("$word")
  done
  # The word is as it was typed.
  place=$(xargs printf %s <<<"${{arguments[0]:-.}}" 2>/dev/null) || true
  mount=$(findmnt -no TARGET -t fuse.{0} -T "${{place/#\~/$HOME}}" 2>/dev/null | tail -n 1) || true
  [[ $current == -* ]] && previous=-
  case "${{COMP_WORDS[1]}} ${{#arguments[@]}} $previous" in
    *' -') ;;
    'set '[2-9]' '*) words='retention= margin= capacity= keep= max-trash= rescue= prune= node= paused='
      compopt -o nospace 2>/dev/null || true ;;
    *' --sweep' | 'restore 1 '* | 'confirm 1 '* | 'purge 1 '*)
      [[ -n $mount ]] && words=$(ls "$mount/.status/sweeps" 2>/dev/null) ;;
    *' --namespace' | 'set 1 '*)
      [[ -n $mount ]] || mount=$(findmnt -lno TARGET -t fuse.{0}) || true
      # compgen would run what a name has in backquotes, so these do not go through it.
      COMPREPLY=()
      while read -r mount; do
        for word in "$mount/blobs/$current"*/; do
          word=${{word%/}}
          [[ -n $mount && -d $word ]] && COMPREPLY+=("$(printf %q "${{word##*/}}")")
        done
      done <<<"$mount"
      return 0 ;;
  esac
  [[ $current == -* ]] && words=${{options[$path]}}
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _{0} {0}
)bash";

}  // namespace

std::string exit_code_help() {
  std::string text = "Exit codes:";
  for (const auto& [code, name, meaning] : kExitMeanings) {
    text += fmt::format("\n  {} {:<8} {}", static_cast<int>(code), name, meaning);
  }
  return text;
}

std::string render_manual(const CommandDescription& program) {
  std::string text = ".SH COMMANDS\n";
  visit_commands(program, program.name, [&](const auto& command, const std::string& path) {
    if (command.subcommands.empty()) text += manual_entry(command, path);
  });
  text += ".SH EXIT STATUS\n";
  for (const auto& [code, name, meaning] : kExitMeanings) {
    text += fmt::format(".TP\n\\fB{}\\fR {}\n{}.\n", static_cast<int>(code), name, meaning);
  }
  return text;
}

std::string render_bash_completion(const CommandDescription& program) {
  std::string tables;
  visit_commands(program, program.name, [&](const auto& command, const std::string& path) {
    const auto commands = command.subcommands | std::views::transform(&CommandDescription::name);
    std::vector<std::string> options{"--help"};
    for (const OptionDescription& option : command.options) {
      if (!option.is_argument()) options.push_back(option.names.back());
    }
    tables += fmt::format("  commands['{0}']='{1}'\n  options['{0}']='{2}'\n", path,
                          fmt::join(commands, " "), fmt::join(options, " "));
  });
  return fmt::format(kCompletion, program.name, tables);
}

}  // namespace piecefs
